"""Surrogate measures of safety between two road users: time to collision, and post-encroachment time."""

from typing import NamedTuple

import numpy as np

from drivecap.maneuvers.motion import Motion
from drivecap.scene import STEP_S

_RATE_TICKS = 3
_NEVER_S = 3600.0


class Outlines(NamedTuple):
    """A road user's rectangle at N times. The arrays are complex."""

    center_m: np.ndarray
    direction: np.ndarray
    velocity_mps: np.ndarray
    length_m: float
    width_m: float

    @classmethod
    def of(cls, motion: Motion, ticks: slice | np.ndarray) -> "Outlines":
        """Return a motion's outlines at these ticks."""
        direction = motion.direction[ticks]
        velocity_mps = motion.speed_mps[ticks] * direction
        return cls(motion.position_m[ticks], direction, velocity_mps, motion.length_m, motion.width_m)

    def reach_m(self, axes: np.ndarray) -> np.ndarray:
        """Return how far it extends from its center along each axis."""
        turned = axes * self.direction.conj()
        return (self.length_m * np.abs(turned.real) + self.width_m * np.abs(turned.imag)) / 2


def _on_the_axes(one: Outlines, other: Outlines) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (4, N) how far apart the centers lie, how fast that grows, and at what distance they touch.

    Two rectangles overlap if, and only if, they do so along each of their four axes.
    """
    axes = np.array([one.direction, 1j * one.direction, other.direction, 1j * other.direction])
    apart_m = ((other.center_m - one.center_m) * axes.conj()).real
    parting_mps = ((other.velocity_mps - one.velocity_mps) * axes.conj()).real
    return apart_m, parting_mps, one.reach_m(axes) + other.reach_m(axes)


def clearance_m(one: Outlines, other: Outlines) -> np.ndarray:
    """Return the widest gap between them along any of their axes. It is negative where they overlap."""
    apart_m, _, touching_m = _on_the_axes(one, other)
    return (np.abs(apart_m) - touching_m).max(axis=0)


def time_to_collision_s(one: Outlines, other: Outlines) -> np.ndarray:
    """Return how soon they would touch at constant velocities: 0 if they do, and infinity if never."""
    apart_m, parting_mps, touching_m = _on_the_axes(one, other)
    parting_mps = np.where(np.abs(parting_mps) < 1e-9, 1e-9, parting_mps)
    enters_s, leaves_s = np.sort([(sign * touching_m - apart_m) / parting_mps for sign in (-1, 1)], axis=0)
    first_s, last_s = enters_s.max(axis=0), leaves_s.min(axis=0)
    return np.where((first_s <= last_s) & (last_s >= 0) & (first_s < _NEVER_S), first_s.clip(0), np.inf)


def post_encroachment(
    one: Motion, other: Motion, ticks: np.ndarray, most_s: float
) -> tuple[float, int] | None:
    """Return the least time from one's leaving a place to the other's reaching it, with `one`'s tick there.

    It is None if that is over `most_s` at all of these ticks.
    """
    reach = round(most_s / STEP_S)
    for lag in sorted(range(-reach, reach + 1), key=abs):
        own = ticks[(ticks + lag >= 0) & (ticks + lag < len(other.valid))]
        own = own[other.valid[own + lag]]
        if (shared := own[clearance_m(Outlines.of(one, own), Outlines.of(other, own + lag)) < 0]).size:
            return abs(lag) * STEP_S, int(shared[0])
    return None


def rate_of(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Return how fast values change a second, over 0.6 s. It is 0 near the ends of what is valid."""
    rate = np.zeros(len(values), values.dtype)
    span = 2 * _RATE_TICKS
    # Smoothing is one-sided at a track's ends, which looks like braking.
    is_settled = np.convolve(valid, np.ones(2 * span + 1), "full")[span:-span] > 2 * span
    rate[_RATE_TICKS:-_RATE_TICKS] = (values[span:] - values[:-span]) / (span * STEP_S)
    return np.where(is_settled, rate, 0)


def deceleration_mps2(motion: Motion) -> np.ndarray:
    """Return how hard a road user brakes at each tick."""
    return -rate_of(motion.speed_mps, motion.valid)


def lateral_acceleration_mps2(motion: Motion) -> np.ndarray:
    """Return how hard a road user steers to its left at each tick."""
    return (rate_of(motion.speed_mps * motion.direction, motion.valid) * motion.direction.conj()).imag
