"""Clips and events to facts, and facts to captions."""

import logging
from collections.abc import Callable, Mapping

import pandas as pd
from kedro.pipeline import Node, Pipeline
from pydantic import SecretStr

from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.captions.stored import caption_logs
from drivecap.clips.logs import Scenes
from drivecap.errors import InputError
from drivecap.library.folder import Library
from drivecap.models.settings import EncoderSettings
from drivecap.pipelines.freshness import Tables
from drivecap.tables import stamped

_log = logging.getLogger(__name__)


def match_events_to_clips(
    scenes: Scenes, clips: pd.DataFrame, events: pd.DataFrame, library: Library, settings: CaptionSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    Tables(scenes, clips, events).require("preprocessing", "detection")
    if events.attrs["viewpoint"]:
        raise InputError("Captions describe the recording car's view; run detection without a viewpoint.")
    facts, failures = find_facts(scenes, clips, events, library, settings)
    facts.attrs["failed"] = [*events.attrs["failed"], *failures["log_id"]]
    return stamped(facts, clips, events), failures


def write_captions(
    scenes: Scenes,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    prompts: Mapping[str, Callable[[], str]],
    api_key: SecretStr,
    library: Library,
    settings: CaptionSettings,
    encoder: EncoderSettings,
) -> pd.DataFrame:
    templates = {name: load() for name, load in prompts.items()}
    # A log whose events could not be found must not be captioned as uneventful.
    usable = clips[~clips["log_id"].isin(facts.attrs["failed"])]
    captions = caption_logs(scenes.logs, usable, facts, templates, library, settings, encoder, api_key)
    counts = ", ".join(
        f"{count} {name}" for name, count in captions["variant"].value_counts(sort=False).items()
    )
    _log.info("Captions: %s. %d are longer than the encoder reads.", counts or "none", captions["cut"].sum())
    return stamped(captions, clips, facts)


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                match_events_to_clips,
                ["scenes", "clips", "events", "library", "params:captioning"],
                ["facts", "fact_failures"],
                name="match_events_to_clips",
            ),
            Node(
                write_captions,
                [
                    "scenes",
                    "clips",
                    "facts",
                    "prompts",
                    "vlm_key",
                    "library",
                    "params:captioning",
                    "params:encoder",
                ],
                "captions",
                name="write_captions",
            ),
        ]
    )
