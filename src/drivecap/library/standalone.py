"""Work on every source under a path, for the commands that keep no library."""

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Generic, NoReturn, TypeVar

import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.library.joining import Cut, Part, cuts_of, examine_part
from drivecap.library.observations import Perceiver
from drivecap.library.outputs import writing_to
from drivecap.library.video_series import TrackedFile, VideoSeries
from drivecap.maneuvers import DetectionSettings, rules_fingerprint
from drivecap.maneuvers.findings import Findings
from drivecap.parallel import map_logs
from drivecap.parallel.work import Outcome, attempt
from drivecap.perception.settings import PerceptionSettings
from drivecap.scene import Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.sources import RosSettings, Source, find_sources
from drivecap.sources.s3.bucket import is_remote
from drivecap.sources.s3.mirror import at_hand, source_name
from drivecap.sources.video.series import neighbors_of

Value = TypeVar("Value")
# Enough for a file and its neighbors, where the files of a few cameras alternate.
_OPEN_VIDEOS = 12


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
    perceiver = Perceiver(perception)
    work = partial(_detect_scene, settings, pictures)

    @lru_cache(maxsize=_OPEN_VIDEOS)
    def opened(source: Source) -> tuple[Scene, Part]:
        scene = source.read()
        return scene, Part(source.path, scene.duration_s, perceiver.observed(scene, source))

    def on_footage(source: Source, videos: Mapping[Path, Source]) -> Findings:
        def part_at(video: Path) -> Part | None:
            # A neighbor that fails is named in its own turn.
            found = attempt(opened, videos[video]).value if video in videos else None
            return found[1] if found else None

        return work(perceiver.perceived(opened(source)[0], source), cuts_of(source, part_at))

    yield from _map_sources(work, on_footage, str(path), perception.enabled, ros, "Detecting")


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
    perceiver = Perceiver(perception)

    def on_footage(source: Source, _videos: Mapping[Path, Source]) -> Value:
        return work(perceiver.perceived(source.read(), source))

    yield from _map_sources(work, on_footage, str(path), perception.enabled, ros, label)


def map_series(
    work: Callable[[VideoSeries], Value],
    path: str | Path,
    perception: PerceptionSettings,
    ros: RosSettings | None,
) -> Generator[SourceResult[Value], None, None]:
    """Do `work` once for each camera's consecutive files, and yield its result for each of them.

    Footage is tracked first. A source that is more than footage, as a car's log is, fails.
    """
    perceiver = Perceiver(perception)
    waiting: dict[Source, Outcome[Value]] = {}

    def track(source: Source) -> TrackedFile:
        scene = source.read()
        if scene.has_camera_rig or not (observed := perceiver.observed(scene, source)):
            _refuse_as_series(scene)
        return TrackedFile(source, scene.duration_s, scene.wall_clock, observed)

    tracked = cache(partial(attempt, track))

    def on_footage(source: Source, videos: Mapping[Path, Source]) -> Value:
        if (file := tracked(source).value) is None:
            raise InputError(str(tracked(source).error))
        if source not in waiting:
            # A neighbor that fails is named in its own turn.
            series = VideoSeries.around(file, lambda at: tracked(videos[at]).value if at in videos else None)
            waiting.update(dict.fromkeys((each.source for each in series.files), attempt(work, series)))
        if (outcome := waiting.pop(source)).value is None:
            raise InputError(str(outcome.error))
        return outcome.value

    yield from _map_sources(_refuse_as_series, on_footage, str(path), perception.enabled, ros, "Studying")


def _refuse_as_series(scene: Scene) -> NoReturn:
    if scene.needs_perception and not scene.has_camera_rig:
        raise InputError("its road users must be tracked, and perception.enabled is false")
    raise InputError("it is a log from a vehicle, and not the footage of a fixed camera")


def _map_sources(
    work: Callable[[Scene], Value],
    on_footage: Callable[[Source, Mapping[Path, Source]], Value],
    path: str,
    will_track: bool,
    ros: RosSettings | None,
    label: str,
) -> Generator[SourceResult[Value], None, None]:
    """Do `work` in workers, or else `on_footage` here, which is also given all the videos by their paths."""
    with at_hand(path, cameras=()) as (folder, uncopied):
        sources = find_sources(folder, ros)
        videos = {source.path: source for source in sources if source.is_video}
        on_logs = partial(_unless_untracked, work, will_track)
        for source, outcome in map_logs(on_logs, sources, label):
            # The models use every core, so they run in this process.
            if outcome.value is None and outcome.error is None:
                outcome = attempt(lambda each: on_footage(each, videos), source)
            location = str(source.path)
            if is_remote(path):
                location = "/".join([source_name(path), *source.path.relative_to(folder).parts])
            yield SourceResult(source.log_id, location, outcome.value, outcome.error)
    if uncopied:
        yield SourceResult(None, source_name(path), error=f"{counted(uncopied, 'log')} could not be copied")


def _unless_untracked(work: Callable[[Scene], Value], will_track: bool, source: Source) -> Value | None:
    if source.is_video and (will_track or neighbors_of(source.path)):
        return None
    scene = source.read()
    return None if will_track and scene.needs_perception else work(scene)


def _detect_scene(
    settings: DetectionSettings, pictures: Path | None, scene: Scene, cuts: Sequence[Cut] = ()
) -> Findings:
    findings = examine_part(scene, cuts, settings)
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
