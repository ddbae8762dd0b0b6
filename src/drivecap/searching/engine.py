"""Searching a library by words, by a typed query, by pictures, or for more like one moment."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from drivecap.errors import InputError
from drivecap.library.contents import Contents, contents_of
from drivecap.library.folder import Library
from drivecap.library.store import Store
from drivecap.searching.candidates import Candidate
from drivecap.searching.execution import Execution
from drivecap.searching.facts.matches import Facts
from drivecap.searching.filters import Filters
from drivecap.searching.moments import to_moments
from drivecap.searching.parser.parse import Reading, parse_text
from drivecap.searching.parser.scanner import Vocabulary
from drivecap.searching.query.form import Query
from drivecap.searching.ranking.vector_search import VectorSearch
from drivecap.searching.results import Results, Search

MAX_RESULTS = 1000

Reader = Callable[[str, Vocabulary], Reading]


class Searcher:
    """Answers searches on one library. Its models and tables stay in memory between them."""

    def __init__(self, library: Library, default_encoder: str, read: Reader = parse_text) -> None:
        self.store = Store(library)
        self.pictures = VectorSearch(self.store, default_encoder)
        self.database = self.pictures.database
        self._read = read
        self._facts: Facts | None = None

    def contents(self) -> Contents:
        """Return the library's events, captions and notes as they are now."""
        return contents_of(self.store)

    def facts(self) -> Facts:
        """Return the engine that judges conditions on those contents."""
        contents, facts = self.contents(), self._facts
        if facts is None or facts.events.contents is not contents:
            facts = self._facts = Facts(contents, facts)
        return facts

    def reading(self, search: Search) -> Reading:
        """Return how a search is read, with its filters as conditions."""
        if search.query is not None and search.text.strip():
            raise InputError("Give either words or a typed query, not both.")
        contents = self.contents()
        vocabulary = Vocabulary(contents.own_kinds, contents.places)
        reading = self._read(search.text, vocabulary) if search.query is None else Reading(search.query)
        query = search.filters.applied_to(reading.query)
        return replace(reading, query=query, without_filters=reading.query, wordings=contents.own_kinds)

    def search(self, search: Search, count: int | None = 10) -> Results:
        """Return up to `count` moments, best first, or with None every exact match."""
        if count is not None and not 1 <= count <= MAX_RESULTS:
            raise InputError(f"A search gives 1 to {MAX_RESULTS:,} moments.")
        contents = self.contents()
        reading = self.reading(search)
        if reading.query == Query() and not (search.pictures or search.like):
            whole = [] if search.text.strip() else _whole_recordings(contents, search.filters)
            return Results(to_moments(contents, whole[:count]), reading, len(whole), {})
        finding = Execution(search, reading, self.facts(), self.pictures)
        moments = to_moments(contents, finding.stretches(count))
        unjudged = defaultdict(list)
        for recording_id, reason in finding.unjudged.items():
            unjudged[reason].append(contents.recordings[recording_id].log_id)
        by_count = sorted(unjudged.items(), key=lambda item: (-len(item[1]), item[0]))
        return Results(
            moments,
            reading,
            finding.total,
            {reason: sorted(names) for reason, names in by_count},
            finding.notes,
        )


def _whole_recordings(contents: Contents, filters: Filters) -> list[Candidate]:
    chosen = filters.chosen(contents.recordings.values())
    start_s, end_s = filters.span_s
    return [
        Candidate(each.id, start_s, end_s, (start_s + min(each.duration_s, end_s)) / 2)
        for each in sorted(contents.recordings.values(), key=lambda recording: recording.log_id)
        if each.duration_s > start_s and (chosen is None or each.id in chosen)
    ]
