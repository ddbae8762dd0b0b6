"""Searching a library by text, by pictures, or for more like one moment."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from sqlite3 import Row
from threading import Lock
from typing import Any

import numpy as np
from PIL import Image

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.index.cameras import shown_camera
from drivecap.index.database import IndexDatabase
from drivecap.index.tuned import TUNED, source_kind
from drivecap.index.typical import centered, unit
from drivecap.index.vectors import VectorTable
from drivecap.library.contents import Contents, contents_of
from drivecap.library.folder import Library
from drivecap.library.recordings import RENDERED
from drivecap.library.reviews import REJECTED
from drivecap.library.store import Store
from drivecap.maneuvers import ROADSIDE
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import SearchEncoderSettings
from drivecap.query.caption_signal import caption_hits
from drivecap.query.event_signal import event_hits, events_meeting
from drivecap.query.filters import Filters
from drivecap.query.hits import TUNED_MODEL, Hit
from drivecap.query.moments import Moment, Stretch, described, events_between, fuse
from drivecap.query.one_thread import OnOneThread
from drivecap.query.picture_signal import picture_hits
from drivecap.query.words import NamedEvent, named_event

MAX_QUERY_CHARACTERS, MAX_RESULTS = 1000, 1000
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 200, 20_000
_TUNED_WEIGHT = 0.5


@dataclass(frozen=True)
class Query:
    """What to search for. With no text, picture or moment, a search lists what meets the filters."""

    text: str = ""
    pictures: Sequence[Image.Image] = ()
    like: tuple[str, float, float] | None = None  # a recording's id, a start and an end
    filters: Filters = field(default_factory=Filters)
    encoder: str | None = None
    like_camera: str | None = None  # the camera of `like`, if not the recording's main one


class Searcher:
    """Answers queries on one library. Its models and tables stay in memory between them."""

    def __init__(self, library: Library, default_encoder: str) -> None:
        self.store = Store(library)
        self.database = IndexDatabase(library)
        self.default_encoder = default_encoder
        self._vectors: Callable[[str], VectorTable] = cache(lambda key: VectorTable(self.database, key))
        self._models: dict[str, Any] = {}
        self._loading = Lock()
        self._thread = ThreadPoolExecutor(1)

    def contents(self) -> Contents:
        """Return the library's events, captions and notes as they are now."""
        return contents_of(self.store)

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

    def left_out(self, name: str) -> int:
        """Count the recordings with footage that the encoder `name` has not indexed."""
        if name == TUNED:
            return 0
        with self.database() as sql:
            query = (
                "SELECT recording_id FROM entries JOIN models m ON m.key = model_key WHERE name = ? AND live"
            )
            indexed = {row[0] for row in sql.execute(query, [name])}
        return sum(
            each.origin != RENDERED and each.id not in indexed for each in self.store.recordings().values()
        )

    def caveats(self, query: Query) -> Iterator[str]:
        """Yield what the user should know about the parts of the library that a query does not reach."""
        models = self.indexed_models()
        name = query.encoder or next(iter(models), self.default_encoder)
        if (name in models or not query.encoder) and (count := self.left_out(name)):
            sources = counted(count, "source")
            yield f"The pictures of {sources} are not searched; run `drivecap index --encoder {name}`."

    def encoder(self, settings: SearchEncoderSettings) -> ImageTextEncoder:
        """Return an encoder, which is loaded only once."""
        return self._loaded(settings.key(), lambda: load_encoder(settings))

    def search(self, query: Query, count: int = 10) -> list[Moment]:
        """Return up to `count` moments, best first."""
        if len(query.text) > MAX_QUERY_CHARACTERS:
            raise InputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
        if not 1 <= count <= MAX_RESULTS:
            raise InputError(f"A search gives 1 to {MAX_RESULTS:,} moments.")
        contents = self.contents()
        filters = query.filters
        chosen = _chosen_recordings(contents, filters.sources)
        models = self.indexed_models()
        model = _chosen_model(models, query.encoder)
        is_browsing = not (query.text.strip() or query.pictures or query.like)
        if is_browsing and not filters.need_an_event:
            return described(contents, _whole_recordings(contents, chosen, filters)[:count])

        words = query.text or _words_for(contents, query.like)
        named = named_event(words, dict.fromkeys(set(contents.kinds) - set(ROADSIDE), "") | contents.wordings)
        if filters.need_an_event:
            chosen = set(events_meeting(contents, filters, chosen)["recording_id"])
        wanted = max(_FEWEST_CANDIDATES, 4 * count)
        with self.database() as sql:
            others = caption_hits(sql, contents, query.text, filters, chosen, wanted)
        if not is_browsing and chosen != set() and (vector := self._vector(query, model)) is not None:
            pictures = self._picture_hits(model, vector, chosen, filters, count, wanted)
            # The index lets go of a recording's vectors only when it is next written.
            others = [*(hit for hit in pictures if hit.recording_id in contents.recordings), *others]
        events = _event_hits(contents, named, filters, chosen, others, wanted)
        stretches = fuse(events, others) if filters.need_an_event else fuse([*events, *others])
        if query.text.strip() and TUNED in models and not query.encoder:
            self._add_tuned_opinion(contents, stretches, models[TUNED], query.text)
        for stretch in stretches:
            stretch.start_s = max(stretch.start_s, filters.from_s or 0)
            stretch.end_s = stretch.end_s if filters.to_s is None else min(stretch.end_s, filters.to_s)
        if query.like:
            like_id, start_s, end_s = query.like
            stretches = [
                s for s in stretches if s.recording_id != like_id or s.end_s <= start_s or s.start_s >= end_s
            ]
        return described(contents, sorted(stretches, key=lambda stretch: -stretch.score)[:count])

    def _loaded(self, key: str, load: Callable[[], Any]) -> Any:
        if key not in self._models:
            with self._loading:
                self._models[key] = self._models.get(key) or OnOneThread(load, self._thread)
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

    def _vector(self, query: Query, model: Row | None) -> np.ndarray | None:
        if query.pictures and (model is None or model["name"] == TUNED):
            raise InputError("Searching by picture needs camera footage that an image encoder has indexed.")
        if model is None:
            return None
        parts = []
        if query.text.strip():
            vector = self._encoder_of(model).texts([query.text])[0]
            parts.append(
                centered(vector, np.frombuffer(model["center"], np.float32)) if model["center"] else vector
            )
        seen = [self._encoder_of(model).pictures(query.pictures)] if query.pictures else []
        if query.like:
            camera = query.like_camera or shown_camera(self.store, self.store.recording(query.like[0]))
            if len(frames := self._vectors(model["key"]).vectors_of(*query.like, camera)):
                seen.append(frames)
        if seen:
            # Pictures resemble each other far more than they resemble any text, and would drown it.
            parts.append(unit(np.concatenate(seen).mean(axis=0)) * (0.25 if parts else 1))
        return unit(np.sum(parts, axis=0)) if parts else None

    def _picture_hits(
        self,
        model: Any,
        vector: np.ndarray,
        chosen: set[str] | None,
        filters: Filters,
        count: int,
        wanted: int,
    ) -> list[Hit]:
        limits = (("end_s >", filters.from_s), ("start_s <", filters.to_s))
        where = " AND ".join(f"{test} {limit:f}" for test, limit in limits if limit is not None)
        while True:
            places = self._vectors(model["key"]).nearest(vector, wanted, chosen, where)
            hits = picture_hits(places)
            # One long stretch can fill the list by itself.
            if len(hits) > count or len(places) < wanted or wanted >= _MOST_CANDIDATES:
                return hits
            wanted *= 4

    def _add_tuned_opinion(self, contents: Contents, stretches: list[Stretch], model: Row, text: str) -> None:
        """It moves moments up or down among their own kind, and on average leaves them where they were."""
        wins = json.loads(model["model"])["wins"]
        judged = {
            s.recording_id for s in stretches if source_kind(contents.recordings[s.recording_id]) in wins
        }
        if not judged:
            return
        hits = picture_hits(
            self._vectors(model["key"]).nearest(self._encoder_of(model).texts([text])[0], 2000, judged)
        )
        hits = [replace(hit, signal=TUNED_MODEL) for hit in hits]
        for stretch in stretches:
            # The model has seen only the clips' camera.
            if stretch.camera not in (
                "",
                shown_camera(self.store, contents.recordings[stretch.recording_id]),
            ):
                continue
            for hit in (
                hit for hit in hits if hit.recording_id == stretch.recording_id and stretch.overlaps(hit)
            ):
                reason = "The fine-tuned model agrees" if hit.strength > 0.5 else ""
                strength = _TUNED_WEIGHT * (hit.strength - 0.5)
                stretch.take(replace(hit, strength=strength, reason=reason))


