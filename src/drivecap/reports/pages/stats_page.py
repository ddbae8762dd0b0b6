"""The statistics page."""

from collections.abc import Sequence

from drivecap.rendering.thumbnails import jpeg_url
from drivecap.reports.pages import stats_charts
from drivecap.reports.pages.templates import template
from drivecap.reports.stats.summary import Statistics
from drivecap.reports.stats.tables import CAMERAS, DISTRIBUTIONS, GROUPS, KINDS, headline, tables
from drivecap.reports.stats.trip import Trip

_MOST_CAMERA_CHARTS = 30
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


def render_stats(figures: Statistics, trip: Trip | None, caveats: Sequence[str]) -> str:
    """Return the statistics as one HTML page that needs no other file."""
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
        caveats=caveats,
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
