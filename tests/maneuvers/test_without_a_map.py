"""These tests cover the lanes that are inferred from traffic, and the stretches that stay unknown."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from drivecap.maneuvers import KINDS, DetectionSettings, detect, examine
from drivecap.sources import find_sources
from drivecap.sources.av2.writer import write_sensor_log
from tests.maneuvers.built import WIDTH_M, Actor, T, ease, found, graph, moved, noisy, scene, strip
from tests.maneuvers.cases import CRUISE, HIGHWAY, LEFT, NEAR_MISSES, RIGHT, SHIFT, SHOWN
from tests.running import drivecap, run_benchmark

LANE_KINDS = ("lane_change", "cut_in", "cut_out", "turn_in", "turn_out")
SETTINGS = DetectionSettings()
_STATIONS_M = np.arange(-200, 4000.0)
HEADINGS_RAD = {
    "straight": 0 * _STATIONS_M,
    "bend": _STATIONS_M / 120,
    "start of a bend": (_STATIONS_M - 60).clip(0) / 150,
    "S-bend": 0.3 * (ease(_STATIONS_M, 45, 60) - ease(_STATIONS_M, 105, 60)),
    "step of one lane": 0.07 * (ease(_STATIONS_M, 45, 50) - ease(_STATIONS_M, 95, 50)),
}


_TIGHT_RAD = {
    "tight S-bend": ((_STATIONS_M - 40).clip(0, 40) - (_STATIONS_M - 80).clip(0, 40)) / 80,
    "chicane": (
        (_STATIONS_M - 45).clip(0, 24) - (_STATIONS_M - 69).clip(0, 48) + (_STATIONS_M - 117).clip(0, 24)
    )
    / 80,
    "winding road": 0.3 * np.sin(_STATIONS_M / 24),
}


def on_road(road, ego, **others):
    """Build a scene with no map from positions along a straight road, which is then bent."""
    heading_rad = (HEADINGS_RAD | _TIGHT_RAD)[road]
    center = np.cumsum(np.exp(1j * heading_rad))

    def bent(position):
        left = 1j * np.exp(1j * np.interp(position.real, _STATIONS_M, heading_rad))
        return np.interp(position.real, _STATIONS_M, center) + position.imag * left

    return scene(None, bent(ego + 0j), **{name: bent(other + 0j) for name, other in others.items()})


def is_unknown(built, kind, time_s):
    findings = examine(built, SETTINGS)
    stretches = [stretch for stretch in findings.unknown_stretches if kind in stretch.kinds]
    return kind in findings.unknown_kinds or any(one.start_s <= time_s <= one.end_s for one in stretches)


def parked(side):
    return {f"p{number}": 7.0 * number + side + 0 * T for number in range(22)}


TRAFFIC = {"b": CRUISE + 30 + LEFT, "c": CRUISE - 15 + RIGHT}
MANEUVERS = {
    ("lane_change", "ego", "left"): (CRUISE + LEFT * SHIFT, CRUISE + 20),
    ("cut_in", "a", "right"): (CRUISE, CRUISE + 18 + RIGHT * (1 - SHIFT)),
    ("cut_out", "a", "left"): (CRUISE, CRUISE + 18 + LEFT * SHIFT),
}


@pytest.mark.parametrize("road", HEADINGS_RAD)
@pytest.mark.parametrize("expected", MANEUVERS, ids=lambda expected: expected[0])
def test_each_maneuver_is_found_alone_and_on_time_on_any_road(expected, road):
    ego, other = MANEUVERS[expected]
    events = detect(on_road(road, ego, a=other, **TRAFFIC), SETTINGS)
    (event,) = events[events["kind"].isin(LANE_KINDS)].itertuples()
    assert (event.kind, event.track_id, event.side, event.evidence) == (*expected, "tracks")
    assert event.time_s == pytest.approx(7, abs=0.5)


@pytest.mark.parametrize("road", HEADINGS_RAD)
@pytest.mark.parametrize("others", [{}, {"a": CRUISE + 20}, TRAFFIC], ids=["alone", "a lead", "traffic"])
def test_following_the_road_is_no_maneuver(road, others):
    assert found(on_road(road, CRUISE, **others), *LANE_KINDS) == []


@pytest.mark.parametrize("road", _TIGHT_RAD)
def test_noisy_tracks_in_tight_bends_give_no_maneuver(road):
    for seed in range(6):
        assert found(noisy(on_road(road, CRUISE, a=CRUISE + 20, **TRAFFIC), seed, 0.3), *LANE_KINDS) == []


@pytest.mark.parametrize("seed", range(9))
def test_noise_and_the_worlds_orientation_change_nothing(seed):
    random = np.random.default_rng(seed)
    kind, track_id, side = expected = list(MANEUVERS)[seed % 3]
    ego, other = MANEUVERS[expected]
    built = noisy(on_road("bend", ego, a=other, **TRAFFIC), seed)
    built = moved(built, random.uniform(-3, 3), complex(*random.uniform(-1e5, 1e5, 2)), mirror=True)
    assert found(built, *LANE_KINDS) == [(kind, track_id, {"left": "right", "right": "left"}[side])]


@pytest.mark.parametrize(
    "others",
    [{"a": CRUISE + 20 + LEFT}, {"a": CRUISE + 20}, {"a": 150 - CRUISE + 2 * LEFT}, parked(0.9 * RIGHT)],
    ids=["a car in the new lane", "a car in the old lane", "oncoming traffic", "a parked row"],
)
def test_one_witness_shows_the_egos_lane_change_and_does_not_cut_in_or_out(others):
    assert found(scene(None, CRUISE + LEFT * SHIFT, **others), *LANE_KINDS) == [
        ("lane_change", "ego", "left")
    ]


_AROUND = LEFT * (ease(T, 4, 3) - ease(T, 10, 3))
_TAPER = RIGHT * (1 - ease(CRUISE, 70, 40))
NO_LANE_CHANGES = {
    "passes a parked car": scene(None, CRUISE + _AROUND, a=70 + 0 * T, **parked(RIGHT)),
    "overtakes in the oncoming lane": scene(None, CRUISE + _AROUND, a=4 * T + 42, b=250 - CRUISE + LEFT),
    "follows a lane that ends": scene(
        None, CRUISE + _TAPER, a=CRUISE + 25 + RIGHT * (1 - ease(CRUISE + 25, 70, 40)), b=CRUISE - 20
    ),
    "takes a fork": scene(None, CRUISE - 0.2j * (CRUISE - 60).clip(0), a=CRUISE + 20, b=CRUISE + 5 + LEFT),
}


@pytest.mark.parametrize("name", NO_LANE_CHANGES)
def test_other_moves_sideways_are_no_lane_change(name):
    assert found(NO_LANE_CHANGES[name], *LANE_KINDS) == []


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in KINDS for name in NEAR_MISSES[kind]])
def test_a_near_miss_is_not_reported_without_its_map_either(kind, name):
    # Only a map tells a tight bend from a turn.
    expected = [("turn", "ego", "left")] if name == "follows a bend" else []
    assert found(replace(NEAR_MISSES[kind][name], lanes=None), kind) == expected


def test_a_lane_change_that_the_only_other_vehicle_makes_at_the_same_place_is_unknown():
    ego, lead = (along + LEFT * ease(along, 70, 50) for along in (CRUISE, CRUISE + 20))
    assert is_unknown(scene(None, ego, a=lead), "lane_change", 7)
    assert not is_unknown(scene(None, CRUISE, a=CRUISE + 20), "lane_change", 7)
    assert not is_unknown(on_road("step of one lane", CRUISE, **TRAFFIC), "lane_change", 7)


def test_lane_changes_are_unknown_just_while_the_ego_is_alone():
    built = scene(None, CRUISE + LEFT * ease(T, 10, 4), a=Actor(CRUISE + 10 + RIGHT, seen_s=(0, 4)))
    findings = examine(built, SETTINGS)
    (stretch,) = [one for one in findings.unknown_stretches if "lane_change" in one.kinds and one.end_s > 2]
    assert (stretch.start_s, stretch.end_s) == pytest.approx((5.4, 14), abs=0.5)
    assert stretch.reason == "too few vehicles show where the lanes are"
    assert (findings.unknown_kinds, len(findings.events)) == ({}, 0)


def test_lane_changes_are_unknown_on_a_tight_ramp():
    def on_ramp(along_m):
        return (
            30 * np.exp(1j * along_m.clip(40, 110) / 30) * (1 + 1j * (along_m - along_m.clip(40, 110)) / 30)
        )

    built = scene(None, on_ramp(CRUISE), a=on_ramp(CRUISE + 15), b=on_ramp(CRUISE - 15))
    assert [is_unknown(built, "lane_change", time_s) for time_s in (2, 7, 13)] == [False, True, False]


def test_a_cut_out_where_nobody_else_drives_is_unknown():
    built = scene(None, 0 * T, a=5 + 3 * T + LEFT * SHIFT)
    assert found(built, *LANE_KINDS) == []
    assert is_unknown(built, "cut_out", 7)


def test_two_vehicles_that_part_alike_leave_it_open_which_one_moved():
    half = ease(CRUISE, 70, 40) * LEFT / 2
    built = scene(None, CRUISE - half, a=CRUISE + 20 + ease(CRUISE + 20, 70, 40) * LEFT / 2)
    assert found(built, *LANE_KINDS) == []
    assert is_unknown(built, "lane_change", 7)
    assert is_unknown(built, "cut_out", 5)


def test_following_the_lead_into_the_next_lane_is_found_or_unknown():
    def changing(along_m):
        return along_m + ease(along_m, 140, 80) * LEFT

    built = scene(None, changing(2 * CRUISE), a=changing(2 * CRUISE + 25), b=2 * CRUISE - 25)
    assert found(built, "lane_change") or is_unknown(built, "lane_change", 7)


def test_a_cut_out_into_a_lane_that_nobody_is_seen_to_keep_is_unknown():
    leaving = Actor(2 * CRUISE + 30 + RIGHT * SHIFT, seen_s=(0, 8.5))
    built = scene(None, 2 * CRUISE, a=leaving, b=2 * CRUISE + 55 + LEFT, c=2 * CRUISE - 25)
    assert found(built, *LANE_KINDS) == []
    assert is_unknown(built, "cut_out", 7)


@pytest.mark.parametrize(("kind", "share"), [("cut_in", 1 - SHIFT), ("cut_out", SHIFT)])
def test_a_cut_just_past_the_end_of_the_map_is_unknown(kind, share):
    end_m = np.interp(7, T, CRUISE.real) + 12
    short_map = graph([lane for y_m in (-WIDTH_M, 0, WIDTH_M) for lane in strip(y_m, -60, end_m)])
    built = scene(short_map, CRUISE, a=CRUISE + 35 + LEFT * share, b=CRUISE - 12 + LEFT)
    assert found(built, kind) == []
    assert is_unknown(built, kind, 7) and not is_unknown(built, kind, 2)


@pytest.mark.parametrize(("ends_s", "has_failed"), [((6, 6, 6), True), ((4, 5, 6), False)])
def test_tracks_that_all_stop_at_once_are_no_empty_road(ends_s, has_failed):
    others = {f"v{n}": Actor(CRUISE + 15 * n + LEFT, seen_s=(0, end_s)) for n, end_s in enumerate(ends_s)}
    built = scene(HIGHWAY, CRUISE, **others)
    assert is_unknown(built, "cut_in", 10) == has_failed
    assert not is_unknown(built, "cut_in", 3) and not is_unknown(built, "hard_braking", 10)


def test_beyond_the_end_of_its_map_the_ego_relies_on_the_traffic(tmp_path):
    short_map = graph([lane for y_m in (-WIDTH_M, 0, WIDTH_M) for lane in strip(y_m, -60, 60)])
    ego = CRUISE + LEFT * (ease(T, 3, 3) - ease(T, 11, 3))
    write_sensor_log(scene(short_map, ego, a=CRUISE + 25, b=CRUISE - 12 + LEFT), tmp_path / "log")
    drivecap("detect", tmp_path / "log", "--out", tmp_path / "events.csv")
    events = pd.read_csv(tmp_path / "events.csv")
    assert events[["kind", "side"]].to_numpy().tolist() == [["lane_change", "left"], ["lane_change", "right"]]
    assert events["evidence"].tolist() == ["map", "tracks"]


@pytest.mark.parametrize("side", [LEFT, RIGHT], ids=["into the oncoming lane", "onto the shoulder"])
def test_the_traffic_does_not_overrule_a_map_that_has_no_lane_there(side):
    built = scene(HIGHWAY, CRUISE + side + 1.3 * side * ease(T, 7, 3), a=CRUISE + 25, b=CRUISE - 20 + side)
    assert found(replace(built, lanes=None), "lane_change")
    assert found(built, "lane_change") == []


@pytest.mark.parametrize("seed", range(8))
def test_a_cut_in_where_two_fits_meet_is_found_once(seed):
    time_s = np.arange(260) / 10
    along = 20 * time_s
    cutting = along + 30 + RIGHT * (1 - ease(time_s, 12.25 + seed / 20, 5))
    built = noisy(on_road("bend", along, a=cutting, b=along - 30 + LEFT), seed, 0.2)
    assert found(built, *LANE_KINDS) == [("cut_in", "a", "right")]


def test_off_the_map_with_no_tracks_lane_changes_are_unknown():
    built = replace(scene(graph(strip(0, -60, 60)), CRUISE), tracks=None)
    (stretch,) = examine(built, SETTINGS).unknown_stretches
    assert (stretch.kinds, stretch.reason) == (("lane_change",), "the ego is off the map")
    assert (stretch.start_s, stretch.end_s) == pytest.approx((6.2, 14), abs=0.3)
    assert "no map" in examine(replace(built, lanes=None), SETTINGS).unknown_kinds["lane_change"]


def test_before_the_tracks_begin_their_kinds_are_unknown_and_not_reported():
    findings = examine(replace(SHOWN["overtake"].scene, tracks_from_s=9.0), SETTINGS)
    (stretch,) = findings.unknown_stretches
    assert (stretch.start_s, stretch.end_s, len(findings.events)) == (0, 9, 0)
    assert set(KINDS) - set(stretch.kinds) == {
        "lane_change",
        "turn",
        "hard_braking",
        "stop",
        "pull_away",
        "swerve",
    }


def test_every_kind_is_unknown_in_a_gap_of_the_poses():
    built = scene(HIGHWAY, CRUISE)
    built = replace(built, ego=replace(built.ego, valid=(abs(T - 6) > 2.05)[None]))
    (stretch,) = examine(built, SETTINGS).unknown_stretches
    assert (stretch.start_s, stretch.end_s, stretch.kinds) == (4, 8.1, KINDS)


def test_no_lane_change_is_lost_or_doubled_where_two_fits_meet():
    time_s = np.arange(1400) / 10
    # The ego covers a leg's length in 12.5 s, so these changes fall on every other seam.
    changes_s = np.arange(12.5, 135, 25)
    across = sum((-1) ** number * ease(time_s, at_s, 4) for number, at_s in enumerate(changes_s))
    along = 20 * time_s
    events = detect(on_road("straight", along + LEFT * across, a=along + 40, b=along - 30 + LEFT), SETTINGS)
    assert events["kind"].tolist() == ["lane_change"] * len(changes_s)
    assert events["time_s"].tolist() == pytest.approx(changes_s, abs=0.2)


def test_kitti_drive_0013_changes_lane_behind_a_car_that_does_not_cut_in(shared_data):
    (source,) = [one for one in find_sources(shared_data / "kitti_tracking") if one.log_id.endswith("0003")]
    events = detect(source.read(), SETTINGS)
    (event,) = events[events["kind"].isin(LANE_KINDS)].itertuples()
    assert (event.kind, event.side, event.time_s) == ("lane_change", "right", pytest.approx(5, abs=0.7))


@pytest.mark.parametrize(("folders", "least_f1"), [(("av2", "av2_more"), 0.75), (("av2_simulated",), 0.9)])
def test_the_labelled_logs_without_their_maps(shared_data, folders, least_f1):
    result = run_benchmark("mapless", *(shared_data / folder for folder in folders))
    header, *rows = (line.split() for line in result.stdout.splitlines())
    scores = [float(row[header.index("f1")]) for row in rows if row[0] == "all"]
    assert len(scores) == 3
    assert min(scores) >= least_f1
