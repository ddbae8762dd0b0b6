"""Clips and their facts, made by the same steps as a run's, for benchmarks to work on."""

from collections.abc import Sequence

import pandas as pd

from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.windows import cut_clips
from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.library.cache import Cache
from drivecap.library.events import detect_in_recordings
from drivecap.library.folder import Library
from drivecap.library.perceived import perceive_recordings
from drivecap.library.registration import register
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import EVENTS
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.sources import Source


def clips_and_events(
    sources: Sequence[Source], library: Library
) -> tuple[Scenes, pd.DataFrame, pd.DataFrame]:
    """Add the sources to the library, and return their scenes, clips and events under default settings."""
    store = Store(library)
    cache = Cache(library)
    registration = register(sources, list(store.recordings().values()), cache)
    store.save_recordings(registration.recordings)
    perceive_recordings(registration.found, cache, PerceptionSettings(), keep=True)
    events = detect_in_recordings(registration.found, cache, DetectionSettings())
    store.save(EVENTS, events)
    scenes = Scenes(registration.found, store)
    return scenes, cut_clips(scenes, cache, ClipSettings(), SplitSettings()).rows, events.rows


def clips_and_facts(
    sources: Sequence[Source], library: Library, settings: CaptionSettings
) -> tuple[Scenes, pd.DataFrame, pd.DataFrame]:
    """Add the sources to the library, and return their scenes, clips and facts."""
    scenes, clips, events = clips_and_events(sources, library)
    return scenes, clips, find_facts(scenes, clips, events, Cache(library), settings).rows
