"""Searching a library by text, by pictures, or for more like one moment."""

import json
from collections.abc import Callable, Collection, Sequence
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

from drivecap.clips.logs import RENDERED
from drivecap.errors import InputError
from drivecap.index.catalog import Database
from drivecap.index.sources import indexed_source, indexed_sources
from drivecap.index.tuned import TUNED, source_kind
from drivecap.index.typical import centered, unit
from drivecap.index.vectors import Space
from drivecap.library.folder import Library
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import SearchEncoderSettings
from drivecap.query.caption_signal import caption_hits
from drivecap.query.event_signal import event_hits, known_kinds, sources_with_events
from drivecap.query.filters import Filters
from drivecap.query.hits import TUNED_MODEL, Hit
from drivecap.query.moments import Moment, Stretch, described, events_between, fuse
from drivecap.query.one_thread import OnOneThread
from drivecap.query.picture_signal import picture_hits
from drivecap.query.words import named_event

MAX_QUERY_CHARACTERS, MAX_RESULTS = 1000, 1000
_FEWEST_CANDIDATES, _MOST_CANDIDATES = 200, 20_000
_TUNED_WEIGHT = 0.5


@dataclass(frozen=True)
class Query:
    """With no text, picture or moment, a search lists the events that meet the filters."""

    text: str = ""
    pictures: Sequence[Image.Image] = ()
    like: tuple[str, float, float] | None = None  # a source's id, a start and an end
    filters: Filters = field(default_factory=Filters)
    encoder: str | None = None


