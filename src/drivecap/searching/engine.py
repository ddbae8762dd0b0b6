"""The search engine: by words, by a typed query, by pictures, or by marked moments.

A search takes no lock. It works on a snapshot of the library's tables. States, crops and vectors are too
large for that, so a source whose files are replaced meanwhile is searched again, or else named as unjudged.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar, get_args

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.contents import Contents, contents_of
from drivecap.library.folder import Library
from drivecap.library.schemas import CAPTIONS, EVENTS, LOGS_PATH, PROGRESS_PATH
from drivecap.library.store import Store
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.searching.candidates import Candidate
from drivecap.searching.concepts import with_concept
from drivecap.searching.coverage import Coverage
from drivecap.searching.execution import Execution
from drivecap.searching.facts.matches import Facts
from drivecap.searching.facts.reasons import CHANGED
from drivecap.searching.filters import Filters
from drivecap.searching.moments import to_moments
from drivecap.searching.parser.parse import Reading, parse_text
from drivecap.searching.query.form import InEvent, Query
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.second_opinion import SecondOpinion
from drivecap.searching.ranking.unusual import NOT_COMPARABLE, UNUSUAL, Rarity
from drivecap.searching.results import Results, Search, Sort

MAX_RESULTS = 1000
_TABLE_PATHS = (LOGS_PATH, PROGRESS_PATH, EVENTS.path, CAPTIONS.path)

Reader = Callable[[str, Vocabulary], Reading]
Value = TypeVar("Value")


class Searcher:
    """The search engine of one library. Its models and tables stay in memory between searches."""

    def __init__(
        self,
        library: Library,
        default_encoder: str,
        read: Reader = parse_text,
        judge: SecondOpinion | None = None,
    ) -> None:
        self.store = Store(library)
        self.pictures = PictureIndex(self.store, default_encoder, judge)
        self.database = self.pictures.database
        self._read = read
        self._facts: Facts | None = None

    def contents(self) -> Contents:
        """Return a snapshot of the library's events, captions and notes."""
        return self._between_writes(lambda: contents_of(self.store))

    def facts(self) -> Facts:
        """Return a snapshot of those contents and of the road users' states."""

        def read() -> Facts:
            contents, earlier = contents_of(self.store), self._facts
            return earlier if earlier and earlier.contents is contents else Facts(contents, earlier)

        facts = self._facts = self._between_writes(read)
        return facts

    def search(self, search: Search, count: int | None = 10, facts: Facts | None = None) -> Results:
        """Return up to `count` moments, best first, or with None every exact match.

        Whoever goes on to count or export the moments passes the snapshot, `facts`, that it will use.
        """
        if count is not None and not 1 <= count <= MAX_RESULTS:
            raise InputError(f"A search gives 1 to {MAX_RESULTS:,} moments.")
        if search.sort not in (None, *get_args(Sort)):
            raise InputError(
                f"Moments can be sorted by risk, by time or as unusual, and not by '{search.sort}'."
            )
        if search.query is not None and search.text.strip():
            raise InputError("Give either words or a typed query, not both.")
        results = self._search(search, count, facts or self.facts())
        # Only once more, since a long run of `index` may outdate every attempt.
        return self._search(search, count, facts or self.facts()) if CHANGED in results.unjudged else results

    def _search(self, search: Search, count: int | None, facts: Facts) -> Results:
        contents = facts.contents
        search, notes = with_concept(search, contents)
        reading = self.reading(search, contents)
        coverage = Coverage(contents, search.filters, reading.query)
        notes += coverage.notes
        query = reading.query.unlimited
        if query == Query() and search.like and not (search.has_words or search.has_right_examples):
            raise InputError("Wrong marks alone find nothing; add words, or a moment that is right.")
        if query == Query() and not (search.pictures or search.like):
            if search.sort == UNUSUAL and (coverage.is_limited or not search.text.strip()):
                return self._rarest(search, count, reading, coverage)
            whole = [] if search.text.strip() else _whole_recordings(contents, search.filters)
            return Results(to_moments(contents, whole[:count]), reading, len(whole), {})
        execution = Execution(search, reading.unlimited, facts, self.pictures, coverage)
        # Any match may be the rarest, however low its score.
        moments = to_moments(
            contents, execution.candidates(None if search.sort == UNUSUAL else count)[:count]
        )
        unjudged = coverage.unjudged(execution.unjudged | dict.fromkeys(execution.outdated(), CHANGED))
        notes += coverage.order_notes() if search.sort == "time" else []
        notes += [*execution.vectors.notes, *self._unseen_marks(search)]
        return Results(moments, reading, execution.total, unjudged, notes)

    def _rarest(self, search: Search, count: int | None, reading: Reading, coverage: Coverage) -> Results:
        rarest, unknown = Rarity(coverage.contents, self.pictures, search.encoder).rarest(coverage, count)
        moments = to_moments(coverage.contents, rarest)
        unjudged = coverage.unjudged(dict.fromkeys(unknown, NOT_COMPARABLE))
        return Results(moments, reading, len(moments), unjudged, coverage.notes)

    def _unseen_marks(self, search: Search) -> list[str]:
        """Return what to say if some of several marks are on sources that have no vectors."""
        if len(search.like) < 2 or not (models := self.pictures.indexed_models()):
            return []
        indexed = self.pictures.indexed_with(name := search.encoder or next(iter(models)))
        unseen = sum(each.recording_id not in indexed for each in search.like)
        return [
            f"No pictures are indexed with {name} for {counted(unseen, 'mark')}; only events count there."
        ] * bool(unseen)

    def reading(self, search: Search, contents: Contents) -> Reading:
        """Return how a search is read, with its filters as conditions."""
        vocabulary = Vocabulary(contents.own_kinds, contents.places, contents.direction_names)
        reading = self._read(search.text, vocabulary) if search.query is None else Reading(search.query)
        query = search.filters.applied_to(reading.query)
        is_only_sorted = search.sort and not search.text.strip()
        if (
            (is_only_sorted or query != Query())
            and query.unlimited == Query()
            and not (search.sort == UNUSUAL or search.pictures or search.like)
        ):
            query = query.model_copy(update={"find": InEvent()})
        return replace(reading, query=query, without_filters=reading.query, wordings=contents.own_kinds)

    def _between_writes(self, read: Callable[[], Value]) -> Value:
        """Return what `read` gives in a run during which no table is replaced."""
        version = partial(self.store.remembered, "version", _TABLE_PATHS, object)
        while True:
            before, value = version(), read()
            if version() is before:
                return value


def _whole_recordings(contents: Contents, filters: Filters) -> list[Candidate]:
    chosen = filters.chosen(contents)
    start_s, end_s = filters.span_s
    return [
        Candidate(each.id, start_s, end_s, (start_s + min(each.duration_s, end_s)) / 2)
        for each in sorted(contents.recordings.values(), key=lambda recording: recording.log_id)
        if each.duration_s > start_s and (chosen is None or each.id in chosen)
    ]
