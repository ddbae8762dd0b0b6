"""One search's lookups among the vectors of frames, of their parts, and of each road user's best view."""

import json
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from sqlite3 import Row

import numpy as np
import pandas as pd
import polars as pl

from drivecap.errors import DamagedError, InputError
from drivecap.library.recordings import RENDERED
from drivecap.scene.views import WHOLE
from drivecap.searching.candidates import TUNED_MODEL, Candidate, Hit
from drivecap.searching.facts.matches import Facts
from drivecap.searching.facts.reasons import NO_PICTURES
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.crops import crops_slot
from drivecap.searching.index.tuned import TUNED, source_kind
from drivecap.searching.index.typical import centered, unit
from drivecap.searching.ranking.appearance import AppearanceMatcher, strength_of
from drivecap.searching.ranking.close_ups import CloseUps
from drivecap.searching.ranking.examples import EXAMPLES_WEIGHT, example_vector
from drivecap.searching.ranking.frames import nearest_hits
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.results import Search
from drivecap.slots import Slot

_MOST_PLACES = 25_600
_FIRST_PLACES = 400
_NEAREST_PLACES = 1000
_TUNED_PLACES = 2000
_TUNED_WEIGHT = 0.5
_PLACE_COLUMNS = ["recording_id", "camera", "time_s", "start_s", "end_s", "region", "strength"]


