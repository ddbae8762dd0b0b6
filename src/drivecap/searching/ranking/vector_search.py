"""Searching the index's vectors: of frames, of their parts, and of each road user's best view."""

import json
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from sqlite3 import Row
from threading import Lock
from typing import Any

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.library.recordings import RENDERED
from drivecap.library.store import Store
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import SearchEncoderSettings
from drivecap.scene.views import WHOLE
from drivecap.searching.candidates import TUNED_MODEL, Candidate, Hit
from drivecap.searching.filters import Filters
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.tuned import TUNED, source_kind
from drivecap.searching.index.typical import centered, unit
from drivecap.searching.index.vectors import VectorTable
from drivecap.searching.ranking.appearance import Look, strength_of
from drivecap.searching.ranking.encoders import SingleThreadEncoder
from drivecap.searching.ranking.frames import nearest_hits, picture_hits
from drivecap.searching.results import Search

MOST_PLACES = 25_600
_FIRST_PLACES = 400
_NEAREST_PLACES = 1000
_TUNED_WEIGHT = 0.5


class VectorSearch:
    """Holds one library's vectors and the encoders that go with them, which stay loaded."""

    def __init__(self, store: Store, default_encoder: str) -> None:
        self.store = store
        self.database = IndexDatabase(store.library)
        self.default_encoder = default_encoder
        self._vectors: Callable[[str], VectorTable] = cache(lambda key: VectorTable(self.database, key))
        self._models: dict[str, Any] = {}
        self._texts: dict[tuple[str, str], np.ndarray] = {}
        self._loading = Lock()
        self._thread = ThreadPoolExecutor(1)

    def indexed_models(self) -> dict[str, Row]:
        """Return the models that have vectors, by name, with the one that a search uses by default first."""
        with self.database() as sql:
            rows = sql.execute(
                "SELECT * FROM models WHERE name != '' "
                "AND EXISTS (SELECT 1 FROM entries WHERE live = 1 AND model_key = models.key) "
                "ORDER BY name = ? DESC, name = ?, rowid",
                [self.default_encoder, TUNED],
            )
            return {row["name"]: row for row in rows}

    def model(self, name: str | None) -> Row | None:
        """Return the indexed model of that name, or by default the first image encoder, if there is one."""
        models = self.indexed_models()
        if name is None:
            return next((model for model in models.values() if model["name"] != TUNED), None)
        if name not in models:
            raise InputError(
                f"Nothing is indexed with '{name}'; run `drivecap index --encoder {name}` first."
            )
        return models[name]

    def indexed_with(self, name: str) -> set[str]:
        """Return the ids of the recordings that have vectors of the model `name`."""
        with self.database() as sql:
            query = (
                "SELECT recording_id FROM entries JOIN models m ON m.key = model_key WHERE name = ? AND live"
            )
            return {row[0] for row in sql.execute(query, [name])}

    def left_out(self, name: str) -> int:
        """Count the recordings with footage that the encoder `name` has not indexed."""
        indexed = self.indexed_with(name)
        filmed = (each for each in self.store.recordings().values() if each.origin != RENDERED)
        return 0 if name == TUNED else sum(each.id not in indexed for each in filmed)

    def encoder(self, settings: SearchEncoderSettings, int8: bool = False) -> ImageTextEncoder:
        """Return an encoder, which is loaded only once."""
        return self._loaded(f"{settings.key()}{' int8' * int8}", lambda: load_encoder(settings, int8))

    def look(self, model: Row, words: str, of_a_crop: bool = False, is_in_context: bool = False) -> Look:
        """Return the test of whether a picture looks like these words."""

        def embed(texts: Sequence[str]) -> np.ndarray:
            known = self._texts = self._texts if len(self._texts) < 10_000 else {}
            if new := [text for text in dict.fromkeys(texts) if (model["key"], text) not in known]:
                known |= zip(
                    ((model["key"], text) for text in new), self._encoder_of(model).texts(new), strict=True
                )
            return np.array([known[model["key"], text] for text in texts])

        return Look(words, embed, of_a_crop, is_in_context)

    def fitting(
        self, model: Row, words: str, chosen: Collection[str] | None, filters: Filters, is_in_context: bool
    ) -> tuple[pd.DataFrame, bool]:
        """Return the places that look like the words, with their `strength`, and whether those are all."""
        look = self.look(model, words, is_in_context=is_in_context)
        vector = _centered(look.vector, model)
        count = _FIRST_PLACES
        where = " AND ".join(filter(None, [_where(filters), f"region = {WHOLE}" * look.needs_whole_frames]))
        while True:
            places = self._vectors(model["key"]).nearest(vector, count, chosen, where, with_vectors=True)
            margins = look.margins(np.stack(places["vector"])) if len(places) else np.zeros(0)
            # They come in an order that is close to that of their margins.
            is_all = len(places) < count or not (margins[count // 2 :] >= 0).any()
            if is_all or count >= MOST_PLACES:
                return places.assign(strength=strength_of(margins))[margins >= 0], is_all
            count *= 4

    def hits(self, places: pd.DataFrame) -> list[Hit]:
        """Return the stretches that `fitting` places make up."""
        return picture_hits(places, places["strength"].to_numpy(float))

    def nearest(
        self, model: Row | None, search: Search, words: str, chosen: Collection[str] | None
    ) -> list[Hit]:
        """Return the stretches that are most like the words and the pictures, however little that is."""
        if search.pictures and (model is None or model["name"] == TUNED):
            raise InputError("Searching by picture needs camera footage that an image encoder has indexed.")
        if model is None:
            return []
        parts = [_centered(self._encoder_of(model).texts([words])[0], model)] if words.strip() else []
        seen = [self._encoder_of(model).pictures(search.pictures)] if search.pictures else []
        if search.like:
            camera = search.like_camera or shown_camera(self.store, self.store.recording(search.like[0]))
            if len(frames := self._vectors(model["key"]).vectors_of(*search.like, camera)):
                seen.append(frames)
        if seen:
            # Pictures resemble each other far more than they resemble any text, and would drown it.
            parts.append(unit(np.concatenate(seen).mean(axis=0)) * (0.25 if parts else 1))
        if not parts:
            return []
        vectors = self._vectors(model["key"])
        return nearest_hits(
            vectors.nearest(unit(np.sum(parts, axis=0)), _NEAREST_PLACES, chosen, _where(search.filters))
        )

    def add_tuned_opinion(self, stretches: Sequence[Candidate], text: str) -> None:
        """Let a fine-tuned model move moments among their own kind. On average they stay where they were."""
        if not (model := self.indexed_models().get(TUNED)):
            return
        recordings = self.store.recordings()
        wins = json.loads(model["model"])["wins"]
        if not (
            judged := {
                each.recording_id for each in stretches if source_kind(recordings[each.recording_id]) in wins
            }
        ):
            return
        hits = nearest_hits(
            self._vectors(model["key"]).nearest(self._encoder_of(model).texts([text])[0], 2000, judged)
        )
        for stretch in stretches:
            # The model has seen only the clips' camera.
            if stretch.camera in ("", shown_camera(self.store, recordings[stretch.recording_id])):
                for hit in (
                    replace(hit, signal=TUNED_MODEL)
                    for hit in hits
                    if hit.recording_id == stretch.recording_id
                ):
                    if stretch.overlaps(hit):
                        reason = "The fine-tuned model agrees" if hit.strength > 0.5 else ""
                        stretch.take(
                            replace(hit, strength=_TUNED_WEIGHT * (hit.strength - 0.5), reason=reason)
                        )

    def _loaded(self, key: str, load: Callable[[], Any]) -> Any:
        if key not in self._models:
            with self._loading:
                self._models[key] = self._models.get(key) or SingleThreadEncoder(load, self._thread)
        return self._models[key]

    def _encoder_of(self, model: Row) -> Any:
        recipe = json.loads(model["model"])
        if model["name"] == TUNED:
            return self._loaded(model["key"], lambda: _tuned_texts(self.store.library.root / recipe["path"]))
        settings = SearchEncoderSettings(**recipe)
        if settings.key() != model["key"]:
            raise InputError(
                f"The weights of {settings.model} have changed or moved; run `drivecap index` again."
            )
        return self.encoder(settings)


@lru_cache(maxsize=256)
def stored_crops(path: Path) -> pd.DataFrame:
    """Return one recording's best views and their vectors, by track. The file's name says what it holds."""
    return pd.read_parquet(path).set_index("track_id")


def _centered(vector: np.ndarray, model: Row) -> np.ndarray:
    return centered(vector, np.frombuffer(model["center"], np.float32)) if model["center"] else vector


def _where(filters: Filters) -> str:
    limits = (("end_s >", filters.from_s), ("start_s <", filters.to_s))
    return " AND ".join(f"{test} {limit:f}" for test, limit in limits if limit is not None)


def _tuned_texts(path: Path) -> Any:
    from drivecap.retrieval.embedding import TunedTexts

    return TunedTexts(path)
