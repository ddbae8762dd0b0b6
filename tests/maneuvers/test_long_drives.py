"""A long drive is examined in windows, and gives what it would give if examined at once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import drivecap
from benchmarks.town import Town
from drivecap.maneuvers import KINDS, DetectionSettings, Event, Kind, finds
from drivecap.maneuvers.detector import examine_window
from drivecap.maneuvers.events import event_table
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.seams import Window, join_windows
from drivecap.maneuvers.windows import examine_during, examine_in_windows
from drivecap.scene.tracks import STEP_S, VEHICLES, clock
from tests import running
from tests.maneuvers.built import LEFT_TURN, Actor, crossroads, ease, graph, scene, strip, through

SETTINGS = DetectionSettings()


@finds(Kind("level", needs=["tracks"]))
def level(drive):
    for met in drive.meetings(VEHICLES):
        for index in np.flatnonzero(np.diff(met.distance_m < 9)):
            if met.in_leg(index):
                tick = met.ticks.start + index
                assert drive.scene.tracks.valid[drive.scene.tracks.ids == met.actor.ids[tick]].any()
                yield Event("level", drive.time_s[tick], met.actor.ids[tick])


def takeovers(drive):
    """Times that come from outside the log, as from a safety driver's list."""
    return [Event("takeover", 10.0, "0-14"), *(Event("takeover", time_s) for time_s in (120.0, 120.5, 187.3))]


def moved_seams(drive, seed):
    edges_s = np.cumsum(np.random.default_rng(seed).uniform(25, 110, 100)).round(1)
    return np.array([0, *edges_s[edges_s < drive.duration_s - 1], drive.duration_s])


def assert_as_at_once(drive, edges_s, settings=SETTINGS):
    whole = examine_window(drive.in_memory, settings)
    joined = examine_in_windows(drive, settings, np.array(edges_s))
    names = ["kind", "track_id", "side"]
    expected, actual = (each.events.sort_values([*names, "time_s"]) for each in (whole, joined))
    assert actual[names].to_numpy().tolist() == expected[names].to_numpy().tolist()
    # A turn is timed on a grid of half meters, which starts where its window does.
    slack_s = np.where(expected["kind"] == "turn", 0.3, 0.11)
    for column in ("time_s", "start_s", "end_s"):
        assert (abs(actual[column].to_numpy() - expected[column].to_numpy()) <= slack_s).all(), column
    assert joined.unknown_kinds == whole.unknown_kinds
    for kind in KINDS:
        assert abs(unknown_for_s(joined, kind) - unknown_for_s(whole, kind)) < 2, kind
    return joined


def unknown_for_s(findings, kind):
    return sum(each.end_s - each.start_s for each in findings.unknown_stretches if kind in each.kinds)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs") / "town"
    Town(300, lanes=500, seed=2).write(folder, tracks_per_s=1.5)
    return drivecap.read(folder)


@pytest.mark.parametrize(("seed", "has_map"), [(0, True), (1, True), (2, False)])
def test_moving_the_seams_changes_no_event(town, seed, has_map):
    town = town if has_map else replace(town, lanes=None)
    settings = DetectionSettings(rules=[f"{__name__}:level", f"{__name__}:takeovers"])
    kinds = assert_as_at_once(town, moved_seams(town, seed), settings).events["kind"].value_counts()
    assert {"turn", "stop", "pull_away", "lane_change", "cut_in", "cut_out", "level"} <= set(kinds.index)
    assert kinds["takeover"] == 4


def test_a_seam_right_on_an_event_gives_it_once(town):
    events = examine_window(town.in_memory, SETTINGS).events
    on_events_s = events.drop_duplicates("kind")["time_s"].round(1).unique()
    assert_as_at_once(town, [0, *on_events_s, town.duration_s])


def test_a_stretch_alone_has_the_events_that_the_whole_drive_has_there(town):
    events = examine_window(town.in_memory, SETTINGS).events
    expected = events.loc[events["time_s"].between(100, 170), "kind"].tolist()
    assert len(expected) > 2
    events = examine_during(town, SETTINGS, 100, 170).events
    assert events.loc[events["time_s"].between(100, 170), "kind"].tolist() == expected


def travelled_m(time_s, times_s, speeds_mps):
    return np.cumsum(np.interp(time_s, times_s, speeds_mps)) * STEP_S


@pytest.mark.parametrize("seed", range(2))
def test_a_wait_of_ten_minutes_in_mid_turn_gives_one_turn_one_stop_and_one_pull_away(seed):
    time_s = clock(650)
    station_m = travelled_m(time_s, [10, 16, 616, 622], [6, 0, 0, 6])
    drive = scene(crossroads(), through(LEFT_TURN, station_m - station_m[200] + 8))
    events = assert_as_at_once(drive, moved_seams(drive, seed)).events
    assert events["kind"].tolist() == ["stop", "pull_away", "turn"]
    assert events["end_s"].iloc[2] - events["start_s"].iloc[2] > 600


