"""The typed form of a query. Text is read into it, and people can write it in a file or in Python.

A condition is true, false or unknown of one road user, its subject, at each half second.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from drivecap.config import Settings
from drivecap.maneuvers.language.things import categories_of
from drivecap.scene.directions import direction_called
from drivecap.searching.query.limits import Area, When
from drivecap.sources.tabular.headers import snake_case

MOST_CONDITIONS = 100
# The fields in which a condition holds one other.
NESTING_FIELDS = ("condition", "other", "who", "first", "second")

Side = Literal["left", "right"]
Words = Annotated[str, Field(min_length=1, max_length=1000)]
Place = Literal["junction", "crossing", "road", "bike_lane", "bus_lane", "vehicle_lane"]
StateName = Literal["moving", "parked", "with_traffic", "against_traffic", "turning", "changing_lane"]
Quantity = Literal["speed_mps", "acceleration_mps2", "lateral_acceleration_mps2"]
EventColumn = Literal[
    "distance_m",
    "gap_m",
    "headway_s",
    "min_ttc_s",
    "ego_speed_mps",
    "actor_speed_mps",
    "duration_s",
    "risk",
    "relative_speed_mps",
    "actor_lateral_speed_mps",
    "peak_deceleration_mps2",
    "required_deceleration_mps2",
    "pet_s",
]
Link = Literal[
    "ahead_of",
    "behind",
    "left_of",
    "right_of",
    "beside",
    "ahead_left_of",
    "ahead_right_of",
    "behind_left_of",
    "behind_right_of",
    "in_line_with",
    "in_lane_next_to",
    "oncoming_to",
    "same_direction_as",
    "facing",
    "approaching",
    "following",
    "passing",
    "crossing_path_of",
]
_NEAR_M = 10.0
_FAR_M = 50.0
_REACH_M: dict[Link, float] = {
    **dict.fromkeys(("left_of", "right_of"), _NEAR_M),
    **dict.fromkeys(("beside", "passing"), 5.0),
    **dict.fromkeys(
        (
            "ahead_left_of",
            "ahead_right_of",
            "behind_left_of",
            "behind_right_of",
            "facing",
            "crossing_path_of",
        ),
        25.0,
    ),
}


class Range(Settings):
    """The least and the greatest value, both included. Either may be left open."""

    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"the least value, {self.min:g}, is above the greatest, {self.max:g}")
        return self


class Is(Settings):
    """The subject is one of these things, such as `truck`, `BOX_TRUCK`, `cone` or `ego`."""

    type: Literal["is"] = "is"
    any_of: tuple[str, ...] = Field(min_length=1)

    @field_validator("any_of", mode="before")
    @classmethod
    def _known(cls, names: Any) -> Any:
        names = (names,) if isinstance(names, str) else names
        for name in names if isinstance(names, list | tuple) else ():
            categories_of(str(name))
        return names

    @property
    def categories(self) -> frozenset[str]:
        """The categories that the names stand for."""
        return frozenset().union(*map(categories_of, self.any_of))


class InState(Settings):
    """The subject is in a state. `turning` and `changing_lane` may have a side."""

    type: Literal["state"] = "state"
    name: StateName
    side: Side | None = None

    @model_validator(mode="after")
    def _has_sides(self) -> Self:
        if self.side and self.name not in ("turning", "changing_lane"):
            raise ValueError(f"{self.name} has no side")
        return self


class Measure(Range):
    """One of the subject's quantities lies in a range. Braking is a negative acceleration."""

    type: Literal["measure"] = "measure"
    of: Quantity


class At(Settings):
    """The subject's center is within so many meters of a place on the map, or comes nearer to it."""

    type: Literal["at"] = "at"
    place: Place
    within_m: float = Field(default=0, ge=0, le=50)
    approaching: bool = False


class InEvent(Settings):
    """The subject is the actor of such an event, at its defining moment or `during` all of it."""

    type: Literal["event"] = "event"
    kinds: tuple[str, ...] = ()  # any, if empty
    side: Side | None = None
    where: dict[EventColumn, Range] = Field(default={})
    in_junction: bool | None = None
    visible: bool | None = None
    marking: Words | None = None  # a part of the line's type, such as solid, or the name of a line or zone
    direction: Words | None = None  # over a line: the picture's, such as left_to_right, or the user's name
    during: bool = False

    @field_validator("direction")
    @classmethod
    def _as_stored(cls, direction: str | None) -> str | None:
        return direction and (direction_called(direction) or direction)

    @model_validator(mode="after")
    def _crosses_a_line(self) -> Self:
        if self.direction and {snake_case(kind) for kind in self.kinds} != {"line_crossing"}:
            raise ValueError("`direction` needs `kinds: [line_crossing]`")
        return self


class Looks(Settings):
    """The subject's best view fits these words, as the encoder judges it."""

    type: Literal["looks"] = "looks"
    like: Words


class Related(Settings):
    """So many `other` road users are linked to the subject in all of these ways.

    The links read "subject is ahead of other", or with `inverse` "other is ahead of subject". The distance
    is between their outlines. With `rank` 2, the subject is the second nearest vehicle that is so linked.
    """

    type: Literal["related"] = "related"
    other: "Condition"
    links: tuple[Link, ...] = ()
    inverse: bool = False
    distance_m: Range | None = None  # by default, as far as the links reach
    count: Range = Range(min=1)
    rank: int | None = Field(default=None, ge=1, le=20)


class Between(Settings):
    """The subject has one road user close by on one side, and another on the opposite side."""

    type: Literal["between"] = "between"
    first: "Condition"
    second: "Condition"


