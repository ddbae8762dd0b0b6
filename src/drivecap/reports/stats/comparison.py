"""Folders or sources side by side, by their incidents and their harsh events."""

from collections import defaultdict
from collections.abc import Iterator
from os.path import commonpath
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import BaseModel

from drivecap.maneuvers.risk import HARSH
from drivecap.reports.stats.exposure import KindRate, Odometer, Span, rate_of
from drivecap.searching.facts.matches import Facts

Grouping = Literal["folder", "source"]


class GroupRates(BaseModel):
    """How often one folder or source has an incident, and another event with a risk of 0.5 or more."""

    name: str
    sources: int
    incidents: KindRate
    harsh: KindRate


def compared(
    facts: Facts,
    events: pd.DataFrame,
    spans_s: dict[int, Span],
    driven: dict[int, Odometer],
    by: Grouping | None,
) -> Iterator[GroupRates]:
    """Yield each group's rates. Without `by`, groups are folders if there are several, or else sources."""
    recordings = {source: facts.contents.recordings[facts.events.ids[source]] for source in spans_s}
    folders = {source: each.source.path.parent for source, each in recordings.items()}
    groups: dict[str, dict[int, Span]] = defaultdict(dict)
    is_by_folder = by == "folder" or (by is None and len(set(folders.values())) > 1)
    # A report holds no more of a path than tells its folders apart.
    above = Path(commonpath([each.parent for each in folders.values()])) if folders else Path()
    for source, span_s in spans_s.items():
        name = folders[source].relative_to(above).as_posix() if is_by_folder else recordings[source].log_id
        groups[name][source] = span_s
    is_incident = events["kind"] == "incident"
    incidents, harsh = (
        rows.groupby("source")["time_s"].agg(list).to_dict()
        for rows in (events[is_incident], events[~is_incident & (events["risk"] >= HARSH)])
    )
    for name, its_spans_s in groups.items():
        yield GroupRates(
            name=name,
            sources=len(its_spans_s),
            incidents=rate_of(facts, "incident", incidents, its_spans_s, driven),
            # Wherever a swerve can be told, the car's own motion is known.
            harsh=rate_of(facts, "swerve", harsh, its_spans_s, driven).model_copy(update={"kind": "harsh"}),
        )
