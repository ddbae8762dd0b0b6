"""Scoring pedestrian crossings against JAAD's labels."""

from collections.abc import Iterator

from drivecap.benchmarks.cvat import read_cvat_boxes, read_cvat_extent
from drivecap.benchmarks.perception.bench import Bench, Row


def score_crossings(bench: Bench) -> Iterator[Row]:
    """Yield, for each clip, the sides from which labelled pedestrians pass its middle, and those found.

    A clip in which someone crosses without passing the middle is not scored.
    """
    for video, row in bench.among(bench.data.glob("jaad/JAAD_clips/*.mp4")):
        path = video.parents[1] / "annotations" / f"{video.stem}.xml"
        labels = read_cvat_boxes(path)
        is_left = (labels["left"] + labels["right"] < read_cvat_extent(path)[0])[labels["is_crossing"]]
        ends = is_left.groupby(labels["track"]).agg(["first", "last"])
        sides = {"left" if first else "right" for first in ends.loc[ends["first"] != ends["last"], "first"]}
        events = bench.events(video)
        found = set(events.loc[events["kind"] == "pedestrian_crossing", "side"])
        yield row | {
            "labelled": " ".join(sorted(sides)) or ("not past the middle" if len(ends) else "none"),
            "found": " ".join(sorted(found)) or "none",
            "right": bool(sides & found) if sides else None if len(ends) else not found,
        }
