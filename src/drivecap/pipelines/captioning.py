"""Clips and events to facts, and facts to captions."""

import logging
from collections.abc import Callable, Mapping

import pandas as pd
from kedro.pipeline import Node, Pipeline
from pydantic import SecretStr

from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.captions.stored import caption_scenes
from drivecap.library.cache import Cache
from drivecap.library.jobs import StageResult
from drivecap.library.reviews import standing
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CLIPS, EVENTS, FACTS
from drivecap.models.settings import EncoderSettings

_log = logging.getLogger(__name__)


def match_events_to_clips(
    scenes: Scenes,
    clips: pd.DataFrame,
    events: pd.DataFrame,
    reviews: pd.DataFrame,
    cache: Cache,
    settings: CaptionSettings,
) -> tuple[StageResult, pd.DataFrame]:
    """Choose the events that each clip shows, as people's labels have left them."""
    scenes.require(CLIPS, EVENTS)
    # A log whose events could not be found must not be captioned as uneventful.
    scenes = scenes.finished(CLIPS, EVENTS)
    facts = find_facts(
        scenes, clips, standing(scenes.select(events), scenes.select(reviews)), cache, settings
    )
    return facts, facts.failures


def write_captions(
    scenes: Scenes,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    selection: pd.DataFrame,
    prompts: Mapping[str, Callable[[], str]],
    api_key: SecretStr,
    cache: Cache,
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
        cache,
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
    matching = ["scenes", "clips", "events", "reviews", "cache", "params:captioning"]
    writing = [
        "scenes",
        "clips",
        "facts",
        "selection",
        "prompts",
        "vlm_key",
        "cache",
        "params:captioning",
        "params:encoder",
    ]
    return Pipeline(
        [
            Node(match_events_to_clips, matching, ["facts", "fact_failures"], name="match_events_to_clips"),
            Node(write_captions, writing, "captions", name="write_captions"),
        ]
    )
