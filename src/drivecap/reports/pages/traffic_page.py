"""The page of a traffic study."""

from collections.abc import Iterable
from itertools import cycle
from math import floor, isnan
from typing import Any

import numpy as np
import pandas as pd

from drivecap.rendering.tracks import category_name
from drivecap.reports.pages import traffic_drawings as drawings
from drivecap.reports.pages.templates import template
from drivecap.reports.traffic.counts import caveats, counts_by, intervals, peak_hour
from drivecap.reports.traffic.study import Study
from drivecap.reports.traffic.wording import duration, movement_name, when

_PALETTE = (
    *("#e6194b", "#2f7de1", "#2ca02c", "#ff8c00", "#9b4dca", "#00b5c9"),
    *("#e84fc4", "#a3a800", "#9a6324", "#008080", "#800000", "#3a3ab8"),
)
_MOVEMENT = ["from", "to"]
_CHART_STEPS_S = (1, 2, 5, 10, 30, 60, 300, 900)
_FEWEST_BARS = 4
_MOST_CLIPS = 100
_KMH = 3.6
_UNKNOWN = "unknown"


def render_traffic(studies: Iterable[Study], every_s: float) -> str:
    """Return one HTML page that needs no other file, with a section for each camera."""
    sections = [_section(study, every_s) for study in studies]
    return template("traffic.html").render(sections=sections, width=drawings.WIDTH, has_clips=True)


def _section(study: Study, every_s: float) -> dict[str, Any]:
    series, movements = study.series, study.movements
    sizes = movements.groupby(_MOVEMENT).size().sort_values(ascending=False, kind="stable")
    colors: drawings.Colors = dict(zip(sizes.index, cycle(_PALETTE)))
    judged = study.judged_s(np.array([0, series.duration_s]))[0] / series.duration_s
    peak = peak_hour(study)
    return {
        "name": series.name,
        "files": len(series.files),
        "duration": duration(series.duration_s),
        "start": series.wall_clock and when(study, 0),
        "judged_percent": floor(100 * judged + 1e-6),
        "total": len(movements),
        "caveats": list(caveats(study)),
        "backdrops": drawings.backdrops(study),
        "overlay": drawings.overlay(study, colors),
        "above": drawings.view_from_above(study, colors),
        "key": [(movement_name(*movement), color) for movement, color in colors.items()],
        "peak": peak and (when(study, peak.clock_s), peak),
        "speeds": _speeds(movements),
        "queues": _queues(study),
        "conflicts": _conflicts(study),
        "unknown": study.unknown,
        "counts": _counts(study, every_s, colors) if len(movements) else None,
    }


def _counts(study: Study, every_s: float, colors: drawings.Colors) -> dict[str, Any]:
    movements = study.movements
    categories = movements["category"].map(category_name)
    by_category = pd.crosstab([movements["from"], movements["to"]], categories).loc[list(colors)]
    by_category = by_category.assign(all=by_category.sum(axis=1)).rename(index={"": "not seen"}, level="to")

    steps = intervals(study, every_s)
    counts = counts_by(movements, steps, _MOVEMENT)[list(colors)]
    cells = counts.set_axis([movement_name(*each) for each in colors], axis=1).assign(all=counts.sum(axis=1))
    cells = cells.astype(object).mask((cells == 0) & (steps[["judged_s"]].to_numpy() == 0), _UNKNOWN)
    heads = {
        "interval from": [when(study, each) for each in steps["clock_s"]],
        "judged": steps["judged_s"].map(duration),
    }

    # Brief footage would give one bar.
    fitting = [each for each in _CHART_STEPS_S if each * _FEWEST_BARS <= study.series.duration_s]
    step_s = every_s if len(steps) >= _FEWEST_BARS else min(every_s, max(fitting, default=1))
    bars = intervals(study, step_s)
    labels = [when(study, each).replace(" ", "\n", bool(study.series.wall_clock)) for each in bars["clock_s"]]
    is_partial = bars["judged_s"] < 0.95 * step_s
    return {
        "diagram": drawings.diagram(study, colors),
        "by_category": by_category.reset_index(),
        "by_interval": pd.concat([pd.DataFrame(heads), cells], axis=1),
        "chart": drawings.time_chart(counts_by(movements, bars, _MOVEMENT), labels, is_partial, colors),
        "step": duration(step_s),
    }


def _speeds(movements: pd.DataFrame) -> pd.DataFrame | None:
    """Return the speeds by movement and category, or None if nobody's is known."""
    by_kind = movements.dropna(subset="speed_mps").groupby([*_MOVEMENT, "category"])["speed_mps"]
    rows = [
        {
            "movement": movement_name(first, last),
            "category": category_name(category),
            "measured": len(speeds),
            "mean (km/h)": f"{_KMH * speeds.mean():.1f}",
            "85th percentile (km/h)": f"{_KMH * speeds.quantile(0.85):.1f}",
        }
        for (first, last, category), speeds in by_kind
    ]
    return pd.DataFrame(rows) if rows else None


def _queues(study: Study) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "from": _moment(study, queue.start_s),
            "lasts": duration(queue.end_s - queue.start_s),
            "length": _amount(queue.distance_m, "m", 0),
        }
        for queue in study.queues.itertuples()
    )


def _conflicts(study: Study) -> list[dict[str, Any]]:
    riskiest = study.conflicts.sort_values("risk", ascending=False, kind="stable")
    return [
        {
            "moment": _moment(study, each.time_s),
            "category": category_name(each.category),
            "risk": _amount(each.risk, "", 2),
            "pet": _amount(each.pet_s, "s", 1),
            "ttc": _amount(each.min_ttc_s, "s", 1),
            "clip": drawings.conflict_clip(study, each.track_id, each.time_s) if rank < _MOST_CLIPS else None,
        }
        for rank, each in enumerate(riskiest.itertuples())
    ]


def _amount(value: float, unit: str, digits: int) -> str:
    return _UNKNOWN if isnan(value) else f"{value:.{digits}f} {unit}".strip()


def _moment(study: Study, time_s: float) -> str:
    """Say where to find a time in the footage."""
    file, own_s = study.series.locate(time_s)
    clock = f" ({file.wall_clock.shifted(own_s).start:%H:%M:%S})" if file.wall_clock else ""
    return f"{own_s:.1f} s in {file.source.log_id}{clock}"
