"""Lane changes, cut-ins and cut-outs where maps and tracks make them hard."""

from dataclasses import replace

import numpy as np
import pytest

from drivecap.maneuvers import DetectionSettings, detect
from tests.maneuvers.built import (
    INNER,
    OUTER,
    RIGHT_TURN,
    Actor,
    Lane,
    T,
    curve,
    ease,
    found,
    graph,
    highway,
    scene,
    strip,
    through,
    travel,
)
from tests.maneuvers.cases import APPROACH, CROSSROADS, CRUISE, HIGHWAY, LEFT, RIGHT, SHIFT, SHOWN

LANE_KINDS = ("lane_change", "cut_in", "cut_out", "turn_in", "turn_out")


def lane_events(built, **settings):
    return found(built, *LANE_KINDS, **settings)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("faster_mps", [0, 1.5, 4])
@pytest.mark.parametrize("ahead_m", [2, 3, 5, 7, 10])
def test_close_cut_in(ahead_m, faster_mps, side):
    # The faster ones start alongside the ego, or behind it.
    beside = LEFT if side == "left" else RIGHT
    built = scene(HIGHWAY, CRUISE, a=CRUISE + ahead_m + faster_mps * (T - 7) + beside * (1 - ease(T, 7, 3)))
    (event,) = detect(built, DetectionSettings()).query("kind in @LANE_KINDS").itertuples()
    assert (event.kind, event.side) == ("cut_in", side)
    assert event.time_s == pytest.approx(7, abs=0.1)
    assert event.distance_m == pytest.approx(np.hypot(ahead_m, 1.75), abs=0.1)


@pytest.mark.parametrize("speed_mps", [0.6, 1.5])
def test_slow_queue_jump_in_front_of_a_stopped_ego(speed_mps):
    x_m = speed_mps * T
    built = scene(HIGHWAY, 0 * T, a=x_m + 2 + RIGHT * (1 - ease(x_m, 4, 8)))
    assert lane_events(built) == [("cut_in", "a", "right")]


@pytest.mark.parametrize("ticks", [100, 103, 106, 109])
@pytest.mark.parametrize("speed_mps", [1, 1.5, 2])
def test_slow_lane_change_at_either_end_of_a_log(speed_mps, ticks):
    time_s = T[:ticks]
    left_m = 2.3 * ease(time_s, time_s[-1] - 3.2, 6)
    for side, y_m in (("left", left_m), ("right", left_m[::-1])):
        assert lane_events(scene(HIGHWAY, speed_mps * time_s + 1j * y_m)) == [("lane_change", "ego", side)]


def test_a_lead_at_the_other_side_of_the_lane_is_tailgated_too():
    built = scene(HIGHWAY, 15 * T + 1j, a=15 * T + 12 - 1j)
    assert found(built) == [("tailgating", "a", "")]


def test_queue_jump_that_waits_on_the_line():
    x_m = travel([2, 3, 10, 11], [2, 0, 0, 2])
    built = scene(HIGHWAY, 0 * T, a=x_m + 2 + RIGHT * (1 - ease(x_m, 5, 9)))
    assert lane_events(built) == [("cut_in", "a", "right")]


def test_narrow_lanes_need_a_real_move():
    narrow = highway(2.5)
    assert lane_events(scene(narrow, CRUISE, a=CRUISE + 15 + 0.6j + 1.1j * SHIFT)) == []
    assert lane_events(scene(narrow, CRUISE, a=CRUISE + 15 + 2.5j * SHIFT)) == [("cut_out", "a", "left")]


def test_a_solid_line_is_reported_and_no_bar():
    solid = graph(strip(0, marks=("SOLID_WHITE", "NONE")) + strip(3.5, marks=("NONE", "SOLID_WHITE")))
    assert detect(scene(solid, CRUISE + LEFT * SHIFT), DetectionSettings())["marking"].tolist() == [
        "SOLID_WHITE"
    ]


def test_two_lanes_in_one_sweep_are_two_changes():
    built = scene(HIGHWAY, CRUISE + RIGHT + 2 * LEFT * ease(T, 7, 7))
    assert lane_events(built) == [("lane_change", "ego", "left")] * 2


def test_passing_a_slow_car_is_two_changes_and_no_cut():
    built = scene(HIGHWAY, CRUISE + LEFT * (ease(T, 3, 3) - ease(T, 11, 3)), a=5 * T + 35)
    assert found(built) == [
        ("lane_change", "ego", "left"),
        ("overtake", "a", "right"),
        ("lane_change", "ego", "right"),
    ]


