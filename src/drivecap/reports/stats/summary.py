"""A library's statistics, or those of a search."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from pydantic import BaseModel

from drivecap.library.recordings import SYNTHETIC
from drivecap.library.reviews import IDENTITY
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.sentences import noun
from drivecap.reports.stats.comparison import GroupRates, compared
from drivecap.reports.stats.distributions import Distribution, distributions
from drivecap.reports.stats.exposure import KindRate, count_within, odometers, rate_of
from drivecap.reports.stats.lines import LineCounts, line_counts
from drivecap.scene import EGO
from drivecap.scene.directions import Way
from drivecap.searching.coverage import Coverage, Span, unjudged_sentences
from drivecap.searching.facts.matches import Facts
from drivecap.searching.filters import Filters
from drivecap.searching.moments import KnownEvent
from drivecap.searching.query.form import Query
from drivecap.searching.results import Results

_RAREST = 10
_COUNT_STEPS_S = (2, 5, 10, 30, 60, 300, 900, 3600)
_MOST_COUNT_STEPS = 30


class Combination(BaseModel):
    """A kind of event with its side, its actor and its place, and how often that occurs."""

    kind: str
    side: str  # of a line crossing, its direction in words
    actor: str
    in_junction: bool | None
    events: int


class CameraCounts(BaseModel):
    """How many of each kind of road user a fixed camera first sees in each step of time."""

    source: str
    step_s: float
    starts_s: list[float]
    arrived: dict[str, list[int]]
    is_coarse: bool = False  # if so, it may have missed any road user but a car, or taken it for one


class Statistics(BaseModel):
    """All the figures. The footage is all that was searched, and `km` is that of `sources_with_km`."""

    reading: str  # of the search, if there is one
    moments: int | None
    sources: int
    synthetic_sources: int  # these count in the rates only if all sources are synthetic
    hours: float
    sources_with_km: int
    km: float
    kinds: list[KindRate]
    groups: list[GroupRates]  # those with the most incidents for each hour first
    distributions: list[Distribution]
    rarest: list[Combination]
    cameras: list[CameraCounts]
    lines: list[LineCounts]
    caveats: list[str]  # what could not be judged, or was assumed


def statistics(
    facts: Facts, filters: Filters, results: Results | None = None, by: str | None = None
) -> Statistics:
    """Return the figures of the sources and times that `filters` choose, or of a search's `results` there."""
    contents = facts.contents
    coverage = coverage_of(facts, filters, results)
    spans_s = spans_by_source(facts, coverage)
    caveats = [*unjudged_sentences(coverage.unjudged({})), *coverage.notes]
    events = chosen_events(facts, spans_s, results)
    driven = odometers(facts, spans_s)
    asked = (
        (kind for each in results.reading.query.conditions() for kind in getattr(each, "kinds", ()))
        if results is not None
        else ()
    )
    kinds = dict.fromkeys(
        [*events["kind"].value_counts().index, *(contents.kinds if results is None else asked)]
    )
    is_synthetic = {
        source: contents.recordings[facts.events.ids[source]].origin == SYNTHETIC for source in spans_s
    }
    # Made-up drives are full of events, and would swamp the rates of real ones.
    rated = {source: span_s for source, span_s in spans_s.items() if not is_synthetic[source]} or spans_s
    rates = []
    for kind in kinds:
        of_kind = events[events["kind"] == kind]
        rate = rate_of(facts, kind, of_kind.groupby("source")["time_s"].agg(list).to_dict(), rated, driven)
        rates.append(rate.model_copy(update={"events": len(of_kind)}))
    groups = compared(facts, events, rated, driven, by) if len(rated) > 1 or by else ()
    return Statistics(
        reading="" if results is None else results.reading.sentence,
        moments=None if results is None else results.total,
        sources=len(spans_s),
        synthetic_sources=sum(is_synthetic.values()),
        hours=sum(end_s - start_s for its in spans_s.values() for start_s, end_s in its) / 3600,
        sources_with_km=len(driven),
        km=sum(each.between(*span) for source, each in driven.items() for span in spans_s[source]) / 1000,
        kinds=[rate for rate in rates if rate.events or rate.judged_hours or results is not None],
        groups=sorted(
            groups, key=lambda each: (-(each.incidents.per_hour or 0), -(each.harsh.per_hour or 0))
        ),
        distributions=list(distributions(events)),
        rarest=_rarest(events),
        cameras=list(_camera_counts(facts, spans_s, results)),
        lines=line_counts(facts, events, spans_s if results is None else ()),
        caveats=caveats if results is None else list(results.caveats()),
    )