class Searcher:
    def __init__(self, library: Library, default_encoder: str) -> None:
        self.database, self._default_encoder = Database(library), default_encoder
        self._spaces: Callable[[str], Space] = cache(lambda key: Space(self.database, key))
        self._models: dict[str, Any] = {}
        self._loading, self._thread = Lock(), ThreadPoolExecutor(1)

    def spaces(self) -> dict[str, Row]:
        """Those that hold vectors, by name, with the one that a search uses by default first."""
        with self.database() as sql:
            rows = sql.execute(
                "SELECT * FROM spaces WHERE name != '' "
                "AND EXISTS (SELECT 1 FROM entries WHERE live = 1 AND space = spaces.key) "
                "ORDER BY name = ? DESC, name = ?, rowid",
                [self._default_encoder, TUNED],
            )
            return {row["name"]: row for row in rows}

    def left_out(self, name: str) -> int:
        """How many sources with footage the encoder `name` has not indexed."""
        if name == TUNED or name not in (spaces := self.spaces()):
            return 0
        with self.database() as sql:
            query = (
                "SELECT count(*) FROM sources s WHERE origin != ? AND NOT EXISTS "
                "(SELECT 1 FROM entries WHERE source_id = s.id AND space = ? AND +live)"
            )
            return sql.execute(query, [RENDERED, spaces[name]["key"]]).fetchone()[0]

    def encoder(self, settings: SearchEncoderSettings) -> ImageTextEncoder:
        return self._loaded(settings.key(), lambda: load_encoder(settings))

    def model_of(self, space: Row) -> Any:
        model = json.loads(space["model"])
        if space["name"] == TUNED:
            return self._loaded(
                space["key"], lambda: _tuned_texts(self.database.library.root / model["path"])
            )
        settings = SearchEncoderSettings(**model)
        if settings.key() != space["key"]:
            raise InputError(
                f"The weights of {settings.model} have changed or moved; run `drivecap index` again."
            )
        return self.encoder(settings)

    def search(self, query: Query, count: int = 10) -> list[Moment]:
        if len(query.text) > MAX_QUERY_CHARACTERS:
            raise InputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
        filters, sources, spaces = query.filters, self._chosen_sources(query.filters.sources), self.spaces()
        space = _chosen_space(spaces, query.encoder)
        wanted = max(_FEWEST_CANDIDATES, 4 * count)
        with self.database() as sql:
            words = query.text or self._words_for(query.like)
            named = named_event(words, dict.fromkeys(known_kinds(sql), ""))
            browsing = not (query.text.strip() or query.pictures or query.like)
            if filters.need_an_event:
                sources = sources_with_events(sql, filters, sources)
            captions = caption_hits(sql, query.text, filters, sources, wanted)
        if browsing and not filters.need_an_event:
            return described(self.database, self._whole_sources(sources, filters)[:count])

        vector = None if browsing or (sources is not None and not sources) else self._vector(query, space)
        pictures = (
            [] if vector is None else self._picture_hits(space, vector, sources, filters, count, wanted)
        )
        others = [*pictures, *captions]
        events: list[Hit] = []
        if named or filters.need_an_event:
            with self.database() as sql:
                events = event_hits(sql, named, filters, sources, wanted)
                # Of very many events, those where the pictures or captions match must not be cut off.
                if len(events) == wanted and others:
                    more = event_hits(sql, named, filters, {hit.source_id for hit in others}, 5 * wanted)
                    events = list(dict.fromkeys([*events, *more]))
        stretches = fuse(events, others) if filters.need_an_event else fuse([*events, *others])
        if query.text.strip() and TUNED in spaces and not query.encoder:
            self._add_tuned_opinion(stretches, spaces[TUNED], query.text)
        for stretch in stretches:
            stretch.start_s = max(stretch.start_s, filters.from_s or 0)
            stretch.end_s = stretch.end_s if filters.to_s is None else min(stretch.end_s, filters.to_s)
        if query.like:
            own_id, start_s, end_s = query.like
            stretches = [
                s for s in stretches if s.source_id != own_id or s.end_s <= start_s or s.start_s >= end_s
            ]
        return described(self.database, sorted(stretches, key=lambda stretch: -stretch.score)[:count])

    def _loaded(self, key: str, load: Callable[[], Any]) -> Any:
        if key not in self._models:
            with self._loading:
                self._models[key] = self._models.get(key) or OnOneThread(load, self._thread)
        return self._models[key]

    def _chosen_sources(self, typed: Sequence[str]) -> set[str] | None:
        if not typed:
            return None
        known, chosen = indexed_sources(self.database).values(), set()
        for name in typed:
            exact = {held.id for held in known if name in (held.id, held.name, str(held.source.path))}
            matching = exact or {held.id for held in known if fnmatchcase(held.name.lower(), name.lower())}
            if not matching:
                raise InputError(f"The library holds no source named '{name}'.")
            chosen |= matching
        return chosen

    def _whole_sources(self, sources: Collection[str] | None, filters: Filters) -> list[Stretch]:
        start_s, end_s = filters.from_s or 0, np.inf if filters.to_s is None else filters.to_s
        return [
            Stretch(held.id, start_s, end_s, (start_s + min(held.duration_s, end_s)) / 2)
            for held in indexed_sources(self.database, sources).values()
            if held.duration_s > start_s
        ]

    def _words_for(self, like: tuple[str, float, float] | None) -> str:
        if like is None:
            return ""
        indexed_source(self.database, like[0])
        with self.database() as sql:
            events = [event for event in events_between(sql, *like) if event.verdict != "rejected"]
        central = min(events, key=lambda event: abs(2 * event.time_s - like[1] - like[2]), default=None)
        return central.sentence.partition(",")[0] if central else ""

    def _vector(self, query: Query, space: Row | None) -> np.ndarray | None:
        if query.pictures and (space is None or space["name"] == TUNED):
            raise InputError("Searching by picture needs camera footage that an image encoder has indexed.")
        if space is None:
            return None
        parts = []
        if query.text.strip():
            vector = self.model_of(space).texts([query.text])[0]
            parts.append(
                centered(vector, np.frombuffer(space["center"], np.float32)) if space["center"] else vector
            )
        seen = [self.model_of(space).pictures(query.pictures)] if query.pictures else []
        if query.like and len(own := self._spaces(space["key"]).vectors_of(*query.like)):
            seen.append(own)
        if seen:
            # Pictures resemble each other far more than they resemble any text, and would drown it.
            parts.append(unit(np.concatenate(seen).mean(axis=0)) * (0.25 if parts else 1))
        return unit(np.sum(parts, axis=0)) if parts else None

    def _picture_hits(
        self,
        space: Any,
        vector: np.ndarray,
        sources: set[str] | None,
        filters: Filters,
        count: int,
        wanted: int,
    ) -> list[Hit]:
        limits = (("end_s >", filters.from_s), ("start_s <", filters.to_s))
        where = " AND ".join(f"{test} {limit:f}" for test, limit in limits if limit is not None)
        while True:
            places = self._spaces(space["key"]).nearest(vector, wanted, sources, where)
            hits = picture_hits(places)
            # One long stretch can fill the list by itself.
            if len(hits) > count or len(places) < wanted or wanted >= _MOST_CANDIDATES:
                return hits
            wanted *= 4

    def _add_tuned_opinion(self, stretches: list[Stretch], space: Row, text: str) -> None:
        """It moves moments up or down among their own kind, and on average leaves them where they were."""
        wins = json.loads(space["model"])["wins"]
        known = indexed_sources(self.database, {stretch.source_id for stretch in stretches}).values()
        sources = {held.id for held in known if source_kind(held.origin, held.source.is_video) in wins}
        if not sources:
            return
        places = self._spaces(space["key"]).nearest(self.model_of(space).texts([text])[0], 2000, sources)
        hits = picture_hits(places)
        for stretch in stretches:
            for hit in (hit for hit in hits if hit.source_id == stretch.source_id and stretch.overlaps(hit)):
                reason = "The fine-tuned model agrees" if hit.strength > 0.5 else ""
                stretch.take(
                    replace(
                        hit, signal=TUNED_MODEL, strength=_TUNED_WEIGHT * (hit.strength - 0.5), reason=reason
                    )
                )


def _chosen_space(spaces: dict[str, Row], name: str | None) -> Row | None:
    if name is None:
        return next((space for space in spaces.values() if space["name"] != TUNED), None)
    if name not in spaces:
        raise InputError(f"Nothing is indexed with '{name}'; run `drivecap index --encoder {name}` first.")
    return spaces[name]


def _tuned_texts(path: Path) -> Any:
    from drivecap.retrieval.embedding import TunedTexts

    return TunedTexts(path)
