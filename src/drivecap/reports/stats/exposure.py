"""The amount of footage, in time and in distance, and where each kind is known."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from drivecap.library.contents import Contents
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.coverage import Span
from drivecap.searching.facts.matches import Facts


@dataclass(frozen=True)
class Odometer:
    """How far the ego has come by each time."""

    time_s: np.ndarray
    travel_m: np.ndarray

    def between(self, start_s: float, end_s: float) -> float:
        """Return the distance that it drove in a stretch."""
        first_m, last_m = np.interp([start_s, end_s], self.time_s, self.travel_m)
        return float(last_m - first_m)


class KindRate(BaseModel):
    """How often one kind occurs. A rate counts only the footage, and the events, where it can be told."""

    kind: str
    events: int
    judged_hours: float
    events_in_judged_hours: int
    per_hour: float | None
    judged_km: float
    events_in_judged_km: int
    per_100_km: float | None


def odometers(facts: Facts, sources: Collection[int]) -> dict[int, Odometer]:
    """Return one for each source whose ego has measured speeds. Video alone gives none."""
    found = {}
    for states in facts.state_batches(sources):
        egos = states.filter(pl.col("track_id") == EGO, "is_scaled", pl.col("speed_mps").is_finite())
        for (source,), rows in egos.select("source", "tick", "speed_mps").group_by("source"):
            ticks, speed_mps = rows["tick"].to_numpy(), rows["speed_mps"].to_numpy().astype(float)
            steps_m = (speed_mps[1:] + speed_mps[:-1]) / 2 * TICK_S * (np.diff(ticks) == 1)
            found[source] = Odometer(ticks * TICK_S, np.cumsum([0, *steps_m]))
    return found


def judged_spans(contents: Contents, recording_id: str, kind: str, within_s: Span) -> list[Span]:
    """Return the parts of a stretch in which a kind of event could be told."""
    if contents.why_unknown(recording_id, kind):
        return []
    start_s, end_s = within_s
    spans = []
    unknown = (each for each in contents.unknown_stretches(recording_id) if kind in each.kinds)
    for stretch in sorted(unknown, key=lambda each: each.start_s):
        spans.append((start_s, min(stretch.start_s, end_s)))
        start_s = max(start_s, stretch.end_s)
    return [span for span in (*spans, (start_s, end_s)) if span[0] < span[1]]


def count_within(times_s: Sequence[float], spans: Sequence[Span]) -> int:
    """Return how many of the times lie in one of the spans."""
    return sum(any(start_s <= time_s <= end_s for start_s, end_s in spans) for time_s in times_s)


def rate_of(
    facts: Facts,
    kind: str,
    times_s: Mapping[Any, list[float]],
    spans_s: dict[int, list[Span]],
    driven: dict[int, Odometer],
) -> KindRate:
    """Return the rates of events at these times of each source, where in those spans a kind could be told."""
    hours = km = 0.0
    in_hours = in_km = 0
    for source, its in spans_s.items():
        judged = [
            it for span in its for it in judged_spans(facts.contents, facts.events.ids[source], kind, span)
        ]
        count = count_within(times_s.get(source, ()), judged)
        hours += sum(end_s - start_s for start_s, end_s in judged) / 3600
        in_hours += count
        if source in driven:
            km += sum(driven[source].between(*span_s) for span_s in judged) / 1000
            in_km += count
    return KindRate(
        kind=kind,
        events=sum(len(times_s.get(source, ())) for source in spans_s),
        judged_hours=hours,
        events_in_judged_hours=in_hours,
        per_hour=in_hours / hours if hours else None,
        judged_km=km,
        events_in_judged_km=in_km,
        per_100_km=100 * in_km / km if km > 0.001 else None,
    )
