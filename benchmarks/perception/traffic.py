"""Scores of a fixed camera's counts against CVAT tracks, and wrong ways on a car pasted in backward."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks.perception.bench import Bench, Edit, Row, boxes_px
from drivecap.evaluation.annotations import read_cvat_boxes, read_cvat_extent
from drivecap.maneuvers import examine
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import PEDESTRIANS

_SMALLEST_PX = 20
_LEAST_TRAVEL_HEIGHTS = 2.5


def score_traffic(bench: Bench) -> Iterator[Row]:
    """Yield each camera clip's count of vehicles that are ever 20 pixels high, and who goes the wrong way."""
    for video, row in bench.among(bench.data.glob("video/cctv/*.mp4")):
        scene = bench.scene(video)
        assert scene.perception is not None
        row |= {
            "mount": scene.perception.mount,
            "wrong_way": (bench.events(video)["kind"] == "wrong_way").sum(),
        }
        path = bench.data / "video_tracks" / f"{video.stem}.xml"
        if path.is_file() and len(labels := read_cvat_boxes(path)):
            width_px, height_px, frames = read_cvat_extent(path)
            found = boxes_px(scene, width_px, height_px)
            labelled = _count(labels, "track")
            counted = _count(found[~found["category"].isin(list(PEDESTRIANS))], "track_id")
            row |= {"labelled": labelled, "counted": counted, "error": abs(counted / labelled - 1)}
            row["pasted"] = _verdict_on_a_pasted_vehicle(bench, video, labels, frames)
        yield row


def _count(boxes: pd.DataFrame, track: str) -> int:
    return boxes.loc[boxes["bottom"] - boxes["top"] >= _SMALLEST_PX, track].nunique()


def _verdict_on_a_pasted_vehicle(bench: Bench, video: Path, labels: pd.DataFrame, frames: int) -> str:
    """Paste in the labelled car that goes farthest, running backward in time along its own way."""
    large = labels[(labels["bottom"] - labels["top"] >= _SMALLEST_PX) & (labels["type"] == "car")]
    centers = (large["left"] + large["right"] + 1j * (large["top"] + large["bottom"])).groupby(large["track"])
    sizes = (large["bottom"] - large["top"]).groupby(large["track"]).median()
    travel_heights = centers.apply(lambda each: abs(each.iat[-1] - each.iat[0]) / 2) / sizes
    if not travel_heights.max() >= _LEAST_TRAVEL_HEIGHTS:
        return "no car drives far"
    track = travel_heights.idxmax()
    findings = examine(
        bench.scene(video, _pasting(bench, video, labels[labels["track"] == track], frames)), bench.detection
    )
    if (findings.events["kind"] == "wrong_way").any():
        return "found"
    return "unknown" if any("wrong_way" in each.kinds for each in findings.unknown_stretches) else "missed"


def _pasting(bench: Bench, video: Path, track: pd.DataFrame, frames: int) -> Edit:
    scene = bench.scene(video)
    step_s = scene.duration_s / frames
    pictures = scene.footage[FRONT].frames((track["frame"] * step_s).tolist(), 10_000)
    boxes = track[EDGES].to_numpy().round().astype(int).tolist()
    crops = {
        frames - 1 - number: (frame[1].crop(box), tuple(box[:2]))
        for number, box, frame in zip(track["frame"], boxes, pictures, strict=True)
        if frame
    }

    def paste(time_s: float, picture: Image.Image) -> Image.Image:
        picture = picture.copy()
        if crop := crops.get(int(np.rint(time_s / step_s))):
            picture.paste(*crop)
        return picture

    return paste
