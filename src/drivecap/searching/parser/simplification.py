"""The simplest form of the conditions that the grammar has gathered."""

from collections.abc import Callable

from drivecap.searching.parser.lexicon import IS_EGO
from drivecap.searching.parser.referent import HOST
from drivecap.searching.query import form
from drivecap.searching.query.form import All, AnyOf, Condition, InEvent, Is, Range, Related, all_of, any_of


def simplified(condition: Condition) -> Condition:
    """Return the condition with what is said of one event joined, and with only its first event a moment."""
    return _timed(_simplified(condition), is_moment=True)


def _mapped(condition: Condition, change: Callable[[Condition], Condition]) -> Condition:
    if isinstance(condition, All | AnyOf):
        return (all_of if isinstance(condition, All) else any_of)(*map(change, condition.of))
    return condition.model_copy(
        update={
            name: change(getattr(condition, name)) for name in form.NESTING_FIELDS if hasattr(condition, name)
        }
    )


def _simplified(condition: Condition) -> Condition:
    if isinstance(condition, Related) and condition.other == HOST:
        return condition.model_copy(update={"other": IS_EGO})
    condition = _mapped(condition, _simplified)
    if isinstance(condition, AnyOf) and all(isinstance(part, Is) for part in condition.of):
        return Is(
            any_of=tuple(dict.fromkeys(name for part in condition.of for name in getattr(part, "any_of", ())))
        )
    if isinstance(condition, form.Not) and isinstance(condition.condition, form.Not):
        return condition.condition.condition
    if not isinstance(condition, All):
        return condition
    return all_of(*form.merged(condition.of, _joined))


def _joined(first: Condition, second: Condition) -> Condition | None:
    """Return one condition for two that are about the same event, or the same place from the ego."""
    if first == second:
        return first
    if isinstance(first, InEvent) and isinstance(second, InEvent) and first.kinds == second.kinds:
        one, other = (each.model_dump(exclude_defaults=True) for each in (first, second))
        shared = (one.keys() & other.keys()) - {"kinds", "where"}
        if not shared and not first.where.keys() & second.where.keys():
            return InEvent.model_validate(one | other | {"where": first.where | second.where})
    if isinstance(first, Related) and isinstance(second, Related) and first.other == second.other == IS_EGO:
        is_plain = all(
            not each.inverse and not each.rank and each.count == Range(min=1) for each in (first, second)
        )
        if is_plain and not (first.distance_m and second.distance_m):
            links = tuple(dict.fromkeys(first.links + second.links))
            return Related(other=IS_EGO, links=links, distance_m=first.distance_m or second.distance_m)
    return None


def _timed(condition: Condition, is_moment: bool) -> Condition:
    """Two events hardly ever share a moment, so all but the first count for as long as they last."""
    if isinstance(condition, InEvent):
        return condition if is_moment else condition.model_copy(update={"during": True})
    if isinstance(condition, All) and is_moment:
        first = next((part for part in condition.of if _is_timed(part)), None)
        return all_of(
            *(part if _is_about(part, first) else _timed(part, part is first) for part in condition.of)
        )
    return _mapped(condition, lambda part: _timed(part, is_moment and _is_timed(condition)))


def _is_about(part: Condition, event: Condition | None) -> bool:
    """Tell whether a condition says more of an event, as "not from the left" does."""
    within = [each for each in form.walk(part) if each.type not in ("not", "any", "all")]
    return isinstance(event, InEvent) and all(
        isinstance(each, InEvent) and each.kinds == event.kinds for each in within
    )


def _is_timed(condition: Condition) -> bool:
    is_open = isinstance(condition, InEvent | All | AnyOf | form.Ego) or (
        isinstance(condition, form.Anyone) and bool(condition.count.min)
    )
    return is_open and any(isinstance(each, InEvent) and not each.during for each in form.walk(condition))
