"""The order of a search's candidates."""

from collections.abc import Iterable

from drivecap.library.contents import Contents
from drivecap.library.reviews import REJECTED
from drivecap.searching.candidates import Candidate
from drivecap.searching.coverage import Coverage
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.unusual import UNUSUAL, Rarity
from drivecap.searching.results import Search


def in_order(
    candidates: Iterable[Candidate], search: Search, coverage: Coverage, index: PictureIndex
) -> list[Candidate]:
    """Return the candidates that are covered, by the search's `sort` and then by their scores."""
    clipped, contents = coverage.inside(candidates), coverage.contents
    if search.sort == "time":
        return sorted(clipped, key=lambda it: (coverage.start_s(it.recording_id) + it.time_s, -it.score))
    if search.sort == UNUSUAL:
        rated = map(Rarity(contents, index, search.encoder).rated, clipped)
        return [each for _, each in sorted(rated, key=lambda pair: (-pair[0], -pair[1].score))]
    return sorted(clipped, key=lambda each: (-_risk(each, contents) if search.sort else 0, -each.score))


def _risk(candidate: Candidate, contents: Contents) -> float:
    events = candidate.events or contents.events_between(
        candidate.recording_id, candidate.start_s, candidate.end_s
    )
    return max((each["risk"] for each in events if each["verdict"] != REJECTED), default=0)