class Anyone(Settings):
    """So many road users of the same recording meet a condition at that time, wherever they are."""

    type: Literal["anyone"] = "anyone"
    who: "Condition"
    count: Range = Range(min=1)


class Ego(Settings):
    """The recording car meets a condition at that time."""

    type: Literal["ego"] = "ego"
    condition: "Condition"


class Lasting(Settings):
    """A condition holds without a break for so many seconds."""

    type: Literal["lasting"] = "lasting"
    condition: "Condition"
    seconds: Range


class All(Settings):
    """All of these hold."""

    type: Literal["all"] = "all"
    of: tuple["Condition", ...] = Field(min_length=1)


class AnyOf(Settings):
    """At least one of these holds."""

    type: Literal["any"] = "any"
    of: tuple["Condition", ...] = Field(min_length=1)


class Not(Settings):
    """A condition is known not to hold."""

    type: Literal["not"] = "not"
    condition: "Condition"


Condition = Annotated[
    Is
    | InState
    | Measure
    | At
    | InEvent
    | Looks
    | Related
    | Between
    | Anyone
    | Ego
    | Lasting
    | All
    | AnyOf
    | Not,
    Field(discriminator="type"),
]


class Then(Settings):
    """Something else begins within so many seconds after the match so far, or is `absent` then."""

    find: Condition
    within_s: float = Field(default=10, gt=0, le=86_400)
    same_subject: bool = False
    absent: bool = False


class Query(Settings):
    """The road users to find, what follows, what the frames should look like, and when and where."""

    find: Condition | None = None
    then: tuple[Then, ...] = ()
    appearance: str = Field(default="", max_length=1000)
    when: When | None = None
    area: Area | None = None

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if self.then and self.find is None:
            raise ValueError("`then` needs a `find` before it")
        if len(self.conditions()) > MOST_CONDITIONS:
            raise ValueError(f"a query may have {MOST_CONDITIONS} conditions at most")
        return self

    def conditions(self) -> list[Condition]:
        """Return every condition in it, however deep."""
        tops = [*([self.find] if self.find else []), *(step.find for step in self.then)]
        return [each for top in tops for each in walk(top)]

    @property
    def unlimited(self) -> "Query":
        """The query at any time and in any place."""
        return self.model_copy(update={"when": None, "area": None})

    def limited_to(self, *limits: When | Area | None) -> "Query":
        """Return the query within these times and places too, or raise a ValueError if it cannot say that."""
        query = self
        for limit in filter(None, limits):
            name = "when" if isinstance(limit, When) else "area"
            own = getattr(query, name)
            query = query.model_copy(update={name: own.together_with(limit) if own else limit})
        return query

    def limits_in_words(self) -> dict[str, str]:
        """Return the words for its `when` and its `area`, where it has them."""
        return {name: ", ".join(it.words()) for name in ("when", "area") if (it := getattr(self, name))}

    def as_json(self) -> dict[str, Any]:
        """Return the form as people write it, with no value that is the default."""
        return _plain(self)


def fault_of(error: Exception) -> str:
    """Return why a form could not be made, as a clause."""
    cause = error.errors()[0]["msg"] if isinstance(error, ValidationError) else str(error)
    cause = cause.removeprefix("Value error, ")
    return cause[:1].lower() + cause[1:]


def reach_of(links: Iterable[Link]) -> float:
    """Return how far apart two so linked may be, where a query does not say."""
    return min((_REACH_M.get(link, _FAR_M) for link in links), default=_NEAR_M)


def parts_of(condition: Condition) -> list[Condition]:
    """Return the conditions that lie directly within one."""
    if isinstance(condition, All | AnyOf):
        return list(condition.of)
    return [getattr(condition, name) for name in NESTING_FIELDS if hasattr(condition, name)]


def walk(condition: Condition) -> Iterator[Condition]:
    """Yield a condition and all that lie within it."""
    yield condition
    for part in parts_of(condition):
        yield from walk(part)


def merged(
    conditions: Iterable[Condition], as_one: Callable[[Condition, Condition], Condition | None]
) -> list[Condition]:
    """Return the conditions, each joined to the first earlier one of which `as_one` makes one condition."""
    parts: list[Condition] = []
    for part in conditions:
        for place, earlier in enumerate(parts):
            if both := as_one(earlier, part):
                parts[place] = both
                break
        else:
            parts.append(part)
    return parts


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """Return the conditions that one joins by "and", or else that one alone."""
    return condition.of if isinstance(condition, All) else (condition,)


def all_of(*conditions: Condition) -> Condition:
    """Return the simplest condition that holds where all of these do."""
    flat = [part for each in conditions for part in conjuncts(each)]
    return flat[0] if len(flat) == 1 else All(of=tuple(flat))


def any_of(*conditions: Condition) -> Condition:
    """Return the simplest condition that holds where any of these does."""
    flat = [part for each in conditions for part in (each.of if isinstance(each, AnyOf) else [each])]
    return flat[0] if len(flat) == 1 else AnyOf(of=tuple(flat))


def _plain(value: Any) -> Any:
    if isinstance(value, Settings):
        fields = sorted(type(value).model_fields.items(), key=lambda item: item[0] != "type")
        kept = (name for name, field in fields if name == "type" or getattr(value, name) != field.default)
        return {name: _plain(getattr(value, name)) for name in kept}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    return [_plain(each) for each in value] if isinstance(value, tuple) else value


for _model in (Related, Between, Anyone, Ego, Lasting, All, AnyOf, Not):
    _model.model_rebuild()
