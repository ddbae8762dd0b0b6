"""Bringing sources into a library without an index."""

from drivecap.library.ingest import ingest
from drivecap.library.observations import Perceiver
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.perception.settings import PerceptionSettings


def ingested(sources, library):
    return ingest(sources, Store(library), Perceiver(PerceptionSettings(enabled=False)), DetectionSettings())[
        0
    ]
