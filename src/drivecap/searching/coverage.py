"""The stretches of the library that a search covers, by its sources, tags, times and area."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta, tzinfo

import numpy as np

from drivecap.counting import counted
from drivecap.library.contents import Contents
from drivecap.library.recordings import Recording
from drivecap.maneuvers.series import runs
from drivecap.maneuvers.unknown_notes import HOW_TO_STATE_A_START
from drivecap.scene import STEP_S
from drivecap.scene.world import WallClock
from drivecap.searching.candidates import Candidate
from drivecap.searching.filters import Filters
from drivecap.searching.query.form import Query
from drivecap.searching.query.limits import DAY, WEEKDAYS, Area, When
from drivecap.sources.time_zones import time_zone

Span = tuple[float, float]

_AFTER_AN_UPGRADE = "or was last indexed by a release that kept none"
NO_CLOCK = f"it tells no date and time, {_AFTER_AN_UPGRADE}"
NO_ROUTE = f"it tells no latitude and longitude, {_AFTER_AN_UPGRADE}"
LOST_FIX = "it has no GPS fix for part of the time"
_EARTH_RADIUS_M = 6_371_009


class Coverage:
    """The `spans` of each recording that count. `chosen` has their ids, or is None for the whole library."""

    def __init__(self, contents: Contents, filters: Filters, query: Query) -> None:
        self.contents, self.filters = contents, filters
        self.is_limited = query != query.unlimited
        self._when, self._area = query.when, query.area
        self._zone = time_zone(filters.timezone) if filters.timezone else None  # None is this machine's
        self._unknown: dict[str, str] = {}
        chosen = filters.chosen(contents)
        self._asked = [each for each in contents.recordings.values() if chosen is None or each.id in chosen]
        self.spans = {each.id: spans for each in self._asked if (spans := self._spans_of(each))}
        self.chosen = set(self.spans) if self.is_limited else chosen

    @property
    def notes(self) -> list[str]:
        """Sentences on what was assumed in order to compare clocks."""
        if not (when := self._when):
            return []
        clocks = [(each.log_id, clock) for each in self._asked if (clock := each.wall_clock)]
        bounds = [each for each in (when.since, when.before) if each]
        is_local = when.weekdays or when.hours or not all(each.tzinfo for each in bounds)
        zone = (
            f"this machine's zone ({datetime.now().astimezone().tzname()}); the filter timezone names another"
        )
        assumed = {
            f"The start of {{}} is a guess; {HOW_TO_STATE_A_START}.": lambda it: it.guessed_from,
            f"For {{}} with only UTC, days and hours are those of {zone}.": (
                lambda it: is_local and not it.is_local and not self._zone
            ),
            f"The clock of {{}} has no zone, and is taken to be in {zone}.": (
                lambda it: any(each.tzinfo for each in bounds) and not it.start.tzinfo and not self._zone
            ),
        }
        named = {words: [name for name, it in clocks if holds(it)] for words, holds in assumed.items()}
        return [words.format(_some(names)) for words, names in named.items() if names]

    def order_notes(self) -> list[str]:
        """Return sentences on the sources that have no sure place in an order of time."""
        clocks = [(each.log_id, each.wall_clock) for each in self._asked if each.id in self.spans]
        notes = []
        if timeless := [name for name, clock in clocks if not clock]:
            notes.append(f"No date and time are known for {_some(timeless)}, so such moments come last.")
        zoneless = [name for name, clock in clocks if clock and not clock.start.tzinfo]
        if 0 < len(zoneless) < len(clocks) - len(timeless) and not self._zone:
            notes.append(f"The clock of {_some(zoneless)} has no zone, and is sorted as this machine's.")
        return notes

    def unjudged(self, others: Mapping[str, str]) -> dict[str, list[str]]:
        """Return names by the reason, commonest first, for what this and `others`, by id, cannot tell."""
        names = defaultdict(list)
        for recording_id, reason in (self._unknown | dict(others)).items():
            names[reason].append(self.contents.recordings[recording_id].log_id)
        return {why: sorted(names[why]) for why in sorted(names, key=lambda why: (-len(names[why]), why))}

    def start_s(self, recording_id: str) -> float:
        """Return a recording's start as a Unix time to sort by, which is infinite if it is unknown."""
        clock = self.contents.recordings[recording_id].wall_clock
        return clock.start.replace(tzinfo=clock.start.tzinfo or self._zone).timestamp() if clock else math.inf

    def span_at(self, recording_id: str, start_s: float, end_s: float) -> Span | None:
        """Return the first span that shares time with a stretch."""
        return next(
            (it for it in self.spans.get(recording_id, ()) if it[0] <= end_s and start_s <= it[1]), None
        )

    def inside(self, candidates: Iterable[Candidate]) -> Iterator[Candidate]:
        """Yield the covered part of each candidate. An event counts by its defining moment."""
        for each in (it.clipped(*self.filters.span_s) for it in candidates):
            span = self.span_at(each.recording_id, each.time_s, each.time_s)
            if not self.is_limited or (span and each.events):
                yield each
            elif not each.events and (
                span := span or self.span_at(each.recording_id, each.start_s, each.end_s)
            ):
                yield replace(each.clipped(*span), time_s=min(max(each.time_s, span[0]), span[1]))

    def _spans_of(self, recording: Recording) -> list[Span]:
        spans = _common([self.filters.span_s], [(0, recording.duration_s)])
        if spans and self._when:
            if clock := recording.wall_clock:
                spans = _common(spans, _during(self._when, clock, recording.duration_s, self._zone))
            else:
                self._unknown[recording.id] = NO_CLOCK
        if spans and self._area:
            if route := self.contents.route(recording.id):
                time_s = np.arange(spans[0][0], spans[-1][1] + STEP_S / 2, STEP_S)
                degrees = route.at(time_s)
                is_in = _is_in(self._area, degrees)
                if _common(spans, _runs(time_s, np.isnan(degrees[:, 0]))):
                    self._unknown.setdefault(recording.id, LOST_FIX)
                elif not is_in.any():
                    # It was never there, so its clock does not matter.
                    self._unknown.pop(recording.id, None)
                    return []
                spans = _common(spans, _runs(time_s, is_in))
            else:
                self._unknown.setdefault(recording.id, NO_ROUTE)
        return spans if self._unknown.get(recording.id, LOST_FIX) == LOST_FIX else []