def test_minutes_of_creeping_still_belong_to_their_stop_and_pull_away():
    time_s = clock(900)
    times_s = [10, 15, 350, 352, 400, 402, 420, 422, 450, 452, 850, 860]
    drive = scene(None, travelled_m(time_s, times_s, [8, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1, 8]))
    assert assert_as_at_once(drive, moved_seams(drive, 0)).events["kind"].tolist() == ["stop", "pull_away"]


@pytest.mark.parametrize("new_id_at_s", [np.inf, 150])
def test_minutes_of_tailgating_are_one_event(new_id_at_s):
    time_s = clock(360)
    ego_m = 15 * time_s
    lead_m = ego_m + 40 - 27 * (ease(time_s, 30, 20) - ease(time_s, 320, 20))
    leads = {
        "a": Actor(lead_m, seen_s=(0, new_id_at_s)),
        "b": Actor(lead_m, seen_s=(new_id_at_s + 0.3, np.inf)),
    }
    drive = scene(graph(strip(0, -60, 5700)), ego_m, **leads)
    (event,) = assert_as_at_once(drive, moved_seams(drive, 1)).events.itertuples()
    assert event.kind == "tailgating"
    assert event.end_s - event.start_s > 270


def test_tailgating_with_long_lulls_is_cut_alike_wherever_the_seams_are():
    time_s = clock(300)
    close = sum(ease(time_s, at_s, 4) - ease(time_s, at_s + 12, 4) for at_s in (20, 40, 150, 260))
    headway_s = SETTINGS.following.headway_s * (1.15 - 0.4 * close)
    drive = scene(graph(strip(0, -60, 4800)), 15 * time_s, a=15 * time_s + 4.7 + 15 * headway_s)
    assert assert_as_at_once(drive, moved_seams(drive, 2)).events["kind"].tolist() == ["tailgating"] * 3


def test_a_viewpoint_may_be_absent_from_most_windows(town):
    cut_in = examine_window(town.in_memory, SETTINGS).events.query("kind == 'cut_in' and time_s > 70").iloc[0]
    settings = DetectionSettings(viewpoint=cut_in["track_id"])
    events = assert_as_at_once(town, moved_seams(town, 0), settings).events
    assert abs(events.query("kind == 'lane_change'")["time_s"].item() - cut_in["time_s"]) < 0.3


def test_a_kind_that_only_some_windows_cannot_show_becomes_one_stretch():
    def window(start_s, unknown_kinds, *stretches):
        return Window(
            start_s, start_s + 60, Findings(event_table([]), {"a": "never", **unknown_kinds}, stretches)
        )

    joined = join_windows(
        [
            window(0, {}, UnknownStretch(50, 90, ("b",), "thin")),
            window(60, {"b": "thin"}),
            window(
                120, {}, UnknownStretch(90, 130, ("b",), "thin"), UnknownStretch(185, 210, ("b",), "thin")
            ),
            window(180, {}),
        ]
    )
    assert joined.unknown_kinds == {"a": "never"}
    assert joined.unknown_stretches == (UnknownStretch(50, 130, ("b",), "thin"),)


def test_a_drive_of_over_an_hour_with_many_tracks_is_detected_and_drawn(tmp_path):
    time_s = clock(3700)[::5]
    (tmp_path / "log").mkdir()
    pd.DataFrame({"time_s": time_s, "x_m": 15 * time_s, "y_m": 0}).to_csv(tmp_path / "log/poses.csv")
    parked = pd.DataFrame({"time_s": time_s[::2], "x_m": 15 * time_s[::2], "y_m": 30})
    passing_s = np.arange(3650, 3670, 0.2)
    passing = pd.DataFrame({"time_s": passing_s, "x_m": 15 * passing_s + 3 * (passing_s - 3660), "y_m": 3.5})
    rows = pd.concat([parked.assign(track_id=parked.index // 10), passing.assign(track_id=-1)])
    rows.assign(category="car").to_csv(tmp_path / "log/tracks.csv")
    out = tmp_path / "events.csv"
    result = running.drivecap("detect", tmp_path / "log", "--out", out, "--pictures", tmp_path / "pictures")
    assert result.exit_code == 0, result.output
    (event,) = pd.read_csv(out).itertuples()
    assert (event.kind, event.time_s) == ("overtaken", pytest.approx(3660.5, abs=0.1))
    assert len(list(tmp_path.glob("pictures/log/*.png"))) == 1