class VectorSearch:
    """The lookups of one search, kept to the recordings of its snapshot. `notes` says what they left out."""

    def __init__(self, index: PictureIndex, facts: Facts, search: Search) -> None:
        self._index = index
        self._facts = facts
        self._search = search
        self._recordings = facts.contents.recordings
        models = index.indexed_models()
        name = search.encoder
        if name is not None and name not in models:
            raise InputError(
                f"Nothing is indexed with '{name}'; run `drivecap index --encoder {name}` first."
            )
        self._name = name or next((each for each in models if each != TUNED), index.default_encoder)
        self._model = models.get(self._name)
        self.tuned = models.get(TUNED)
        self._searched: set[str] = set()
        self.notes: list[str] = []

    @cached_property
    def indexed(self) -> set[str]:
        """The ids of the recordings that have vectors."""
        return self._recordings.keys() & self._entries.values()

    def not_indexed(self, chosen: Collection[str] | None) -> dict[str, str]:
        """Return the reason for each of the chosen recordings that has no vectors."""
        advice = f"its pictures are not indexed; run `drivecap index --encoder {self._name}`"
        return {
            each: NO_PICTURES if self._recordings[each].origin == RENDERED else advice
            for each in set(self._recordings if chosen is None else chosen) - self.indexed
        }

    def outdated(self) -> set[str]:
        """Return the searched recordings whose vectors have since been replaced or deleted."""
        if not self._searched:
            return set()
        retired = self._entries.keys() - self._index.live_entries(self._name).keys()
        return {self._entries[entry] for entry in retired} & self._searched

    def fitting(
        self, words: str, chosen: Collection[str] | None, is_in_context: bool = False
    ) -> pd.DataFrame:
        """Return the places that look like the words, with their `strength`."""
        if self._model is None or (chosen is not None and self.indexed.isdisjoint(chosen)):
            return pd.DataFrame(columns=_PLACE_COLUMNS)
        look = AppearanceMatcher(
            words, partial(self._index.embed_texts, self._model), is_in_context=is_in_context
        )
        vector = _centered(look.vector, self._model)
        count = _FIRST_PLACES
        while True:
            places = self._lookup(self._model, vector, count, chosen, look.needs_whole_frames, True)
            if not look.needs_whole_frames:
                places = self._close_ups.added_to(places, vector)
            margins = look.margins(np.stack(places["vector"])) if len(places) else np.zeros(0)
            # They come in an order that is close to that of their margins.
            if len(places) < count or not (margins[count // 2 :] >= 0).any():
                break
            if count >= _MOST_PLACES:
                self.notes.append(
                    f"Only the {_MOST_PLACES:,} most alike pictures were judged, so there are more matches."
                )
                break
            count *= 4
        is_held = places["recording_id"].isin(self.indexed)
        return places.assign(strength=strength_of(margins))[is_held & (margins >= 0)]

    def nearest(self, words: str, chosen: Collection[str] | None) -> list[Hit]:
        """Return the hits that are most like the words and the search's examples, however little that is."""
        model, search = self._model, self._search
        if search.pictures and (model is None or self._name == TUNED):
            raise InputError("Searching by picture needs camera footage that an image encoder has indexed.")
        if model is None:
            return []
        parts = [_centered(self._index.encoder_of(model).texts([words])[0], model)] if words.strip() else []
        self._searched |= self.indexed.intersection(each.recording_id for each in search.like)
        if (examples := example_vector(self._index, model, search, self._recordings)) is not None:
            parts.append(examples * (EXAMPLES_WEIGHT if parts else 1))
        if not parts:
            return []
        vector = unit(np.sum(parts, axis=0))
        places = self._lookup(model, vector, _NEAREST_PLACES, chosen)
        if self._name != TUNED and not search.like:
            places = self._close_ups.added_to(places, vector)
        return [hit for hit in nearest_hits(places) if hit.recording_id in self.indexed]

    def rerank(self, candidates: Sequence[Candidate], text: str) -> None:
        """Let a fine-tuned model move candidates among their own kind. On average they keep their places."""
        if not self.tuned:
            return
        wins = json.loads(self.tuned["model"])["wins"]
        ids = {each.recording_id for each in candidates}
        if not (judged := {each for each in ids if source_kind(self._recordings[each]) in wins}):
            return
        vector = self._index.encoder_of(self.tuned).texts([text])[0]
        hits = nearest_hits(self._index.read(self.tuned, lambda t: t.nearest(vector, _TUNED_PLACES, judged)))
        for candidate in candidates:
            # The model has seen only the clips' camera.
            if candidate.camera and candidate.camera != self._main_camera(candidate.recording_id):
                continue
            for hit in (each for each in hits if each.recording_id == candidate.recording_id):
                reason = "The fine-tuned model agrees" if hit.strength > 0.5 else ""
                strength = _TUNED_WEIGHT * (hit.strength - 0.5)
                if candidate.overlaps(
                    vote := replace(hit, signal=TUNED_MODEL, strength=strength, reason=reason)
                ):
                    candidate.take(vote)

    def expects_crops(self, recording_id: str) -> bool:
        """Tell whether a recording's road users have views, which a finished index has embedded."""
        states = self._facts.progress.get(self._facts.source_of(recording_id))
        return bool(states and states.details["views"])

    def crops(self, recording_id: str) -> pd.DataFrame | None:
        """Return the best view of each of a recording's road users and its vector, by track, if stored."""
        if not (self._model and self.expects_crops(recording_id)):
            return None
        states = self._facts.progress[self._facts.source_of(recording_id)]
        slot = crops_slot(
            self._index.store.library, self._recordings[recording_id], states, self._model["key"]
        )
        try:
            return _stored_crops(slot)
        except DamagedError:
            return None

    def judge_looks(self, words: str, tracks: pl.DataFrame) -> pl.Series:
        """Return by how much each track's best view looks like the words, or null if it has none."""
        margins = np.full(len(tracks), np.nan)
        for (source,), its in tracks.with_row_index("row").group_by("source"):
            if self._model and (crops := self.crops(self._facts.events.ids[source])) is not None:
                found = crops.index.get_indexer(its["track_id"].to_list())
                if (is_seen := found >= 0).any():
                    look = AppearanceMatcher(
                        words, partial(self._index.embed_texts, self._model), of_a_crop=True
                    )
                    vectors = np.stack(crops["vector"].iloc[found[is_seen]])
                    margins[its["row"].to_numpy()[is_seen]] = look.margins(vectors)
        return pl.Series(margins).fill_nan(None)

    def _lookup(
        self,
        model: Row,
        vector: np.ndarray,
        count: int,
        chosen: Collection[str] | None,
        only_whole_frames: bool = False,
        with_vectors: bool = False,
    ) -> pd.DataFrame:
        self._searched |= self.indexed if chosen is None else self.indexed.intersection(chosen)
        filters = self._search.filters
        limits = (("end_s >", filters.from_s), ("start_s <", filters.to_s))
        tests = [f"{test} {limit:f}" for test, limit in limits if limit is not None]
        where = " AND ".join(tests + [f"region = {WHOLE}"] * only_whole_frames)
        newest = self._index.newest_entry()
        places = self._index.read(
            model, lambda table: table.nearest(vector, count, chosen, where, with_vectors)
        )
        if chosen is None and self._index.newest_entry() != newest:
            # Vectors that arrived meanwhile may have pushed out those that count.
            return self._lookup(model, vector, count, self.indexed, only_whole_frames, with_vectors)
        return places

    def _main_camera(self, recording_id: str) -> str:
        return shown_camera(self._index.store, self._recordings[recording_id])

    @cached_property
    def _close_ups(self) -> CloseUps:
        assert self._model is not None
        return CloseUps(self._index, self._model, self._recordings)

    @cached_property
    def _entries(self) -> dict[int, str]:
        return self._index.live_entries(self._name) if self._model else {}


@lru_cache(maxsize=256)
def _stored_crops(slot: Slot) -> pd.DataFrame:
    """Read a file of crops. Its name says what it holds, so it cannot go stale."""
    return slot.read().set_index("track_id")


def _centered(vector: np.ndarray, model: Row) -> np.ndarray:
    return centered(vector, np.frombuffer(model["center"], np.float32)) if model["center"] else vector
