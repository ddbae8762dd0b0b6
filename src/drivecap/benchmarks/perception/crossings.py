"""Scoring pedestrian crossings against JAAD's labels."""

from collections.abc import Iterator
from pathlib import Path

from drivecap.benchmarks.cvat import read_cvat_boxes, read_cvat_extent
from drivecap.benchmarks.perception.bench import Bench, Row


def labelled_sides(path: Path) -> tuple[set[str], bool]:
    """Return the sides from which labelled pedestrians pass the middle, and whether anyone crosses at all."""
    labels = read_cvat_boxes(path)
    is_left = (labels["left"] + labels["right"] < read_cvat_extent(path)[0])[
        labels["is_crossing"].astype(bool)
    ]
    ends = is_left.groupby(labels["track"]).agg(["first", "last"])
    firsts = ends.loc[ends["first"] != ends["last"], "first"]
    return {"left" if first else "right" for first in firsts}, len(ends) > 0


def score_crossings(bench: Bench) -> Iterator[Row]:
    """Yield, for each clip, the sides from which labelled pedestrians pass its middle, and those found.

    A clip in which someone crosses without passing the middle is not scored.
    """
    for video, row in bench.among(bench.data.glob("jaad/JAAD_clips/*.mp4")):
        sides, anyone_crosses = labelled_sides(video.parents[1] / "annotations" / f"{video.stem}.xml")
        events = bench.events(video)
        found = set(events.loc[events["kind"] == "pedestrian_crossing", "side"])
        yield row | {
            "labelled": " ".join(sorted(sides)) or ("not past the middle" if anyone_crosses else "none"),
            "found": " ".join(sorted(found)) or "none",
            "right": bool(sides & found) if sides else None if anyone_crosses else not found,
        }
