"""Detecting the events of every source under a path, with no library and no model."""

import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.counting import counted
from drivecap.files import atomic
from drivecap.maneuvers import KINDS, DetectionSettings, examine, rules_fingerprint
from drivecap.outputs import writing_to
from drivecap.parallel import map_logs
from drivecap.remote.bucket import is_remote
from drivecap.remote.mirror import at_hand, source_name
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.sources import Source, find_sources


@dataclass(frozen=True)
class Detection:
    """What was found in one source: its events and unknown kinds, or else the cause of its failure."""

    log_id: str | None  # None for the one failure that stands for all logs that S3 did not deliver
    location: str  # the source's path or s3:// address
    events: pd.DataFrame | None = None
    unknown: dict[str, str] = field(default_factory=dict)  # each kind that cannot be told, with the reason
    error: str | None = None


def detect_sources(
    path: str | Path, settings: DetectionSettings, pictures: Path | None = None
) -> Generator[Detection, None, None]:
    """Yield a Detection for each source at or under `path`, which may be an s3:// address, in order.

    A source that fails costs only itself. With `pictures`, each event is also drawn in that folder.
    """
    rules_fingerprint(settings)  # This refuses a bad rule name once, and not once for each log.
    path = str(path)
    with at_hand(path, cameras=()) as (folder, uncopied):
        work = partial(_detect_source, settings, pictures)
        for source, outcome in map_logs(work, find_sources(folder), "Detecting"):
            location = str(source.path)
            if is_remote(path):
                location = "/".join([source_name(path), *source.path.relative_to(folder).parts])
            events, unknown = outcome.value or (None, {})
            yield Detection(source.log_id, location, events, unknown, outcome.error)
    if uncopied:
        yield Detection(None, source_name(path), error=f"{counted(uncopied, 'log')} could not be copied")


def unknown_notes(detections: Iterable[Detection]) -> Iterator[str]:
    """Yield a sentence for each set of kinds that some logs cannot show, with the reason."""
    log_ids = defaultdict(list)
    for detection in detections:
        for reason in dict.fromkeys(detection.unknown.values()):
            kinds = [kind for kind, why in detection.unknown.items() if why == reason]
            if set(kinds) >= set(KINDS):
                users = ", ".join(kind for kind in kinds if kind not in KINDS)
                kinds = [f"all kinds, including {users}" if users else "all kinds"]
            log_ids[f"{reason}, so these are unknown: {', '.join(kinds)}"].append(detection.log_id)
    for note, (first, *others) in log_ids.items():
        yield f"In {first}{f' and {len(others)} more' if others else ''}, {note}."


def _detect_source(
    settings: DetectionSettings, pictures: Path | None, source: Source
) -> tuple[pd.DataFrame, dict[str, str]]:
    scene = source.read()
    findings = examine(scene, settings)
    events = findings.events
    if pictures:
        _draw(scene, events, settings.viewpoint, pictures)
    return events, findings.unknown_kinds


def _draw(scene: Scene, events: pd.DataFrame, viewpoint: str | None, folder: Path) -> None:
    from drivecap.rendering.birdseye import draw_event

    scene = seen_from(scene, viewpoint)
    for event in events.to_dict("records"):
        name = f"{event['time_s']:06.2f}s-{event['kind']}-{event['track_id']}"
        # A log's id is a path under the source folder, but a track's id can hold anything.
        path = folder / scene.log_id / (re.sub(r"[^\w.-]", "_", name)[:120] + ".png")
        with writing_to(path), atomic(path) as scratch:
            draw_event(scene, event).save(scratch, compress_level=3)