def unjudged_sentences(unjudged: Mapping[str, Sequence[str]]) -> list[str]:
    """Return a sentence for each reason for which some sources could not be judged."""
    return [
        f"{_some(names)} could not be judged, or not throughout: {why}." for why, names in unjudged.items()
    ]


def _some(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'source')} ({names[0]}{', ...' if names[1:] else ''})"


def _during(when: When, clock: WallClock, duration_s: float, zone: tzinfo | None) -> list[Span]:
    """Return the spans of a recording that lie in these times. Hours past midnight go with the day before."""
    # A clock without a zone is compared by its face, which no change to summer time moves.
    local = (clock.start.tzinfo or UTC) if clock.is_local else zone
    start = clock.start.replace(tzinfo=clock.start.tzinfo or UTC)

    def time_s(moment: datetime) -> float:
        if moment.tzinfo and not clock.start.tzinfo:
            moment = moment.astimezone(zone).replace(tzinfo=None)
        return moment.replace(tzinfo=moment.tzinfo or local).timestamp() - start.timestamp()

    bounds = [(time_s(when.since) if when.since else 0, time_s(when.before) if when.before else duration_s)]
    first, last = (
        timedelta(hours=int(it[:2]), minutes=int(it[3:])) for it in (when.hours or "00:00-24:00").split("-")
    )
    first_day = datetime.combine(start.astimezone(local), time()) - DAY
    daily: list[Span] = []
    for day in (first_day + number * DAY for number in range(int(duration_s // 86_400) + 3)):
        if WEEKDAYS[day.weekday()] in (when.weekdays or WEEKDAYS):
            from_s, to_s = time_s(day + first), time_s(day + last + DAY * (last < first))
            daily.append((daily.pop()[0] if daily and daily[-1][1] == from_s else from_s, to_s))
    return _common(bounds, daily)


def _is_in(area: Area, degrees: np.ndarray) -> np.ndarray:
    latitude_deg, longitude_deg = degrees.T
    is_in = np.isfinite(latitude_deg)
    if area.near:
        (latitude, longitude), (to_latitude, to_longitude) = np.radians(degrees.T), np.radians(area.near)
        across = np.cos(latitude) * np.cos(to_latitude) * np.sin((longitude - to_longitude) / 2) ** 2
        haversine = np.sin((latitude - to_latitude) / 2) ** 2 + across
        is_in &= haversine <= np.sin(area.within_m / _EARTH_RADIUS_M / 2) ** 2
    if area.box:
        south, west, north, east = area.box
        is_in &= (south <= latitude_deg) & (latitude_deg <= north)
        is_in &= (longitude_deg - west) % 360 <= east - west + 360 * (east < west)
    return is_in


def _runs(time_s: np.ndarray, holds: np.ndarray) -> list[Span]:
    return [
        (float(time_s[first] - STEP_S / 2), float(time_s[stop - 1] + STEP_S / 2))
        for first, stop in runs(holds)
    ]


def _common(ones: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    spans = ((max(one[0], other[0]), min(one[1], other[1])) for one in ones for other in others)
    return [(float(start_s), float(end_s)) for start_s, end_s in spans if start_s < end_s]