def _event_hits(
    contents: Contents,
    named: NamedEvent | None,
    filters: Filters,
    chosen: set[str] | None,
    others: Sequence[Hit],
    wanted: int,
) -> list[Hit]:
    if not (named or filters.need_an_event):
        return []
    events = events_meeting(contents, filters, chosen)
    if named and not filters.need_an_event:
        events = events[events["kind"].isin(list(named.kinds))]
    hits = event_hits(events, named, contents.wordings, wanted)
    # Of very many events, those where the pictures or captions match must not be cut off.
    if len(hits) == wanted and others:
        matching = events[events["recording_id"].isin([hit.recording_id for hit in others])]
        hits = list(dict.fromkeys([*hits, *event_hits(matching, named, contents.wordings, 5 * wanted)]))
    return hits


def _chosen_recordings(contents: Contents, typed: Sequence[str]) -> set[str] | None:
    """Return the ids of the recordings that a filter names, or None for all. A copy's path names one too."""
    if not typed:
        return None
    recordings = contents.recordings.values()
    chosen = set()
    for name in typed:
        exact = {
            each.id
            for each in recordings
            if name in (each.id, each.log_id, *(str(at.path) for at in each.locations))
        }
        matching = exact or {
            each.id
            for each in recordings
            for known in (each.log_id, *(copy.name for copy in each.locations[1:]))
            if fnmatchcase(known.lower(), name.lower())
        }
        if not matching:
            raise InputError(f"The library holds no source named '{name}'.")
        chosen |= matching
    return chosen