def test_a_cut_in_soon_after_the_egos_own_change_counts():
    built = scene(HIGHWAY, CRUISE + RIGHT * (1 - ease(T, 5, 3)), a=CRUISE + 20 + LEFT * (1 - SHIFT))
    assert lane_events(built) == [("lane_change", "ego", "left"), ("cut_in", "a", "left")]
    assert lane_events(built, crossing={"reset_s": 2.5}) == [("lane_change", "ego", "left")]


def test_changing_lane_together_is_no_cut():
    built = scene(HIGHWAY, CRUISE + LEFT * SHIFT, a=CRUISE + 20 + LEFT * ease(T, 7.2, 4))
    assert lane_events(built) == [("lane_change", "ego", "left")]


def test_return_from_the_oncoming_lane_is_a_cut_in():
    built = scene(HIGHWAY, CRUISE + LEFT, a=13 * T - 10 + LEFT + LEFT * (1 - SHIFT))
    assert lane_events(built) == [("cut_in", "a", "left")]


def test_a_change_inside_a_junction_counts():
    changing = APPROACH + 18 + OUTER + LEFT * SHIFT
    events = detect(scene(CROSSROADS, changing), DetectionSettings())
    assert events[["kind", "side", "in_junction"]].to_numpy().tolist() == [["lane_change", "left", True]]
    assert lane_events(scene(CROSSROADS, APPROACH + INNER, a=changing)) == [("cut_in", "a", "right")]


def test_a_drift_inside_a_junction_has_longer_to_return():
    drift = LEFT * (ease(T, 5.5, 2) - ease(T, 8.5, 2))
    assert lane_events(scene(CROSSROADS, APPROACH + 18 + OUTER + drift)) == []
    assert len(lane_events(scene(CROSSROADS, APPROACH - 40 + OUTER + drift))) == 2


def test_changing_lane_just_before_a_turn_is_a_cut_out():
    turning = through(RIGHT_TURN, 6 * T - 48) + LEFT * (1 - ease(T, 6.5, 3))
    assert lane_events(scene(CROSSROADS, APPROACH - 18 + INNER, a=turning)) == [("cut_out", "a", "right")]


def test_a_cut_past_a_skewed_junction_needs_the_ego_to_go_that_way():
    skew = np.exp(1j * np.radians(38))
    connector = curve(0, 8, 8 + 8 * skew)
    beyond = [replace(lane, center=8 + skew * lane.center) for y_m in (0, 3.5) for lane in strip(y_m, 8, 128)]
    road = graph([*strip(0, -120, 0), Lane(connector, junction=True), *beyond])
    other = 8 + skew * (5 * T - 15 + LEFT * (1 - SHIFT))
    assert lane_events(scene(road, through(connector, 5 * T - 40), a=other)) == [("cut_in", "a", "left")]
    assert lane_events(scene(road, -5 + 0 * T, a=other)) == []


def test_a_bike_lane_is_no_lane_to_change_to_but_can_be_crossed():
    lanes = graph(strip(0) + strip(-2.5, width_m=1.5, kind="BIKE") + strip(-5))
    assert lane_events(scene(lanes, CRUISE - 2.4j * SHIFT)) == []
    assert lane_events(scene(lanes, CRUISE - 5j * SHIFT)) == [("lane_change", "ego", "right")]


def taper(x_m, bend=0.0):
    return bent(x_m + RIGHT * ease(x_m, 75, 30), bend)


def bent(points, curvature):
    """The plane wrapped round a circle, so that the x axis becomes an arc."""
    points = points + 0j
    if not curvature:
        return points
    return 1j / curvature - 1j * (1 / curvature - points.imag) * np.exp(1j * points.real * curvature)


def split_road(bend):
    lanes = [*strip(0), Lane(taper(np.linspace(60, 90, 31))), *strip(-3.5, 90)]
    return graph([replace(lane, center=bent(lane.center, bend)) for lane in lanes])


@pytest.mark.parametrize("bend", [0, 1 / 120, -1 / 120])
def test_split(bend):
    road, straight_on = split_road(bend), bent(CRUISE, bend)
    assert lane_events(scene(road, taper(CRUISE, bend), a=bent(CRUISE + 15, bend))) == [
        ("lane_change", "ego", "right")
    ]
    assert lane_events(scene(road, straight_on, a=taper(CRUISE + 15, bend))) == [("cut_out", "a", "right")]
    assert lane_events(scene(road, taper(CRUISE, bend)), crossing={"branch_deg": 15}) == []


