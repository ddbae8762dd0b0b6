import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.scene.scene import FRONT
from drivecap.sources import find_one_scene, find_sources
from drivecap.sources.nuscenes import records, tables
from drivecap.sources.nuscenes.map import center_line
from drivecap.sources.nuscenes.splits import official_split
from tests.logs import write_monday
from tests.nuscenes import rebuild_mini, write_nuscenes
from tests.sources.datasets import bend, detect, from_the_car, gray_at, refusal


def edit(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def test_poses_boxes_and_pictures_come_back(tmp_path):
    root = write_nuscenes(bend(), tmp_path)
    (root / "samples" / "CAM_FRONT" / "scene-0103-1.jpg").unlink()
    for path in (root, root / "scene-0103", root / "v1.0-mini", root / "v1.0-mini" / "scene-0103"):
        scene = find_one_scene(path)
        for ours, true in zip(from_the_car(scene, 1.3), from_the_car(bend(), 1.3), strict=True):
            assert ours == pytest.approx(true)
        assert (scene.log_id, scene.tracks.size_m.tolist()) == ("scene-0103", [[8.0, 2.5, 3.0]])
        assert np.array_equal(scene.tracks.valid, bend().tracks.valid)
        assert (scene.cameras[FRONT].fy_px, scene.cameras[FRONT].cx_px) == (121, 80)
        assert [gray_at(scene.footage[FRONT], time_s) for time_s in (0.5, 1.4)] == [None, (1.5, 3)]


@pytest.mark.parametrize(
    ("name", "attributes", "category"),
    [
        ("vehicle.construction", [], "LARGE_VEHICLE"),
        ("human.pedestrian.child", [], "PEDESTRIAN"),
        ("vehicle.bicycle", [], "BICYCLE"),
        ("vehicle.bicycle", ["ridden"], "BICYCLIST"),
        ("vehicle.motorcycle", ["ridden"], "MOTORCYCLIST"),
    ],
)
def test_categories(tmp_path, name, attributes, category):
    root = write_nuscenes(bend(), tmp_path, category=name)
    edit(
        root / "v1.0-mini" / "sample_annotation.json",
        lambda rows: rows[-1].update(attribute_tokens=attributes),
    )
    assert find_one_scene(root).tracks.categories.tolist() == [category]


def test_the_map_expansion_gives_lanes(tmp_path):
    monday = find_one_scene(write_monday(tmp_path / "monday"))
    root = write_nuscenes(monday, tmp_path / "nuscenes")
    _, events = detect(root, tmp_path)
    (cut,) = events[events.kind == "cut_in"].itertuples()
    assert (cut.side, cut.marking, cut.time_s) == ("left", "DOUBLE_DASH_WHITE", pytest.approx(5.5, abs=0.1))
    lanes = find_one_scene(root).lanes
    assert (lanes.left_neighbors.tolist(), lanes.right_neighbors.tolist()) == ([1, -1], [-1, 0])
    edit(root / "maps" / "expansion" / "boston-seaport.json", lambda layers: layers.pop("arcline_path_3"))
    assert "download version 1.3 of the map expansion" in refusal(root, tmp_path)


def test_versions_share_a_root_and_state_their_splits(tmp_path):
    write_nuscenes(bend(), tmp_path, "v1.0-mini", ["scene-0553"])
    assert find_sources(tmp_path)[0].stated_split == "train"
    write_nuscenes(bend(), tmp_path, "v1.0-trainval", ["scene-0001", "scene-0553"])
    write_nuscenes(replace(bend(), tracks=None), tmp_path, "v1.0-test", ["scene-0077"])
    found = [(s.log_id, s.stated_split, s.read().tracks is None) for s in find_sources(tmp_path)]
    assert found == [
        ("scene-0001", "train", False),
        ("scene-0077", "test", True),
        ("scene-0553", "val", False),
    ]
    assert (
        sum(official_split("v1.0-trainval", f"scene-{number:04}") == "val" for number in range(1200)) == 150
    )


@pytest.mark.parametrize("is_damaged", [False, True])
def test_large_tables_are_parsed_once_for_all_scenes(tmp_path, monkeypatch, is_damaged):
    root = write_nuscenes(bend(), tmp_path / "nuscenes", names=["scene-0001", "scene-0002", "scene-0003"])
    if is_damaged:
        (root / "v1.0-mini" / "ego_pose.json").write_text("[")
    parsed = []
    parse = tables.record_batches
    monkeypatch.setattr(
        tables, "record_batches", lambda path, *rest: parsed.append(path.stem) or parse(path, *rest)
    )
    assert detect(root, tmp_path)[0].exit_code == is_damaged
    assert parsed.count("sample_data") == 1


@given(
    st.lists(st.text('a{}[],"\\\né', max_size=6), max_size=12),
    st.integers(3, 80),
    st.sampled_from([None, 0, 2]),
    st.integers(1, 40),
)
def test_records_survive_being_cut_into_pieces_anywhere(tmp_path_factory, names, piece_bytes, indent, lost):
    path = tmp_path_factory.getbasetemp() / "pieces.json"
    text = json.dumps(
        [{"name": name, "more": {"a": [1]}} for name in names], indent=indent, ensure_ascii=False
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_PIECE_BYTES", piece_bytes)
        path.write_bytes(text.encode())
        assert records.read_records(path, {"name": pa.string()})["name"].to_pylist() == names
        path.write_bytes(text.encode()[:-lost])
        with pytest.raises(InputError, match="cut short"):
            records.read_records(path, {"name": pa.string()})


@given(
    st.sampled_from(["LSL", "LSR", "RSL", "RSR", "LRL", "RLR"]),
    st.lists(st.floats(0, 20), min_size=3, max_size=3),
    st.floats(4, 500),
    st.floats(-3, 3),
)
def test_a_center_line_ends_where_driving_its_arcs_leads(shape, lengths_m, radius_m, heading_rad):
    path = {
        "start_pose": [5, -7, heading_rad],
        "shape": shape,
        "radius": radius_m,
        "segment_length": lengths_m,
    }
    steps_m = np.repeat(lengths_m, 500) / 500
    turns_rad = steps_m * np.repeat([{"L": 1, "S": 0, "R": -1}[letter] for letter in shape], 500) / radius_m
    moved_m = (steps_m * np.exp(1j * (heading_rad + np.cumsum(turns_rad) - turns_rad / 2))).sum()
    points_m, direction = center_line([path])
    assert points_m[[0, -1]] == pytest.approx([5 - 7j, 5 - 7j + moved_m], abs=1e-3)
    assert direction[-1] == pytest.approx(np.exp(1j * (heading_rad + turns_rad.sum())))


@pytest.mark.parametrize(
    ("table", "change", "cause"),
    [
        ("ego_pose", list.pop, "ego_pose.json has no record"),
        ("ego_pose", lambda rows: rows[0].update(rotation=[1, 0]), "ego_pose.json has no valid rotation"),
        ("sample", lambda rows: rows[0].pop("timestamp"), "a record in sample.json has no valid timestamp"),
        ("sample", lambda rows: rows.append(7), "a record in sample.json has no valid token"),
        ("sample_data", list.clear, "sample_data.json has no camera or lidar record"),
        ("calibrated_sensor", lambda rows: rows[0].update(camera_intrinsic=[]), "calibration of CAM_FRONT"),
        ("scene", lambda rows: rows[0].update(name="../up"), "cannot serve as a log's id"),
    ],
)
def test_a_bad_table_is_named(tmp_path, table, change, cause):
    root = write_nuscenes(bend(), tmp_path / "nuscenes")
    edit(root / "v1.0-mini" / f"{table}.json", change)
    assert cause in refusal(root, tmp_path)


def test_the_tables_that_the_sample_lacks_are_named_once(shared_data, tmp_path):
    output = refusal(shared_data / "nuscenes_parts" / "v1.0-mini", tmp_path)
    assert output.count("lacks sample_data.json, ego_pose.json") == 1


def test_real_scenes_need_few_of_their_tables(shared_data, tmp_path, caplog):
    whole = find_one_scene(shared_data / "nuscenes_scenes" / "scene-0916")
    (folder := tmp_path / "v1.0-mini").mkdir()
    (tmp_path / "samples").symlink_to(shared_data / "nuscenes_scenes" / "samples")
    for table in (shared_data / "nuscenes_scenes" / "v1.0-mini").iterdir():
        if table.stem not in ("log", "sensor", "attribute", "visibility"):
            (folder / table.name).symlink_to(table)
    scene = find_one_scene(tmp_path / "scene-0916")
    assert scene.tracks.categories.tolist() == whole.tracks.categories.tolist()
    assert (list(scene.cameras), list(scene.footage)) == (list(whole.cameras), [FRONT])
    assert "whose map is not used" in caplog.text
    (folder / "instance.json").unlink()
    assert find_one_scene(tmp_path / "scene-0916").tracks is None
    assert "lacks instance.json, so its boxes are not read" in caplog.text


def test_a_real_scene_shows_what_its_description_says(shared_data, tmp_path):
    """Motional's description of scene-0796 has "car overtaking us"."""
    root = rebuild_mini(shared_data / "nuscenes_parts", tmp_path / "nuscenes", ["scene-0796"])
    _, events = detect(root, tmp_path)
    assert events.kind.tolist().count("overtaken") == 1
    scene = find_one_scene(root)
    assert len(scene.cameras) == 6
    for name, camera in scene.cameras.items():
        ahead, leftward, _ = camera.ego_SE3_camera.rotation[:, 2]
        assert (ahead > 0, leftward > 0.3, leftward < -0.3) == tuple(
            w in name for w in ("front", "left", "right")
        )
    layers = json.loads(next(root.glob("maps/expansion/*.json")).read_text())
    nodes = {node["token"]: (node["x"], node["y"]) for node in layers["node"]}
    true = {
        polygon["token"]: [nodes[n] for n in polygon["exterior_node_tokens"]] for polygon in layers["polygon"]
    }
    rows = np.flatnonzero(~scene.lanes.in_junction)
    outlines = [(shapely.points(scene.lanes.outline(row)), true[scene.lanes.ids[row]]) for row in rows]
    off_m = np.concatenate([shapely.distance(ours, shapely.LinearRing(given)) for ours, given in outlines])
    assert len(rows) > 100
    assert np.quantile(off_m, 0.9) < 0.01
