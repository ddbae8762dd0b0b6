"""From a path to scenes. Preprocessing, detection and explanation all begin with this."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pandas as pd
from kedro.pipeline import Pipeline

from drivecap.captions.clips.selection import SELECTION_COLUMNS
from drivecap.captions.clips.settings import ClipSettings
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.folder import SAMPLE, Library
from drivecap.library.jobs import FAILURE_COLUMNS, Partitions
from drivecap.library.opening import recognized
from drivecap.library.registration import Registration, read_candidates, register
from drivecap.library.scenes import Scenes
from drivecap.library.store import Store
from drivecap.pipelines.datasets import StageWork
from drivecap.pipelines.nodes import step
from drivecap.searching.index.plan import IndexSettings
from drivecap.searching.selection import Selection
from drivecap.sources import RosSettings, Source, find_sources
from drivecap.sources.s3.bucket import is_remote
from drivecap.sources.s3.mirror import source_folder, source_name, update_mirror
from drivecap.sources.sample.writing import SampleSettings, write_sample
from drivecap.tables import joined, table

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoundSources:
    """The logs and videos under a run's PATH."""

    name: str  # of that PATH, as the library keeps it
    folders: list[Path]  # in which a source that is gone has been deleted
    sources: list[Source]
    uncopied: dict[str, str]  # the cause, for each log that is still in its bucket


class EarlierSource(str):
    """The PATH of an earlier run, which the user has not named again. Its bucket is not looked at."""


def earlier_source(scenes: Scenes, library: Library) -> EarlierSource | None:
    """Return the PATH of the latest run, or None if that was the built-in sample or there was no run."""
    name = next((recording.run_source for recording in scenes.recordings.values()), SAMPLE)
    is_no_path = is_remote(name) or Selection.named(name).name
    return None if name == SAMPLE else EarlierSource(name if is_no_path else library.root / name)


def _moments_of(selection: Selection, index: IndexSettings, library: Library) -> pd.DataFrame:
    from drivecap.searching.engine import Searcher
    from drivecap.searching.moments import check_collection, collection
    from drivecap.searching.results import Search

    searcher = Searcher(library, index.encoder)
    if selection.collection is not None:
        check_collection(searcher.contents(), selection.collection)
        moments = collection(searcher.contents(), selection.collection)
    else:
        moments = searcher.search(Search(selection.search or ""), None)
        for line in (f"Read as: {moments.reading.sentence}", *moments.caveats()):
            _log.info("%s", line)
    if not moments:
        raise InputError("The selection holds no moment, so there is nothing to run on.")
    _log.info("The selection holds %s.", counted(len(moments), "moment"))
    rows = table(
        ((each.source_id, each.start_s, each.end_s, each.time_s) for each in moments), SELECTION_COLUMNS
    )
    return rows.sort_values(list(SELECTION_COLUMNS), ignore_index=True)


def find_logs(
    source: str | None,
    selection: Selection,
    sample: SampleSettings,
    clips: ClipSettings,
    index: IndexSettings,
    ros: RosSettings,
    holdings: Store,
) -> tuple[FoundSources, pd.DataFrame]:
    """Return the sources of the run, and the moments that it keeps to if it is on a selection."""
    if source and selection.name:
        raise InputError("Give either a PATH or a selection, not both.")
    selection = Selection.named(source) if isinstance(source, EarlierSource) else selection
    if not selection.name:
        return _found_at(source, sample, clips, index, ros, holdings.library), table([], SELECTION_COLUMNS)
    moments = _moments_of(selection, index, holdings.library)
    recordings = holdings.recordings()
    sources = [recordings[each].source for each in moments["recording_id"].unique()]
    return FoundSources(selection.name, [], sources, {}), moments


def _found_at(
    source: str | None,
    sample: SampleSettings,
    clips: ClipSettings,
    index: IndexSettings,
    ros: RosSettings,
    library: Library,
) -> FoundSources:
    """List the sources under `source`, after copying them from S3 or drawing the sample if need be."""
    if not source:
        _log.info("No source was given, so this run uses the built-in synthetic sample.")
        write_sample(library.root / SAMPLE, sample)
        return FoundSources(SAMPLE, [library.root / SAMPLE], find_sources(library.root / SAMPLE), {})
    cameras = [clips.camera, *index.cameras_to_copy]
    uncopied = {} if isinstance(source, EarlierSource) else update_mirror(source, library.root, *cameras)
    folder = source_folder(source, library.root)
    name = source_name(source) if is_remote(source) else library.stored_path(folder)
    return FoundSources(name, [folder], find_sources(folder, ros), uncopied)


def read_scenes(
    found: FoundSources, holdings: Store
) -> tuple[StageWork, Callable[[Partitions], Registration]]:
    """Recognize each source as one of the library's recordings, or read it as a new one."""
    candidates = recognized(found.sources, holdings, found.name)
    uncopied = table(((name, "Copying", cause) for name, cause in found.uncopied.items()), FAILURE_COLUMNS)

    # Either dataset may be saved first.
    @cache
    def read(tracks: Partitions) -> pd.DataFrame:
        return joined([uncopied, read_candidates(candidates, tracks)], FAILURE_COLUMNS)

    def registered(tracks: Partitions) -> Registration:
        read(tracks)
        registration = register(candidates, tracks, found.folders)
        origins = Counter(recording.origin for recording in registration.found).most_common()
        frames = ", ".join(f"{count:,} {origin}" for origin, count in origins)
        _log.info("%s; frames: %s.", counted(len(registration.found), "source"), frames)
        return registration

    return read, registered


INGESTION = Pipeline(
    [
        step(
            find_logs,
            "params:source params:selection params:sample params:clips params:index params:ros holdings",
            "sources selection",
        ),
        step(read_scenes, "sources holdings", "tracks scenes"),
    ]
)
