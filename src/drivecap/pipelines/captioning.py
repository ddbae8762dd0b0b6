"""Clips and events to facts, and facts to captions."""

import logging
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
from kedro.pipeline import Pipeline
from pydantic import SecretStr

from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.captions.stored import caption_scenes
from drivecap.library.cache import Cache
from drivecap.library.jobs import Partitions, StageResult
from drivecap.library.reviews import standing
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CLIPS, EVENTS, FACTS
from drivecap.models.settings import EncoderSettings
from drivecap.pipelines.datasets import TableWork
from drivecap.pipelines.nodes import step

_log = logging.getLogger(__name__)


def match_events_to_clips(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    reviews: pd.DataFrame,
    observations: Partitions,
    settings: CaptionSettings,
) -> TableWork:
    """Choose the events that each clip shows, as people's labels have left them."""
    scenes.require(CLIPS, EVENTS)
    # A log whose events could not be found must not be captioned as uneventful.
    scenes = scenes.finished(CLIPS, EVENTS)
    events = standing(scenes.select(events), scenes.select(reviews))
    return partial(find_facts, scenes, clips, events, observations, settings)


def write_captions(
    scenes: Scenes,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    selection: pd.DataFrame,
    prompts: Mapping[str, Callable[[], str]],
    api_key: SecretStr,
    observations: Partitions,
    model_cache: Cache,
    settings: CaptionSettings,
    encoder: EncoderSettings,
) -> StageResult:
    """Write each variant's caption for each clip."""
    scenes.require(FACTS)
    templates = {name: load() for name, load in prompts.items()}
    captions = caption_scenes(
        scenes.finished(CLIPS, EVENTS, FACTS),
        clips,
        facts,
        selection,
        templates,
        observations,
        model_cache,
        settings,
        encoder,
        api_key,
    )
    counts = ", ".join(
        f"{count} {name}" for name, count in captions.rows["variant"].value_counts(sort=False).items()
    )
    _log.info(
        "Captions: %s. Longer than the encoder reads: %d.", counts or "none", captions.rows["cut"].sum()
    )
    return captions


def create_pipeline() -> Pipeline:
    """Return the captioning pipeline."""
    models = "prompts vlm_key observations model_cache params:captioning params:encoder"
    return Pipeline(
        [
            step(
                match_events_to_clips, "scenes clips events reviews observations params:captioning", "facts"
            ),
            step(write_captions, f"scenes clips facts selection {models}", "captions"),
        ]
    )
