"""Observations held over the long stretches in which nothing changes, which spares the models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from drivecap.perception.driving.odometry import MOTION_COLUMNS
from drivecap.perception.observation import Observation
from drivecap.perception.tracking.finishing import FEWEST_CONFIDENT_DETECTIONS
from drivecap.scene import STEP_S
from drivecap.scene.changes import LONGEST_STEP_S
from drivecap.scene.perception import BOX_COLUMNS
from drivecap.tables import joined

_MOTIONS = ["yaw_rad", "outward", "inward", "shift_x", "shift_y", "speed", "path_change"]


def ticks_to_watch(ticks: range, stills: Sequence[tuple[float, float]], detections_per_s: float) -> range:
    """Return a piece's ticks less the still ones at its start and its end. None may be left."""
    first, stop = ticks.start, ticks.stop
    # This much of each end of a still stretch is enough to track whoever stands there, even with few frames.
    margin = round(
        (FEWEST_CONFIDENT_DETECTIONS * max(1 / detections_per_s, LONGEST_STEP_S) + LONGEST_STEP_S) / STEP_S
    )
    for start_s, end_s in stills:
        # The last tick of all lies at the footage's very end.
        start, end = round(start_s / STEP_S), round(end_s / STEP_S) + 1
        # The margin must lie within one piece, since each piece is tracked by itself.
        if start + margin <= ticks.start and ticks.stop <= end:
            return range(0)
        if start <= ticks.start < end < ticks.stop:
            first = max(ticks.start, end - margin)
        elif start < ticks.stop <= end:
            stop = min(ticks.stop, max(start, ticks.start) + margin)
    return range(first, stop)


def held_over(watched: Observation, watched_ticks: range, ticks: range) -> Observation:
    """Extend the observation of some of a piece's ticks to all of them."""
    if watched_ticks == ticks or watched.motion.steps.empty:
        return watched
    before = _held(watched, 0, range(ticks.start, watched_ticks.start))
    after = _held(watched, -1, range(watched_ticks.stop, ticks.stop))
    boxes = joined([before.boxes, watched.boxes, after.boxes], BOX_COLUMNS)
    steps = joined([each.motion.steps for each in (before, watched, after)], MOTION_COLUMNS)
    return replace(watched, boxes=boxes, motion=watched.motion._replace(steps=steps))


def held_on(earlier: Observation, ticks: range) -> Observation:
    """Return the observation of a piece that looks throughout as the `earlier` one ended."""
    return _held(earlier, -1, ticks)


def _held(observation: Observation, end: int, ticks: range) -> Observation:
    """Repeat the first frame or the last, as `end` is 0 or -1, at each of the ticks."""
    steps = observation.motion.steps
    times = pd.DataFrame({"time_s": (np.array(ticks) * STEP_S).round(1)})
    # Repeated frames have no step, so the boxes may reach a little beyond the steps.
    is_there = (observation.boxes["time_s"] - steps["time_s"].iat[end]).abs() <= LONGEST_STEP_S
    by_track = observation.boxes[is_there].groupby("track_id", sort=False, as_index=False)
    boxes = (by_track.last() if end else by_track.first()).drop(columns="time_s").merge(times, how="cross")
    # A first frame has no motion. Where motion cannot be measured, it stays unknown.
    step = steps.iloc[[end or min(1, len(steps) - 1)]].drop(columns="time_s")
    step[_MOTIONS] *= 0
    motion = observation.motion._replace(
        steps=joined([step.merge(times, how="cross")], MOTION_COLUMNS), view=None, hood_y=None
    )
    return replace(observation, boxes=joined([boxes], BOX_COLUMNS), motion=motion, crops=None)
