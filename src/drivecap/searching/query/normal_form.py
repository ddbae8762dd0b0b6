"""The one way to write each query, so that those that mean the same are the same."""

from collections.abc import Callable
from typing import get_args

from drivecap.maneuvers import BUILT_IN, EGO_KINDS, ROADSIDE
from drivecap.maneuvers.language.things import EGO
from drivecap.searching.query import form
from drivecap.searching.query.form import (
    All,
    AnyOf,
    Condition,
    Ego,
    InEvent,
    Is,
    Query,
    Range,
    Related,
    all_of,
    any_of,
    conjuncts,
)
from drivecap.sources.tabular.headers import snake_case

IS_EGO = Is(any_of=(EGO,))
_LINKS = get_args(form.Link)
_SIDES = ("left_of", "right_of")


def normal_query(query: Query) -> Query:
    """Return a query with its noun first, with what goes on meanwhile last, and with nothing said twice."""
    then = tuple(step.model_copy(update={"find": normal(step.find)}) for step in query.then)
    return Query.model_validate(dict(query) | {"find": query.find and normal(query.find), "then": then})


def mapped(condition: Condition, change: Callable[[Condition], Condition]) -> Condition:
    """Return a condition with each that lies directly within it changed."""
    if isinstance(condition, All | AnyOf):
        return (all_of if isinstance(condition, All) else any_of)(*map(change, condition.of))
    parts = {
        name: change(getattr(condition, name)) for name in form.NESTING_FIELDS if hasattr(condition, name)
    }
    return condition.model_copy(update=parts)


def timed(condition: Condition, is_moment: bool = True) -> Condition:
    """Fill in `during` where it is not set. Events seldom share a moment, so only the first is one."""
    if isinstance(condition, InEvent):
        is_kept = is_moment or "during" in condition.model_fields_set
        return condition if is_kept else condition.model_copy(update={"during": True})
    if isinstance(condition, All) and is_moment:
        first = next((part for part in condition.of if _can_be_a_moment(part)), None)
        kinds = {each.kinds for each in form.walk(first) if isinstance(each, InEvent)} if first else set()
        return all_of(
            *(part if _is_about(part, kinds) else timed(part, part is first) for part in condition.of)
        )
    return mapped(condition, lambda part: timed(part, is_moment and _can_be_a_moment(condition)))


def may_be_the_ego(condition: Condition) -> bool:
    """Tell whether "a vehicle" includes the ego, as it does unless looks, events or the ego are named."""
    is_another = any(
        each == IS_EGO or each.type in ("looks", "event", "ego") for each in form.walk(condition)
    )
    return conjuncts(condition)[0] == Is(any_of=("vehicle",)) and not is_another


def is_the_egos_own(condition: Condition) -> bool:
    """Tell whether a condition is an event in which only the ego acts, or a choice of such."""
    if isinstance(condition, AnyOf):
        return all(map(is_the_egos_own, condition.of))
    return isinstance(condition, InEvent) and bool(condition.kinds) and set(condition.kinds) <= EGO_KINDS


def normal(condition: Condition) -> Condition:
    """Return the normal form of the condition on a query's subject."""
    condition = simplified(condition)
    parts = conjuncts(condition)
    if parts[0].type != "is" and any(map(is_the_egos_own, parts)):
        return simplified(all_of(IS_EGO, condition))
    return any_of(*map(normal, condition.of)) if isinstance(condition, AnyOf) else condition


def simplified(condition: Condition) -> Condition:
    """Return a condition with its parts in their order, and with those about the same thing joined."""
    condition = mapped(condition, simplified)
    match condition:
        case InEvent(kinds=[_, *_]):
            known = (
                snake_case(kind) if snake_case(kind) in BUILT_IN | ROADSIDE else kind
                for kind in condition.kinds
            )
            return any_of(*(condition.model_copy(update={"kinds": (kind,)}) for kind in dict.fromkeys(known)))
        case Related():
            links = tuple(sorted(condition.links, key=lambda link: (link not in _SIDES, _LINKS.index(link))))
            return condition.model_copy(
                update={"links": links, "inverse": condition.inverse and bool(links or condition.rank)}
            )
        case form.Lasting(condition=All(of=[Is() as noun, *rest])):
            return all_of(noun, condition.model_copy(update={"condition": all_of(*rest)}))
        case Ego():
            parts = conjuncts(simplified(all_of(IS_EGO, condition.condition)))
            return Ego(condition=all_of(*parts[1:] or parts))
        case form.Not(condition=form.Not()):
            return condition.condition.condition  # type: ignore[union-attr]
        case form.Anyone(count=Range(min=1, max=None)) if (
            conjuncts(condition.who)[0] == IS_EGO != condition.who
        ):
            return Ego(condition=all_of(*conjuncts(condition.who)[1:]))
        case AnyOf() if all(conjuncts(part)[0] == IS_EGO != part for part in condition.of):
            return simplified(
                all_of(IS_EGO, any_of(*(all_of(*conjuncts(part)[1:]) for part in condition.of)))
            )
        case AnyOf():
            return any_of(*form.merged(condition.of, _either))
        case All():
            parts = condition.of
            if IS_EGO in parts:
                parts = conjuncts(
                    all_of(*(part.condition if isinstance(part, Ego) else part for part in parts))
                )
            order = {"is": -2, "looks": -1, "ego": 1, "anyone": 1}
            return all_of(*sorted(form.merged(parts, _both), key=lambda part: order.get(part.type, 0)))
    return condition


def _either(first: Condition, second: Condition) -> Condition | None:
    if isinstance(first, Is) and isinstance(second, Is):
        return Is(any_of=tuple(dict.fromkeys(first.any_of + second.any_of)))
    return first if first == second else None


def _both(first: Condition, second: Condition) -> Condition | None:
    """Return one condition for two about the same event, about the ego, or about a place seen from it."""
    if first == second:
        return first
    if isinstance(first, Ego) and isinstance(second, Ego):
        return Ego(condition=simplified(all_of(first.condition, second.condition)))
    if isinstance(first, InEvent) and isinstance(second, InEvent) and first.during == second.during:
        one, other = (each.model_dump(exclude_defaults=True, exclude={"where"}) for each in (first, second))
        where = first.where | second.where
        if (
            one | other == other | one
            and where == second.where | first.where
            and not (first.during and first.kinds != second.kinds)
        ):
            return first.model_copy(update=other | {"where": where})
    if isinstance(first, Related) and isinstance(second, Related) and first.other == second.other == IS_EGO:
        is_plain = all(
            not each.inverse and not each.rank and each.count == Range(min=1) for each in (first, second)
        )
        if is_plain and not (first.distance_m and second.distance_m):
            links = tuple(dict.fromkeys(first.links + second.links))
            return simplified(
                Related(other=IS_EGO, links=links, distance_m=first.distance_m or second.distance_m)
            )
    return None


def _is_about(part: Condition, kinds: set[tuple[str, ...]]) -> bool:
    """Tell whether a condition says more of an event, as "not from the left" does."""
    within = [each for each in form.walk(part) if each.type not in ("not", "any", "all")]
    return all(isinstance(each, InEvent) and each.kinds in kinds for each in within)


def _can_be_a_moment(condition: Condition) -> bool:
    if isinstance(condition, InEvent):
        return not condition.during
    is_open = isinstance(condition, All | AnyOf | Ego) or (
        isinstance(condition, form.Anyone) and bool(condition.count.min)
    )
    return is_open and any(map(_can_be_a_moment, form.parts_of(condition)))
