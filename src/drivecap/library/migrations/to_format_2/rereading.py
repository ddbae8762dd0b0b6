"""Sources that this release reads otherwise than format 1 did, though their files are the same.

Format 1 began a log at its first track row, and showed some videos turned, tinted or shifted. What it made
from such a source is moved to today's clock and kept until the next command makes it again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from drivecap.library.migrations.to_format_2.videos import reads_differently
from drivecap.library.recordings import Recording
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.maneuvers.findings import Findings
from drivecap.parallel.work import attempt
from drivecap.scene import Scene
from drivecap.sources import Source
from drivecap.sources.decoding.footage import VideoFile

_TIME_COLUMNS = ("time_s", "start_s", "end_s", "frame_times_s")


@dataclass(frozen=True)
class Rereading:
    """What this release makes of a source."""

    findings: Findings  # under the default settings
    shift_s: float  # how much later every time in it now is
    is_different: bool


def reread(source: Source) -> Rereading:
    """Read and examine a source, for comparison with what format 1 stored."""
    scene = source.read()
    findings = examine(scene, DetectionSettings())
    return Rereading(findings, format_1_start_s(scene), is_read_otherwise(source, scene))


def format_1_start_s(scene: Scene) -> float:
    """Return the time in `scene` that format 1 called 0."""
    return scene.tracks_from_s


def is_read_otherwise(source: Source, scene: Scene) -> bool:
    """Tell whether format 1 had another clock, other pictures or no poses for this source."""
    has_new_poses = source.is_video and scene.poses is not None
    return bool(format_1_start_s(scene)) or has_new_poses or any(map(reads_differently, _videos(scene)))


def with_outdated_marked(held: Sequence[Recording], sources: Sequence[Source]) -> list[Recording]:
    """Make those that were out of reach, and are now read otherwise, count as changed."""
    waiting = {at.fingerprint: each.id for each in held if not each.checksum for at in each.locations}
    outdated = {
        waiting[source.fingerprint()]
        for source in sources
        if source.fingerprint() in waiting
        and attempt(lambda each: is_read_otherwise(each, each.read()), source).value
    }
    return [
        replace(
            each, locations=tuple(replace(at, fingerprint=f"not {at.fingerprint}") for at in each.locations)
        )
        if each.id in outdated
        else each
        for each in held
    ]


def shifted(rows: pd.DataFrame, shift_s: float) -> pd.DataFrame:
    """Return a table with its times in the recording moved later by `shift_s`."""
    return rows.assign(**{name: rows[name] + shift_s for name in _TIME_COLUMNS if name in rows and shift_s})


def _videos(scene: Scene) -> Iterator[Path]:
    return (footage.path for footage in scene.footage.values() if isinstance(footage, VideoFile))
