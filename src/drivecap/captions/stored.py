"""Captions kept for each log, so that only new and changed logs reach the engine."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pydantic import SecretStr

from drivecap import __version__
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.schemas import CAPTION_COLUMNS
from drivecap.captions.settings import CaptionSettings
from drivecap.clips.logs import RENDERED
from drivecap.files import digest
from drivecap.library.folder import CAPTIONS, Library, is_stored, stored_table
from drivecap.models.settings import EncoderSettings
from drivecap.tables import content_key, joined

_log = logging.getLogger(__name__)


def caption_logs(
    logs: pd.DataFrame,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    templates: Mapping[str, str],
    library: Library,
    settings: CaptionSettings,
    encoder: EncoderSettings,
    api_key: SecretStr,
) -> pd.DataFrame:
    own_template = Path(settings.template).expanduser()
    shared = digest(
        __version__,
        (templates, own_template.read_bytes() if own_template.is_file() else None),
        (settings.model_dump(), settings.vlm.key(), settings.appearance_encoder.key(), encoder.key()),
    )
    # A log's captions do not depend on its split, which can change when another log is added.
    clips = with_described(clips, settings).drop(columns="split")
    facts_of, no_facts = dict(list(facts.groupby("log_id"))), facts[:0]
    places = {
        log_id: (
            library.log_folder(CAPTIONS, log_id),
            digest(shared, content_key(own, facts_of.get(log_id, no_facts))),
        )
        for log_id, own in clips.groupby("log_id", sort=False)
    }
    stale = clips[clips["log_id"].isin([i for i, place in places.items() if not is_stored(*place)])]
    fresh = {}
    if len(stale):
        from drivecap.captions.answers import Answers
        from drivecap.captions.engine import caption_clips
        from drivecap.models.encoder import Tokenizer

        known, answers = facts_by_clip(stale, facts, logs), Answers(settings.vlm, library, api_key)
        written = caption_clips(stale, known, templates, answers, Tokenizer(encoder.model), library, settings)
        fresh = dict.fromkeys(stale["log_id"], written[:0]) | dict(list(written.groupby("log_id")))

    def captions_of(log_id: str) -> pd.DataFrame:
        return stored_table(*places[log_id], lambda _: fresh[log_id])

    return joined(map(captions_of, places), CAPTION_COLUMNS)


def with_described(clips: pd.DataFrame, settings: CaptionSettings) -> pd.DataFrame:
    """Adds the column `described`, which marks the clips that the VLM is to see."""
    return clips.assign(described=clips.index.isin(_clips_for_vlm(clips, settings).index))


def _clips_for_vlm(clips: pd.DataFrame, settings: CaptionSettings) -> pd.DataFrame:
    if set(settings.variants) == {"rules"}:
        return clips[:0]
    drawn = clips["origin"] == RENDERED
    if drawn.any() and not settings.describe_rendered:
        _log.info(
            "%d rendered clips get a rules caption only (see captioning.describe_rendered).", drawn.sum()
        )
        clips = clips[~drawn]
    if settings.max_vlm_clips is None:
        return clips
    # Every log gets a clip before any gets a second, from the middle of the log outward.
    by_log = clips.groupby("log_id")["start_s"]
    turn = (clips["start_s"] - by_log.transform("median")).abs().groupby(clips["log_id"]).rank(method="first")
    depth = clips.groupby("split")["log_id"].transform(lambda ids: ids.factorize()[0] / ids.nunique())
    return clips.loc[(turn + depth.astype(float)).nsmallest(settings.max_vlm_clips).index.sort_values()]
