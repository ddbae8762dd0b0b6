"""A table that is read in many batches gives what it gives in one."""

import numpy as np
import pandas as pd
import pytest

from drivecap.errors import InputError
from drivecap.sources import find_one_scene, limits
from drivecap.sources.av2.sensor import ANNOTATIONS
from drivecap.sources.av2.writer import write_sensor_log
from drivecap.sources.labels import read_labels
from drivecap.sources.plain import track_rows, tracks
from drivecap.sources.tabular import arrow, delimited
from tests.logs import write_monday
from tests.maneuvers.cases import SHOWN


@pytest.fixture
def use_small_batches(monkeypatch):
    def use():
        monkeypatch.setattr(delimited, "_BLOCK_CHARACTERS", 3000)
        monkeypatch.setattr(arrow, "_CELLS_PER_BATCH", 800)
        monkeypatch.setattr(track_rows, "_ROWS_PER_GROUP", 150)
        monkeypatch.setattr("drivecap.scene.sample_store._MOST_SAMPLES_IN_MEMORY", 100)
        monkeypatch.setattr(tracks, "_SAMPLES_PER_PART", 100)

    return use


def crowd():
    """Return ten tracks in shuffled rows, whose category and length change from row to row."""
    random = np.random.default_rng(0)
    track, time_s = (grid.ravel() for grid in np.meshgrid(range(10), np.arange(0, 11, 0.25)))
    rows = {
        "time_s": time_s,
        "track_id": track,
        "x_m": 12.5 * time_s + 9 * track,
        "y_m": 3.25 + time_s**2 / 50,
    }
    category = random.choice(["car", "truck", "bus", ""], len(track))
    rows |= {"category": category, "length_m": random.uniform(4, 6, len(track)), "note": "wet,\nslow"}
    return pd.DataFrame(rows).sample(frac=1, random_state=0)


@pytest.mark.parametrize("form", ["csv", "german", "parquet", "argoverse"])
def test_batches_change_nothing(tmp_path, use_small_batches, form):
    if form == "argoverse":
        write_sensor_log(SHOWN["cut_in"].scene, tmp_path)
        boxes = pd.read_feather(tmp_path / ANNOTATIONS)
        boxes["length_m"] += boxes.index / 1000
        boxes.sample(frac=1, random_state=0).reset_index().to_feather(tmp_path / ANNOTATIONS)
    elif form == "parquet":
        (write_monday(tmp_path) / "tracks.csv").unlink()
        crowd().to_parquet(tmp_path / "tracks.parquet")
    else:
        options = {"sep": ";", "decimal": ",", "encoding": "utf-16"} if form == "german" else {}
        crowd().to_csv(write_monday(tmp_path) / "tracks.csv", index=False, **options)
    whole = find_one_scene(tmp_path).tracks.to_frame()
    use_small_batches()
    assert len(whole) > 100
    pd.testing.assert_frame_equal(find_one_scene(tmp_path).tracks.to_frame(), whole)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,0,far,3,car,4,", "line 882: x_m is 'far'"),
        ("1,0,900,3,car,4,", "line 882: time_s is '1'.*elsewhere at that time"),
        ("1,0,2,3,car,4,,more", "line 882: there are more cells"),
        ("1,0,2,3,car,4,,more,still", "line 882"),
    ],
)
def test_a_message_names_the_line_of_the_file(tmp_path, use_small_batches, row, message):
    use_small_batches()
    text = crowd().assign(note="wet" if "still" in row else "wet,\nslow").to_csv(index=False)
    (write_monday(tmp_path) / "tracks.csv").write_text(text + "\n" * (881 - text.count("\n")) + row + "\n")
    with pytest.raises(InputError, match=message):
        find_one_scene(tmp_path)


def test_a_late_accent_tells_the_encoding(tmp_path):
    text = "log_id,kind\n" + "monday,cut_in\n" * 6000 + "Göteborg,cut_out\n"
    (tmp_path / "labels.csv").write_text(text, "cp1252")
    assert read_labels(tmp_path / "labels.csv")["log_id"].iloc[-1] == "Göteborg"


@pytest.mark.parametrize(
    ("limit", "value", "message"), [("MAX_POSES", 50, "over 50 poses"), ("MAX_TRACKS", 9, "10 tracks")]
)
def test_too_many_poses_or_tracks_are_refused(tmp_path, monkeypatch, limit, value, message):
    crowd().to_csv(write_monday(tmp_path) / "tracks.csv", index=False)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=message):
        find_one_scene(tmp_path)


def test_a_small_file_that_unpacks_to_a_huge_table_is_refused(tmp_path):
    rows = pd.DataFrame({"log_id": "a", "kind": "cut_in"}, index=range(limits.MAX_TABLE_ROWS + 1))
    rows.to_parquet(tmp_path / "labels.parquet")
    with pytest.raises(InputError, match="1,000,000 rows"):
        read_labels(tmp_path / "labels.parquet")
