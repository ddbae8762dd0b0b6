"""Clips and events to facts, and facts to captions."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd
from kedro.pipeline import Node, Pipeline
from pydantic import SecretStr

from drivecap import __version__
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.grounding import find_facts
from drivecap.captions.settings import CaptionSettings
from drivecap.clips.logs import Scenes
from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.library import Library, stored_table
from drivecap.models.settings import EncoderSettings
from drivecap.pipelines.freshness import Tables
from drivecap.tables import content_key, stamped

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

    def compute(_files: Path) -> pd.DataFrame:
        from drivecap.captions.answers import Answers
        from drivecap.captions.engine import caption_clips
        from drivecap.models.encoder import Tokenizer

        known, answers = facts_by_clip(usable, facts, scenes.logs), Answers(settings.vlm, library, api_key)
        return caption_clips(usable, known, templates, answers, Tokenizer(encoder.model), library, settings)

    own_template = Path(settings.template).expanduser()
    key = digest(
        __version__,
        content_key(usable, facts, scenes.logs),
        (templates, own_template.read_bytes() if own_template.is_file() else None),
        (settings.model_dump(), settings.vlm.key(), settings.appearance_encoder.key(), encoder.key()),
    )
    captions = stored_table(library.root / "04_feature" / "captions", key, compute)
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
