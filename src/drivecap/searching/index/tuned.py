"""Letting a fine-tuned model into the index, for the kinds of source on which it beat the base one."""

import logging
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.files import digest, read_json, write_json
from drivecap.library.recordings import Recording
from drivecap.library.scenes import Scenes
from drivecap.library.stages import WINS
from drivecap.models.settings import EncoderSettings
from drivecap.retrieval import metrics
from drivecap.retrieval.examples import GALLERY, pairs_for_keys
from drivecap.retrieval.scoring import common_variant, same_caption
from drivecap.scene.views import WHOLE
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.vectors import VectorTable
from drivecap.tables import content_key, values_of

if TYPE_CHECKING:
    from drivecap.retrieval.embedding import Embedder

_log = logging.getLogger(__name__)

TUNED = "fine-tuned"
_FEWEST_HELD_OUT = 20


def source_kind(recording: Recording) -> str:
    """Name the group of recordings, such as "real videos", on which a model wins or loses as a whole."""
    return f"{recording.origin} {'videos' if recording.source.is_video else 'logs'}"


def beats(tuned: "Embedder", base: "Embedder", pairs: pd.DataFrame) -> bool:
    """Tell whether the tuned model's gain in reciprocal rank holds over the whole 95% interval."""
    tuned_ranks, base_ranks = (
        metrics.ranks(model.texts(list(pairs["text"])) @ model.clips(pairs).T, same_caption(pairs))
        for model in (tuned, base)
    )
    gain = 1 / tuned_ranks - 1 / base_ranks
    return metrics.mean_interval(gain, pairs["log_id"].to_numpy())[0] > 0


def index_tuned(
    scenes: Scenes,
    clips: pd.DataFrame,
    examples: pd.DataFrame,
    checkpoints: pd.DataFrame,
    wanted: str | None,
    database: IndexDatabase,
) -> None:
    """Embed the run's clips with its model where that has won.

    `wanted` is `auto`, None for no model, or a variant whose model is offered whether or not it has won.
    """
    if wanted is None:
        with database() as sql:
            sql.execute("UPDATE models SET name = '' WHERE name = ?", [TUNED])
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
        from drivecap.library.features import FrozenEncoder
        from drivecap.retrieval.embedding import FineTuned, ZeroShot

        frozen = FrozenEncoder(EncoderSettings(model=checkpoint["encoder"]), library)
        tuned = FineTuned.load(library.root / checkpoint["path"], library, next(clips.itertuples()), frozen)
        return tuned, ZeroShot(frozen)

    kinds = {log_id: source_kind(recording) for log_id, recording in scenes.recordings.items()}
    gallery = examples[(examples["role"] == GALLERY) & (examples["variant"] == variant)]
    record = (library.root / checkpoint["path"]).with_name(
        f"wins-{WINS.key(values_of(pairs_for_keys(gallery, scenes)))}.json"
    )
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
        model = {"path": checkpoint["path"], "wins": wins}
        vectors = VectorTable.start(database, digest(checkpoint["path"]), TUNED, model)
        _embed_clips(
            vectors, scenes, clips[clips["log_id"].isin(chosen)], lambda some: models()[0].clips(some)
        )


def _embed_clips(
    vectors: VectorTable, scenes: Scenes, clips: pd.DataFrame, embed: Callable[[pd.DataFrame], np.ndarray]
) -> None:
    for recording_id, its_clips in scenes.for_keys(clips).groupby("recording_id"):
        key = content_key(its_clips.drop(columns="recording_id"))
        if not vectors.holds(recording_id, key):
            with vectors.replacing(recording_id, key) as entry:
                middle_s = (its_clips["start_s"] + its_clips["end_s"]) / 2
                places = its_clips[["start_s", "end_s"]].assign(region=WHOLE, time_s=middle_s)
                vectors.add(entry, places, embed(its_clips))
    vectors.tidy(())
