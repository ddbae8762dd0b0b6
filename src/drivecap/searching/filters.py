"""The filters of a search."""

import math
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, model_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.language.things import SCENE
from drivecap.searching.query import form
from drivecap.searching.query.form import (
    Anyone,
    Condition,
    Ego,
    InEvent,
    Is,
    Query,
    Range,
    Related,
    all_of,
    conjuncts,
)
from drivecap.searching.query.normal_form import IS_EGO
from drivecap.sources.tabular.headers import snake_case

Measure = Annotated[float | None, Field(ge=0)]


class Filters(Settings):
    """The sources and times that a search is limited to, and a shorthand for conditions of its query."""

    sources: tuple[str, ...] = ()  # names, ids or the full paths of folders; a name may hold * and ?
    from_s: Measure = None
    to_s: Measure = None
    kinds: tuple[str, ...] = ()
    side: Literal["left", "right"] | None = None
    categories: tuple[str, ...] = ()  # such as truck, or BOX_TRUCK
    min_distance_m: Measure = None
    max_distance_m: Measure = None
    min_speed_mps: Measure = None  # the ego's
    max_speed_mps: Measure = None

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for what, unit, low, high in (
            ("time", "s", self.from_s, self.to_s),
            ("distance", "m", self.min_distance_m, self.max_distance_m),
            ("speed", "m/s", self.min_speed_mps, self.max_speed_mps),
        ):
            if low is not None and high is not None and low > high:
                raise ValueError(f"the {what} runs backwards, from {low:g} to {high:g} {unit}")
        return self

    @property
    def span_s(self) -> tuple[float, float]:
        """The first and the last time that count."""
        return self.from_s or 0, math.inf if self.to_s is None else self.to_s

    def applied_to(self, query: Query) -> Query:
        """Return the query with the conditions that the filters stand for.

        Distance and speed are those of an event, if the filters or the query ask for one.
        """
        said = conjuncts(query.find) if query.find else ()
        try:
            nouns: list[Condition] = [Is(any_of=self.categories)] if self.categories else []
        except ValidationError as error:
            raise InputError(f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
        distance = Range(min=self.min_distance_m, max=self.max_distance_m)
        speed = Range(min=self.min_speed_mps, max=self.max_speed_mps)
        where = {
            name: it for name, it in (("distance_m", distance), ("ego_speed_mps", speed)) if it != Range()
        }
        if self.kinds or self.side or (where and any(it.type == "event" and not it.during for it in said)):
            event = InEvent.model_validate({"kinds": self.kinds, "side": self.side, "where": where})
            # With "a pedestrian" and hard braking, the words are about someone other than the event's actor.
            is_the_egos = bool(self.kinds) and {snake_case(kind) for kind in self.kinds} <= EGO_KINDS
            is_another = is_the_egos and query.find and query.find.type in ("is", "all") and said[0] != IS_EGO
            parts = [*nouns, event, Anyone(who=all_of(*said))] if is_another else [*said, *nouns, event]
        else:
            others = [
                *nouns,
                *([Related(other=IS_EGO, distance_m=distance)] if "distance_m" in where else []),
            ]
            others = [Is(any_of=("road_user",)), *others] if others and not (nouns or said) else others
            is_of_no_other = bool(others) and any(each in (IS_EGO, Is(any_of=(SCENE,))) for each in said)
            parts = [*said, *([Anyone(who=all_of(*others))] if is_of_no_other else others)]
            if "ego_speed_mps" in where:
                measure = form.Measure(of="speed_mps", min=speed.min, max=speed.max)
                parts += [Ego(condition=measure)] if parts else [IS_EGO, measure]
        return query.model_copy(update={"find": all_of(*parts)}) if parts else query

    def chosen(self, recordings: Iterable[Recording]) -> set[str] | None:
        """Return the ids of the recordings that `sources` names, or None for all. A copy's name counts."""
        if not self.sources:
            return None
        recordings = list(recordings)
        chosen = set()
        for name in self.sources:
            is_path = Path(name).is_absolute()
            exact = {
                each.id
                for each in recordings
                if name in (each.id, each.log_id)
                or (is_path and any(at.path.is_relative_to(name) for at in each.locations))
            }
            matching = exact or {
                each.id
                for each in recordings
                for known in (each.log_id, *(copy.name for copy in each.locations[1:]))
                if fnmatchcase(known.lower(), name.lower())
            }
            if not matching:
                raise InputError(f"The library holds no source named '{name}'.")
            chosen |= matching
        return chosen
