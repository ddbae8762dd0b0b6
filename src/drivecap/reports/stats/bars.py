"""The statistics as bar charts in plain words, in which each bar has the search for what it counts."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from drivecap.maneuvers.language.sentences import listed, plural
from drivecap.maneuvers.risk import HARSH, INCIDENT
from drivecap.reports.stats.distributions import MEASURES, Distribution
from drivecap.reports.stats.exposure import KindRate
from drivecap.reports.stats.summary import Statistics
from drivecap.reports.stats.tables import length_of_time
from drivecap.scene.directions import Way

_MOST_BARS = 20
# In less footage than this, one event would make a rate that no driving has.
_LEAST_HOURS, _LEAST_KM = 0.1, 1
_INCIDENTS = {"kinds": ["incident"]}
_HARSH = {"where": {"risk": {"min": HARSH, "max": round(INCIDENT - 0.01, 2)}}}


class Bar(BaseModel):
    """One bar. The search is its `query` in its `sources`, within the footage of the statistics."""

    label: str
    count: int
    length: float
    detail: str = ""
    query: dict[str, Any]
    sources: list[str] = []


class Chart(BaseModel):
    """Bars that lie below each other or, in a histogram, stand side by side."""

    title: str
    note: str
    bars: list[Bar]
    is_histogram: bool = False


def charts(figures: Statistics, kind_names: Mapping[str, str], by: str) -> list[Chart]:
    """Return each chart that has bars. `by` names what the groups are."""
    made = [
        _kinds(figures, kind_names),
        *_groups(figures, by),
        _lines(figures),
        _road_users(figures),
        *map(_histogram, figures.distributions),
    ]
    return [each for each in made if each.bars]


def _events(**fields: Any) -> dict[str, Any]:
    return {"find": {"type": "event", **fields}}


def _rates(rate: KindRate) -> str:
    if not rate.events_in_judged_hours:
        return "Found only where others may be missed, so there is no rate"
    in_time = f"{rate.events_in_judged_hours:,} in {length_of_time(rate.judged_hours)}"
    words = f"{rate.per_hour:,.1f} an hour ({in_time})" if rate.judged_hours >= _LEAST_HOURS else in_time
    if rate.judged_km >= _LEAST_KM and rate.events_in_judged_km:
        words += (
            f", {rate.per_100_km:,.1f} per 100 km ({rate.events_in_judged_km:,} in {rate.judged_km:,.1f} km)"
        )
    return words


def _without_bars(absent: list[str], unknown: list[str]) -> str:
    """Return what a chart of rates must say besides its bars."""

    def some(names: list[str]) -> str:
        return listed(names if len(names) <= _MOST_BARS else [*names[:3], f"{len(names) - 3:,} others"])

    words = "A rate counts only the footage that could be judged."
    words += f" None were found for {some(absent)}." * bool(absent)
    return words + f" Nothing could be judged for {some(unknown)}." * bool(unknown)


def _kinds(figures: Statistics, names: Mapping[str, str]) -> Chart:
    bars = [
        Bar(
            label=names[each.kind],
            count=each.events,
            length=each.events,
            detail=_rates(each),
            query=_events(kinds=[each.kind]),
        )
        for each in figures.kinds
        if each.events
    ]
    known = {each.kind: each.events for each in figures.kinds}
    absent = [names[kind] for kind, count in known.items() if not count]
    unknown = [name for kind, name in names.items() if kind not in known]
    return Chart(title="What happens", note=_without_bars(absent, unknown), bars=bars)


def _groups(figures: Statistics, by: str) -> Iterator[Chart]:
    harsh = f"A harsh event has a risk of {HARSH} or more, and is no crash or near miss. "
    for title, field, fields, note in (
        ("Crashes and near misses", "incidents", _INCIDENTS, ""),
        ("Harsh events", "harsh", _HARSH, harsh),
    ):
        rates = [(group, getattr(group, field)) for group in figures.groups]
        bars = [
            Bar(
                label=group.name,
                count=rate.events,
                length=rate.per_hour or 0,
                detail=_rates(rate),
                query=_events(**fields),
                sources=group.source_ids,
            )
            for group, rate in rates
            if rate.events
        ]
        bars.sort(key=lambda bar: -bar.length)
        absent = [group.name for group, rate in rates if not rate.events and rate.judged_hours]
        unknown = [group.name for group, rate in rates if not (rate.events or rate.judged_hours)]
        note += f"A bar's length is the rate per hour.{_cut(bars)} {_without_bars(absent, unknown)}"
        yield Chart(title=f"{title} by {by}", note=note, bars=bars[:_MOST_BARS])


def _lines(figures: Statistics) -> Chart:
    bars = []
    # One that a person added without its line has no search of its own.
    for each in (it for it in figures.lines if it.line):
        way, total = Way(each.direction, each.direction_name), sum(each.crossings.values())
        where = {"marking": each.line, "direction": each.direction or None}
        bars.append(
            Bar(
                label=", ".join(filter(None, [each.line, way.words])),
                count=total,
                length=total,
                detail=each.source,
                query=_events(kinds=["line_crossing"], **where),
                sources=[each.source],
            )
        )
    bars.sort(key=lambda bar: -bar.length)
    return Chart(title="Crossings of lines", note=_cut(bars).strip(), bars=bars[:_MOST_BARS])


def _road_users(figures: Statistics) -> Chart:
    counts = Counter[str]()
    for camera in figures.cameras:
        counts.update({name: sum(arrived) for name, arrived in camera.arrived.items()})
    sources = [each.source for each in figures.cameras]
    bars = [
        Bar(
            label=plural(name),
            count=count,
            length=count,
            query={"find": {"type": "is", "any_of": [name]}},
            sources=sources,
        )
        for name, count in counts.most_common()
    ]
    note = "Each track counts once. A search also looks at the frames, so it may find more."
    if coarse := sum(each.is_coarse for each in figures.cameras):
        note += f" {coarse:,} of the {len(sources):,} videos are too coarse to be sure of any but cars."
    return Chart(title="Road users at fixed cameras", note=note, bars=bars)


def _histogram(values: Distribution) -> Chart:
    measure = MEASURES[values.measure]
    edges = [f"{edge / measure.size:.3g}" for edge in values.bin_edges]
    bars = [
        Bar(
            label=edges[place],
            count=count,
            length=count,
            detail=f"{edges[place]} to under {edges[place + 1]} {measure.unit}".strip(),
            query=_events(where={values.measure: {"min": values.bin_edges[place], "max": top}}),
        )
        for place, (count, top) in enumerate(zip(values.bin_counts, values.bin_tops, strict=True))
    ]
    note = f"Known for {values.values:,} of the events, with a median of "
    note += f"{values.median / measure.size:.3g} {measure.unit}".strip() + "."
    note += f" Estimated from video: {values.estimates:,}." * bool(values.estimates)
    return Chart(title=measure.title, note=note, bars=bars, is_histogram=True)


def _cut(bars: list[Bar]) -> str:
    return f" These are the first {_MOST_BARS} of {len(bars):,}." * (len(bars) > _MOST_BARS)
