"""The rule for the ego's evasive sideways moves."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from drivecap.maneuvers.conflicts import lateral_acceleration_mps2
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.series import stretches
from drivecap.scene import EGO, STEP_S

SWERVE = Kind(
    "swerve",
    wording="the ego car swerves[ to the {side}]",
    synonyms=(
        "swerve*, evasive maneuver+|manoeuvre+|move+|steering|action|swerve+, veer*, jink*, jerk*|yank* "
        "wheel, evasive, evasive steer, swerve* evasive, have|has|had to dodge*"
    ),
)

_SLOWEST_MPS = 5.0
_BACK_WITHIN_S = 2.0
# A wider swing is a turn, or a roundabout.
_MOST_SWING_DEG = 35.0
# Noise in the positions does not last this long, nor move the car this far.
_SHORTEST_TICKS = 3
_LEAST_SHIFT_M = 0.7
# Where positions are noisy, a pull must stand this far above the usual change from tick to tick.
_OVER_JITTER = 7.0


@finds(SWERVE)
def swerves(drive: Drive) -> Iterator[Event]:
    """Find where the ego steers hard to one side, and hard back at once."""
    yield from drive.shared(_swerves)


def _swerves(drive: Drive) -> Iterator[Event]:
    ego = drive.ego
    is_fast = ego.valid & (ego.speed_mps >= _SLOWEST_MPS)
    sideways_mps2 = lateral_acceleration_mps2(ego) * is_fast
    jitter_mps2 = np.median(np.abs(np.diff(sideways_mps2[is_fast], prepend=0, append=0)))
    hard_mps2 = max(drive.settings.danger.swerve_mps2, _OVER_JITTER * jitter_mps2)
    signs = np.sign(sideways_mps2) * (np.abs(sideways_mps2) >= hard_mps2)
    pulls = [each for each in stretches(signs) if each[0] and each[2] - each[1] >= _SHORTEST_TICKS]
    ended = -np.inf
    for (sign, start, stop), (later_sign, later_start, end) in pairwise(pulls):
        apart_s = (later_start + end - start - stop) / 2 * STEP_S
        if sign == later_sign or apart_s > _BACK_WITHIN_S:
            continue
        # The way back to the lane is part of the same swerve.
        is_new, ended = start > ended + _BACK_WITHIN_S / STEP_S, end
        before = ego.direction[max(start - 2 * _SHORTEST_TICKS, 0)].conj()
        shift_m = sign * ((ego.position_m[end - 1] - ego.position_m[start]) * before).imag
        swing_deg = np.abs(np.angle(ego.direction[start:end] * before, deg=True)).max()
        if is_new and shift_m >= _LEAST_SHIFT_M and swing_deg <= _MOST_SWING_DEG:
            time_s, start_s, end_s = map(ego.time_at, ((stop + later_start) / 2, start, end - 1))
            yield Event("swerve", time_s, EGO, side_name(sign), start_s, end_s)
