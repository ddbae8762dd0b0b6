"""The repair of Motion Forecasting tracks' ends, which the dataset's smoothing has pulled inward.

Each track seems to start and finish at half of its speed. The velocity columns were not smoothed that way.
"""

import numpy as np

from drivecap.scene import STEP_S

_PULLED_STEPS = 10
# The outermost velocities of the recording car are often halved, or zero.
_UNSOUND_VELOCITIES = 2
# A pulled end covers less than this share of the way that its velocity says.
_PULLED_SHARE = 0.8


def with_mended_ends(
    track: np.ndarray, step: np.ndarray, position_m: np.ndarray, velocity_mps: np.ndarray
) -> np.ndarray:
    """Return the rows' complex positions, with each pulled end redrawn from its velocities."""
    mended_m = position_m.copy()
    # A row that is repeated follows the first of its copies.
    _, order, copy_of = np.unique(
        np.column_stack([track, step]), axis=0, return_index=True, return_inverse=True
    )
    # A track that pauses has two more ends.
    breaks = np.flatnonzero((np.diff(track[order]) != 0) | (np.diff(step[order]) != 1)) + 1
    for rows in np.split(order, breaks):
        reach = min(_PULLED_STEPS, (len(rows) - 1) // 2)
        if reach <= _UNSOUND_VELOCITIES:
            continue
        for outward, sign in ((rows[::-1][-reach - 1 :], -1), (rows[-reach - 1 :], 1)):
            mended_m[outward[1:]] = _end(position_m[outward], sign * velocity_mps[outward])
    return mended_m[order][copy_of.ravel()]


def _end(position_m: np.ndarray, velocity_mps: np.ndarray) -> np.ndarray:
    """Return the positions that follow the first, given in order from the track's inside to its end."""
    velocity_mps[-_UNSOUND_VELOCITIES:] = velocity_mps[-_UNSOUND_VELOCITIES - 1]
    steps_m = (velocity_mps[1:] + velocity_mps[:-1]) / 2 * STEP_S
    is_pulled = abs(position_m[-1] - position_m[-2]) < _PULLED_SHARE * abs(steps_m[-1])
    if not (np.isfinite(steps_m).all() and is_pulled):
        return position_m[1:]
    return position_m[0] + np.cumsum(steps_m)