def coverage_of(facts: Facts, filters: Filters, results: Results | None) -> Coverage:
    """Return the footage that the filters choose, within the times and the area of a search."""
    query = filters.applied_to(Query()) if results is None else results.reading.query
    return Coverage(facts.contents, filters, query)


def spans_by_source(facts: Facts, coverage: Coverage) -> dict[int, list[Span]]:
    """Return the covered spans by each source's number."""
    return {facts.events.sources[each]: spans for each, spans in coverage.spans.items()}


def chosen_events(facts: Facts, spans_s: dict[int, list[Span]], results: Results | None) -> pd.DataFrame:
    """Return the standing events in those spans, or those of the results, each once and with its `source`."""
    sources = facts.events.sources
    events = facts.events.rows.assign(source=facts.events.rows["recording_id"].map(sources))
    keys = list(events[["source", *IDENTITY]].itertuples(index=False, name=None))
    if results is None:
        is_chosen = [bool(count_within([t], spans_s.get(source, ()))) for source, *_, t in keys]
    else:
        found = {_key(sources[each.source_id], event) for each in results for event in each.events}
        is_chosen = [key in found for key in keys]
    return events[np.array(is_chosen, dtype=bool)]


def is_fixed_camera(facts: Facts, source: int) -> bool:
    """Tell whether a source was filmed by a fixed camera."""
    return source in facts.progress and facts.progress[source].details["lacks"].get("ego") == FIXED_CAMERA


def _key(source: int, event: KnownEvent) -> tuple[Any, ...]:
    return source, *(getattr(event, name) for name in IDENTITY)


def _rarest(events: pd.DataFrame) -> list[Combination]:
    counts = Counter(
        (
            each.kind,
            Way.of(each.direction, each.direction_name).words or each.side,
            "ego" if each.track_id == EGO else noun(each.category),
            _flag(each.in_junction),
        )
        for each in events.itertuples()
    )
    rarest = sorted(counts.items(), key=lambda item: (item[1], str(item[0])))[:_RAREST]
    return [
        Combination(kind=kind, side=side, actor=actor, in_junction=in_junction, events=count)
        for (kind, side, actor, in_junction), count in rarest
    ]


def _flag(value: Any) -> bool | None:
    return None if pd.isna(value) else bool(value)


def _camera_counts(
    facts: Facts, spans_s: dict[int, list[Span]], results: Results | None
) -> Iterator[CameraCounts]:
    """Yield each fixed camera's counts: of everyone, or of those whom the results are about."""
    found: dict[str, list[str]] = defaultdict(list)
    for moment in results or ():
        found[moment.source_id] += moment.track_ids[:1]
    for source, spans in spans_s.items():
        start_s, end_s = spans[0][0], spans[-1][1]
        recording = facts.contents.recordings[facts.events.ids[source]]
        if not is_fixed_camera(facts, source) or (results is not None and not found[recording.id]):
            continue
        if (states := facts.states_of(source)).is_empty():
            continue
        states = states.filter(
            pl.col("track_id") != EGO, pl.any_horizontal(pl.col("time_s").is_between(*it) for it in spans)
        )
        states = states if results is None else states.filter(pl.col("track_id").is_in(found[recording.id]))
        firsts = states.group_by("track_id").agg(pl.col("time_s").min(), pl.col("category").first())
        counts = _counts(recording.log_id, firsts.select("category", "time_s").rows(), start_s, end_s)
        yield counts.model_copy(update={"is_coarse": "detail" in facts.progress[source].details["lacks"]})


def _counts(source: str, arrivals: Sequence[tuple[str, float]], start_s: float, end_s: float) -> CameraCounts:
    step_s = next(
        (each for each in _COUNT_STEPS_S if end_s - start_s <= each * _MOST_COUNT_STEPS), _COUNT_STEPS_S[-1]
    )
    starts_s = np.arange(start_s, end_s, step_s)
    arrived: dict[str, list[int]] = defaultdict(lambda: [0] * len(starts_s))
    for category, time_s in sorted(arrivals):
        arrived[noun(category)][int(np.searchsorted(starts_s, time_s, "right")) - 1] += 1
    return CameraCounts(source=source, step_s=step_s, starts_s=starts_s.tolist(), arrived=arrived)
