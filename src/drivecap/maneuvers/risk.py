"""The one scale of risk, from 0 to 1. docs/reference/kinds.md has it as a table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from drivecap.scene import EGO

HARSH = 0.5
INCIDENT = 0.7
# For each measure, its values and the risks that they mean. The highest risk counts.
_Scales = dict[str, tuple[list[float], list[float]]]
_ORDINARY: _Scales = {
    "min_ttc_s": ([1, 1.5, 3, 6], [0.65, 0.55, 0.3, 0.05]),
    "headway_s": ([0.3, 0.5, 1, 2], [0.55, 0.45, 0.3, 0.05]),
    "peak_deceleration_mps2": ([1.5, 3, 8], [0.05, 0.4, 0.65]),
    "distance_m": ([3, 25], [0.2, 0.05]),
}
_OF_INCIDENTS: _Scales = {
    "min_ttc_s": ([0.2, 1.5], [0.95, 0.72]),
    "pet_s": ([0, 1], [0.9, 0.72]),
    "peak_deceleration_mps2": ([3, 9], [0.72, 0.9]),
}
_LEAST = {"incident": INCIDENT, "swerve": 0.55, "wrong_way": 0.55, "hard_braking": HARSH}
_ROUTINE = 0.05


def risk_of(event: Mapping[str, Any]) -> float:
    """Return the risk of a row of the events table. Only an incident reaches 0.7, and only contact 1."""
    if event["contact"] is True:
        return 1.0
    # A queue's distance is its length.
    is_to_the_ego = event["track_id"] != EGO and event["kind"] != "queue"
    risks = (
        np.interp(event[name], *scale)
        for name, scale in (_OF_INCIDENTS if event["kind"] == "incident" else _ORDINARY).items()
        if np.isfinite(event[name]) and (name != "distance_m" or is_to_the_ego)
    )
    return round(float(max([_LEAST.get(event["kind"], _ROUTINE), *risks])), 2)
