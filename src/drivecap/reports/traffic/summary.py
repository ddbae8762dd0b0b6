"""A study in short, as the app shows it."""

import pandas as pd
from pydantic import BaseModel

from drivecap.rendering.tracks import category_name
from drivecap.reports.traffic.counts import caveats, interval_of, intervals
from drivecap.reports.traffic.speeds import MeanSpeed, mean_speed
from drivecap.reports.traffic.study import Study
from drivecap.reports.traffic.wording import duration, movement_name, when


class Movement(BaseModel):
    """The road users who take one way past the camera."""

    name: str
    counts: dict[str, int]  # by the everyday name of their category, the most first
    speed: MeanSpeed | None


class Period(BaseModel):
    """One interval of a study, or all of it."""

    start: str  # the date and time of day, or else the time since the footage began
    judged_s: float  # if none was, its counts are unknown
    movements: list[Movement]  # the busiest first


class StudySummary(BaseModel):
    """A camera's movements by category, in all and by interval."""

    camera: str  # its first file
    files: int
    duration: str
    has_clock: bool
    caveats: list[str]
    whole: Period
    intervals: list[Period]


def summarize(study: Study, every_s: float) -> StudySummary:
    """Return the counts of `count_table`, gathered by interval and movement."""
    series, steps = study.series, intervals(study, every_s)
    by_step = dict(iter(study.movements.groupby(interval_of(study.movements, steps))))
    return StudySummary(
        camera=series.name,
        files=len(series.files),
        duration=duration(series.duration_s),
        has_clock=bool(series.wall_clock),
        caveats=list(caveats(study)),
        whole=Period(
            start=when(study, 0),
            judged_s=round(steps["judged_s"].sum(), 1),
            movements=_movements(study.movements),
        ),
        intervals=[
            Period(
                start=when(study, step.clock_s),
                judged_s=round(step.judged_s, 1),
                movements=_movements(by_step[step.Index]) if step.Index in by_step else [],
            )
            for step in steps.itertuples()
        ],
    )


def _movements(road_users: pd.DataFrame) -> list[Movement]:
    movements = [
        Movement(
            name=movement_name(first, last),
            counts=its["category"].map(category_name).value_counts().to_dict(),
            speed=mean_speed(its["speed_mps"]),
        )
        for (first, last), its in road_users.groupby(["from", "to"])
    ]
    return sorted(movements, key=lambda each: -sum(each.counts.values()))
