"""From a path to scenes. Both preprocessing and detection begin with this, so either can run first."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from kedro.pipeline import Node, Pipeline

from drivecap.clips.logs import Scenes, survey
from drivecap.library import Library
from drivecap.sample.writing import SampleSettings, write_sample
from drivecap.sources import Source, find_sources
from drivecap.sources.discovery import source_root

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Found:
    root: Path
    is_sample: bool
    sources: list[Source]


def sample_folder(library: Library) -> Path:
    return library.root / "01_raw" / "sample"


def find_logs(source: str | None, sample: SampleSettings, library: Library) -> Found:
    root = source_root(source or sample_folder(library))
    if not source:
        _log.info("No source was given, so this run uses the built-in synthetic sample.")
        write_sample(root, sample)
    return Found(root, not source, find_sources(root))


def read_scenes(found: Found, library: Library) -> tuple[Scenes, pd.DataFrame]:
    scenes, failures = survey(found.sources, library)
    library.drop_removed_logs(found.root)
    scenes.logs.attrs["source"] = None if found.is_sample else str(found.root)
    origins = ", ".join(
        f"{count:,} {origin}" for origin, count in scenes.logs["origin"].value_counts().items()
    )
    _log.info("%s logs and videos; their frames: %s.", f"{len(scenes):,}", origins)
    return scenes, failures


INGESTION = Pipeline(
    [
        Node(find_logs, ["params:source", "params:sample", "library"], "sources", name="find_logs"),
        Node(read_scenes, ["sources", "library"], ["scenes", "reading_failures"], name="read_scenes"),
    ]
)
