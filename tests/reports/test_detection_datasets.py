"""Frames with boxes as COCO and YOLO, read back by supervision."""

import json

import pandas as pd
import supervision as sv

from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import write_road


def read(folder, form):
    if form == "coco":
        return sv.DetectionDataset.from_coco(str(folder / "images"), str(folder / "annotations.json"))
    return sv.DetectionDataset.from_yolo(*(str(folder / name) for name in ("images", "labels", "data.yaml")))


def test_boxes_lie_on_their_road_users_and_logs_without_pictures_are_named(
    library, colors, sample_folder, tmp_path
):
    video, log = write_road(tmp_path / "a.mp4", 8, green=(2, 6)), sample_folder / "train" / "synthetic-0-0000"
    drivecap("index", video, log, write_monday(tmp_path / "monday"), "--library", library.root)
    for form in ("coco", "yolo"):
        result = drivecap(
            "export", "a vehicle", "--format", form, "--out", tmp_path / form, "--library", library.root
        )
        assert result.exit_code == 1 and "it has no pictures from a camera" in result.stderr
        rows = pd.read_json(tmp_path / form / "metadata.jsonl", lines=True).set_index("file_name")
        assert not rows.duplicated(["source", "time_s"]).any() and set(rows["evidence"]) == {
            "video",
            "tracks",
        }
        dataset, buses = read(tmp_path / form, form), []
        assert len(dataset) == len(rows)
        for path, picture, boxes in dataset:
            row = rows.loc[f"images/{path.rpartition('/')[2]}"]
            assert len(boxes) == len(row["track_ids"])
            for left, top, right, bottom in boxes.xyxy[boxes.class_id == dataset.classes.index("bus")].astype(
                int
            ):
                buses.append(row["source"])
                assert row["source"] != "a.mp4" or picture[top:bottom, left:right, 1].mean() > 190
        assert buses.count("a.mp4") >= 3 and buses.count(log.name) >= 3
    assert json.loads((tmp_path / "coco" / "annotations.json").read_text())["licenses"] == []
