"""The filters of a search."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, ValidationInfo, field_validator, model_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.library.contents import Contents
from drivecap.library.recordings import Recording
from drivecap.library.tags import FOLDER, check_tag
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.language.things import SCENE
from drivecap.searching.parser import dates
from drivecap.searching.parser.limits import degrees
from drivecap.searching.query import form
from drivecap.searching.query.amounts import shortest_unit, shown_number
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
    fault_of,
)
from drivecap.searching.query.limits import Area, When
from drivecap.searching.query.normal_form import IS_EGO
from drivecap.sources.tabular.headers import snake_case
from drivecap.sources.time_zones import time_zone

# These choose footage. The others are conditions on what happens in it.
OF_FOOTAGE = (
    "sources",
    "tags",
    "from_s",
    "to_s",
    "since",
    "until",
    "weekdays",
    "hours",
    "timezone",
    "near",
    "within_m",
    "box",
)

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
    tags: tuple[str, ...] = ()  # such as vehicle=van7; of several values of one tag, any will do
    since: str | None = None  # a date as a query spells it
    until: str | None = None  # a day counts to its end
    weekdays: tuple[str, ...] = ()  # such as monday, mon-fri or weekend
    hours: str | None = None  # such as 7-9 or 22:00-06:00
    near: tuple[float, float] | None = None  # latitude and longitude
    within_m: Measure = None
    box: tuple[float, float, float, float] | None = None  # south, west, north and east
    timezone: str | None = None  # for the sources that give only UTC; by default this machine's

    @field_validator("tags", "weekdays", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            lists = {name: it if isinstance(it, list | tuple) else [it] for name, it in given.items()}
            return [f"{name}={value}" for name, values in lists.items() for value in values]
        return [given] if isinstance(given, str) else given

    @field_validator("since", "until", mode="before")
    @classmethod
    def _as_text(cls, given: Any) -> Any:
        return given.isoformat() if isinstance(given, date) else given

    @field_validator("near", "box", mode="before")
    @classmethod
    def _as_degrees(cls, given: Any, field: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        if len(values := degrees(given)) != (2 if field.field_name == "near" else 4):
            raise ValueError("write a point as LAT,LON, and a box as SOUTH,WEST,NORTH,EAST")
        return values

    @model_validator(mode="after")
    def _limits_can_be_read(self) -> Self:
        try:
            self.limits()
            time_zone(self.timezone or "UTC")
        except ValueError as error:
            raise ValueError(fault_of(error)) from None
        return self

    def limits(self) -> tuple[When | None, Area | None]:
        """Return the times and the area that the filters stand for."""
        ends = re.fullmatch(
            rf"({dates.CLOCK}) ?(?:-|to) ?({dates.CLOCK})", (self.hours or "").strip().lower()
        )
        when = {
            "since": self.since and dates.period(self.since)[0],
            "before": self.until and dates.period(self.until)[1],
            "weekdays": dates.weekdays(",".join(self.weekdays)),
            "hours": dates.hours_between(*ends.groups()) if ends else self.hours,
        }
        when = {name: value for name, value in when.items() if value}
        area = {name: it for name in Area.model_fields if (it := getattr(self, name)) is not None}
        return When.model_validate(when) if when else None, Area.model_validate(area) if area else None

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for what, unit, low, high in (
            ("time", "s", self.from_s, self.to_s),
            ("distance", "m", self.min_distance_m, self.max_distance_m),
            ("speed", "mps", self.min_speed_mps, self.max_speed_mps),
        ):
            if low is not None and high is not None and low > high:
                name, size = shortest_unit(Range(min=high, max=low), unit)
                ends = " to ".join(shown_number(end, size) for end in (low, high))
                raise ValueError(f"the {what} runs backwards, from {ends} {name}")
        return self

    @property
    def span_s(self) -> tuple[float, float]:
        """The first and the last time that count."""
        return self.from_s or 0, math.inf if self.to_s is None else self.to_s

    def applied_to(self, query: Query) -> Query:
        """Return the query with the conditions that the filters stand for.

        Distance and speed are those of an event, if the filters or the query ask for one.
        """
        try:
            query = query.limited_to(*self.limits())
        except ValueError as error:
            raise InputError(f"The query and the filters cannot both be used: {fault_of(error)}.") from None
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

    def chosen(self, contents: Contents) -> set[str] | None:
        """Return the ids of the recordings that `sources` and `tags` allow, or None for all."""
        wanted = defaultdict(list)
        for tag in self.tags:
            name, has_value, value = tag.partition("=")
            if not has_value:
                raise InputError(f"Write a tag as NAME=VALUE, such as vehicle=van7, and not as '{tag}'.")
            check_tag(snake_case(name), contents.tags)
            wanted[snake_case(name)].append(value.strip())
        allowed = [set().union(*(_tagged(contents, name, it) for it in its)) for name, its in wanted.items()]
        allowed += [self._named(list(contents.recordings.values()))] if self.sources else []
        return set.intersection(*allowed) if allowed else None

    def _named(self, recordings: list[Recording]) -> set[str]:
        """Return the ids of the recordings that `sources` names. A copy's name counts."""
        # A bar of a chart may name thousands of sources, and each of the other names costs a pass over all.
        by_name = {name: each.id for each in recordings for name in (each.log_id, each.id)}
        chosen = {by_name[name] for name in self.sources if name in by_name}
        for name in (each for each in self.sources if each not in by_name):
            is_path = Path(name).is_absolute()
            exact = {
                each.id
                for each in recordings
                if is_path and any(at.path.is_relative_to(name) for at in each.locations)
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


def _tagged(contents: Contents, name: str, value: str) -> set[str]:
    """Return the recordings that have a tag. Any folder above a source counts as its `folder`."""
    wanted = value.casefold()

    values = [
        (each.id, it.casefold())
        for each in contents.recordings.values()
        for it in (
            each.source.path.parent.parts if name == FOLDER else [contents.tags[each.id].get(name, "")]
        )
    ]
    # A value such as "?" is a pattern only if no source has it.
    exact = {each for each, it in values if it == wanted}
    if not (found := exact or {each for each, it in values if fnmatchcase(it, wanted)}):
        raise InputError(f"No source has the {name} '{value}'.")
    return found
