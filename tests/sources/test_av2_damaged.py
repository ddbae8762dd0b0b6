"""Odd and damaged Argoverse 2 files: the right result, or a message that names the cause."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation

from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, detect, unknown_kinds
from drivecap.sources import find_sources
from drivecap.sources.av2.sensor import ANNOTATIONS, POSES

MAP = "**/log_map_archive_*.json"


def copy_of(source, tmp_path):
    target = tmp_path / source.name
    for path in filter(lambda path: path.is_file(), source.rglob("*")):
        (target / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / path.relative_to(source))
    return target


@pytest.fixture
def log(shared_data, tmp_path):
    """A Sensor log with a cut-in at 10.8 s."""
    return copy_of(next(shared_data.glob("av2/sensor/*/adcf7d18*")), tmp_path)


@pytest.fixture
def scenario(shared_data, tmp_path):
    return copy_of(shared_data / "av2" / "recentred" / "00195499-view-52958", tmp_path)


def read(folder):
    (source,) = find_sources(folder)
    return source.read()


def events(folder):
    return detect(read(folder), DetectionSettings())


def rewrite(path, change):
    form = path.suffix[1:]
    getattr(change(getattr(pd, f"read_{form}")(path)).reset_index(drop=True), f"to_{form}")(path)


def rewrite_map(folder, change):
    path = next(folder.glob(MAP))
    archive = json.loads(path.read_text())
    change(archive)
    path.write_text(json.dumps(archive))


@pytest.mark.parametrize("fault", ["compass", "sideways", "sideways with its boxes"])
def test_headings_that_contradict_the_travel_cost_no_event(shared_data, tmp_path, caplog, fault):
    log = copy_of(next(shared_data.glob("av2_simulated/5d058aa4*")), tmp_path)
    quarter, names = Rotation.from_euler("z", 90, degrees=True), ["qx", "qy", "qz", "qw"]
    clean = events(log)

    def turned(rows, turn):
        return rows.assign(
            **dict(
                zip(names, turn(Rotation.from_quat(rows[names].to_numpy(copy=True))).as_quat().T, strict=True)
            )
        )

    rewrite(
        log / POSES,
        lambda rows: turned(rows, lambda it: quarter * it.inv() if fault == "compass" else it * quarter),
    )
    if "boxes" in fault:
        rewrite(
            log / ANNOTATIONS,
            lambda rows: turned(rows, lambda it: quarter.inv() * it).assign(tx_m=rows.ty_m, ty_m=-rows.tx_m),
        )
    found = events(log)
    assert (
        list(found["kind"] + found["side"]) == ["cut_outleft", "turnright"]
        and "The headings in" in caplog.text
    )
    np.testing.assert_allclose(found["time_s"], clean["time_s"], atol=0.3)


def test_no_annotations_gives_the_egos_events(shared_data):
    scene = read(shared_data / "av2_odd" / "no_annotations")
    full = events(next(shared_data.glob(f"av2/sensor/*/{scene.log_id}")))
    assert (
        detect(scene, DetectionSettings())["kind"].tolist()
        == full.query("track_id == 'ego'")["kind"].tolist()
        != []
    )
    assert unknown_kinds(scene)["cut_in"] == "other road users are not annotated"


def test_no_poses(shared_data):
    with pytest.raises(InputError, match=f"{POSES} is missing"):
        read(shared_data / "av2_odd" / "no_poses_or_map")


def test_the_egos_own_boxes_are_left_out(shared_data, tmp_path):
    log = copy_of(next(shared_data.glob("av2/sensor/*/3bffdcff*")), tmp_path)
    expected, count = events(log), len(read(log).tracks)
    shutil.copyfile(shared_data / "av2_odd" / "annotations_with_ego_3bffdcff.feather", log / ANNOTATIONS)
    pd.testing.assert_frame_equal(events(log), expected)
    assert len(read(log).tracks) == count


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize("pattern", [POSES, ANNOTATIONS, MAP, "scenario_*"])
def test_a_truncated_or_empty_file_is_named(log, scenario, pattern, kept):
    folder = scenario if pattern == "scenario_*" else log
    path = next(folder.glob(pattern))
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        read(folder)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (POSES, lambda rows: rows[:0], "has no rows"),
        (POSES, lambda rows: rows.assign(tx_m=np.nan), "holds no valid pose"),
        (POSES, lambda rows: rows.assign(tx_m="east"), "tx_m holds something other than numbers"),
        (POSES, lambda rows: rows.assign(timestamp_ns="noon"), "something other than nanoseconds"),
        (POSES, lambda rows: rows.assign(timestamp_ns=rows["timestamp_ns"] + 10**12), "do not overlap"),
        (ANNOTATIONS, lambda rows: rows.drop(columns="track_uuid"), "has no column track_uuid"),
    ],
)
def test_an_unusable_table_is_explained(log, name, change, message):
    rewrite(log / name, change)
    with pytest.raises(InputError, match=message):
        read(log)


def test_annotations_with_no_rows_are_an_empty_road(log):
    rewrite(log / ANNOTATIONS, lambda rows: rows[:0])
    assert unknown_kinds(read(log)) == {}
    assert set(events(log)["track_id"]) == {"ego"}


@pytest.mark.parametrize("name", [POSES, ANNOTATIONS])
@pytest.mark.parametrize("column", ["tx_m", "qw"])
def test_scattered_nans_are_bridged(log, name, column):
    expected = events(log)
    rewrite(log / name, lambda rows: rows.assign(**{column: rows[column].mask(rows.index % 7 == 3)}))
    pd.testing.assert_frame_equal(events(log), expected, check_exact=False, atol=0.15)


def test_a_long_gap_in_the_poses_makes_no_event(log):
    expected = events(log)["kind"].tolist()
    rewrite(
        log / POSES,
        lambda rows: rows.assign(ty_m=rows["ty_m"].mask((rows.index > 1200) & (rows.index < 1450))),
    )
    assert not read(log).ego.valid.all()
    assert "cut_in" in events(log)["kind"].tolist()
    assert set(events(log)["kind"]) <= set(expected)


def test_shuffled_and_repeated_rows_change_nothing(log, scenario):
    expected = events(log), events(scenario)
    for path in (log / POSES, log / ANNOTATIONS, next(scenario.glob("scenario_*"))):
        rewrite(path, lambda rows: pd.concat([rows, rows[::9]]).sample(frac=1, random_state=0))
    for folder, before in zip((log, scenario), expected, strict=True):
        rewrite_map(
            folder,
            lambda archive: archive.update(lane_segments=dict(reversed(archive["lane_segments"].items()))),
        )
        assert len(before)
        pd.testing.assert_frame_equal(events(folder), before)


def test_a_map_with_no_lanes(log):
    rewrite_map(log, lambda archive: archive.update(lane_segments={}))
    assert read(log).lanes is None
    assert events(log)[["kind", "evidence"]].to_numpy().tolist() == [
        ["pull_away", "tracks"],
        ["cut_in", "tracks"],
    ]


def test_nans_and_collapsed_lanes_in_a_map(log):
    def damage(archive):
        first, second, third, *_ = archive["lane_segments"].values()
        first["left_lane_boundary"][0]["x"] = float("nan")
        second["left_lane_boundary"] = second["right_lane_boundary"] = second["left_lane_boundary"][:1] * 2
        third["right_lane_boundary"][-1]["y"] = None

    expected = events(log)
    rewrite_map(log, damage)
    pd.testing.assert_frame_equal(events(log), expected)


def test_a_scenario_without_the_recording_car(scenario):
    rewrite(next(scenario.glob("scenario_*")), lambda rows: rows[rows["track_id"] != "AV"])
    with pytest.raises(InputError, match="track AV"):
        read(scenario)


def test_a_scenario_with_only_the_recording_car(scenario):
    rewrite(next(scenario.glob("scenario_*")), lambda rows: rows[rows["track_id"] == "AV"])
    assert events(scenario)["kind"].tolist() == ["lane_change"]


def test_a_single_pose(log):
    rewrite(log / POSES, lambda rows: rows[:1])
    (log / ANNOTATIONS).unlink()
    assert events(log).empty


def test_boxes_whose_quaternions_are_zero_keep_their_positions(log):
    before = read(log).tracks
    rewrite(log / ANNOTATIONS, lambda boxes: boxes.assign(qw=0.0, qx=0.0, qy=0.0, qz=0.0))
    after = read(log).tracks
    np.testing.assert_array_equal(after.center_m, before.center_m)
    assert not after.heading_rad.any()
