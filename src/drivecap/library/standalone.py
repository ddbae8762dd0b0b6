"""Work on every source under a path, for the commands that keep no library."""

import re
from collections.abc import Callable, Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

import pandas as pd

from drivecap.counting import counted
from drivecap.files import atomic
from drivecap.library.observations import Perceiver
from drivecap.library.outputs import writing_to
from drivecap.maneuvers import DetectionSettings, examine, rules_fingerprint
from drivecap.maneuvers.findings import Findings
from drivecap.parallel import map_logs
from drivecap.parallel.work import attempt
from drivecap.perception.settings import PerceptionSettings
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.sources import RosSettings, Source, find_sources
from drivecap.sources.s3.bucket import is_remote
from drivecap.sources.s3.mirror import at_hand, source_name

Value = TypeVar("Value")


@dataclass(frozen=True)
class SourceResult(Generic[Value]):
    """What was made of one source, or else the cause of its failure."""

    log_id: str | None  # None for the one failure that stands for all logs that S3 did not deliver
    location: str  # the source's path or s3:// address
    value: Value | None = None
    error: str | None = None


Detection = SourceResult[Findings]


def detect_sources(
    path: str | Path,
    settings: DetectionSettings,
    perception: PerceptionSettings,
    pictures: Path | None = None,
    ros: RosSettings | None = None,
) -> Generator[Detection, None, None]:
    """Yield a Detection for each source at or under `path`, which may be an s3:// address, in order.

    With `pictures`, each event is also drawn in that folder.
    """
    rules_fingerprint(settings)  # This refuses a bad rule name once, and not once for each log.
    yield from map_scenes(partial(_detect_scene, settings, pictures), path, perception, ros, "Detecting")


def map_scenes(
    work: Callable[[Scene], Value],
    path: str | Path,
    perception: PerceptionSettings,
    ros: RosSettings | None,
    label: str,
) -> Generator[SourceResult[Value], None, None]:
    """Do `work` on the scene of each source at or under `path`, in order. A failure costs only its source.

    Footage that lacks tracks is tracked first. Of a bucket, no pictures are fetched.
    """
    path = str(path)
    perceiver = Perceiver(perception)

    def on_footage(source: Source) -> Value:
        return work(perceiver.perceived(source.read(), source))

    with at_hand(path, cameras=()) as (folder, uncopied):
        on_logs = partial(_unless_untracked, work, perception.enabled)
        for source, outcome in map_logs(on_logs, find_sources(folder, ros), label):
            # The models use every core, so they run in this process.
            if outcome.value is None and outcome.error is None:
                outcome = attempt(on_footage, source)
            location = str(source.path)
            if is_remote(path):
                location = "/".join([source_name(path), *source.path.relative_to(folder).parts])
            yield SourceResult(source.log_id, location, outcome.value, outcome.error)
    if uncopied:
        yield SourceResult(None, source_name(path), error=f"{counted(uncopied, 'log')} could not be copied")


def _unless_untracked(work: Callable[[Scene], Value], will_track: bool, source: Source) -> Value | None:
    if will_track and source.is_video:
        return None
    scene = source.read()
    return None if will_track and scene.needs_perception else work(scene)


def _detect_scene(settings: DetectionSettings, pictures: Path | None, scene: Scene) -> Findings:
    findings = examine(scene, settings)
    if pictures:
        _draw(scene, findings.events, settings.viewpoint, pictures)
    return findings


def _draw(scene: Scene, events: pd.DataFrame, viewpoint: str | None, folder: Path) -> None:
    from drivecap.rendering.events import event_pictures

    scene = seen_from(scene, viewpoint)
    for event, picture in zip(events.to_dict("records"), event_pictures(scene, events), strict=True):
        name = f"{event['time_s']:06.2f}s-{event['kind']}-{event['track_id']}"
        # A log's id is a path under the source folder, but a track's id can hold anything.
        path = folder / scene.log_id / (re.sub(r"[^\w.-]", "_", name)[:120] + ".png")
        with writing_to(path), atomic(path) as scratch:
            picture.save(scratch, compress_level=3)
