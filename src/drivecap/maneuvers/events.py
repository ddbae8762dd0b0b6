"""The Event that a rule reports, and the table of events."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from math import nan
from typing import Any

import pandas as pd

from drivecap.maneuvers.risk import risk_of
from drivecap.scene import EGO
from drivecap.scene.world import WORLD_COLUMNS

# Release 0.2 stored events without these.
ADDED_COLUMNS = {
    "risk": "float64",
    "relative_speed_mps": "float64",
    "actor_lateral_speed_mps": "float64",
    "peak_deceleration_mps2": "float64",
    # The next five are an incident's.
    "required_deceleration_mps2": "float64",
    "pet_s": "float64",
    "contact": "boolean",
    "conflict": "str",
    "reaction": "str",
    **WORLD_COLUMNS,
    # These two are a line crossing's.
    "direction": "str",
    "direction_name": "str",
}
EVENT_COLUMNS = {
    "log_id": "str",
    "kind": "str",
    "track_id": "str",
    "side": "str",
    "time_s": "float64",
    "start_s": "float64",
    "end_s": "float64",
    "distance_m": "float64",
    "category": "str",
    "ego_speed_mps": "float64",
    "actor_speed_mps": "float64",
    "gap_m": "float64",
    "headway_s": "float64",
    "min_ttc_s": "float64",
    "in_junction": "boolean",
    "marking": "str",
    "visible": "boolean",
    "evidence": "str",
    **ADDED_COLUMNS,
}
_UNMEASURED = {name: {"str": "", "boolean": None}.get(kind, nan) for name, kind in ADDED_COLUMNS.items()}


@dataclass(frozen=True)
class Event:
    """One maneuver as a rule reports it. The detector measures the other columns."""

    kind: str
    time_s: float
    track_id: str = EGO
    side: str = ""
    start_s: float | None = None
    end_s: float | None = None
    marking: str = ""
    measures: Mapping[str, Any] = field(default_factory=dict, compare=False)  # those that the rule took

    @property
    def span_s(self) -> tuple[float, float]:
        """The start and end, which always include `time_s`."""
        return (
            self.time_s if self.start_s is None else min(self.start_s, self.time_s),
            self.time_s if self.end_s is None else max(self.end_s, self.time_s),
        )


def side_name(leftward: float) -> str:
    """Return "left" for a positive number, and "right" otherwise."""
    return "left" if leftward > 0 else "right"


def event_table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    """Build a table with the columns and types of EVENT_COLUMNS, even from no rows. It rates each `risk`."""
    rows = [_UNMEASURED | row for row in rows]
    rows = [row | {"risk": risk_of(row)} for row in rows]
    columns = {name: pd.array([row[name] for row in rows], dtype) for name, dtype in _dtypes().items()}
    return pd.DataFrame(columns, copy=False)


@cache
def _dtypes() -> dict[str, Any]:
    # pandas takes longer to look a dtype up by name than to fill a short column.
    return {name: pd.api.types.pandas_dtype(dtype) for name, dtype in EVENT_COLUMNS.items()}
