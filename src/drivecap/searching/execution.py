"""One search, from its reading to the stretches that fit it, and those that nearly do."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import polars as pl

from drivecap.library.recordings import RENDERED
from drivecap.library.reviews import REJECTED
from drivecap.maneuvers.states.columns import TOO_COARSE
from drivecap.scene.perception import EDGES
from drivecap.searching.candidates import Candidate, Hit, fuse
from drivecap.searching.facts.matches import Facts
from drivecap.searching.facts.reasons import NO_PICTURES
from drivecap.searching.index.road_users import crops_slot
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.moments import events_between
from drivecap.searching.parser.parse import Reading
from drivecap.searching.query import form
from drivecap.searching.query.form import Query
from drivecap.searching.query.relaxation import is_one_thing, is_plain_to_see, relaxed
from drivecap.searching.ranking.captions import caption_hits
from drivecap.searching.ranking.facts import ranked, stretches_of
from drivecap.searching.ranking.vector_search import MOST_PLACES, VectorSearch, stored_crops
from drivecap.searching.results import Search

_CAPTIONS = 1000
# The fine-tuned model and example pictures reorder this many of the best matches.
_REORDERED = 1000


class Execution:
    """Holds what one search has found out. `unjudged` has a reason for each recording that may hold more."""

    def __init__(self, search: Search, reading: Reading, facts: Facts, pictures: VectorSearch) -> None:
        self._search = search
        self._reading = reading
        self._facts = facts
        self._pictures = pictures
        self._contents = facts.events.contents
        self._ids = facts.events.ids
        self._sources = facts.events.sources
        self._model = pictures.model(search.encoder)
        self._chosen = search.filters.chosen(self._contents.recordings.values())
        self.total = 0
        self.unjudged: dict[str, str] = {}
        self.notes: list[str] = []

    def stretches(self, count: int | None) -> list[Candidate]:
        """Return the `count` best, or all exact matches. Similar ones follow if they were asked for."""
        search = self._search
        query = self._reading.query
        # Examples, and a fine-tuned model, have no bar to clear.
        is_by_likeness = search.encoder == TUNED or ((search.pictures or search.like) and query.find is None)
        exact = [] if is_by_likeness else self._exact(query, count)
        if self._reading.not_understood:
            nearly, exact, self.total = exact, [], 0
        else:
            nearly = []
        if not (search.similar or is_by_likeness) or (count is not None and len(exact) >= count):
            return exact[:count]
        for each in nearly:
            each.is_exact = False
        similar = _apart_from([*nearly, *self._similar(count or _REORDERED, bool(is_by_likeness))], exact)
        return [*exact, *similar][:count]

    def _exact(self, query: Query, count: int | None) -> list[Candidate]:
        if query.find is None:
            stretches = self._seen(query.appearance, self._chosen)
            self.total = len(stretches)
        else:
            rows = self._matching(query, self.unjudged)
            is_reordered = is_plain_to_see(query) or (
                self._search.pictures or self._search.like or TUNED in self._pictures.indexed_models()
            )
            stretches = self._described(rows, count and max(count, _REORDERED if is_reordered else 0), query)
            seen = self._with_frames(
                query, stretches, {self._ids[source] for source in rows["source"].unique()}
            )
            self.total = len(rows) + len(seen)
            stretches += seen
        if self._search.pictures or self._search.like:
            _support(
                stretches,
                self._pictures.nearest(
                    self._model, self._search, "", {each.recording_id for each in stretches}
                ),
            )
        if self._reading.text and not self._search.encoder:
            self._pictures.add_tuned_opinion(stretches[:_REORDERED], self._reading.text)
        return sorted(self._within_the_times(stretches), key=lambda each: -each.score)

    def _matching(self, query: Query, unjudged: dict[str, str]) -> pl.DataFrame:
        """Return the ranked matches of the facts, in frames that look as the query says."""
        sources = [
            number for number, each in enumerate(self._ids) if self._chosen is None or each in self._chosen
        ]
        matches = self._facts.matches(query, set(sources), self._judge_looks, self._search.filters.span_s)
        unjudged |= {self._ids[source]: reason for source, reason in sorted(matches.unjudged.items())}
        rows = ranked(matches.rows, self._facts.events, self._search.filters)
        if not query.appearance or rows.is_empty():
            return rows
        places = self._fitting(
            query.appearance,
            {self._ids[source] for source in rows["source"].unique()},
            unjudged,
            True,
        )
        seen = pl.DataFrame(
            {
                "source": pl.Series([self._sources[each] for each in places["recording_id"]], dtype=pl.Int32),
                **{f"seen_{name}": places[name].to_numpy(float) for name in ("start_s", "end_s", "strength")},
            }
        )
        overlap = (pl.col("seen_start_s") <= pl.col("last_s")) & (pl.col("first_s") <= pl.col("seen_end_s"))
        rows = rows.with_row_index("match")
        pairs = (
            rows.select("match", "source", "first_s", "last_s")
            .lazy()
            .join(seen.lazy(), "source")
            .filter(overlap)
        )
        best = pairs.group_by("match").agg(pl.col("seen_strength").max()).collect(engine="streaming")
        rows = rows.join(best, "match").with_columns(
            strength=(pl.col("strength") + 3 * pl.col("seen_strength")) / 4
        )
        return rows.sort("strength", "match", descending=[True, False])

    def _described(self, rows: pl.DataFrame, count: int | None, query: Query) -> list[Candidate]:
        stretches = stretches_of(rows if count is None else rows.head(count), self._facts.events, query)
        for stretch in stretches:
            crops = self._crops(self._sources[stretch.recording_id]) if stretch.track_ids and count else None
            if crops is not None and not stretch.events and stretch.track_ids[0] in crops.index:
                view = crops.loc[stretch.track_ids[0]]
                if stretch.start_s <= view["time_s"] <= stretch.end_s:
                    stretch.time_s, stretch.box = view["time_s"], tuple(view[EDGES].astype(float).round(3))
        return stretches

    def _seen(self, words: str, chosen: Collection[str] | None) -> list[Candidate]:
        """Return the stretches whose frames look like the words."""
        hits = self._pictures.hits(self._fitting(words, chosen, self.unjudged))
        return fuse(hits, self._captions(words, chosen))

    def _with_frames(self, query: Query, stretches: list[Candidate], matched: set[str]) -> list[Candidate]:
        """Judge the frames on all of the words, where those ask for nothing that a picture cannot show.

        That ranks the matches, and returns further ones in sources whose facts cannot tell.
        """
        if not (self._reading.text and query == self._as_read and is_plain_to_see(query)):
            return []
        has_looks = bool(query.appearance) or any(each.type == "looks" for each in query.conditions())
        filmed = {each for each in self._indexed if self._chosen is None or each in self._chosen}
        # Any bus looks like "a bus beside a tram", so only a lone thing is found this way.
        untold = (self.unjudged.keys() - matched) & filmed if is_one_thing(query) else set()
        if not (filmed := filmed if has_looks else untold):
            return []
        hits = self._pictures.hits(self._fitting(self._reading.text, filmed, {}))
        _support(stretches, hits)
        open_ones = filmed - matched if is_one_thing(query) else set()
        if query.appearance and open_ones:
            # An empty road at night looks much like "a truck at night", so each half must fit too.
            thing = self._reading.text.replace(query.appearance, "").strip()
            open_ones &= set(self._fitting(query.appearance, open_ones, {}, True)["recording_id"])
            open_ones &= set(self._fitting(thing, open_ones, {})["recording_id"])
        untracked = {each for each in untold if not has_looks or self._crops(self._sources[each]) is None}
        # Frames that are too coarse for tracking do not show that a thing is absent either.
        coarse = {each for each in untracked if self.unjudged[each] == TOO_COARSE}
        for recording_id in untracked - (coarse - {hit.recording_id for hit in hits}):
            del self.unjudged[recording_id]
        # Small road users have no track, or no view that is good enough to judge.
        return fuse(hit for hit in hits if hit.recording_id in open_ones)

    def _fitting(
        self,
        words: str,
        chosen: Collection[str] | None,
        unjudged: dict[str, str],
        is_in_context: bool = False,
    ) -> pd.DataFrame:
        recordings = self._contents.recordings
        name = self._model["name"] if self._model else self._pictures.default_encoder
        for recording_id in (recordings.keys() if chosen is None else set(chosen)) - self._indexed:
            is_filmed = recordings[recording_id].origin != RENDERED
            not_indexed = f"its pictures are not indexed; run `drivecap index --encoder {name}`"
            unjudged.setdefault(recording_id, not_indexed if is_filmed else NO_PICTURES)
        if self._model is None or (chosen is not None and self._indexed.isdisjoint(chosen)):
            return pd.DataFrame(
                columns=["recording_id", "camera", "time_s", "start_s", "end_s", "region", "strength"]
            )
        places, is_all = self._pictures.fitting(
            self._model, words, chosen, self._search.filters, is_in_context
        )
        if not is_all:
            self.notes.append(
                f"Only the {MOST_PLACES:,} most alike pictures were judged, so there are more matches."
            )
        # The index lets go of a recording's vectors only when it is next written.
        return places[places["recording_id"].isin(list(recordings))]

    def _similar(self, count: int, is_by_likeness: bool) -> list[Candidate]:
        """Return what meets a part of the query, and then the nearest pictures and captions."""
        search = self._search
        words = self._reading.text or self._reading.query.appearance
        chosen = self._chosen
        partial: list[Candidate] = []
        for query in self._like_its_event() if is_by_likeness else relaxed(self._as_read):
            query = search.filters.applied_to(query)
            partial += _apart_from(self._described(self._matching(query, {}), count, query), partial)
        if (required := search.filters.applied_to(Query())).find:
            partial += _apart_from(
                self._described(self._matching(required, {}), _REORDERED, required), partial
            )
            chosen = {each.recording_id for each in partial}
        hits = [
            hit
            for hit in self._pictures.nearest(self._model, search, words, chosen)
            if hit.recording_id in self._contents.recordings
        ]
        hits += self._captions(words, chosen)
        _support(partial, hits)
        stretches = partial + ([] if required.find else _apart_from(fuse(hits), partial))
        if search.like:
            stretches = _apart_from(stretches, [Candidate(*search.like, 0)])
        for stretch in stretches:
            stretch.is_exact = False
        return sorted(self._within_the_times(stretches), key=lambda each: -each.score)

    def _like_its_event(self) -> list[Query]:
        """Return a query for the event in the middle of the example moment, if it has one."""
        if (like := self._search.like) is None:
            return []
        self._contents.store.recording(like[0])
        events = [event for event in events_between(self._contents, *like) if event.verdict != REJECTED]
        central = min(events, key=lambda event: abs(2 * event.time_s - like[1] - like[2]), default=None)
        return (
            [Query(find=form.Event.model_validate({"kinds": [central.kind], "side": central.side or None}))]
            if central
            else []
        )

    def _captions(self, words: str, chosen: Collection[str] | None) -> list[Hit]:
        with self._pictures.database() as sql:
            return caption_hits(sql, self._contents, words, self._search.filters, chosen, _CAPTIONS)

    def _within_the_times(self, stretches: list[Candidate]) -> list[Candidate]:
        from_s, to_s = self._search.filters.span_s
        return [
            replace(each, start_s=max(each.start_s, from_s), end_s=min(each.end_s, to_s))
            for each in stretches
        ]

    def _crops(self, source: int) -> pd.DataFrame | None:
        states = self._facts.progress.get(source)
        if not (self._model and states and states.details["views"]):
            return None
        recording = self._contents.recordings[self._ids[source]]
        slot = crops_slot(self._contents.store.library, recording, states, self._model["key"])
        return stored_crops(slot.path) if slot.is_filled else None

    def _judge_looks(self, words: str, tracks: pl.DataFrame) -> pl.Series:
        margins = np.full(len(tracks), np.nan)
        for (source,), its in tracks.with_row_index("row").group_by("source"):
            if self._model and (crops := self._crops(source)) is not None:
                found = crops.index.get_indexer(its["track_id"].to_list())
                if (is_seen := found >= 0).any():
                    look = self._pictures.look(self._model, words, of_a_crop=True)
                    margins[its["row"].to_numpy()[is_seen]] = look.margins(
                        np.stack(crops["vector"].iloc[found[is_seen]])
                    )
        return pl.Series(margins).fill_nan(None)

    @cached_property
    def _indexed(self) -> set[str]:
        return self._pictures.indexed_with(self._model["name"]) if self._model else set()

    @property
    def _as_read(self) -> Query:
        return self._reading.without_filters or self._reading.query


def _support(stretches: list[Candidate], hits: list[Hit]) -> None:
    by_recording: dict[str, list[Hit]] = {}
    for hit in hits:
        by_recording.setdefault(hit.recording_id, []).append(hit)
    for stretch in stretches:
        for hit in filter(stretch.overlaps, by_recording.get(stretch.recording_id, ())):
            stretch.take(hit)


def _apart_from(stretches: list[Candidate], others: list[Candidate]) -> list[Candidate]:
    """Return the stretches that show nothing which one of the others shows."""
    by_recording: dict[str, list[Candidate]] = {}
    for other in others:
        by_recording.setdefault(other.recording_id, []).append(other)

    def is_shown(stretch: Candidate, other: Candidate) -> bool:
        is_same_one = (
            not (stretch.track_ids and other.track_ids) or stretch.track_ids[0] == other.track_ids[0]
        )
        return is_same_one and stretch.start_s < other.end_s and other.start_s < stretch.end_s

    return [
        each
        for each in stretches
        if not any(is_shown(each, other) for other in by_recording.get(each.recording_id, ()))
    ]
