"""Questions whose answers follow from people's labels: CVAT tracks, and those of JAAD and KITTI."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.evaluation.annotations import (
    KITTI_SEQUENCES,
    labelled_sides,
    read_cvat_boxes,
    read_kitti_labels,
    read_xml,
)
from drivecap.evaluation.inputs import LabelledQuestion
from drivecap.sources import find_one_scene

NO_YES = ("No", "Yes")
AMOUNTS = ("None", "One or two", "Three to five", "Six or more")
_AMOUNT_EDGES = (1, 3, 6)
_CVAT_TYPES = {"truck": "trucks", "bus": "buses", "motorbike": "motorbikes"}
_KITTI_TYPES = {"Truck": "trucks", "Pedestrian": "pedestrians", "Cyclist": "cyclists"}


def amount_of(count: int) -> int:
    """Return the place in AMOUNTS of a count."""
    return int(np.digitize(count, _AMOUNT_EDGES))


def labelled_questions(folder: Path) -> list[LabelledQuestion]:
    """Return the questions on a folder of CVAT files, or on the `video_tracks`, `jaad` and `kitti_raw` in it.

    Each type has as many true noes as yeses, drawn by lot. Options are shuffled, so no letter is favored.
    """
    cvat_files = sorted([*folder.glob("*.xml"), *folder.glob("video_tracks/*.xml")])
    questions = [
        *(each for path in cvat_files for each in _of_cvat(path)),
        *(each for path in sorted(folder.glob("jaad/annotations/*.xml")) for each in _of_jaad(path)),
        *_of_kitti(folder),
    ]
    if not questions:
        raise InputError(f"{folder} has no CVAT .xml file with tracks.")
    rng = np.random.default_rng(0)
    return [_shuffled(each, rng) for each in _balanced(questions, rng)]


def _of_cvat(path: Path) -> Iterator[LabelledQuestion]:
    if len(boxes := read_cvat_boxes(path)):
        counts = _counts(boxes, "track", _CVAT_TYPES)
        yield from _of_counts(path.stem, counts)
        if (counts == counts.max()).sum() == 1:
            text = "Apart from cars, which vehicles are the most common?"
            yield LabelledQuestion(path.stem, "comparison", text, tuple(counts.index), int(counts.argmax()))


def _of_counts(video: str, counts: pd.Series) -> Iterator[LabelledQuestion]:
    for name, count in counts.items():
        yield LabelledQuestion(
            video, "presence", f"Are there any {name} in the video?", NO_YES, int(count > 0)
        )
        yield LabelledQuestion(
            video, "counting", f"How many {name} appear in the video?", AMOUNTS, amount_of(count)
        )


def _of_jaad(path: Path) -> Iterator[LabelledQuestion]:
    def whether(kind: str, text: str, is_so: bool) -> LabelledQuestion:
        return LabelledQuestion(path.stem, kind, text, NO_YES, int(is_so))

    sides, anyone_crosses = labelled_sides(path)
    if sides or not anyone_crosses:
        yield whether("event", "Does a pedestrian cross the road?", bool(sides))
    if len(sides) == 1:
        options = ("left", "right")
        text = "From which side does the pedestrian cross?"
        yield LabelledQuestion(path.stem, "side", text, options, options.index(min(sides)))
    if (driving := path.parents[1] / "annotations_vehicle" / f"{path.stem}_vehicle.xml").is_file():
        actions = [frame.get("action") for frame in read_xml(driving).iter("frame")]
        # One that stands from the start is not seen to stop.
        if actions and actions[0] != "stopped":
            yield whether("event", "Does the car come to a stop?", "stopped" in actions)
    if (traffic := path.parents[1] / "annotations_traffic" / f"{path.stem}_traffic.xml").is_file():
        scene = read_xml(traffic)
        yield whether("appearance", "Is this a parking lot?", scene.findtext("road_type") == "parking_lot")
        has_sign = any(frame.get("stop_sign") == "1" for frame in scene.iter("frame"))
        yield whether("appearance", "Is there a stop sign?", has_sign)


def _of_kitti(folder: Path) -> Iterator[LabelledQuestion]:
    for video in sorted(folder.glob("kitti_raw/*/*/image_02/video.mp4")):
        path = folder / "kitti_tracking" / "label_02" / f"{KITTI_SEQUENCES.get(video.parts[-3])}.txt"
        if path.is_file():
            labels = read_kitti_labels(path)
            labels = labels[labels["time_s"] < find_one_scene(video).duration_s]
            yield from _of_counts(str(video), _counts(labels, "track_id", _KITTI_TYPES))


def _counts(boxes: pd.DataFrame, track: str, names: dict[str, str]) -> pd.Series:
    counts = boxes.drop_duplicates(track)["type"].value_counts()
    return counts.reindex(list(names), fill_value=0).rename(names)


def _balanced(questions: list[LabelledQuestion], rng: np.random.Generator) -> list[LabelledQuestion]:
    dropped = set()
    for kind in sorted({each.type for each in questions if each.options == NO_YES}):
        of_kind = [(place, each.answer) for place, each in enumerate(questions) if each.type == kind]
        fewer, more = sorted(
            ([place for place, answer in of_kind if answer == truth] for truth in (0, 1)), key=len
        )
        dropped |= set(rng.permutation(more)[len(fewer) :].tolist())
    return [each for place, each in enumerate(questions) if place not in dropped]


def _shuffled(question: LabelledQuestion, rng: np.random.Generator) -> LabelledQuestion:
    order = rng.permutation(len(question.options)).tolist()
    options = tuple(question.options[place] for place in order)
    return replace(question, options=options, answer=order.index(question.answer))
