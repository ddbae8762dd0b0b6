"""The findings of one file of a recording, from those of the file alone and of the cuts at its ends.

Both files at a cut examine the same scene, so they agree on which of them an event belongs to.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import pandas as pd

from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.seams import SLACK_S, Window, join_windows

# The scene of a cut holds this much of each file, and speaks for the nearer half of that.
AROUND_CUT_S = 120.0
NOT_JOINED = "the recording goes on in a file that could not be joined to this one"

# An event this near to missing footage can go unseen.
_UNSURE_S = 5.0
_TIMES = ["time_s", "start_s", "end_s"]


@dataclass(frozen=True)
class CutFindings:
    """What the scene of a cut shows of one of its two files, on that file's clock."""

    findings: Findings
    lasting: set[tuple[str, str]]  # the kind and side of the other file's events that reach into this one


def share_of(findings: Findings, cut_s: tuple[float, float], is_later: bool, start_s: float) -> CutFindings:
    """Return one file's share of the findings at a cut.

    In the cut's scene, the earlier file ends and the later one starts at the times in `cut_s`, and this
    file starts at `start_s`. What both files show, and what neither does, belongs to the earlier one.
    """
    events, border_s = findings.events, round(max(cut_s), 2)
    is_own = (events["time_s"] >= border_s) == is_later
    others = events[~is_own & (events["start_s"] < border_s) & (events["end_s"] > border_s)]
    events = events[is_own].assign(**(events.loc[is_own, _TIMES] - start_s).round(2))
    stretches = []
    for each in findings.unknown_stretches:
        is_gap = cut_s[0] + SLACK_S <= cut_s[1] and each.start_s < cut_s[1] and cut_s[0] < each.end_s
        first_s, last_s = (
            each.start_s - start_s - _UNSURE_S * is_gap,
            each.end_s - start_s + _UNSURE_S * is_gap,
        )
        stretches.append(replace(each, start_s=round(first_s, 2), end_s=round(last_s, 2)))
    return CutFindings(
        Findings(events, findings.unknown_kinds, tuple(stretches)),
        set(zip(others["kind"], others["side"], strict=True)),
    )


def part_findings(
    before: CutFindings | None, alone: Callable[[], Findings], after: CutFindings | None, duration_s: float
) -> Findings:
    """Join what is known of a file. `alone` examines it by itself, for whatever no cut speaks for."""
    reach_s = min(duration_s, AROUND_CUT_S) / 2
    first_s, last_s = reach_s if before else 0.0, duration_s - reach_s if after else duration_s
    stretches = [
        (0.0, first_s, before and before.findings),
        (first_s, last_s, alone() if first_s < last_s else None),
        (last_s, duration_s, after and after.findings),
    ]
    windows = []
    for start_s, end_s, findings in stretches:
        if findings:
            events = findings.events.assign(time_s=findings.events["time_s"].clip(upper=duration_s))
            # A scene that lacks the other file takes the rest of that file's event for one of its own.
            if before and start_s > 0:
                events = _without(events, before.lasting, events["start_s"] <= SLACK_S)
            if after and end_s < duration_s:
                events = _without(events, after.lasting, events["end_s"] >= duration_s - SLACK_S)
            windows.append(Window(start_s, end_s, replace(findings, events=events)))
    joined = join_windows(windows)
    return replace(joined, events=joined.events.assign(**joined.events[_TIMES].clip(0, round(duration_s, 2))))


def unsure_at_end(findings: Findings, kinds: Iterable[str], is_start: bool, duration_s: float) -> Findings:
    """Return the findings with the kinds unknown at one end of the file, where a cut was not examined."""
    if not (names := tuple(kind for kind in kinds if kind not in findings.unknown_kinds)):
        return findings
    length_s = min(_UNSURE_S, duration_s)
    start_s = 0.0 if is_start else round(duration_s - length_s, 2)
    stretch = UnknownStretch(start_s, round(start_s + length_s, 2), names, NOT_JOINED)
    stretches = sorted([*findings.unknown_stretches, stretch], key=lambda each: each.start_s)
    return replace(findings, unknown_stretches=tuple(stretches))


def _without(events: pd.DataFrame, kinds: set[tuple[str, str]], among: pd.Series) -> pd.DataFrame:
    return events[~(among & pd.MultiIndex.from_frame(events[["kind", "side"]]).isin(list(kinds)))]
