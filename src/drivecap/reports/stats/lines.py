"""The crossings of each fixed camera's lines, counted by direction."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd
from pydantic import BaseModel

from drivecap.maneuvers.language.sentences import noun
from drivecap.maneuvers.roadside.zones import LINE_CROSSING
from drivecap.scene.directions import Way
from drivecap.searching.facts.matches import Facts


class LineCounts(BaseModel):
    """How often each kind of road user crosses one line in one direction."""

    source: str
    line: str
    direction: str  # empty where it is not known
    direction_name: str
    crossings: dict[str, int]


def line_counts(facts: Facts, events: pd.DataFrame, whole: Iterable[int]) -> list[LineCounts]:
    """Count the crossings among `events`. The sources that are counted `whole` list unused ways too."""
    contents, ids = facts.contents, facts.events.ids
    counts = {
        (ids[source], line, way): Counter[str]()
        for source in whole
        for line, ways in contents.ways(ids[source]).items()
        for way in ways.values()
    }
    for each in events[events["kind"] == LINE_CROSSING.name].fillna({"marking": ""}).itertuples():
        key = (each.recording_id, each.marking, Way.of(each.direction, each.direction_name))
        counts.setdefault(key, Counter())[noun(each.category, "other")] += 1
    rows = (
        LineCounts(source=contents.recordings[each].log_id, line=line, crossings=its, **way._asdict())
        for (each, line, way), its in counts.items()
    )
    return sorted(rows, key=lambda row: (row.source, row.line, row.direction))
