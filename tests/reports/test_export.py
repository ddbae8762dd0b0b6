import json
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import av
import numpy as np
import pandas as pd
import pytest

from drivecap.library import notes
from drivecap.library.store import Store
from drivecap.sources import find_one_scene
from tests.logs import write_monday
from tests.reviewing import Reviewer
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
    uid = relation["rdf_subjects"][0]["uid"]
    assert [document["objects"][uid][name] for name in ("name", "type")] == ["actor", "bus"]
    frame = document["frames"][str(round(10 * event["time_s"]))]
    boxes = frame["objects"][uid]["object_data"]
    assert list(frame["actions"]) == ["0"] and boxes["cuboid"][0]["val"][6:] == [11.0, 2.5, 3.1]
    assert 0 < boxes["bbox"][0]["val"][0] < 581 / 2 and str(tmp_path.parent) not in path.read_text()
    assert (document["metadata"]["schema_version"], action["type"]) == ("1.0.0", "cut_in")
    times_s = [
        document["frames"][str(n)]["frame_properties"]["timestamp"]
        for n in action["frame_intervals"][0].values()
    ]
    assert times_s == pytest.approx([event["start_s"], event["end_s"]], abs=0.051)


def test_a_row_has_its_event_and_its_road_user(library, colors, tmp_path):
    drivecap("index", write_monday(tmp_path / "monday"), "--library", library.root)
    for words, name in (("cut-ins", "event"), ("a car", "thing")):
        drivecap("export", words, "--out", tmp_path / f"{name}.parquet", "--library", library.root)
    (row,), (thing,) = (
        pd.read_parquet(tmp_path / f"{name}.parquet").to_dict("records") for name in ("event", "thing")
    )
    assert [row[f"event_{name}"] for name in ("kind", "side", "track_id")] == ["cut_in", "left", "007"]
    assert json.loads(row["events_json"])[0]["headway_s"] == row["event_headway_s"] > 0
    # The car's center is 20 m ahead of the ego's rear axle, which is 1.42 m behind the ego's center.
    assert row["event_distance_m"] == pytest.approx(18.66, abs=0.1) == row["road_user_distance_m"]
    assert [thing[name] for name in ("road_user_category", "road_user_speed_mps", "ego_speed_mps")] == [
        *("REGULAR_VEHICLE", pytest.approx(15, abs=0.1), 15)
    ]
    assert thing["event_track_id"] == thing["road_user_track_id"]


def test_a_fiftyone_dataset_has_boxes_where_the_clip_shows_them(export, tmp_path):
    assert (
        export("a bus", "--source", "*.mkv", "--format", "fiftyone", "--out", tmp_path / "set").exit_code == 0
    )
    (entry,) = json.loads((tmp_path / "set" / "manifest.json").read_text())["index"]
    labels = json.loads((tmp_path / "set" / entry["labels"]).read_text())
    with av.open(str(tmp_path / "set" / entry["data"])) as clip:
        frames = [frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)]
        stream = clip.streams.video[0].codec_context
        assert (stream.colorspace, stream.color_primaries, stream.color_trc) == (6, 1, 1)
    assert len(labels["frames"]) > 25
    for number, frame in list(labels["frames"].items())[3:-3]:
        corners = frame["objects"]["objects"][0]["bounding_box"].values()
        x, y = (sum(corner[axis] for corner in corners) / 2 for axis in "xy")
        assert frames[int(number) - 1][int(96 * y), int(128 * x), 1] > 200


