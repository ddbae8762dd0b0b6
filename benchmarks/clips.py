"""Clips and their facts, made by the same steps as a run's, for benchmarks to work on."""

from collections.abc import Sequence

import pandas as pd

from drivecap.captions.clips.settings import ClipSettings, SplitSettings
from drivecap.captions.clips.windows import frame_jobs, gather_clips
from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.library.folder import Library
from drivecap.library.ingest import ingest
from drivecap.library.jobs import Partitions
from drivecap.library.observations import Perceiver
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import EVENTS
from drivecap.library.stages import FACTS, FRAMES, OBSERVATIONS
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.perception.settings import PerceptionSettings
from drivecap.sources import Source


def clips_and_events(
    sources: Sequence[Source], library: Library
) -> tuple[Scenes, pd.DataFrame, pd.DataFrame]:
    """Add the sources to the library, and return their scenes, clips and events under default settings."""
    store = Store(library)
    recordings, _ = ingest(sources, store, Perceiver(PerceptionSettings()), DetectionSettings())
    scenes, frames = Scenes(recordings, store), Partitions(library, FRAMES)
    frames.finish(jobs := frame_jobs(recordings, ClipSettings(), frames))
    return scenes, gather_clips(jobs, frames, SplitSettings()).rows, scenes.select(store.rows(EVENTS))


def facts_of(
    scenes: Scenes, clips: pd.DataFrame, events: pd.DataFrame, library: Library, settings: CaptionSettings
) -> pd.DataFrame:
    """Return the events that each clip shows."""
    return find_facts(
        scenes, clips, events, Partitions(library, OBSERVATIONS), settings, Partitions(library, FACTS)
    ).rows


def clips_and_facts(
    sources: Sequence[Source], library: Library, settings: CaptionSettings
) -> tuple[Scenes, pd.DataFrame, pd.DataFrame]:
    """Add the sources to the library, and return their scenes, clips and facts."""
    scenes, clips, events = clips_and_events(sources, library)
    return scenes, clips, facts_of(scenes, clips, events, library, settings)
