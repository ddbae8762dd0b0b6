"""The scene's time in a bag, whose stamps can be unset, stray, or on a clock that is set during the drive."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from drivecap.sources.limits import MAX_LOG_DURATION_S

# Stamps that are further than this from the ego's, in messages recorded together, are on another clock.
_OTHER_CLOCK_S = 10.0
_LEAST_STEP_S = 0.5
# Stamps that keep to another clock for less than this are strays.
_SHORTEST_RUN_S = 1.0


def stamp_of_ns(message: Any, recorded_ns: int) -> int:
    """Return the stamp in a message's header, or the time of its recording if it has none.

    A stamp of 0 is kept in a simulation, whose recording starts near 0 too.
    """
    stamp = message.header.stamp
    return (stamp.sec * 10**9 + stamp.nanosec) or (recorded_ns if recorded_ns > 10**9 else 0)


def steady_stamps(stamp_ns: Sequence[int], recorded_ns: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that have a time, in its order and each time once, and their stamps without steps.

    The clock that is last kept to counts, since a step usually sets a clock right.
    """
    stamps, recordings = np.asarray(stamp_ns), np.asarray(recorded_ns)
    rows = np.arange(len(stamps))
    if stamps.any() and stamps[stamps != 0].min() > _LEAST_STEP_S * 1e9:
        rows = rows[stamps != 0]  # These were sent before a simulation's clock began.
    stamps = stamps[rows] + _offsets_ns(stamps[rows], recordings[rows])
    stamps, first = np.unique(stamps, return_index=True)
    return rows[first], stamps


def _offsets_ns(stamp_ns: np.ndarray, recorded_ns: np.ndarray) -> np.ndarray | int:
    """Return what to add to each stamp to undo the steps of its clock."""
    stamped_s, waited_s = np.diff(stamp_ns) / 1e9, np.diff(recorded_ns) / 1e9
    if not (stamped_s > 0).any():
        return 0
    period_s = np.median(stamped_s[stamped_s > 0])
    order = np.argsort(stamp_ns, kind="stable")
    seams_s = np.diff(stamp_ns[order])[np.diff(order) != 1] / 1e9
    if len(seams_s) and seams_s.min() > 0.6 * period_s and seams_s.max() < period_s + _LEAST_STEP_S:
        return 0  # The file was only written out of order.
    is_step = (stamped_s < -_LEAST_STEP_S) | (stamped_s > MAX_LOG_DURATION_S)
    true_s = np.full(len(stamped_s), period_s)
    # A replay runs at a pace of its own. Times of recording that come in bursts tell nothing.
    if period_s / 100 < (usual_wait_s := np.median(waited_s)):
        waited_s = waited_s * period_s / usual_wait_s
        is_step |= stamped_s > np.maximum(4 * np.abs(waited_s), 2.2 * period_s + _LEAST_STEP_S)
        true_s = np.where((waited_s > 0) & (waited_s < MAX_LOG_DURATION_S), waited_s, period_s)
    steps = np.flatnonzero(is_step)
    offsets = [0]
    for step in steps:
        offset = offsets[-1] + round(true_s[step] * 1e9) - int(stamp_ns[step + 1] - stamp_ns[step])
        is_back = len(offsets) > 1 and abs(offset - offsets[-2]) < _LEAST_STEP_S * 1e9
        offsets.append(offsets[-2] if is_back else offset)
    bounds = np.concatenate([[0], steps + 1, [len(stamp_ns)]])
    lasts = stamp_ns[bounds[1:] - 1] - stamp_ns[bounds[:-1]] >= _SHORTEST_RUN_S * 1e9
    kept = np.flatnonzero(lasts)[-1] if lasts.any() else np.diff(bounds).argmax()
    return np.repeat([offset - offsets[kept] for offset in offsets], np.diff(bounds))


@dataclass(frozen=True)
class Clock:
    """The relation of the scene's time to the stamps in messages, and to their times of recording.

    The last two run apart in a simulation or a replay.
    """

    zero_ns: int  # the stamp at the scene's time 0
    time_s: np.ndarray  # (N,) some of the scene's times, from 0 to its end
    recorded_s: np.ndarray  # (N,) when the messages with those stamps were recorded
    # The first and the last time of each stretch between steps of the clock, and its own `zero_ns`.
    runs: tuple[tuple[float, float, int], ...] = ()

    @classmethod
    def of(cls, stamp_ns: Sequence[int], recorded_ns: Sequence[int]) -> "Clock":
        """Return the clock that runs from the first to the last stamp of a topic."""
        rows, steady_ns = steady_stamps(stamp_ns, recorded_ns)
        zero_ns = int(steady_ns[0])
        time_s = (steady_ns - zero_ns) / 1e9
        zeros_ns = np.asarray(stamp_ns)[rows] - (steady_ns - zero_ns)
        starts = np.append(0, np.flatnonzero(np.diff(zeros_ns)) + 1)
        ends = np.append(starts[1:], len(rows)) - 1
        lasts = time_s[ends] - time_s[starts] >= _SHORTEST_RUN_S
        starts, ends = starts[lasts], ends[lasts]
        runs = tuple(
            zip(time_s[starts].tolist(), time_s[ends].tolist(), zeros_ns[starts].tolist(), strict=True)
        )
        seconds = np.unique(time_s.astype(int), return_index=True)[1]
        knots = np.unique(np.concatenate([seconds, starts, ends, [len(rows) - 1]]))
        return cls(zero_ns, time_s[knots], np.asarray(recorded_ns)[rows[knots]] / 1e9, runs)

    @property
    def duration_s(self) -> float:
        """The scene's time at the last stamp."""
        return float(self.time_s[-1])

    @property
    def steps(self) -> list[tuple[float, float]]:
        """The scene's time at each step of the clock, and by how many seconds it steps."""
        pairs = zip(self.runs, self.runs[1:], strict=False)
        return [(after[0], (after[2] - before[2]) / 1e9) for before, after in pairs if after[2] != before[2]]

    def recorded_ns(self, time_s: float) -> int:
        """Return about when the messages of one of the scene's times were recorded."""
        return int((time_s + np.interp(time_s, self.time_s, self.recorded_s - self.time_s)) * 1e9)

    def time_of_recording_s(self, recorded_ns: int) -> float:
        """Return about which of the scene's times it was when a message was recorded."""
        recorded_s = recorded_ns / 1e9
        return recorded_s - float(np.interp(recorded_s, self.recorded_s, self.recorded_s - self.time_s))

    def time_of_s(self, message: Any, recorded_ns: int, after_s: float = -np.inf) -> float:
        """Return a message's time in the scene: by its stamp, unless that is on a sensor's own clock.

        A clock that steps back shows some times twice. `after_s`, the last message's time, tells which.
        """
        stamp_ns = stamp_of_ns(message, recorded_ns)
        about_s = self.time_of_recording_s(recorded_ns)
        if not (message.header.stamp.sec or message.header.stamp.nanosec):
            return about_s
        if len(self.runs) > 1:
            fitting_s = [
                time_s
                for first_s, last_s, zero_ns in self.runs
                if max(first_s, after_s) - 0.1 <= (time_s := (stamp_ns - zero_ns) / 1e9) <= last_s + 0.1
            ]
            if fitting_s:
                near_s = after_s if after_s > -np.inf else about_s
                return min(fitting_s, key=lambda time_s: abs(time_s - near_s))
        stamped_s = (stamp_ns - self.zero_ns) / 1e9
        return stamped_s if abs(stamped_s - about_s) < _OTHER_CLOCK_S else about_s
