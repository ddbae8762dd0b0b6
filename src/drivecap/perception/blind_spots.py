"""The stretches in which footage shows too little to go by."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from drivecap.maneuvers.series import runs, with_gaps_filled
from drivecap.perception.driving.camera_motion import is_streaming
from drivecap.perception.mount import is_panning
from drivecap.scene import STEP_S
from drivecap.scene.changes import LONGEST_STEP_S
from drivecap.scene.perception import BlindSpot, Mount, Part
from drivecap.scene.tracks import clock

_DARK_LEVEL = 30
# A flash of glare, or a wiper, hides no maneuver.
_BRIEF_TICKS = 10
_LONGEST_GAP_TICKS = 3


def blind_spots(steps: pd.DataFrame, duration_s: float, mount: Mount, has_poses: bool) -> Iterator[BlindSpot]:
    """Yield what cannot be seen when, given the steps of MOTION_COLUMNS of all the footage."""
    ticks_s = clock(duration_s)
    times_s = np.concatenate([[-STEP_S], steps["time_s"], [max(duration_s, steps["time_s"].max()) + STEP_S]])
    following = np.searchsorted(times_s, ticks_s).clip(1, len(times_s) - 1)
    is_unfilmed = np.diff(times_s)[following - 1] > LONGEST_STEP_S
    at_ticks = steps.reset_index(drop=True).reindex(np.minimum(following, len(steps)) - 1)
    causes: list[tuple[Part, np.ndarray | pd.Series, str]] = [
        ("tracks", is_unfilmed, "the footage is missing or has fewer than two frames a second"),
        ("tracks", ~is_unfilmed & (at_ticks["brightness"] < _DARK_LEVEL), "the footage is too dark"),
    ]
    if mount == "vehicle" and steps["path_change"].isna().all():
        causes.append(
            ("surges", np.ones(len(ticks_s), bool), "an earlier release tracked it; track it again")
        )
    if mount == "fixed":
        causes.append(("ego", is_panning(at_ticks), "the camera moves"))
    elif mount == "vehicle" and not has_poses:
        reverses = is_streaming(at_ticks["inward"]) & (at_ticks["inward"] > 2 * at_ticks["outward"])
        causes += [
            ("ego", is_unfilmed, causes[0][2]),
            (
                "ego",
                ~is_unfilmed & at_ticks["speed"].isna(),
                "the footage shows too little to follow the car's motion",
            ),
            ("ego", reverses, "the camera moves backward"),
        ]
    for part, is_blind, reason in causes:
        for start, stop in runs(with_gaps_filled(np.array(is_blind), _LONGEST_GAP_TICKS)):
            if stop - start < min(_BRIEF_TICKS, len(ticks_s)):
                continue
            end_s = ticks_s[min(stop, len(ticks_s) - 1)]
            yield BlindSpot(part, round(float(ticks_s[start]), 1), round(float(end_s), 1), reason)
