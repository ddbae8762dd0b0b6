"""The statistics as tables of text, which the command prints and the page shows."""

import pandas as pd

from drivecap.counting import counted
from drivecap.reports.stats.distributions import MEASURES
from drivecap.reports.stats.summary import Statistics
from drivecap.scene.directions import DIRECTION_WORDS

KINDS = "Events by kind"
GROUPS = "Incidents and harsh events, worst first"
_MOST_GROUPS = 20
DISTRIBUTIONS = "Distributions over the events"
CAMERAS = "Road users at fixed cameras"
LINES = "Crossings by line and direction"
_UNKNOWN = "-"
_CANNOT_TELL = "?"


def length_of_time(hours: float) -> str:
    """Return words such as "2.5 hours" or "0.3 minutes"."""
    return f"{hours:,.1f} hours" if hours >= 1 else f"{_amount(60 * hours)} minutes"


def headline(figures: Statistics) -> str:
    """Return a sentence on how much footage there is."""
    words = f"{counted(figures.sources, 'source')}, {length_of_time(figures.hours)}"
    if figures.sources_with_km:
        some = (
            ""
            if figures.sources_with_km == figures.sources
            else f" in the {figures.sources_with_km:,} with measured speeds"
        )
        words += f", {figures.km:,.2f} km{some}"
    if (synthetic := figures.synthetic_sources) == figures.sources > 0:
        words += ". All are synthetic, so the rates say nothing of real driving"
    elif synthetic:
        words += f". The rates leave out {counted(synthetic, 'synthetic drive')}"
    return words + (
        "." if figures.moments is None else f". The search finds {counted(figures.moments, 'moment')}."
    )


def tables(figures: Statistics) -> dict[str, pd.DataFrame]:
    """Return each table that has rows, by its title."""
    kinds = [
        {
            "kind": each.kind,
            "all events": f"{each.events:,}",
            "hours judged": _amount(each.judged_hours, 3),
            "events in those hours": f"{each.events_in_judged_hours:,}",
            "per hour": _amount(each.per_hour),
            "km judged": _amount(each.judged_km, 2),
            "events in those km": f"{each.events_in_judged_km:,}",
            "per 100 km": _amount(each.per_100_km),
        }
        for each in figures.kinds
    ]
    groups = [
        {"name": each.name, "sources": f"{each.sources:,}"}
        | {
            column: value
            for what, rate in (("incidents", each.incidents), ("harsh events", each.harsh))
            for column, value in (
                (what, f"{rate.events:,}" if rate.events or rate.judged_hours else _UNKNOWN),
                (f"{what} per hour", _amount(rate.per_hour)),
                (f"{what} per 100 km", _amount(rate.per_100_km)),
            )
        }
        for each in figures.groups[:_MOST_GROUPS]
    ]
    distributions = [
        {
            "measure": MEASURES[each.measure].title,
            "values": f"{each.values:,}",
            "estimates": f"{each.estimates:,}",
        }
        | {
            name: _number(
                getattr(each, name) / MEASURES[each.measure].size, 2 if each.measure == "risk" else 1
            )
            for name in ("min", "p10", "median", "p90", "max")
        }
        for each in figures.distributions
    ]
    places = {True: "in a junction", False: "outside junctions", None: _UNKNOWN}
    rarest = [
        each.model_dump(exclude={"in_junction", "events"})
        | {"place": places[each.in_junction], "events": each.events}
        for each in figures.rarest
    ]
    nouns = dict.fromkeys(name for each in figures.cameras for name in each.arrived)
    cameras = [
        {"camera": each.source}
        | {name: sum(each.arrived.get(name, ())) or (_CANNOT_TELL if each.is_coarse else 0) for name in nouns}
        | ({"footage": "too coarse to be sure of any but cars"} if each.is_coarse else {})
        for each in figures.cameras
    ]
    is_coarse = any(each.is_coarse for each in figures.cameras)
    made = {
        KINDS: pd.DataFrame(kinds),
        GROUPS: pd.DataFrame(groups),
        DISTRIBUTIONS: pd.DataFrame(distributions),
        "The rarest combinations": pd.DataFrame(rarest),
        CAMERAS: pd.DataFrame(cameras, columns=["camera", *nouns, *["footage"] * is_coarse]).fillna(""),
        LINES: _line_table(figures),
    }
    return {title: rows for title, rows in made.items() if len(rows)}


def _line_table(figures: Statistics) -> pd.DataFrame:
    nouns = sorted({name for each in figures.lines for name in each.crossings})
    coarse = {each.source for each in figures.cameras if each.is_coarse}
    rows = []
    for each in figures.lines:
        words = DIRECTION_WORDS.get(each.direction, "not known")
        none = _CANNOT_TELL if each.source in coarse else 0
        rows.append(
            {
                "camera": each.source,
                "line": each.line or _UNKNOWN,
                "direction": f"{each.direction_name} ({words})" if each.direction_name else words,
                "all": sum(each.crossings.values()),
            }
            | {name: each.crossings.get(name, 0 if name == "car" else none) for name in nouns}
        )
    return pd.DataFrame(rows)


def _amount(value: float | None, digits: int = 1) -> str:
    """Return a number that reads as zero only if it is."""
    return f"<{10**-digits:.{digits}f}" if value and not round(value, digits) else _number(value, digits)


def _number(value: float | None, digits: int = 1) -> str:
    return _UNKNOWN if value is None else f"{value:,.{digits}f}"
