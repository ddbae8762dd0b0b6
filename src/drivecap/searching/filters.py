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
from drivecap.maneuvers.language.things import EGO
from drivecap.searching.query.form import Anyone, Condition, InEvent, Is, Query, Range, all_of, conjuncts
from drivecap.sources.tabular.headers import snake_case

Measure = Annotated[float | None, Field(ge=0)]


class Filters(Settings):
    """The sources and times that a search is limited to, and a shorthand for an event in its query."""

    sources: tuple[str, ...] = ()  # names, ids or the full paths of folders; a name may hold * and ?
    from_s: Measure = None
    to_s: Measure = None
    # A moment must hold one event that meets all of the rest.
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
        """Return the query with the event that the filters stand for, if they ask for one."""
        if not self.model_dump(exclude_defaults=True).keys() - {"sources", "from_s", "to_s"}:
            return query
        ranges = {
            "distance_m": Range(min=self.min_distance_m, max=self.max_distance_m),
            "ego_speed_mps": Range(min=self.min_speed_mps, max=self.max_speed_mps),
        }
        where = {name: bounds for name, bounds in ranges.items() if bounds != Range()}
        event = InEvent.model_validate({"kinds": self.kinds, "side": self.side, "where": where})
        try:
            parts: list[Condition] = [Is(any_of=self.categories)] if self.categories else []
        except ValidationError as error:
            raise InputError(f"{error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None
        if query.find is None:
            return query.model_copy(update={"find": all_of(*parts, event)})
        # With "a pedestrian" and hard braking, the words are about someone other than the event's actor.
        is_the_egos = bool(self.kinds) and {snake_case(kind) for kind in self.kinds} <= EGO_KINDS
        if is_the_egos and query.find.type in ("is", "all") and conjuncts(query.find)[0] != Is(any_of=(EGO,)):
            return query.model_copy(update={"find": all_of(*parts, event, Anyone(who=query.find))})
        return query.model_copy(update={"find": all_of(query.find, *parts, event)})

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
