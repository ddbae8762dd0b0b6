"""One search's lookups among the vectors of frames, of their parts, and of each road user's best view."""

import io
import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from sqlite3 import Row

import numpy as np
import pandas as pd
import polars as pl
from PIL import Image
from scipy.special import expit

from drivecap.errors import DamagedError, InputError
from drivecap.library.recordings import RENDERED
from drivecap.maneuvers.language.sentences import indefinite
from drivecap.rendering.marks import crop
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.views import REGIONS, WHOLE, cropped
from drivecap.searching.candidates import TUNED_MODEL, Candidate, Hit
from drivecap.searching.coverage import Coverage
from drivecap.searching.facts.matches import Facts
from drivecap.searching.facts.reasons import NO_PICTURES
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.crops import crops_slot
from drivecap.searching.index.previews import Playback
from drivecap.searching.index.tuned import TUNED, source_kind
from drivecap.searching.index.typical import centered, unit
from drivecap.searching.query.form import Query
from drivecap.searching.ranking.close_ups import CloseUps, stretch_numbers
from drivecap.searching.ranking.examples import EXAMPLES_WEIGHT, example_vector
from drivecap.searching.ranking.frames import nearest_hits
from drivecap.searching.ranking.likeness import BANK, Likeness, log_odds
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.second_opinion import SURE
from drivecap.searching.results import Search
from drivecap.slots import Slot

_MOST_SPANS_TESTED = 100
_MOST_PLACES = 25_600
_FIRST_PLACES = 400
_NEAREST_PLACES = 1000
_RECORDINGS_LOOKED_AT = 36
_FRAME_SIDE_PX = 1280
_NO_CROPS = "Some road users' views are not indexed yet, so there may be more; run `drivecap index`."
_TUNED_PLACES = 2000
_TUNED_WEIGHT = 0.5
_PLACE_COLUMNS = ["recording_id", "camera", "time_s", "start_s", "end_s", "region", "strength"]


