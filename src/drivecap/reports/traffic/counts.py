"""A study's counts by interval, its peak hour, and what a reader should know about them."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.reports.traffic.study import Study
from drivecap.scene import STEP_S
from drivecap.scene.tracks import PEDESTRIANS
from drivecap.tables import joined

QUARTER_HOUR_S = 900
TRAFFIC_COLUMNS = {
    "source": "str",  # the file in which the interval's footage begins
    "start_s": "float64",  # in that file
    "from": "str",
    "to": "str",
    "category": "str",
    "count": "Int64",  # empty if nothing of the interval could be judged
    "clock_time": "str",  # the interval's start, which may lie before the footage
    "judged_s": "float64",
    "camera": "str",  # its first file
}
# A quarter hour counts toward the peak hour if this share of it was judged.
_LEAST_JUDGED = 0.9
_ADD_LINES = "draw lines in the app, or name them in a zones.yml beside the video"


class PeakHour(NamedTuple):
    """The four consecutive quarter hours with the most vehicles and riders."""

    clock_s: float  # its start, by the camera's clock from the start of the footage
    volume: int
    factor: float  # the volume over four times that of its busiest quarter


def check_interval(every_s: float) -> None:
    """Refuse a length that no interval can have."""
    if not 1 <= every_s <= 1e9:
        raise InputError(f"An interval must last from 1 to 1,000,000,000 seconds, not {every_s:g}.")


def intervals(study: Study, every_s: float) -> pd.DataFrame:
    """Return each interval's start by the camera's clock and in the series, and how much was judged.

    Where the time of day is known, intervals start at multiples of `every_s` after midnight.
    """
    series, late_s = study.series, 0.0
    if clock := series.wall_clock:
        midnight = clock.start.replace(hour=0, minute=0, second=0, microsecond=0)
        late_s = (clock.start - midnight).total_seconds() % every_s
    count = max(ceil((late_s + series.clock_duration_s - STEP_S) / every_s), 1)
    clock_s = np.arange(count) * every_s - late_s
    edges_s = np.append(series.times_at(clock_s), series.duration_s)
    return pd.DataFrame({"clock_s": clock_s, "time_s": edges_s[:-1], "judged_s": study.judged_s(edges_s)})


def interval_of(movements: pd.DataFrame, steps: pd.DataFrame) -> np.ndarray:
    """Return the row of the `intervals` in which each road user counts."""
    return np.searchsorted(steps["time_s"], movements["time_s"], "right") - 1


def counts_by(movements: pd.DataFrame, steps: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Return counts with a row for each of the `intervals`, and a column for each value of the keys."""
    step = interval_of(movements, steps)
    counts = movements.assign(step=step).groupby(["step", *keys]).size().unstack(keys, fill_value=0)
    return counts.reindex(steps.index, fill_value=0).sort_index(axis=1)


def count_table(study: Study, every_s: float) -> pd.DataFrame:
    """Return a row of TRAFFIC_COLUMNS for every interval, and each movement and category that occurs."""
    series, steps, keys = study.series, intervals(study, every_s), ["from", "to", "category"]
    located = [series.locate(time_s) for time_s in steps["time_s"]]
    steps = steps.assign(
        source=[file.source.log_id for file, _ in located],
        start_s=[time_s for _, time_s in located],
        clock_time=[series.wall_clock.at(each) if series.wall_clock else "" for each in steps["clock_s"]],
        judged_s=steps["judged_s"].round(1),
        camera=series.name,
    )
    counts = counts_by(study.movements, steps, keys)
    rows = steps.merge(counts.columns.to_frame(index=False), "cross")
    count = pd.Series(counts.to_numpy().ravel(), dtype="Int64")
    return joined([rows.assign(count=count.mask((count == 0) & (rows["judged_s"] == 0)))], TRAFFIC_COLUMNS)


def peak_hour(study: Study) -> PeakHour | None:
    """Return the peak hour, or None without four whole quarter hours in a row in which anyone drives."""
    steps, movements = intervals(study, QUARTER_HOUR_S), study.movements
    drivers = movements[~movements["category"].isin(list(PEDESTRIANS))]
    quarters = counts_by(drivers, steps, ["category"]).sum(axis=1)
    hours = quarters.where(steps["judged_s"] >= _LEAST_JUDGED * QUARTER_HOUR_S).rolling(4)
    if not (volumes := hours.sum()).max() > 0:
        return None
    last = int(volumes.idxmax())
    return PeakHour(steps["clock_s"][last - 3], int(volumes[last]), volumes[last] / (4 * hours.max()[last]))


def caveats(study: Study) -> Iterator[str]:
    """Yield the sentences without which the counts could be misread."""
    movements = study.movements
    if not study.lines:
        yield (
            "It has no lines, so the main flows of vehicles and riders are proposed from the tracks, and "
            f"rare ones are left out. For a full count, {_ADD_LINES}."
            if len(movements)
            else "It has no lines, and too little traffic to propose flows from, so nothing is counted. "
            f"To count, {_ADD_LINES}."
        )
    elif movements.empty:
        yield "Nobody was seen to cross a line."
    elif lone := int((movements["to"] == "").sum()):
        everyone = counted(len(movements), "road user")
        yield f"{lone:,} of {everyone} crossed one line only, so their destination is unknown."
    if study.corrections:
        yield f"It allows for {counted(study.corrections, 'event')} that you have rejected or added."
    unjudged_s: dict[str, float] = defaultdict(float)
    for start_s, end_s, reason in study.unjudged:
        unjudged_s[reason] += end_s - start_s
    for reason, seconds in unjudged_s.items():
        yield f"For {max(seconds, 1):,.0f} s, {reason}, so road users may be missing."
    if (clock := study.series.wall_clock) and clock.guessed_from:
        yield f"The time of day is a guess from the {clock.guessed_from}."
