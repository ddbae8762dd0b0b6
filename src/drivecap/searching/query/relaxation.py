"""The looser forms of a query: for near misses, and for sources with only pictures."""

from collections.abc import Iterator

from drivecap.searching.query import form
from drivecap.searching.query.form import Condition, Query, Range, all_of

_SEEN_IN_A_PICTURE = ("pedestrian_crossing", "queue")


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


def is_plain_to_see(query: Query) -> bool:
    """Tell whether a query asks for nothing that likeness ignores, such as a side, a number or a negation."""
    return query.find is not None and not query.then and _shows(query.find)


def _shows(condition: Condition) -> bool:
    match condition:
        case form.Is():
            return "ego" not in condition.any_of or len(condition.any_of) > 1
        case form.Looks() | form.At(approaching=False) | form.InState(name="moving" | "parked"):
            return True
        case form.Not(condition=form.InState(name="moving" | "parked")):
            return True
        case form.InEvent():
            is_bare = condition == form.InEvent(kinds=condition.kinds, during=condition.during)
            return is_bare and bool(condition.kinds) and set(condition.kinds) <= set(_SEEN_IN_A_PICTURE)
        case form.Related(links=() | ("beside",), rank=None):
            is_close = condition.distance_m is None or condition.inverse
            return is_close and condition.count == Range(min=1) and _shows(condition.other)
        case form.Anyone():
            return condition.count == Range(min=1) and _shows(condition.who)
        case form.All() | form.AnyOf():
            return all(map(_shows, condition.of))
    return False
