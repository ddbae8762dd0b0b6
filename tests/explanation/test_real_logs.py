"""Actions and reasons on real logs, held to what the logs state apart from the positions that they use."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.reasons import checked_reasons
from drivecap.explanation.causes import justification
from drivecap.explanation.logged import LoggedDrive
from drivecap.maneuvers import DetectionSettings
from drivecap.sources import find_one_scene, find_sources
from drivecap.sources.av2.track_ends import with_mended_ends
from tests.reviewing import Reviewer
from tests.running import drivecap

STEADY_WITHIN_MPS = 0.8


def log_named(shared_data, start):
    return next(
        path
        for path in sorted(shared_data.glob(f"av2*/**/{start}*"))
        if path.is_dir() and "view" not in path.name
    )


def stated_speeds_mps(source):
    """The dataset's own speeds. A scenario's outermost two are unsound, and are left out."""
    if source.format == "av2_forecasting":
        rows = pd.read_parquet(next(source.path.glob("scenario_*.parquet"))).query("track_id == 'AV'")
        speeds = np.hypot(rows["velocity_x"], rows["velocity_y"]).to_numpy().copy()
        speeds[[0, 1, -2, -1]] = np.nan
        return speeds
    rows = np.array([np.loadtxt(path) for path in sorted(source.path.glob("oxts/data/*.txt"))])
    return np.hypot(rows[:, 6], rows[:, 7])


def test_no_steady_stretch_is_said_to_slow_down_or_speed_up(shared_data):
    sources = [each for name in ("av2", "av2_more", "kitti_raw") for each in find_sources(shared_data / name)]
    steady, wrong = 0, []
    for source in sources:
        if source.format not in ("av2_forecasting", "kitti_raw") or "view" in source.path.name:
            continue
        scene, speeds = source.read(), stated_speeds_mps(source)
        # KITTI's rate is a little under 10 Hz.
        speeds = speeds[
            np.rint(np.linspace(0, len(speeds) - 1, round(10 * scene.duration_s) + 1)).astype(int)
        ]
        drive = LoggedDrive(scene, DetectionSettings(), 3)
        for time_s in range(int(scene.duration_s - 1) + 1):
            ahead = speeds[10 * time_s : 10 * time_s + 31]
            if np.nanmax(ahead) - np.nanmin(ahead) < STEADY_WITHIN_MPS:
                steady += 1
                if drive.action(drive.plan(time_s), time_s).along in ("slow", "speed_up"):
                    wrong.append((source.log_id, time_s))
    print(f"{steady} steady stretches")
    assert steady > 50 and not wrong


def test_only_a_pulled_end_is_redrawn():
    step = np.arange(40.0)
    true_m = step * (1 + 0.5j)
    pulled_m = true_m + np.r_[np.linspace(1.5, 0, 4), np.zeros(36)] * (1 + 0.5j)
    velocity_mps = np.r_[0, 0, np.full(38, 10 + 5j)]
    cut_m = true_m + np.r_[np.zeros(35), np.full(5, 0.2j)]
    mended_m = with_mended_ends(
        np.repeat([0, 1], 40), np.tile(step, 2), np.r_[pulled_m, cut_m], np.tile(velocity_mps, 2)
    )
    assert mended_m == pytest.approx(np.r_[true_m, cut_m])


@pytest.mark.parametrize(
    ("log", "time_s", "words"),
    [
        *(("001f9701", time_s, "vehicle ahead is stopped") for time_s in (3, 4, 5)),
        ("adcf7d18", 8.5, "cutting in"),
        ("24520ce8", 7, "still waiting, because a vehicle is crossing"),
    ],
)
def test_the_reason_is_what_constrains_the_plan_most(shared_data, log, time_s, words):
    drive = LoggedDrive(find_one_scene(log_named(shared_data, log)), DetectionSettings(), 3)
    assert words in justification(drive.action(drive.plan(time_s), time_s), drive.surroundings(time_s))


def test_a_lane_that_is_called_clear_is_clear(shared_data):
    """These logs have a car that turns in front, a bend that leaves the inferred lane, and a parking lot."""
    paths = [log_named(shared_data, "24520ce8"), shared_data / "av2/recentred/0015197d-view-26461"]
    scenes = [
        *map(find_one_scene, paths),
        *(each.read() for each in find_sources(shared_data / "nuscenes_scenes")),
    ]
    holds = [row["holds"] for scene in scenes for row in checked_reasons(scene) if "clear" in row["reason"]]
    assert len(holds) > 5 and all(holds)


def test_a_rejected_event_is_no_reason(shared_data, library, colors):
    log = log_named(shared_data, "adcf7d18")
    drivecap("index", log, "--library", library.root)
    reviewer = Reviewer(library.root)
    source = f"/api/sources/{reviewer.client.get('/api/library').json()['sources'][0]['id']}"

    def reasons():
        printed = drivecap("explain", log, "--at", 8.5, "--json", "--library", library.root).stdout
        shown = reviewer.client.get(f"{source}/explanation?time_s=8.5").json()
        return ["cutting in" in each["justification"] for each in (json.loads(printed), shown)]

    assert reasons() == [True, True]
    event = next(each for each in reviewer.client.get(f"{source}/events").json() if each["kind"] == "cut_in")
    label = {name: event[name] for name in ("kind", "side", "track_id", "time_s")}
    reviewer.client.post(f"{source}/labels", json=label | {"verdict": "rejected"}).raise_for_status()
    assert reasons() == [False, False]
