"""The joining of consecutive windows' findings, so that nothing is lost or counted twice."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drivecap.maneuvers.events import event_table
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.stitching import greedy_matching
from drivecap.maneuvers.unknowns import NO_POSES
from drivecap.scene import STEP_S

# Two windows time one event alike to within this.
SLACK_S = 1.0
# What lasts this long on both sides of a seam is seen by both windows, if under different track ids.
_LASTING_S = 10.0

Row = dict[str, Any]


@dataclass(frozen=True)
class Window:
    """What was found in and around one stretch. The stretches of a drive follow without overlap."""

    start_s: float
    end_s: float
    findings: Findings


@dataclass(frozen=True)
class _Report:
    """An event as one window saw it, and whether its defining moment is in that window's stretch."""

    row: Row
    is_inside: bool


def join_windows(windows: Sequence[Window]) -> Findings:
    """Return the findings of a whole drive from those of its windows, which are in order of time."""
    rows = [row for reports in _same_events(windows) if (row := _one_event(reports))]
    rows.sort(key=lambda row: (row["time_s"], row["kind"], row["track_id"]))
    unknown_kinds = {
        kind: _main_reason([window.findings.unknown_kinds[kind] for window in windows])
        for kind in windows[0].findings.unknown_kinds
        if all(kind in window.findings.unknown_kinds for window in windows)
    }
    return Findings(event_table(rows), unknown_kinds, _unknown_stretches(windows, unknown_kinds))


def _main_reason(reasons: list[str]) -> str:
    """Return the commonest reason. Missing poses count last, since they hide whatever else is missing."""
    return max(dict.fromkeys(reasons), key=lambda reason: (reason != NO_POSES, reasons.count(reason)))


def _same_events(windows: Sequence[Window]) -> list[list[_Report]]:
    """Return each event's reports, one from every window whose stretch it touches."""
    events: list[list[_Report]] = []
    open_events: list[list[_Report]] = []
    for window in windows:
        low_s = window.start_s - SLACK_S
        high_s = window.end_s + SLACK_S
        table = window.findings.events
        rows = table[(table["end_s"] >= low_s) & (table["start_s"] <= high_s)].to_dict("records")
        earlier = _pairs([reports[-1].row for reports in open_events], rows, window.start_s)
        continued = [open_events[earlier[index]] if index in earlier else [] for index in range(len(rows))]
        events += [reports for reports in continued if not reports]
        for reports, row in zip(continued, rows, strict=True):
            reports.append(_Report(row, low_s <= row["time_s"] <= high_s))
        open_events = [reports for reports in continued if reports[-1].row["end_s"] >= high_s - 3 * SLACK_S]
    return events


def _pairs(earlier: list[Row], later: list[Row], seam_s: float) -> dict[int, int]:
    """Return the index in `earlier` of each event that both hold, by its index in `later`."""
    candidates = []
    for new, row in enumerate(later):
        if row["start_s"] > seam_s + 2 * SLACK_S:
            continue
        for old, other in enumerate(earlier):
            if (row["kind"], row["side"]) != (other["kind"], other["side"]):
                continue
            apart_s = abs(row["time_s"] - other["time_s"])
            shared_s = min(
                seam_s - max(row["start_s"], other["start_s"]), min(row["end_s"], other["end_s"]) - seam_s
            )
            is_same_track = row["track_id"] == other["track_id"]
            if (is_same_track and (apart_s <= SLACK_S or shared_s >= -SLACK_S)) or shared_s >= _LASTING_S:
                candidates.append((not is_same_track, apart_s, new, old))
    return greedy_matching((new, old) for _, _, new, old in sorted(candidates))


def _one_event(reports: list[_Report]) -> Row | None:
    """Return the event as the window of its defining moment saw it, from its very start to its very end."""
    inside = [report.row for report in reports if report.is_inside]
    if not inside and len(reports) == 1:
        return None
    row = inside[0] if inside else reports[len(reports) // 2].row
    start_s = min(reports[0].row["start_s"], row["time_s"])
    end_s = max(reports[-1].row["end_s"], row["time_s"])
    if start_s >= row["start_s"] - SLACK_S and end_s <= row["end_s"] + SLACK_S:
        return row
    min_ttc_s = np.fmin.reduce([report.row["min_ttc_s"] for report in reports])
    return row | {"start_s": start_s, "end_s": end_s, "min_ttc_s": min_ttc_s}


def _unknown_stretches(
    windows: Sequence[Window], unknown_kinds: dict[str, str]
) -> tuple[UnknownStretch, ...]:
    """Return the windows' unknown stretches, joined where they meet, for kinds that are known elsewhere."""
    joined: dict[tuple[tuple[str, ...], str], list[UnknownStretch]] = defaultdict(list)
    for window in windows:
        for stretch in sorted(_stretches_of(window), key=lambda stretch: stretch.start_s):
            kinds = tuple(kind for kind in stretch.kinds if kind not in unknown_kinds)
            start_s = max(stretch.start_s, window.start_s)
            end_s = min(stretch.end_s, window.end_s)
            if not kinds or end_s <= start_s:
                continue
            alike = joined[tuple(sorted(kinds)), stretch.reason]
            if alike and start_s <= alike[-1].end_s + 1.5 * STEP_S:
                alike[-1] = replace(alike[-1], end_s=max(end_s, alike[-1].end_s))
            else:
                alike.append(UnknownStretch(start_s, end_s, kinds, stretch.reason))
    stretches = (stretch for alike in joined.values() for stretch in alike)
    return tuple(sorted(stretches, key=lambda stretch: (stretch.start_s, stretch.kinds)))


def _stretches_of(window: Window) -> Iterator[UnknownStretch]:
    """Yield the window's unknown stretches, and one over all of it for the kinds that it cannot show."""
    yield from window.findings.unknown_stretches
    unknown = window.findings.unknown_kinds
    for reason in dict.fromkeys(unknown.values()):
        kinds = tuple(kind for kind in unknown if unknown[kind] == reason)
        yield UnknownStretch(window.start_s, window.end_s, kinds, reason)
