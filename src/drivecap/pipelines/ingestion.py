"""From a path to scenes. Preprocessing, detection and explanation all begin with this."""

import logging
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.settings import ClipSettings
from drivecap.index.settings import IndexSettings
from drivecap.library.cache import Cache
from drivecap.library.folder import SAMPLE, Library
from drivecap.library.jobs import FAILURE_COLUMNS
from drivecap.library.recordings import Recording
from drivecap.library.registration import Registration, register
from drivecap.library.scenes import Scenes
from drivecap.remote.bucket import is_remote
from drivecap.remote.mirror import source_folder, source_name, update_mirror
from drivecap.sample.writing import SampleSettings, write_sample
from drivecap.sources import RosSettings, Source, find_sources
from drivecap.tables import joined, table

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundSources:
    """The logs and videos under a run's PATH."""

    name: str  # of that PATH, as the library keeps it
    folder: Path
    sources: list[Source]
    uncopied: dict[str, str]  # the cause, for each log that is still in its bucket


class EarlierSource(str):
    """The PATH of an earlier run, which the user has not named again. Its bucket is not looked at."""


def earlier_source(scenes: Scenes, library: Library) -> EarlierSource | None:
    """Return the PATH of the latest run, or None if that was the built-in sample or there was no run."""
    name = next((recording.run_source for recording in scenes.recordings.values()), SAMPLE)
    return None if name == SAMPLE else EarlierSource(name if is_remote(name) else library.root / name)


def find_logs(
    source: str | None,
    sample: SampleSettings,
    clips: ClipSettings,
    index: IndexSettings,
    ros: RosSettings,
    cache: Cache,
) -> FoundSources:
    """List the sources under `source`, after copying them from S3 or drawing the sample if need be."""
    library = cache.library
    if not source:
        _log.info("No source was given, so this run uses the built-in synthetic sample.")
        write_sample(library.root / SAMPLE, sample)
        return FoundSources(SAMPLE, library.root / SAMPLE, find_sources(library.root / SAMPLE), {})
    cameras = [clips.camera, *index.cameras_to_copy]
    uncopied = {} if isinstance(source, EarlierSource) else update_mirror(source, library.root, *cameras)
    folder = source_folder(source, library.root)
    name = source_name(source) if is_remote(source) else library.stored_path(folder)
    return FoundSources(name, folder, find_sources(folder, ros), uncopied)


def read_scenes(
    found: FoundSources, recordings: list[Recording], cache: Cache
) -> tuple[Registration, pd.DataFrame]:
    """Recognize each source as one of the library's `recordings`, or read it as a new one."""
    registration = register(found.sources, recordings, cache, [found.folder], found.name)
    origins = Counter(recording.origin for recording in registration.found).most_common()
    frames = ", ".join(f"{count:,} {origin}" for origin, count in origins)
    _log.info("%s logs and videos; their frames: %s.", f"{len(registration.found):,}", frames)
    uncopied = table(((name, "Copying", cause) for name, cause in found.uncopied.items()), FAILURE_COLUMNS)
    return registration, joined([uncopied, registration.failures], FAILURE_COLUMNS)


INGESTION = Pipeline(
    [
        Node(
            find_logs,
            ["params:source", "params:sample", "params:clips", "params:index", "params:ros", "cache"],
            "sources",
            name="find_logs",
        ),
        Node(
            read_scenes,
            ["sources", "recordings", "cache"],
            ["scenes", "reading_failures"],
            name="read_scenes",
        ),
    ]
)
