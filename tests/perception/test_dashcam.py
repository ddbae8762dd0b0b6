"""The geometry of a camera on a car: on projected boxes, and on the scenery of real clips."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageOps

from benchmarks.perception.bench import Bench
from benchmarks.perception.geometry import as_seen
from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.perception.driving.calibration import GroundCalibration
from drivecap.perception.driving.placement import place_track, stands_on_the_road
from drivecap.perception.driving.view import PinholeView
from drivecap.perception.settings import PerceptionSettings
from drivecap.scene.perception import EDGES, BlindSpot
from tests.maneuvers.built import found, moved
from tests.maneuvers.cases import NEAR_MISSES, SHOWN

CALIBRATION = GroundCalibration(PinholeView(0.5, 0.28, 0.6), 1.4, 0.5625, 0.5625)
FROM_BOXES = [
    "cut_in",
    "cut_out",
    "overtake",
    "overtaken",
    "pedestrian_crossing",
    "cyclist_pass",
    "tailgating",
]


def track(*edges):
    return pd.DataFrame([edges] * 5, columns=EDGES).assign(category="REGULAR_VEHICLE", body="")


@pytest.fixture
def bench(shared_data, detector, monkeypatch):
    """Its detector finds nobody, so all that it tells comes from the scenery."""
    objects = detector.objects
    monkeypatch.setattr(detector, "objects", lambda picture, score: objects(0 * picture[:8, :8], score))
    return Bench(shared_data, Perceiver(PerceptionSettings()), DetectionSettings(), [])


@given(st.floats(10, 40), st.floats(-4, 4))
def test_a_cars_box_leads_back_to_its_place(ahead_m, left_m):
    depths_m = ahead_m + np.array([[-2.2], [2.2]])
    xs = 0.5 + 0.6 * (np.array([-0.9, 0.9]) - left_m) / depths_m
    ys = (0.28 + 0.6 * np.array([1.4 - 1.52, 1.4]) / depths_m) / 0.5625
    boxes = track(xs.min(), ys.min(), xs.max(), ys.max())
    assert place_track(boxes, CALIBRATION)[2] == pytest.approx(ahead_m + 1j * left_m, abs=0.1)
    assert stands_on_the_road(boxes, CALIBRATION)


def test_a_car_on_the_dashboard_is_none():
    assert not stands_on_the_road(track(0.45, 0.85, 0.55, 0.9), CALIBRATION)


@pytest.mark.parametrize("kind", FROM_BOXES)
def test_the_same_rules_find_a_kind_in_noisy_boxes_and_on_the_other_side_in_a_mirror(kind):
    shown = SHOWN[kind]
    (event,) = examine(as_seen(shown.scene, 0.02), DetectionSettings()).events.itertuples()
    assert (event.kind, event.track_id, event.side, event.evidence) == (
        kind,
        "1",
        shown.side,
        "video",
    )
    assert event.time_s == pytest.approx(shown.time_s, abs=1)
    other_side = {"left": "right", "right": "left", "": ""}[shown.side]
    assert found(as_seen(moved(shown.scene, mirror=True), 0.02)) == [(kind, "1", other_side)]


@pytest.mark.parametrize("kind", ["cut_in", "cut_out", "pedestrian_crossing", "lead_braking"])
def test_a_near_miss_stays_one_in_noisy_boxes(kind):
    scenes = {name: scene for name, scene in NEAR_MISSES[kind].items() if scene.tracks}
    assert [name for name, scene in scenes.items() if found(as_seen(scene), kind)] == []


def test_nothing_is_reported_where_the_cars_own_motion_was_lost():
    scene = as_seen(SHOWN["cut_in"].scene)
    lost = replace(scene.perception, blind_spots=(BlindSpot("ego", 5, 9, "a wiper"),))
    findings = examine(replace(scene, perception=lost), DetectionSettings())
    assert findings.events.empty
    assert any("cut_in" in each.kinds and each.reason == "a wiper" for each in findings.unknown_stretches)


def test_a_lane_change_is_read_from_the_markings_and_mirrors(bench):
    (video,) = bench.data.glob("kitti_raw/*/*0013_sync/image_02/video.mp4")
    for edit, side in ((None, "right"), (lambda _, picture: ImageOps.mirror(picture), "left")):
        (event,) = bench.events(video, edit).itertuples()
        assert (event.kind, event.side, event.evidence) == ("lane_change", side, "video")
        assert event.time_s == pytest.approx(5.3, abs=0.7)
        assert np.isnan(event.ego_speed_mps)
    unknown = examine(bench.scene(video), DetectionSettings()).unknown_kinds
    assert {"hard_braking", "tailgating", "turn_in"} <= set(unknown)


def test_an_exits_line_is_no_lane_change_and_a_swaying_pole_is_no_car(bench):
    assert bench.events(bench.data / "dashcam/none_following.mp4").empty
    assert bench.scene(bench.data / "video/cctv/london_03.mp4").perception.mount == "fixed"
