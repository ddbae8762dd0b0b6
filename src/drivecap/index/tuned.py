"""Letting a fine-tuned model into the index, for the kinds of source on which it beat the base one."""

import logging
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drivecap.clips.logs import Scenes
from drivecap.errors import InputError
from drivecap.evaluation import metrics
from drivecap.evaluation.retrieval import common_variant, same_caption
from drivecap.files import digest, read_json, write_json
from drivecap.index.catalog import Database, source_id
from drivecap.index.sources import indexed_sources
from drivecap.index.vectors import Space
from drivecap.index.views import WHOLE
from drivecap.models.settings import EncoderSettings
from drivecap.retrieval.examples import GALLERY
from drivecap.tables import content_key

if TYPE_CHECKING:
    from drivecap.retrieval.embedding import Embedder

_log = logging.getLogger(__name__)

TUNED = "fine-tuned"
_FEWEST_HELD_OUT = 20


def source_kind(origin: str, is_video: bool) -> str:
    return f"{origin} {'videos' if is_video else 'logs'}"


def beats(tuned: "Embedder", base: "Embedder", pairs: pd.DataFrame) -> bool:
    """Whether its gain in reciprocal rank holds over the whole 95% interval."""
    tuned_ranks, base_ranks = (
        metrics.ranks(model.texts(list(pairs["text"])) @ model.clips(pairs).T, same_caption(pairs))
        for model in (tuned, base)
    )
    gain = 1 / tuned_ranks - 1 / base_ranks
    return metrics.mean_interval(gain, pairs["log_id"].to_numpy())[0] > 0


def index_tuned(
    database: Database,
    scenes: Scenes,
    clips: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    wanted: str | None,
) -> None:
    """`wanted` is `auto`, or a variant whose model is to be offered whether or not it has won."""
    if wanted is None:
        with database() as sql:
            sql.execute("UPDATE spaces SET name = '' WHERE name = ?", [TUNED])
        return
    if wanted != "auto" and wanted not in set(checkpoints["variant"]):
        raise InputError(
            f"index.checkpoint names '{wanted}', but no current model was trained on that variant."
        )
    if checkpoints.empty:
        return
    library, variant = database.library, common_variant(set(checkpoints["variant"]), wanted)
    checkpoint = checkpoints.set_index("variant").loc[variant]

    @cache
    def models() -> tuple["Embedder", "Embedder"]:
        from drivecap.features import FrozenEncoder
        from drivecap.retrieval.embedding import FineTuned, ZeroShot

        frozen = FrozenEncoder(EncoderSettings(model=checkpoint["encoder"]), library)
        tuned = FineTuned.load(library.root / checkpoint["path"], library, next(clips.itertuples()), frozen)
        return tuned, ZeroShot(frozen)

    kinds = {
        log.log_id: source_kind(log.origin, scenes.sources[log.log_id].is_video)
        for log in scenes.logs.itertuples()
    }
    gallery = examples[(examples["role"] == GALLERY) & (examples["variant"] == variant)]
    record = (library.root / checkpoint["path"]).with_name(f"wins-{content_key(gallery)}.json")
    if not record.exists():
        by_kind = gallery.groupby(gallery["log_id"].map(kinds))
        write_json(
            record, [k for k, pairs in by_kind if len(pairs) >= _FEWEST_HELD_OUT and beats(*models(), pairs)]
        )
    if wins := read_json(record):
        _log.info(
            "The %s model beat the base one on held-out %s, and helps rank those.", variant, ", ".join(wins)
        )
    else:
        _log.info(
            "The %s model has not been shown to beat the base one, so default searches skip it.", variant
        )
    if chosen := [log_id for log_id, kind in kinds.items() if kind in wins or wanted != "auto"]:
        space = Space.start(
            database, digest(checkpoint["path"]), TUNED, {"path": checkpoint["path"], "wins": wins}
        )
        _embed_clips(
            database, space, scenes, clips[clips["log_id"].isin(chosen)], lambda own: models()[0].clips(own)
        )


def _embed_clips(
    database: Database,
    space: Space,
    scenes: Scenes,
    clips: pd.DataFrame,
    embed: Callable[[pd.DataFrame], np.ndarray],
) -> None:
    known = indexed_sources(database)
    for log_id, own in clips.groupby("log_id"):
        own_id, key = source_id(database.library, scenes.sources[log_id].path), content_key(own)
        if own_id in known and not space.holds(own_id, key):
            with space.replacing(own_id, key) as entry:
                places = own[["start_s", "end_s"]].assign(
                    region=WHOLE, time_s=(own["start_s"] + own["end_s"]) / 2
                )
                space.add(entry, places, embed(own))
    space.tidy(())
