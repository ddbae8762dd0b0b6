"""Detecting the events of every source under a path, with no library and no model."""

import re
from collections import defaultdict
from collections.abc import Collection, Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from drivecap.counting import counted
from drivecap.files import atomic
from drivecap.maneuvers import KINDS, DetectionSettings, examine, rules_fingerprint
from drivecap.maneuvers.findings import Findings
from drivecap.outputs import writing_to
from drivecap.parallel import map_logs
from drivecap.remote.bucket import is_remote
from drivecap.remote.mirror import at_hand, source_name
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.sources import RosSettings, Source, find_sources


@dataclass(frozen=True)
class Detection:
    """What was found in one source, or else the cause of its failure."""

    log_id: str | None  # None for the one failure that stands for all logs that S3 did not deliver
    location: str  # the source's path or s3:// address
    findings: Findings | None = None
    error: str | None = None


def detect_sources(
    path: str | Path,
    settings: DetectionSettings,
    pictures: Path | None = None,
    ros: RosSettings | None = None,
) -> Generator[Detection, None, None]:
    """Yield a Detection for each source at or under `path`, which may be an s3:// address, in order.

    A source that fails costs only itself. With `pictures`, each event is also drawn in that folder.
    """
    rules_fingerprint(settings)  # This refuses a bad rule name once, and not once for each log.
    path = str(path)
    with at_hand(path, cameras=()) as (folder, uncopied):
        work = partial(_detect_source, settings, pictures)
        for source, outcome in map_logs(work, find_sources(folder, ros), "Detecting"):
            location = str(source.path)
            if is_remote(path):
                location = "/".join([source_name(path), *source.path.relative_to(folder).parts])
            yield Detection(source.log_id, location, outcome.value, outcome.error)
    if uncopied:
        yield Detection(None, source_name(path), error=f"{counted(uncopied, 'log')} could not be copied")


class UnknownNotes:
    """Gathers what the detector could not tell in many logs, to say each cause once."""

    def __init__(self) -> None:
        self._log_ids: dict[str, list[str | None]] = defaultdict(list)
        self._stretches: dict[str, list[tuple[str | None, float, float]]] = defaultdict(list)

    def add(self, detection: Detection) -> None:
        """Note the unknown kinds and stretches of one source."""
        if not (findings := detection.findings):
            return
        for reason in dict.fromkeys(findings.unknown_kinds.values()):
            kinds = [kind for kind, why in findings.unknown_kinds.items() if why == reason]
            self._log_ids[_clause(reason, kinds)].append(detection.log_id)
        for stretch in findings.unknown_stretches:
            place = detection.log_id, stretch.start_s, stretch.end_s
            self._stretches[_clause(stretch.reason, stretch.kinds)].append(place)

    def sentences(self) -> Iterator[str]:
        """Yield a sentence for each reason and set of kinds, which names the first log that it holds for."""
        for clause, (first, *others) in self._log_ids.items():
            yield f"In {first}{f' and {len(others)} more' if others else ''}, {clause}."
        for clause, ((log_id, start_s, end_s), *rest) in self._stretches.items():
            more = ""
            if rest:
                seconds = sum(end - start for _, start, end in rest)
                more = f", and for {seconds:,.0f} s in {counted(len(rest), 'more part')} of the logs"
            yield f"In {log_id} from {start_s:.1f} to {end_s:.1f} s{more}, {clause}."


def _clause(reason: str, kinds: Collection[str]) -> str:
    if set(kinds) >= set(KINDS):
        users = ", ".join(kind for kind in kinds if kind not in KINDS)
        kinds = [f"all kinds, including {users}" if users else "all kinds"]
    return f"{reason}, so these are unknown: {', '.join(kinds)}"


def _detect_source(settings: DetectionSettings, pictures: Path | None, source: Source) -> Findings:
    scene = source.read()
    findings = examine(scene, settings)
    if pictures:
        _draw(scene, findings.events, settings.viewpoint, pictures)
    return findings


def _draw(scene: Scene, events: pd.DataFrame, viewpoint: str | None, folder: Path) -> None:
    from drivecap.rendering.birdseye import draw_event

    scene = seen_from(scene, viewpoint)
    for event in events.to_dict("records"):
        name = f"{event['time_s']:06.2f}s-{event['kind']}-{event['track_id']}"
        # A log's id is a path under the source folder, but a track's id can hold anything.
        path = folder / scene.log_id / (re.sub(r"[^\w.-]", "_", name)[:120] + ".png")
        with writing_to(path), atomic(path) as scratch:
            draw_event(scene, event).save(scratch, compress_level=3)
