"""The statistics page."""

from drivecap.counting import counted
from drivecap.library.contents import Record
from drivecap.rendering.thumbnails import jpeg_url
from drivecap.reports.pages import stats_charts
from drivecap.reports.pages.maps import Pin, map_of
from drivecap.reports.pages.templates import template
from drivecap.reports.stats.comparison import group_names
from drivecap.reports.stats.summary import chosen_events, coverage_of, spans_by_source, statistics
from drivecap.reports.stats.tables import CAMERAS, DISTRIBUTIONS, GROUPS, KINDS, headline, tables
from drivecap.reports.stats.trip import trip_of
from drivecap.searching.event_sentence import sentence
from drivecap.searching.facts.matches import Facts
from drivecap.searching.filters import Filters
from drivecap.searching.moments import clock_words
from drivecap.searching.results import Results

_MOST_CAMERA_CHARTS = 30
_MOST_PINS = 2000
_NOTES = {
    KINDS: (
        "A rate counts only the footage in which that kind could be judged, and the events in that footage. "
        "Kilometers need measured speeds."
    ),
    GROUPS: "A harsh event has a risk of 0.5 or more, and is no incident. At most 20 rows are shown.",
    DISTRIBUTIONS: "Estimates are the values that were read from video.",
    CAMERAS: (
        "Each road user counts once, when it is first seen. The first step holds all who were already there."
    ),
}


def render_stats(
    facts: Facts,
    filters: Filters,
    results: Results | None = None,
    by: str | None = None,
    tiles: str | None = None,
) -> str:
    """Return the `statistics` as one HTML page that needs no other file, unless `tiles` names some."""
    figures, trip = statistics(facts, filters, results, by), trip_of(facts, filters, results)
    coverage = coverage_of(facts, filters, results)
    groups = group_names(facts.contents, coverage.spans, by)
    events = chosen_events(facts, spans_by_source(facts, coverage), results)
    shown = events.dropna(subset="latitude").nlargest(_MOST_PINS, "risk")
    pins = [_pin(each, groups[each["recording_id"]], facts) for each in shown.to_dict("records")]
    lacking = counted(len(events) - len(pins), "event")
    charts = {
        KINDS: [("", stats_charts.kinds_chart(figures.kinds))]
        if any(k.events for k in figures.kinds)
        else [],
        DISTRIBUTIONS: [("", stats_charts.distribution_chart(each)) for each in figures.distributions],
        CAMERAS: [
            (each.source, stats_charts.camera_chart(each)) for each in figures.cameras[:_MOST_CAMERA_CHARTS]
        ],
    }
    has_path = trip is not None and len(trip.path) > 1
    return template("stats.html").render(
        figures=figures,
        headline=headline(figures),
        caveats=figures.caveats,
        map=map_of(facts.contents, coverage.spans, groups, pins, tiles),
        off_the_map=f"It lacks {lacking}: those without a place, and all but the {_MOST_PINS:,} riskiest."
        * (len(pins) < len(events)),
        tables=tables(figures),
        notes=_NOTES,
        charts=charts,
        trip=trip,
        trip_charts={"The route": stats_charts.route_chart(trip), "The speed": stats_charts.speed_chart(trip)}
        if trip and has_path
        else {},
        moments=[
            (each, each.picture and jpeg_url(each.picture, 640)) for each in (trip.riskiest if trip else ())
        ],
    )


def _pin(event: Record, group: str, facts: Facts) -> Pin:
    when = clock_words(event["clock_time"], event["clock_guess"]) or f"{event['time_s']:.1f} s"
    words = f"{event['log_id']}, {when}: {sentence(event, facts.contents.wordings)} Risk {event['risk']:.2f}"
    return Pin(event["latitude"], event["longitude"], group, words, event["risk"])