def _whole_recordings(contents: Contents, chosen: Collection[str] | None, filters: Filters) -> list[Stretch]:
    start_s = filters.from_s or 0
    end_s = np.inf if filters.to_s is None else filters.to_s
    return [
        Stretch(each.id, start_s, end_s, (start_s + min(each.duration_s, end_s)) / 2)
        for each in sorted(contents.recordings.values(), key=lambda recording: recording.log_id)
        if each.duration_s > start_s and (chosen is None or each.id in chosen)
    ]


def _words_for(contents: Contents, like: tuple[str, float, float] | None) -> str:
    """Return the words of the event in the middle of a moment, to find more like it."""
    if like is None:
        return ""
    contents.store.recording(like[0])
    events = [event for event in events_between(contents, *like) if event.verdict != REJECTED]
    central = min(events, key=lambda event: abs(2 * event.time_s - like[1] - like[2]), default=None)
    return central.sentence.partition(",")[0] if central else ""


def _chosen_model(models: dict[str, Row], name: str | None) -> Row | None:
    if name is None:
        return next((model for model in models.values() if model["name"] != TUNED), None)
    if name not in models:
        raise InputError(f"Nothing is indexed with '{name}'; run `drivecap index --encoder {name}` first.")
    return models[name]


def _tuned_texts(path: Path) -> Any:
    from drivecap.retrieval.embedding import TunedTexts

    return TunedTexts(path)
