"""Precision, recall and F1 of detected events against a user's labels."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.retrieval.metrics import precision_recall_f1
from drivecap.sources.labels import MAIN_KINDS


class _Event(NamedTuple):
    time_s: float
    track_id: str
    side: str
    reach_s: float  # half the length of a label that has a start and an end


@dataclass
class _Tally:
    found: int = 0
    false: int = 0
    missed: int = 0
    timing_errors_s: list[float] = field(default_factory=list)

    def add_log(self, detected: bool, labelled: bool, borderline: bool) -> None:
        self.found += detected and labelled
        self.false += detected and not labelled and not borderline
        self.missed += labelled and not detected

    def add_events(
        self, events: list[_Event], clear: list[_Event], borderline: list[_Event], tolerance_s: float
    ) -> None:
        free = sorted(events)

        def take(label: _Event) -> _Event | None:
            for event in free:
                near = abs(event.time_s - label.time_s) <= tolerance_s + label.reach_s
                if near and label.track_id in ("", event.track_id) and label.side in ("", event.side):
                    free.remove(event)
                    return event
            return None

        for label in sorted(clear, key=_precise_first):
            if event := take(label):
                self.found += 1
                self.timing_errors_s.append(max(0.0, abs(event.time_s - label.time_s) - label.reach_s))
            else:
                self.missed += 1
        for label in sorted(borderline, key=_precise_first):
            take(label._replace(side=""))
        self.false += len(free)

    def figures(self) -> dict[str, float]:
        return {
            "found": self.found,
            "false": self.false,
            "missed": self.missed,
            **precision_recall_f1(self.found, self.false, self.missed),
            "mean_timing_error_s": float(np.mean(self.timing_errors_s or np.nan)),
        }


def score_detection(
    events: pd.DataFrame,
    labels: pd.DataFrame,
    log_ids: Collection[str],
    unknown: Mapping[str, Collection[str]],
    tolerance_s: float = 2.0,
) -> pd.DataFrame:
    """Return a row of scores for each main kind, and for each other kind that `labels` names.

    `log_ids` are the logs that were processed; `unknown` gives, by log, the kinds that could not be told
    there, which are left out. A log with no label holds nothing, unless the labels mark a processed
    log as holding nothing: then they are taken to list every log that was looked at, and only those count.

    A timed label matches one event of its log and kind within `tolerance_s`, and of its track and side
    where it gives them. One with `start_s` and `end_s` matches from that long before its start to that long
    after its end. Untimed labels are counted in logs. A label that is not clear costs nothing when
    missed, and excuses one event on either side.
    """
    scored = set(log_ids)
    if scored.isdisjoint(labels["log_id"]):
        raise InputError(
            f"No label names a log that was processed: the labels have ids such as "
            f"{min(labels['log_id'], default='')!r}, and the logs such as {min(scored, default='')!r}."
        )
    if not scored.isdisjoint(labels.loc[labels["kind"] == "", "log_id"]):
        scored &= set(labels["log_id"])
    timed = labels["time_s"].notna().any()
    is_clear = labels["clear"].astype(bool)
    detected, clear, borderline = map(_by_log_and_kind, (events, labels[is_clear], labels[~is_clear]))

    tallies = {kind: _Tally() for kind in (*MAIN_KINDS, *sorted(set(labels["kind"]) - {"", *MAIN_KINDS}))}
    for key in sorted({*detected, *clear}):
        log_id, kind = key
        if log_id not in scored or kind not in tallies or kind in unknown.get(log_id, ()):
            continue
        if timed:
            tallies[kind].add_events(detected[key], clear[key], borderline[key], tolerance_s)
        else:
            tallies[kind].add_log(bool(detected[key]), bool(clear[key]), bool(borderline[key]))
    return pd.DataFrame([{"kind": kind, **tally.figures()} for kind, tally in tallies.items()])


def _by_log_and_kind(rows: pd.DataFrame) -> dict[tuple[str, str], list[_Event]]:
    groups = defaultdict(list)
    columns = rows.reindex(columns=["log_id", "kind", "time_s", "track_id", "side"])
    reaches_s = (rows["time_s"] - rows["start_s"]).fillna(0) if "start_s" in rows else [0.0] * len(rows)
    for (log_id, kind, time_s, *names), reach_s in zip(
        columns.itertuples(index=False), reaches_s, strict=True
    ):
        track_id, side = ("" if pd.isna(name) else str(name) for name in names)
        groups[log_id, kind].append(_Event(time_s, track_id, side, reach_s))
    return groups


def _precise_first(label: _Event) -> tuple[bool, bool, float]:
    """Return the key that sorts vague labels last, lest one take the event that fits a precise label."""
    return not label.track_id, not label.side, label.time_s
