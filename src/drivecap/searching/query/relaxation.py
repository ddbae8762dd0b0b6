"""The looser forms of a query, which find its near misses."""

from collections.abc import Iterator

from drivecap.searching.query import form
from drivecap.searching.query.form import Query, all_of


def relaxed(query: Query) -> Iterator[Query]:
    """Yield ever looser queries: with no looks and no sequel, and then with only the kind of event."""
    if query.find is None:
        return
    if (looser := without_looks(query)) != query and looser.find:
        yield looser
    parts = form.conjuncts(query.find)
    facts = [part for part in parts if part.type != "looks"]
    kinds = next((part.kinds for part in parts if isinstance(part, form.InEvent) and not part.during), ())
    if kinds and facts != [form.InEvent(kinds=kinds)]:
        yield Query(find=form.InEvent(kinds=kinds))


def without_looks(query: Query) -> Query:
    """Return the query with no sequel, and nothing on the looks of its subject or of the frames."""
    facts = [part for part in form.conjuncts(query.find) if part.type != "looks"] if query.find else []
    return Query(find=all_of(*facts) if facts else None)
