"""From a path to scenes. Both preprocessing and detection begin with this, so either can run first."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.logs import FAILURE_COLUMNS, Scenes, survey
from drivecap.clips.settings import ClipSettings
from drivecap.library.folder import Library
from drivecap.remote.bucket import is_remote
from drivecap.remote.mirror import source_folder, source_name, update_mirror
from drivecap.sample.writing import SampleSettings, write_sample
from drivecap.sources import Source, find_sources
from drivecap.tables import joined, table

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    name: str | None  # None for the sample
    sources: list[Source]
    uncopied: dict[str, str]  # why, for each log that is still in its bucket


class HeldSource(str):
    """The source of an earlier run, which the user has not named again."""


def held_source(scenes: Scenes, library: Library) -> HeldSource | None:
    """None for the sample."""
    name = scenes.logs.attrs.get("source")
    return HeldSource(name if is_remote(name) else library.root / name) if name else None


def root_folder(source: str | None, library: Library) -> Path:
    return source_folder(source, library.root) if source else library.root / "01_raw" / "sample"


def find_logs(source: str | None, sample: SampleSettings, clips: ClipSettings, library: Library) -> Found:
    root = root_folder(source, library)
    if source:
        uncopied = {} if isinstance(source, HeldSource) else update_mirror(source, library.root, clips.camera)
        return Found(source_name(source), find_sources(root), uncopied)
    _log.info("No source was given, so this run uses the built-in synthetic sample.")
    write_sample(root, sample)
    return Found(None, find_sources(root), {})


def read_scenes(found: Found, library: Library) -> tuple[Scenes, pd.DataFrame]:
    scenes, failures = survey(found.sources, library)
    uncopied = table(((name, "Copying", cause) for name, cause in found.uncopied.items()), FAILURE_COLUMNS)
    library.drop_removed_logs(root := root_folder(found.name, library))
    is_folder = found.name and not is_remote(found.name)
    scenes.logs.attrs["source"] = library.stored_path(root) if is_folder else found.name
    origins = ", ".join(
        f"{count:,} {origin}" for origin, count in scenes.logs["origin"].value_counts().items()
    )
    _log.info("%s logs and videos; their frames: %s.", f"{len(scenes):,}", origins)
    return scenes, joined([uncopied, failures], FAILURE_COLUMNS)


INGESTION = Pipeline(
    [
        Node(
            find_logs,
            ["params:source", "params:sample", "params:clips", "library"],
            "sources",
            name="find_logs",
        ),
        Node(read_scenes, ["sources", "library"], ["scenes", "reading_failures"], name="read_scenes"),
    ]
)
