from dataclasses import replace

import numpy as np
import pytest

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import FRONT_CAMERA
from drivecap.scene.scene import FRONT
from tests.maneuvers.built import Actor, T, scene
from tests.maneuvers.cases import CRUISE, HIGHWAY, LEFT, RIGHT, SHIFT, SHOWN

HALF_LENGTHS_M = (4.877 + 4.5) / 2


def event_of(built, kind):
    (event,) = detect(built, DetectionSettings()).query("kind == @kind").to_dict("records")
    return event


def test_values_worked_out_by_hand():
    # 2 m/s slower than the ego, and 20 m ahead when it crosses at 7 s.
    event = event_of(scene(HIGHWAY, CRUISE, a=8 * T + 34 + RIGHT * (1 - SHIFT)), "cut_in")
    assert event["time_s"] == pytest.approx(7, abs=0.02)
    assert event["distance_m"] == pytest.approx(np.hypot(20, 1.75), abs=0.05)
    assert (event["ego_speed_mps"], event["actor_speed_mps"]) == pytest.approx((10, 8.1), abs=0.05)
    # The car is turned by 10 degrees, which makes it 0.13 m longer at the rear.
    assert event["gap_m"] == pytest.approx(20 - HALF_LENGTHS_M - 0.13, abs=0.05)
    assert event["headway_s"] == pytest.approx(1.52, abs=0.01)
    last_gap_m = 34 - 2 * event["end_s"] - HALF_LENGTHS_M
    assert event["min_ttc_s"] == pytest.approx(last_gap_m / 2, abs=0.1)
    assert (event["category"], event["marking"]) == ("REGULAR_VEHICLE", "DASHED_WHITE")
    assert (event["in_junction"], event["visible"]) == (False, True)


def test_no_time_to_collision_when_the_gap_grows():
    assert np.isnan(event_of(scene(HIGHWAY, CRUISE, a=12 * T + RIGHT * (1 - SHIFT)), "cut_in")["min_ttc_s"])


def test_the_egos_own_event_is_measured_to_its_lead():
    ego = SHOWN["hard_braking"].scene.ego.center_m[0, :, 0]
    event = event_of(scene(HIGHWAY, ego, standing=140 + 0 * T, beside=120 + LEFT + 0 * T), "hard_braking")
    assert event["gap_m"] == pytest.approx(140 - ego[round(event["time_s"] * 10)] - HALF_LENGTHS_M, abs=0.2)
    assert (event["distance_m"], event["visible"]) == (0, True)


def test_an_actor_beside_the_ego_is_not_visible():
    assert event_of(SHOWN["overtaken"].scene, "overtaken")["visible"] is False


def test_an_actor_behind_a_bus_is_not_visible():
    built = scene(HIGHWAY, CRUISE, a=CRUISE + 45 + LEFT * SHIFT, b=Actor(CRUISE + 13, "BUS"))
    assert event_of(built, "cut_out")["visible"] is False


def test_the_logs_own_camera_decides():
    telescope = replace(FRONT_CAMERA, width_px=20, height_px=20, cx_px=10, cy_px=10)
    assert event_of(replace(SHOWN["cut_in"].scene, cameras={FRONT: telescope}), "cut_in")["visible"] is False
