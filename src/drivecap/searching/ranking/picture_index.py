"""A library's indexed models, with their encoders and vector tables, which stay loaded between searches."""

import json
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from sqlite3 import Row
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.library.recordings import RENDERED
from drivecap.library.store import Store
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import SearchEncoderSettings
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.index.vectors import VectorTable
from drivecap.searching.ranking.second_opinion import SecondOpinion

Value = TypeVar("Value")

_MOST_CACHED_TEXTS = 10_000


class PictureIndex:
    """The reading side of a library's index of pictures."""

    def __init__(self, store: Store, default_encoder: str, judge: SecondOpinion | None = None) -> None:
        self.store, self.judge = store, judge
        self.database = IndexDatabase(store.library)
        self.default_encoder = default_encoder
        self._table = cache(lambda key: VectorTable(self.database, key))
        self._encoders: dict[str, Any] = {}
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

    def live_entries(self, name: str) -> dict[int, str]:
        """Return the recording's id of each entry whose vectors of the model `name` count."""
        with self.database() as sql:
            query = "SELECT id, recording_id FROM entries JOIN models m ON m.key = model_key"
            return dict(sql.execute(f"{query} WHERE name = ? AND live", [name]))

    def newest_entry(self) -> int | None:
        """Return the id of the entry that was begun last."""
        with self.database() as sql:
            return sql.execute("SELECT max(id) FROM entries").fetchone()[0]

    def indexed_with(self, name: str) -> set[str]:
        """Return the ids of the recordings that have vectors of the model `name`."""
        return set(self.live_entries(name).values())

    def left_out(self, name: str) -> int:
        """Count the recordings with footage that the encoder `name` has not indexed."""
        indexed = self.indexed_with(name)
        filmed = (each for each in self.store.recordings().values() if each.origin != RENDERED)
        return 0 if name == TUNED else sum(each.id not in indexed for each in filmed)

    def read(self, model: Row, lookup: Callable[[VectorTable], Value]) -> Value:
        """Return the result of a lookup in a model's table."""
        try:
            return lookup(self._table(model["key"]))
        except (OSError, RuntimeError, InputError):
            # A writer may have deleted the files of the version that was open.
            self._table.cache_clear()
            return lookup(self._table(model["key"]))

    def encoder(self, settings: SearchEncoderSettings, int8: bool = False) -> ImageTextEncoder:
        """Return an encoder, which is loaded only once."""
        return self._loaded(f"{settings.key()}{' int8' * int8}", lambda: load_encoder(settings, int8))

    def encoder_of(self, model: Row, int8: bool = False) -> ImageTextEncoder:
        """Return the encoder that made an indexed model's vectors."""
        recipe = json.loads(model["model"])
        if model["name"] == TUNED:
            return self._loaded(model["key"], lambda: _tuned_texts(self.store.library.root / recipe["path"]))
        settings = SearchEncoderSettings(**recipe)
        if settings.key() != model["key"]:
            raise InputError(
                f"The weights of {settings.model} have changed or moved; run `drivecap index` again."
            )
        return self.encoder(settings, int8)

    def embed_texts(self, model: Row, texts: Sequence[str], is_fixed: bool = False) -> np.ndarray:
        """Return a model's vectors of the texts. Those of a list that `is_fixed` are kept on the disk."""
        known = self._texts = self._texts if len(self._texts) < _MOST_CACHED_TEXTS else {}
        key = model["key"]
        if new := [text for text in dict.fromkeys(texts) if (key, text) not in known]:
            new = list(texts) if is_fixed else new
            known |= zip(
                ((key, text) for text in new), self.encoder_of(model, is_fixed).texts(new), strict=True
            )
        return np.array([known[key, text] for text in texts])

    def on_its_thread(self, work: Callable[[], Value]) -> Value:
        """Return the result of some other work with PyTorch, done on the encoders' thread."""
        return self._thread.submit(work).result()

    def _loaded(self, key: str, load: Callable[[], Any]) -> Any:
        if key not in self._encoders:
            with self._loading:
                self._encoders[key] = self._encoders.get(key) or _SingleThreadEncoder(load, self._thread)
        return self._encoders[key]


class _SingleThreadEncoder:
    """An encoder that is loaded and run on one thread, whichever thread calls it.

    Each thread that calls PyTorch gets workers of its own, and once they outnumber the cores all are slower.
    """

    def __init__(self, load: Callable[[], Any], thread: ThreadPoolExecutor) -> None:
        self._model, self._thread = thread.submit(load).result(), thread

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Embed pictures."""
        return self._thread.submit(self._model.pictures, pictures).result()

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts."""
        return self._thread.submit(self._model.texts, texts).result()


def _tuned_texts(path: Path) -> Any:
    from drivecap.retrieval.embedding import TunedTexts

    return TunedTexts(path)