class VectorSearch:
    """The lookups of one search, kept to the recordings of its snapshot. `notes` says what they left out."""

    def __init__(
        self, index: PictureIndex, facts: Facts, search: Search, coverage: Coverage | None = None
    ) -> None:
        self._index = index
        self._facts = facts
        self._search = search
        self._coverage = coverage or Coverage(facts.contents, search.filters, Query())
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

    def fitting(self, sentence: str, chosen: Collection[str] | None, is_close: bool = True) -> pd.DataFrame:
        """Return the places that show a sentence, with their chance as their `strength`."""
        places = self.decided(sentence, self.weighed(sentence, chosen, is_close=is_close))
        return places[places["strength"] >= 0.5]

    def decided(self, sentence: str, places: pd.DataFrame) -> pd.DataFrame:
        """Return `weighed` places, corrected by a second opinion if it is open whether the best one fits."""
        if places.empty or (judge := self._index.judge) is None:
            return places
        best = places.loc[places["odds"].idxmax()]
        if abs(best["odds"]) >= SURE:
            return places
        recording, box = self._recordings[best["recording_id"]], best.get("box")
        playback = Playback(self._index.store, recording, best["camera"])
        try:
            if isinstance(box, tuple):
                frame = playback.frame_at(best["time_s"], _FRAME_SIDE_PX)
                view = crop(frame, tuple(np.array(box) * np.tile(frame.size, 2)))
            else:
                thumbnail = Image.open(io.BytesIO(playback.thumbnail(self._index.database, best["time_s"])))
                view = cropped(thumbnail, REGIONS[best["region"]])
        except (InputError, OSError):  # The source is out of reach.
            return places
        shift = self._index.on_its_thread(partial(judge.shift, sentence, best["odds"], recording, view))
        return places.assign(strength=expit(places["odds"] + shift))

    def weighed(
        self, sentence: str, chosen: Collection[str] | None, parts: Sequence[str] = (), is_close: bool = True
    ) -> pd.DataFrame:
        """Return all places that may show a sentence, with their evidence and `strength`.

        If it `is_close`, the parts and road users of the best frames are looked at too.
        """
        if self._model is None or not self.indexed.intersection(self.indexed if chosen is None else chosen):
            return pd.DataFrame(columns=_PLACE_COLUMNS)
        likeness = self._likeness(sentence, parts)
        vector = _centered(likeness.vector, self._model)
        count = _FIRST_PLACES
        while True:
            places = self._lookup(self._model, vector, count, chosen, likeness.needs_whole_frames, True)
            # They come in an order that is close to that of their odds.
            if len(places) < count or (_weighed(places, likeness)["strength"][-count // 8 :] < 0.5).all():
                break
            if count >= _MOST_PLACES:
                self.notes.append(
                    f"Only the {_MOST_PLACES:,} most alike pictures were judged, so there are more matches."
                )
                break
            count *= 4
        if (places := places[places["recording_id"].isin(self.indexed)]).empty:
            return pd.DataFrame(columns=_PLACE_COLUMNS)
        if is_close and not likeness.needs_whole_frames:
            places = pd.concat([places, self._close_ups.parts_of(places), *self._road_users(places)])
        places = _weighed(places, likeness)
        stretches = places[["recording_id", "start_s", "end_s"]].itertuples(index=False)
        return (
            places[[bool(self._coverage.span_at(*each)) for each in stretches]]
            if self._coverage.is_limited
            else places
        )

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
            closer = self._close_ups.parts_of(places)
            similarity = [each @ vector for each in closer.get("vector", ())]
            places = pd.concat([places, closer.assign(similarity=similarity)]) if similarity else places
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
        """Return the log-odds that each track's best view looks like the words, or null if it has none."""
        odds, rows, vectors = np.full(len(tracks), np.nan), [], []
        for (source,), its in tracks.with_row_index("row").group_by("source"):
            if (crops := self.crops(self._facts.events.ids[source])) is not None:
                found = crops.index.get_indexer(its["track_id"].to_list())
                rows += its["row"].filter(found >= 0).to_list()
                vectors += crops["vector"].iloc[found[found >= 0]].tolist()
        if rows:
            odds[rows] = self._likeness(indefinite(words)).log_odds_of_crops(np.stack(vectors))
        return pl.Series(odds).fill_nan(None)

    def _likeness(self, sentence: str, parts: Sequence[str] = ()) -> Likeness:
        assert self._model is not None
        bank = self._index.embed_texts(self._model, BANK, is_fixed=True)
        return Likeness(sentence, parts, partial(self._index.embed_texts, self._model), bank)

    def _road_users(self, places: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Yield the best views of the road users in the best recordings, as places with a `box`."""
        from_s, to_s = self._search.filters.span_s
        fronts = places[places["camera"].isin([FRONT, ""])].drop_duplicates("entry")
        for place in fronts.head(_RECORDINGS_LOOKED_AT).itertuples():
            if (crops := self.crops(place.recording_id)) is None:
                if self.expects_crops(place.recording_id) and _NO_CROPS not in self.notes:
                    self.notes.append(_NO_CROPS)
            elif len(crops):
                times_s = crops["time_s"].to_numpy()
                yield pd.DataFrame(
                    {name: getattr(place, name) for name in ("entry", "recording_id", "camera")}
                    | {"time_s": times_s, "start_s": times_s // 1, "end_s": times_s // 1 + 1}
                    | {"region": WHOLE, "vector": crops["vector"].to_numpy()}
                    | {"box": list(map(tuple, crops[EDGES].to_numpy(float).round(3).tolist()))}
                )[(times_s >= from_s) & (times_s <= to_s)]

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
        where = " AND ".join(tests + self._within_spans() + [f"region = {WHOLE}"] * only_whole_frames)
        newest = self._index.newest_entry()
        places = self._index.read(
            model, lambda table: table.nearest(vector, count, chosen, where, with_vectors)
        )
        if chosen is None and self._index.newest_entry() != newest:
            # Vectors that arrived meanwhile may have pushed out those that count.
            return self._lookup(model, vector, count, self.indexed, only_whole_frames, with_vectors)
        return places

    def _within_spans(self) -> list[str]:
        """Return tests that keep the rest of the longest recordings from crowding out their covered parts."""
        spans = self._coverage.spans if self._coverage.is_limited else {}
        entries = [(entry, each) for entry, each in self._entries.items() if each in spans]
        entries.sort(key=lambda pair: -self._recordings[pair[1]].duration_s)
        tests, left = [], _MOST_SPANS_TESTED
        for entry, each in entries:
            if spans[each] != [(0, self._recordings[each].duration_s)] and len(spans[each]) <= left:
                left -= len(spans[each])
                parts = (f"(end_s > {start_s:f} AND start_s < {end_s:f})" for start_s, end_s in spans[each])
                tests.append(f"(entry != {entry} OR {' OR '.join(parts)})")
        return tests

    def _main_camera(self, recording_id: str) -> str:
        return shown_camera(self._index.store, self._recordings[recording_id])

    @cached_property
    def _close_ups(self) -> CloseUps:
        assert self._model is not None
        return CloseUps(self._index, self._model, self._recordings)

    @cached_property
    def _entries(self) -> dict[int, str]:
        return self._index.live_entries(self._name) if self._model else {}


def _weighed(places: pd.DataFrame, likeness: Likeness) -> pd.DataFrame:
    places = places.reset_index(drop=True)
    is_frame = (places["region"] == WHOLE) & (places["box"].isna() if "box" in places else True)
    evidence = likeness.evidence(np.stack(places["vector"]), is_frame.to_numpy(), stretch_numbers(places))
    return places.join(evidence).assign(odds=(odds := log_odds(evidence)), strength=expit(odds))


@lru_cache(maxsize=256)
def _stored_crops(slot: Slot) -> pd.DataFrame:
    """Read a file of crops. Its name says what it holds, so it cannot go stale."""
    return slot.read().set_index("track_id")


def _centered(vector: np.ndarray, model: Row) -> np.ndarray:
    return centered(vector, np.frombuffer(model["center"], np.float32)) if model["center"] else vector
