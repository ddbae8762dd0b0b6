"""`Scene.clock_start_s` ties a scene's times to the clock in its source's own files."""

import numpy as np
import pandas as pd
import pytest

from drivecap.scene.viewpoint import seen_from
from drivecap.sources import find_one_scene
from drivecap.sources.av2.sensor import ANNOTATIONS, POSES
from drivecap.sources.av2.writer import write_sensor_log
from tests.maneuvers.cases import SHOWN
from tests.videos import write_road

MAY_31_S = 1_717_164_007.25  # 2024-05-31T14:00:07.25Z


def dates(zone):
    return lambda time_s: pd.to_datetime(time_s + MAY_31_S, unit="s", utc=True).round("ms").tz_convert(zone)


def written(zone, suffix):
    return lambda time_s: dates(zone)(time_s).strftime("%Y-%m-%dT%H:%M:%S.%f" + suffix)


@pytest.mark.parametrize(
    ("suffix", "column", "stamps", "start_s"),
    [
        ("csv", "time_s", lambda time_s: time_s, 0),
        ("csv", "time_s", lambda time_s: time_s - 5, -5),
        ("csv", "time_ms", lambda time_s: np.rint((time_s + MAY_31_S) * 1e3).astype(int), MAY_31_S),
        ("parquet", "time_ns", lambda time_s: np.rint((time_s + MAY_31_S) * 1e9).astype(int), MAY_31_S),
        ("csv", "time", written("UTC", ""), MAY_31_S),
        ("csv", "time", written("UTC", "Z"), MAY_31_S),
        ("csv", "time", written("Etc/GMT-2", "+02:00"), MAY_31_S),
        ("parquet", "time", dates("Etc/GMT-2"), MAY_31_S),
    ],
)
def test_a_plain_log_starts_at_its_first_pose_or_an_early_track_row(
    tmp_path, suffix, column, stamps, start_s
):
    def write(name, rows):
        getattr(rows, f"to_{suffix}")(tmp_path / f"{name}.{suffix}", index=False)

    time_s = np.arange(81) / 10
    poses = pd.DataFrame({column: stamps(time_s), "x_m": 10 * time_s, "y_m": 0.0})
    write("poses", poses)
    assert find_one_scene(tmp_path).clock_start_s == pytest.approx(start_s, abs=1e-5)
    for row, shift_s, tracks_from_s in ((10, 1, 0), (11, 0, 1.1), (20, 0, 2)):
        write("tracks", poses.assign(track_id="a", y_m=3.5)[row:])
        scene = find_one_scene(tmp_path)
        assert scene.clock_start_s == pytest.approx(start_s + shift_s, abs=1e-5)
        assert scene.tracks_from_s == pytest.approx(tracks_from_s, abs=1e-5)
        assert scene.tracks.valid[0].argmax() == (tick := round(10 * tracks_from_s))
        assert scene.tracks.center_m[0, tick, 0] == pytest.approx(row, abs=1e-3)
    assert seen_from(scene, "a").clock_start_s == scene.clock_start_s


def test_a_sensor_log_starts_at_its_first_pose_or_an_early_annotation(tmp_path):
    write_sensor_log(SHOWN["cut_in"].scene, tmp_path)
    first_ns = pd.read_feather(tmp_path / POSES)["timestamp_ns"].min()
    boxes = pd.read_feather(tmp_path / ANNOTATIONS)
    for late_s, shift_s, tracks_from_s in ((1, 1, 0), (2, 0, 2)):
        late = boxes[boxes["timestamp_ns"] >= first_ns + late_s * 10**9]
        late.reset_index().to_feather(tmp_path / ANNOTATIONS)
        scene = find_one_scene(tmp_path)
        assert scene.clock_start_s == pytest.approx(first_ns / 1e9 + shift_s, abs=1e-5)
        assert scene.tracks_from_s == pytest.approx(tracks_from_s, abs=1e-5)
        assert scene.tracks.valid.any(axis=0).argmax() == 10 * tracks_from_s
    (tmp_path / ANNOTATIONS).unlink()
    assert find_one_scene(tmp_path).clock_start_s == pytest.approx(first_ns / 1e9, abs=1e-5)


def test_a_scenario_starts_at_its_first_time_step(tmp_path):
    steps = np.arange(20, 60)
    rows = {"track_id": "AV", "object_type": "vehicle", "timestep": steps, "position_x": steps}
    pd.DataFrame(rows).assign(position_y=0.0, heading=0.0).to_parquet(tmp_path / "scenario_1.parquet")
    scene = find_one_scene(tmp_path)
    assert (scene.clock_start_s, scene.ego.center_m[0, 0, 0]) == pytest.approx((2, 20))


def test_a_video_starts_at_zero(tmp_path):
    assert find_one_scene(write_road(tmp_path / "a.mp4", seconds=1)).clock_start_s == 0
