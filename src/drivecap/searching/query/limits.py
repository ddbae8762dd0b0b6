"""The part of the typed form that says when and where to search, and its words."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
from pydantic import Field, field_validator, model_validator

from drivecap.config import Settings

Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
NEAR_M = 500.0
DAY = timedelta(days=1)


class When(Settings):
    """The dates, weekdays and hours that count. A time without an offset is the source's local time."""

    since: datetime | None = None
    before: datetime | None = None
    weekdays: tuple[Weekday, ...] = ()
    hours: str = ""  # such as 07:00-09:00, or 22:00-06:00 into the next day

    @field_validator("since", "before", mode="before")
    @classmethod
    def _is_no_number(cls, value: Any) -> Any:
        if re.fullmatch(r"[-\d.]*", str(value)) and str(value).count("-") < 2:
            raise ValueError("write a date such as 2025-06-15")
        return value

    @field_validator("weekdays", mode="before")
    @classmethod
    def _in_order(cls, names: Any) -> Any:
        names = (names,) if isinstance(names, str) else names
        if not isinstance(names, list | tuple):
            return names
        given = {str(name).lower() for name in names}
        return (*(each for each in WEEKDAYS if each in given), *given.difference(WEEKDAYS))

    @field_validator("hours")
    @classmethod
    def _are_hours(cls, text: str) -> str:
        is_written = re.fullmatch(
            r"((?:[01]\d|2[0-3]):[0-5]\d)-(?!\1)((?:[01]\d|2[0-3]):[0-5]\d|24:00)", text
        )
        if text and not is_written:
            raise ValueError("write two different times of day, as in 07:00-09:00")
        return text.replace("-00:00", "-24:00")

    @model_validator(mode="after")
    def _holds_some_time(self) -> Self:
        bounds = [each for each in (self.since, self.before) if each]
        if not (bounds or self.weekdays or self.hours):
            raise ValueError("`when` needs since, before, weekdays or hours")
        if not all(1970 < each.year < 2200 for each in bounds):
            raise ValueError("its years must lie between 1971 and 2199")
        if self.since and self.before and _order(self.since) >= _order(self.before):
            raise ValueError(f"no time is both since {_moment(self.since)} and before {_moment(self.before)}")
        return self

    def together_with(self, other: "When") -> "When":
        """Return the times that both allow, or raise a ValueError if this form cannot say that."""
        weekdays = [each for each in self.weekdays or WEEKDAYS if each in (other.weekdays or WEEKDAYS)]
        if not weekdays:
            raise ValueError("its weekdays exclude each other")
        hours = self.hours or other.hours
        if other.hours not in ("", hours):
            first, second = sorted((hours, other.hours))
            if not (first.startswith("00:00") and second.endswith("24:00")):
                raise ValueError("it can have only one range of hours")
            hours = f"{second[:5]}-{first[6:]}"
        return When(
            since=max(filter(None, (self.since, other.since)), key=_order, default=None),
            before=min(filter(None, (self.before, other.before)), key=_order, default=None),
            weekdays=tuple(weekdays) if self.weekdays or other.weekdays else (),
            hours=hours,
        )

    def words(self) -> Iterator[str]:
        """Yield phrases that the reader turns back into this."""
        if self.since and self.before and _is_a_day(self.since) and _is_a_day(self.before):
            first, last = _moment(self.since), _moment(self.before - DAY)
            yield f"on {first}" if first == last else f"from {first} through {last}"
        else:
            yield from (
                f"{name} {_moment(it)}" for name in ("since", "before") if (it := getattr(self, name))
            )
        if self.weekdays:
            yield "on " + " or ".join(f"{each.capitalize()}s" for each in self.weekdays)
        if self.hours:
            yield f"between {self.hours.replace('-', ' and ')}"


class Area(Settings):
    """Where the recording car is: `near` a latitude and longitude, or in a `box`, or both."""

    near: tuple[Latitude, Longitude] | None = None
    within_m: float = Field(default=NEAR_M, gt=0, le=2e7)
    box: tuple[Latitude, Longitude, Latitude, Longitude] | None = None  # south, west, north and east

    @field_validator("box")
    @classmethod
    def _from_any_corners(cls, box: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if box is None:
            return None
        south, west, north, east = box
        # A western edge far beyond the eastern one makes a box across the 180th meridian.
        west, east = (east, west) if 0 < west - east < 180 else (west, east)
        return min(south, north), west, max(south, north), east

    @model_validator(mode="after")
    def _is_somewhere(self) -> Self:
        if not self.near and (not self.box or self.within_m != NEAR_M):
            raise ValueError("an area needs a point to be `near`, or only a `box`")
        return self

    def together_with(self, other: "Area") -> "Area":
        """Return the places that both allow, or raise a ValueError if this form cannot say that."""
        if self != other and ((self.near and other.near) or (self.box and other.box)):
            raise ValueError("it can have only one point and one box")
        return (self if self.near else other).model_copy(update={"box": self.box or other.box})

    def words(self) -> Iterator[str]:
        """Yield phrases that the reader turns back into this."""
        if self.near:
            yield "within {} m of {}, {}".format(*map(_number, (self.within_m, *self.near)))
        if self.box:
            yield "in the box from {}, {} to {}, {}".format(*map(_number, self.box))


def _order(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _is_a_day(moment: datetime) -> bool:
    return moment.tzinfo is None and moment.time() == time()


def _moment(moment: datetime) -> str:
    return moment.date().isoformat() if _is_a_day(moment) else moment.isoformat()


def _number(value: float) -> str:
    return np.format_float_positional(value, trim="-")
