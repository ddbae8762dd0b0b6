"""How the events' measures are distributed."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from drivecap.maneuvers.estimates import VIDEO
from drivecap.scene import EGO

_MOST_BINS = 12


class Measure(NamedTuple):
    """How people see one of the events' columns: in a unit of `size` times the column's own."""

    name: str
    unit: str
    size: float = 1

    @property
    def title(self) -> str:
        """Its name with its unit."""
        return f"{self.name} ({self.unit})" if self.unit else self.name


MEASURES = {
    "risk": Measure("Risk", ""),
    "distance_m": Measure("Distance to the other road user", "m"),
    "ego_speed_mps": Measure("Speed of the ego car", "km/h", 1 / 3.6),
    "headway_s": Measure("Headway", "s"),
    "min_ttc_s": Measure("Least time to collision", "s"),
    "relative_speed_mps": Measure("Relative speed", "km/h", 1 / 3.6),
    "actor_lateral_speed_mps": Measure("Sideways speed of the other road user", "m/s"),
    "peak_deceleration_mps2": Measure("Peak deceleration of the ego car", "m/s\u00b2"),
}


class Distribution(BaseModel):
    """The values of one of the events' columns, in its unit. `estimates` of them were read from video."""

    measure: str
    values: int
    estimates: int
    min: float
    p10: float
    median: float
    p90: float
    max: float
    bin_edges: list[float]  # A value on an edge counts in the bin above it.
    bin_counts: list[int]
    bin_tops: list[float]  # upper bounds that may be included, as they are in a search


def distributions(events: pd.DataFrame) -> Iterator[Distribution]:
    """Yield the distribution of each measure that some of the events have."""
    for name, measure in MEASURES.items():
        # The ego's own events have no actor to be distant from.
        rows = events[np.isfinite(events[name]) & ((events["track_id"] != EGO) | (name != "distance_m"))]
        if not len(values := rows[name].to_numpy()):
            continue
        least, p10, median, p90, most = np.quantile(values, [0, 0.1, 0.5, 0.9, 1])
        edges = _round_edges(least, most, measure.size)
        tops = [values[values < edge].max(initial=low) for low, edge in pairwise(edges)]
        yield Distribution(
            measure=name,
            values=len(rows),
            estimates=int((rows["evidence"] == VIDEO).sum()),
            min=least,
            p10=p10,
            median=median,
            p90=p90,
            max=most,
            bin_edges=edges.tolist(),
            bin_counts=np.histogram(values, edges)[0].tolist(),
            bin_tops=np.where(np.isin(edges[1:], values), tops, edges[1:]).tolist(),
        )


def _round_edges(least: float, most: float, size: float) -> np.ndarray:
    """Return edges that are round numbers in a unit of this size. The last lies above every value."""
    width = max((most - least) / size, 1) / (_MOST_BINS - 1)
    power = 10 ** math.floor(math.log10(width))
    step = size * next(power * each for each in (1, 2, 5, 10) if power * each >= width)
    edges = (np.arange(least // step - 1, most // step + 3) * step).round(3)
    return edges[np.searchsorted(edges, least, "right") - 1 : np.searchsorted(edges, most, "right") + 1]