def test_merge():
    def joining(x_m):
        return x_m + RIGHT * (1 - ease(x_m, 75, 30))

    road = graph([*strip(0), *strip(-3.5, -60, 60), Lane(joining(np.linspace(60, 90, 31)))])
    assert lane_events(scene(road, joining(CRUISE), a=CRUISE + 15)) == [("lane_change", "ego", "left")]
    assert lane_events(scene(road, CRUISE, a=joining(CRUISE + 15))) == [("cut_in", "a", "right")]


def test_a_lane_that_shifts_sideways_is_still_one_lane():
    road = graph([*strip(0, -60, 60), Lane(taper(np.linspace(60, 90, 31))), *strip(-3.5, 90)])
    assert lane_events(scene(road, taper(CRUISE), a=taper(CRUISE + 15))) == []


@pytest.mark.parametrize("kind", ["lane_change", "cut_in", "cut_out"])
def test_missing_links_and_neighbors(kind):
    shown, none = SHOWN[kind], np.full(len(HIGHWAY), -1)
    bare = replace(HIGHWAY, successions=HIGHWAY.successions[:0], left_neighbors=none, right_neighbors=none)
    assert found(replace(shown.scene, lanes=bare)) == [(kind, shown.track_id, shown.side)]


def test_a_hole_in_the_map_makes_no_event():
    holed = graph([lane for y_m in (0, 3.5) for lane in strip(y_m, -60, 60) + strip(y_m, 90)])
    assert lane_events(scene(holed, CRUISE, a=CRUISE + 20, b=CRUISE + 10 + LEFT)) == []


def test_an_ego_off_the_map_has_its_lanes_inferred():
    built = scene(HIGHWAY, CRUISE + 40j + LEFT * SHIFT, a=6 * T + 16 + 40j + RIGHT)
    assert found(built) == [("overtake", "a", "right"), ("lane_change", "ego", "left")]


@pytest.mark.parametrize(
    ("lost_s", "found_s", "track_id"), [(6.7, 6.8, "b"), (6.2, 6.9, "b"), (7.4, 7.9, "a")]
)
def test_a_track_that_changes_id_in_mid_cut(lost_s, found_s, track_id):
    cutting = CRUISE + 14 + RIGHT * (1 - SHIFT)
    built = scene(
        HIGHWAY, CRUISE, a=Actor(cutting, seen_s=(0, lost_s)), b=Actor(cutting, seen_s=(found_s, 99))
    )
    assert found(built) == [("cut_in", track_id, "right")]


def test_fragments_of_two_neighbors_are_not_joined():
    ends, starts = Actor(CRUISE + 14 + RIGHT, seen_s=(0, 7)), Actor(CRUISE + 14, seen_s=(7.3, 99))
    assert found(scene(HIGHWAY, CRUISE, a=ends, b=starts)) == []


def test_a_rider_and_a_motorcycle_are_one_event():
    cutting = CRUISE + 14 + RIGHT * (1 - SHIFT)
    built = scene(HIGHWAY, CRUISE, a=Actor(cutting, "MOTORCYCLE"), b=Actor(cutting + 0.1, "MOTORCYCLIST"))
    assert found(built) == [("cut_in", "a", "right")]


def test_laps_of_a_ring_road_are_told_apart():
    curvature, time_s = 2 * np.pi / 600, np.arange(1500) / 10
    ring = graph(
        [
            replace(lane, center=bent(lane.center, curvature))
            for y_m in (0, 3.5)
            for lane in strip(y_m, 0, 600)
        ]
    )
    other = 12 * time_s + 20 + LEFT * (ease(time_s, 30, 4) - ease(time_s, 130, 4))
    built = scene(ring, bent(12 * time_s, curvature), a=bent(other, curvature))
    events = detect(built, DetectionSettings())
    assert events["kind"].tolist() == ["cut_out", "cut_in"]
    assert events["time_s"].tolist() == pytest.approx([30, 130], abs=0.2)


@pytest.mark.parametrize("ticks", [2, 3, 12])
def test_a_log_of_a_few_ticks(ticks):
    assert found(scene(HIGHWAY, CRUISE[:ticks], a=CRUISE[:ticks] + 10)) == []
