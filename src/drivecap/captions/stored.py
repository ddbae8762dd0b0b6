"""Captions kept for each log, so that only new and changed logs reach the engine."""

import logging
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pydantic import SecretStr

from drivecap.captions.clips.selection import is_selected
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.in_view import find_in_view, with_those_in_view
from drivecap.captions.settings import CaptionSettings
from drivecap.counting import counted
from drivecap.files import digest
from drivecap.library import stages
from drivecap.library.cache import Cache
from drivecap.library.jobs import Partitions, StageResult, rows_of
from drivecap.library.ledger import DONE, Progress
from drivecap.library.recordings import RENDERED
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTION_COLUMNS, CAPTIONS, FACTS, WRITTEN_CAPTION_COLUMNS
from drivecap.library.store import Store
from drivecap.models.settings import EncoderSettings
from drivecap.tables import content_key, joined

_log = logging.getLogger(__name__)


def caption_scenes(
    scenes: Scenes,
    clips: pd.DataFrame,
    facts: pd.DataFrame,
    selection: pd.DataFrame,
    templates: Mapping[str, str],
    observations: Partitions,
    cache: Cache,
    settings: CaptionSettings,
    encoder: EncoderSettings,
    api_key: SecretStr,
) -> StageResult:
    """Return the clips' captions. Only a scene whose clips or facts have changed gets new ones."""
    template_file = Path(settings.template).expanduser()
    shared = digest(
        (templates, template_file.read_bytes() if template_file.is_file() else None),
        (settings.model_dump(), settings.vlm.key(), settings.appearance_encoder.key(), encoder.key()),
    )
    # A log's captions do not depend on its split, which can change when another log is added.
    clips = with_described(scenes.select(clips), settings).drop(columns="split")
    if len(selection):
        # A selection takes no caption away from the other clips.
        written = Store(cache.library).rows(CAPTIONS, ["clip_id", "model"]).query("model != ''")
        clips["described"] &= is_selected(clips, selection) | clips["clip_id"].isin(written["clip_id"])
    facts = scenes.select(facts)
    clips_of, facts_of = (
        dict(list(scenes.for_keys(rows).groupby("recording_id"))) for rows in (clips, facts)
    )
    in_view = find_in_view(scenes, clips[clips["described"]], observations)
    slots = {
        log.log_id: cache.slot(
            stages.CAPTIONS,
            scenes.recordings[log.log_id].folder,
            shared,
            content_key(clips_of[log.recording_id], facts_of.get(log.recording_id, facts[:0])),
            in_view.progress.get(log.recording_id, Progress(DONE)).key,
            list(log.unknown_kinds),
            *log.unknown_stretches,
        )
        for log in scenes.logs.itertuples()
    }
    stale = clips[clips["log_id"].isin([log_id for log_id, slot in slots.items() if not slot.is_filled])]
    fresh = {}
    if len(stale):
        from drivecap.captions.answers import Answers
        from drivecap.captions.engine import caption_clips
        from drivecap.models.encoder import Tokenizer

        known = with_those_in_view(facts_by_clip(stale, facts, scenes.logs), in_view.rows)
        answers = Answers(settings.vlm, cache.library, api_key)
        written = caption_clips(
            stale, known, templates, answers, Tokenizer(encoder.model), cache.library, settings
        )
        fresh = dict.fromkeys(stale["log_id"], written[:0]) | dict(list(written.groupby("log_id")))

    def captions_of(log_id: str) -> pd.DataFrame:
        return rows_of(scenes.recordings[log_id], slots[log_id].table(lambda _: fresh[log_id]))

    matched = scenes.progress(FACTS)
    keys = [key for log_id in scenes for key in matched[log_id].details["events_keys"]]
    stretches = clips[["clip_id", "start_s", "end_s"]].assign(events_key=keys)
    captions = joined(map(captions_of, slots), WRITTEN_CAPTION_COLUMNS | {"recording_id": "str"})
    progress = {scenes.recordings[log_id].id: Progress(DONE, slot.key) for log_id, slot in slots.items()}
    return StageResult(joined([captions.merge(stretches, on="clip_id")], CAPTION_COLUMNS), progress)


def with_described(clips: pd.DataFrame, settings: CaptionSettings) -> pd.DataFrame:
    """Add the column `described`, which marks the clips that the VLM is to see."""
    return clips.assign(described=clips.index.isin(_clips_for_vlm(clips, settings).index))


def _clips_for_vlm(clips: pd.DataFrame, settings: CaptionSettings) -> pd.DataFrame:
    if set(settings.variants) == {"rules"}:
        return clips[:0]
    drawn = clips["origin"] == RENDERED
    if drawn.any() and not settings.describe_rendered:
        _log.info(
            "Writing only a rules caption for %s (see captioning.describe_rendered).",
            counted(drawn.sum(), "rendered clip"),
        )
        clips = clips[~drawn]
    if settings.max_vlm_clips is None:
        return clips
    # Every log gets a clip before any gets a second, from the middle of the log outward.
    by_log = clips.groupby("log_id")["start_s"]
    turn = (clips["start_s"] - by_log.transform("median")).abs().groupby(clips["log_id"]).rank(method="first")
    depth = clips.groupby("split")["log_id"].transform(lambda ids: ids.factorize()[0] / ids.nunique())
    return clips.loc[(turn + depth.astype(float)).nsmallest(settings.max_vlm_clips).index.sort_values()]
