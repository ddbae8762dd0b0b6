"""Scores of pedestrian crossings against JAAD's labels."""

from collections.abc import Iterator

from benchmarks.perception.bench import Bench, Row
from drivecap.evaluation.annotations import labelled_sides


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
