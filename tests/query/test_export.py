import json

import av
import pandas as pd
import pytest

from drivecap.library import notes
from drivecap.library.store import Store
from tests.running import drivecap, search
from tests.videos import write_road

NAME = '=cmd|"x", y.mkv'


@pytest.fixture
def export(library, colors, sample_folder, tmp_path):
    video = write_road(tmp_path / NAME, 30, green=(22, 24))
    drivecap("index", video, sample_folder / "train" / "synthetic-0-0000", "--library", library.root)
    return lambda *arguments: drivecap("export", *arguments, "--library", library.root)


def test_tables_keep_names_as_text(export, tmp_path):
    for suffix in ("csv", "parquet"):
        assert export("green", "--source", "*.mkv", "-k", 1, "--out", tmp_path / f"a.{suffix}").exit_code == 0
    columns = ["source", "start_s", "end_s"]
    assert pd.read_csv(tmp_path / "a.csv")[columns].values.tolist() == [[f"'{NAME}", 22, 24]]
    assert pd.read_parquet(tmp_path / "a.parquet")[columns].values.tolist() == [[NAME, 22, 24]]


def test_a_collection_becomes_a_videofolder_whose_clips_show_the_moments(export, library, tmp_path):
    for query in (["green", "--source", "*.mkv"], ["cut in"]):
        moment = search(library.root, *query)[0]
        notes.save_moment(Store(library), "Mine", moment["source_id"], moment["start_s"], moment["end_s"])
    assert export("--collection", "Mine", "--format", "mp4", "--out", tmp_path / "clips").exit_code == 0
    rows = pd.read_json(tmp_path / "clips" / "metadata.jsonl", lines=True)
    assert rows["caption"][1].startswith("A bus cuts in from the left")
    for row in rows.itertuples():
        with av.open(str(tmp_path / "clips" / row.file_name)) as clip:
            assert clip.duration / 1e6 == pytest.approx(row.end_s - row.start_s, abs=0.1)
            frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
        assert row.source != NAME or all(frame[..., 1].max() > 200 for frame in frames[:-1])


def test_openlabel_ties_each_action_to_its_actor_and_frames(export, library, tmp_path):
    assert export("--kind", "cut_in", "--format", "openlabel", "--out", tmp_path / "labels").exit_code == 0
    (path,) = (tmp_path / "labels").iterdir()
    document, event = (
        json.loads(path.read_text())["openlabel"],
        search(library.root, "cut in")[0]["events"][0],
    )
    (relation,) = document["relations"].values()
    action = document["actions"][relation["rdf_objects"][0]["uid"]]
    assert document["objects"][relation["rdf_subjects"][0]["uid"]] == {"name": "actor", "type": "bus"}
    assert (document["metadata"]["schema_version"], action["type"]) == ("1.0.0", "cut_in")
    times_s = [
        document["frames"][str(n)]["frame_properties"]["timestamp"]
        for n in action["frame_intervals"][0].values()
    ]
    assert times_s == pytest.approx([event["start_s"], event["end_s"]], abs=0.051)


def test_nothing_is_overwritten_or_left_behind_by_a_mistake(export, tmp_path):
    assert "is in use" in export("green", "--format", "mp4", "--out", tmp_path).stderr
    assert "must end in .csv" in export("green", "--format", "csv", "--out", tmp_path / NAME).stderr
    assert "no collection 'Typo'" in export("--collection", "Typo", "--out", tmp_path / "a.csv").stderr
    assert "Nothing matches" in export("--kind", "turn", "--out", tmp_path / "a.csv").stderr
    assert not (tmp_path / "a.csv").exists()
