"""The page of some moments: on a map, and in a table for each group."""

from collections.abc import Sequence

import pandas as pd

from drivecap.counting import counted
from drivecap.library.contents import Contents
from drivecap.library.tags import in_words
from drivecap.reports.pages.maps import Pin, map_of
from drivecap.reports.pages.templates import template
from drivecap.reports.stats.comparison import group_names
from drivecap.searching.moments import Moment, clock_words
from drivecap.searching.results import Results

_MOST_NUMBERED = 99


def render_moments(contents: Contents, moments: Sequence[Moment], by: str | None, tiles: str | None) -> str:
    """Return one HTML page, which numbers the moments in their order and draws their sources' routes."""
    spans = {each.source_id: [(0.0, contents.recordings[each.source_id].duration_s)] for each in moments}
    groups = group_names(contents, spans, by)
    rows, pins = [], []
    for rank, each in enumerate(moments, 1):
        when, group = clock_words(each.clock_time, each.clock_guess), groups[each.source_id]
        row = {"#": rank, "when": when or "unknown", "risk": "" if each.risk is None else f"{each.risk:.2f}"}
        row |= {"what": each.caption + " (similar)" * (each.match == "similar"), "where": "unknown"}
        if each.latitude is not None and each.longitude is not None:
            words = f"{rank}. {each.source}, {when or f'{each.time_s:.1f} s'}: {each.caption}"
            label = str(rank) if rank <= _MOST_NUMBERED else ""
            pins.append(Pin(each.latitude, each.longitude, group, words, each.risk or 0, label))
            row["where"] = f"{each.latitude:.5f}, {each.longitude:.5f}"
        rows.append(row | {"source": f"{each.source} at {each.time_s:.1f} s", "tags": in_words(each.tags)})
    caveats = list(moments.caveats()) if isinstance(moments, Results) else []
    if unplaced := len(moments) - len(pins):
        caveats.append(f"The map lacks {counted(unplaced, 'moment')}, whose place is not known.")
    names = [groups[each.source_id] if by else "Moments" for each in moments]
    return template("moments.html").render(
        heading=counted(len(moments), "moment") + (f" by {by}" if by else ""),
        reading=moments.reading.sentence if isinstance(moments, Results) else "",
        caveats=caveats,
        map=map_of(contents, spans, groups, pins, tiles),
        tables=pd.DataFrame(rows).groupby(pd.Series(names), sort=False),
    )