def test_a_scenario_passes_asams_schemas_and_replays_the_logs_paths(library, colors, shared_data, tmp_path):
    scenariogeneration, xmlschema = map(pytest.importorskip, ("scenariogeneration", "xmlschema"))
    log = next(path for path in (shared_data / "av2" / "sensor").glob("**/adcf7d18*") if path.is_dir())
    drivecap("index", log, "--library", library.root)
    result = drivecap(
        "export", "cut-ins", "--format", "openscenario", "--out", tmp_path / "s", "--library", library.root
    )
    assert result.exit_code == 0, result.output
    schemas = Path(scenariogeneration.__file__).parents[1] / "schemas"
    for schema, name in (("OpenSCENARIO_1_0.xsd", "xosc"), ("opendrive_17_core.xsd", "xodr")):
        xmlschema.validate(tmp_path / "s" / f"scenario0001.{name}", schemas / schema)
    root = ElementTree.parse(tmp_path / "s" / "scenario0001.xosc").getroot()
    assert (root.find("FileHeader").get("revMajor"), root.find("FileHeader").get("revMinor")) == ("1", "0")
    egos = [
        each
        for each in root.iter("ScenarioObject")
        if each.find(".//Property[@value='ego_vehicle']") is not None
    ]
    assert [each.get("name") for each in egos] == ["Ego"]
    start_s, *origin_m = (float(each.get("value")) for each in root.find("ParameterDeclarations"))
    scene = find_one_scene(log)
    everyone = scene.ego.together_with(scene.tracks)
    groups = list(root.iter("ManeuverGroup"))
    assert len(groups) > 5 and root.find(".//AddEntityAction") is not None
    for group in groups:
        name = group.find("Actors/EntityRef").get("entityRef")
        offset_m = float(root.find(f".//ScenarioObject[@name='{name}']//Center").get("x"))
        row = list(everyone.ids).index(name.removeprefix("track_").replace("Ego", "ego"))
        for vertex in group.iter("Vertex"):
            x_m, y_m, heading_rad = (float(vertex.find(".//WorldPosition").get(each)) for each in "xyh")
            center_m = (
                np.array([x_m, y_m])
                + origin_m
                + offset_m * np.array([np.cos(heading_rad), np.sin(heading_rad)])
            )
            tick = everyone.tick(start_s + float(vertex.get("time")))
            assert center_m == pytest.approx(everyone.center_m[row, tick, :2], abs=0.01)


def test_a_video_gives_no_scenario(export, tmp_path):
    result = export("a bus", "--source", "*.mkv", "--format", "openscenario", "--out", tmp_path / "s")
    assert "no measured tracks" in result.stderr and not (tmp_path / "s").exists()


def test_nothing_is_overwritten_or_left_behind_by_a_mistake(export, tmp_path):
    assert "is in use" in export("green", "--format", "mp4", "--out", tmp_path).stderr
    assert "must end in .csv" in export("green", "--format", "csv", "--out", tmp_path / NAME).stderr
    assert "no collection 'Typo'" in export("--collection", "Typo", "--out", tmp_path / "a.csv").stderr
    assert "Nothing matches" in export("--kind", "turn", "--out", tmp_path / "a.csv").stderr
    assert not (tmp_path / "a.csv").exists()


@pytest.mark.parametrize("form", ["csv", "parquet", "mp4", "openlabel", "fiftyone", "openscenario"])
def test_an_export_names_a_path_only_if_asked(form, export, library, sample_folder, tmp_path):
    def has_path(out):
        files = [path for path in (out, *out.rglob("*")) if path.is_file()]
        texts = [pd.read_parquet(out).to_csv().encode()] if form == "parquet" else map(Path.read_bytes, files)
        return any(tmp_path.parent.name.encode() in text for text in texts)

    for name, options in (("plain", []), ("asked", ["--paths"])):
        out = tmp_path / f"{name}.{form}"
        assert export("--kind", "cut_in", "--format", form, "--out", out, *options).exit_code == 0
        assert has_path(out) == (bool(options) and form not in ("fiftyone", "openscenario"))


def test_the_apps_exports_name_no_path(export, library, tmp_path):
    client = Reviewer(library.root).client
    body = {"search": {}, "format": "csv"}
    assert str(tmp_path) in client.post("/api/export", json=body | {"paths": True}).text
    assert tmp_path.parent.name not in client.post("/api/export", json=body).text
    assert tmp_path.parent.name not in client.get("/api/stats/page").text
    (tmp_path / NAME).unlink()
    with ZipFile(BytesIO(client.post("/api/export", json=body | {"format": "mp4"}).content)) as files:
        assert files.read("left-out.txt").decode() == f"{NAME} at 0 s: {NAME} is no longer there."
