"""The execution of one search: its exact matches, and the near misses that follow them."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from drivecap.maneuvers.states.columns import TICK_S, TOO_COARSE
from drivecap.scene.perception import EDGES
from drivecap.searching.candidates import (
    FACTS,
    PICTURE,
    Candidate,
    Hit,
    apart_from,
    by_recording,
    fuse,
    support,
)
from drivecap.searching.coverage import Coverage
from drivecap.searching.facts.matches import Facts
from drivecap.searching.facts.reasons import NOT_INDEXED
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.parser.parse import Reading
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query, all_of, conjuncts
from drivecap.searching.query.picturing import Picturing, picturing
from drivecap.searching.query.relaxation import relaxed
from drivecap.searching.ranking.captions import caption_hits
from drivecap.searching.ranking.examples import example_events
from drivecap.searching.ranking.facts import candidates_of, ranked, within_places, within_spans
from drivecap.searching.ranking.frames import picture_hits
from drivecap.searching.ranking.motion import motion_hits
from drivecap.searching.ranking.order import in_order
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.vector_search import VectorSearch
from drivecap.searching.results import Search

# The fine-tuned model and example pictures reorder this many of the best matches.
_REORDERED = 1000
# Where looks are asked for, the whole sentence's likeness ranks, and the facts add this much at most.
_FACTS_WEIGHT = 0.25


class Execution:
    """One search on one snapshot. `unjudged` has a reason for each recording that may hold more."""

    def __init__(
        self, search: Search, reading: Reading, facts: Facts, index: PictureIndex, coverage: Coverage
    ) -> None:
        self._search = search
        self._reading = reading
        self._as_typed = reading.without_filters or reading.query
        self._has_examples = bool(search.pictures or search.like)
        self._facts = facts
        self._index = index
        self.vectors = VectorSearch(index, facts, search, coverage)
        self._coverage = coverage
        self._chosen = coverage.chosen
        self._ids = facts.contents.recordings.keys() if self._chosen is None else self._chosen
        self._marked = [Candidate(*each[:3], 0) for each in search.like]
        self._example = {each.recording_id for each in search.like}
        for recording_id in self._example:
            facts.source_of(recording_id)  # This refuses one that the library lacks.
        self.total = 0
        self.unjudged: dict[str, str] = {}

    def candidates(self, count: int | None) -> list[Candidate]:
        """Return the `count` best, or all exact matches. Similar ones follow if they were asked for."""
        query = self._reading.query
        # Examples, and a fine-tuned model, have no bar to clear.
        is_by_likeness = self._search.encoder == TUNED or (self._has_examples and query.find is None)
        exact = [] if is_by_likeness else self._exact(query, count)
        nearly: list[Candidate] = []
        if self._reading.not_understood:
            nearly, exact, self.total = exact, [], 0
        if not (self._search.similar or is_by_likeness) or (count is not None and len(exact) >= count):
            return exact[:count]
        similar = apart_from([*nearly, *self._similar(count or _REORDERED, is_by_likeness)], exact)
        return [*exact, *(replace(each, is_exact=False) for each in similar)][:count]

    def outdated(self) -> set[str]:
        """Return the searched recordings whose stored files a writer has replaced since the snapshot."""
        return self._facts.outdated({*self._ids, *self._example}) | self.vectors.outdated()

    def _exact(self, query: Query, count: int | None) -> list[Candidate]:
        pictured, told = picturing(query), describe_query(query, self._reading.wordings)
        if query.find is None:
            self.unjudged |= self.vectors.not_indexed(self._chosen)
            candidates = fuse(picture_hits(self.vectors.fitting(pictured.sentence, self._chosen)))
            self.total = len(candidates)
        else:
            rows, self.unjudged = self._matches(query)
            if self._search.sort == "time":
                starts_s = pl.Series([self._coverage.start_s(each) for each in self._facts.events.ids])
                rows = rows.sort(
                    pl.lit(starts_s).gather(pl.col("source")) + pl.col("time_s"), maintain_order=True
                )
            elif self._search.sort:
                rows = rows.sort("risk", descending=True, nulls_last=True, maintain_order=True)
                # A match that has no event of its own takes the risk of those in its stretch.
                count = None if rows["risk"].has_nulls() else count
            is_reordered = not pictured.rest or self._has_examples or self.vectors.tuned
            candidates = self._from_facts(
                rows, count and max(count, _REORDERED if is_reordered else 0), query
            )
            self.total = len(rows) - len(candidates)
            candidates = self._with_frames(query, pictured, candidates, self._recordings_of(rows))
            self.total = (self.total + len(candidates)) * bool(candidates)
            # An event of any kind names no motion.
            if all(each.kinds for each in query.conditions() if each.type == "event"):
                support(candidates, motion_hits(self._index, self._facts, told, self._chosen))
        if _has_looks(query):
            support(candidates, self._caption_hits(pictured.sentence, self._chosen))
        if self._has_examples:
            unmarked = apart_from(candidates, self._marked)
            self.total, candidates = self.total - len(candidates) + len(unmarked), unmarked
            support(candidates, self.vectors.nearest("", {each.recording_id for each in candidates}))
        if not self._search.encoder:
            self.vectors.rerank(candidates[:_REORDERED], told)
        return self._best_first(candidates)

    def _matches(self, query: Query) -> tuple[pl.DataFrame, dict[str, str]]:
        """Return the ranked matches of the facts in frames that look as asked, and what is unjudged."""
        events, filters = self._facts.events, self._search.filters
        sources = {events.sources[each] for each in self._ids}
        matches = self._facts.matches(query, sources, self.vectors.judge_looks, filters.span_s)
        unjudged = {events.ids[source]: reason for source, reason in matches.unjudged.items()}
        if any(each.type == "looks" for each in query.conditions()):
            uncropped = (
                each
                for each in filter(self.vectors.expects_crops, unjudged)
                if self.vectors.crops(each) is None
            )
            unjudged |= dict.fromkeys(uncropped, NOT_INDEXED)
        rows = ranked(matches.rows, events, filters)
        if self._coverage.is_limited:
            rows = within_spans(rows, self._coverage.spans, events)
        if not query.appearance or rows.is_empty():
            return rows, unjudged
        matched = self._recordings_of(rows)
        places = self.vectors.fitting(query.appearance, matched, is_close=False)
        return within_places(rows, places, events), self.vectors.not_indexed(matched) | unjudged

    def _from_facts(self, rows: pl.DataFrame, count: int | None, query: Query) -> list[Candidate]:
        """Return the first matches as candidates, each of which shows its road user's best view."""
        candidates = candidates_of(rows if count is None else rows.head(count), self._facts.events, query)
        for each in candidates:
            crops = (
                self.vectors.crops(each.recording_id)
                if count and each.track_ids and not each.events
                else None
            )
            if crops is not None and each.track_ids[0] in crops.index:
                view = crops.loc[each.track_ids[0]]
                if each.start_s - TICK_S <= view["time_s"] <= each.end_s + TICK_S:
                    each.time_s, each.box = view["time_s"], tuple(view[EDGES].astype(float).round(3))
        return candidates

    def _with_frames(
        self, query: Query, pictured: Picturing, candidates: list[Candidate], matched: set[str]
    ) -> list[Candidate]:
        """Rank the candidates by the whole sentence, and add further ones where the facts are estimates.

        What a picture cannot show, such as a maneuver, must still be found in the facts.
        """
        vectors, has_looks = self.vectors, _has_looks(query)
        filmed = vectors.indexed.intersection(self._ids)
        untold = (filmed - matched) & self.unjudged.keys()
        if not (
            (searched := filmed if has_looks else untold)
            and pictured.parts
            and (has_looks or not pictured.rest)
        ):
            return candidates
        places = vectors.weighed(pictured.sentence, searched, pictured.parts)
        if not pictured.rest or not candidates:
            places = vectors.decided(pictured.sentence, places)
        if not (pictured.rest or query.appearance or (places["strength"] >= 0.5).any()) and has_looks:
            candidates = []  # Among hundreds of crops, one looks a little like anything.
        for hits_of in (it.hits for it in candidates if has_looks):
            hits_of[FACTS] = replace(hits_of[FACTS], strength=hits_of[FACTS].strength * _FACTS_WEIGHT)
        support(candidates, picture_hits(places[places["strength"] < 0.5], ""))
        support(candidates, hits := picture_hits(places[places["strength"] >= 0.5]))
        recordings = self._facts.contents.recordings
        hits = [
            hit for hit in hits if hit.recording_id in untold or recordings[hit.recording_id].source.is_video
        ]
        if pictured.rest:
            return candidates + apart_from(self._in_such_frames(query, pictured.rest, hits), candidates)
        found = {hit.recording_id for hit in hits}
        # Frames do not show that a thing is absent if they are too coarse, or tracks or crops are to come.
        for each in untold:
            is_untracked = not has_looks or vectors.crops(each) is None
            is_unsure = self.unjudged[each] == TOO_COARSE or (has_looks and vectors.expects_crops(each))
            if is_untracked and self.unjudged[each] != NOT_INDEXED and (each in found or not is_unsure):
                del self.unjudged[each]
        return candidates + apart_from(fuse(hits), candidates)

    def _in_such_frames(self, query: Query, rest: Query, hits: list[Hit]) -> list[Candidate]:
        """Return the matches of `rest` in frames that fit, unless another road user is why those fit."""
        if not hits:
            return []
        found = self._from_facts(self._matches(rest)[0], _REORDERED, rest)
        support(found, hits)
        looks = [
            each for each in (conjuncts(query.find) if query.find else ()) if each.type in ("is", "looks")
        ]
        if any(each.type == "looks" for each in looks):
            alike = Query(find=all_of(*looks))
            others = by_recording(self._from_facts(self._matches(alike)[0], None, alike))
            found = [
                each
                for each in found
                if not any(
                    it.start_s < each.end_s and each.start_s < it.end_s for it in others[each.recording_id]
                )
            ]
        return [each for each in found if PICTURE in each.hits]

    def _similar(self, count: int, is_by_likeness: bool) -> list[Candidate]:
        """Return what meets a part of the query, and then the nearest pictures and captions."""
        search = self._search
        reading, pictured = self._reading, picturing(self._as_typed)
        is_whole = not (reading.not_understood or pictured.rest)
        words = pictured.sentence if is_whole else reading.text or reading.sentence
        chosen = self._chosen
        partial: list[Candidate] = []
        for query in (
            example_events(search, self._facts.contents) if is_by_likeness else relaxed(self._as_typed)
        ):
            query = search.filters.applied_to(query).unlimited
            partial += apart_from(self._from_facts(self._matches(query)[0], count, query), partial)
        if (required := search.filters.applied_to(Query()).unlimited).find:
            partial += apart_from(self._from_facts(self._matches(required)[0], _REORDERED, required), partial)
            chosen = {each.recording_id for each in partial}
        hits = self.vectors.nearest(words, chosen) + self._caption_hits(words, chosen)
        hits = motion_hits(self._index, self._facts, reading.text or reading.sentence, chosen) + hits
        support(partial, hits)
        candidates = partial + ([] if required.find else apart_from(fuse(hits), partial))
        candidates = apart_from(candidates, self._marked)
        return self._best_first(candidates)

    def _caption_hits(self, words: str, chosen: Collection[str] | None) -> list[Hit]:
        with self._index.database() as sql:
            return caption_hits(sql, self._facts.contents, words, self._search.filters, chosen)

    def _recordings_of(self, rows: pl.DataFrame) -> set[str]:
        return {self._facts.events.ids[source] for source in rows["source"].unique()}

    def _best_first(self, candidates: list[Candidate]) -> list[Candidate]:
        return in_order(candidates, self._search, self._coverage, self._index)


def _has_looks(query: Query) -> bool:
    return bool(query.appearance) or any(each.type == "looks" for each in query.conditions())
