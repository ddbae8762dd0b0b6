"""The part of a long drive that the rules need in order to judge one stretch of it."""

from dataclasses import replace

import numpy as np

from drivecap.maneuvers.motion import smooth
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import STEP_S, Scene, Tracks
from drivecap.scene.lanes import NEAR_DRIVE_M

# Everything that happens this long before and after the stretch is kept.
_MARGIN_S = 30.0
# Rules measure in meters of travel, so a slow ego needs more: this much of its drive on either side.
_MARGIN_M = 250.0
# These two bound that extra time on each side. The second counts tracks times ticks.
_MOST_EXTRA_TICKS = 9000
_MOST_EXTRA_CELLS = 2_000_000
# Of a standstill in the extra time, this much is kept on each side of a cut.
_KEPT_AT_A_CUT_S = 10.0
_SAME_PLACE_M = 0.5


class ContextCutter:
    """A source of small scenes, in each of which the rules see a stretch as in the whole drive.

    A maneuver can hold a wait of any length, as a turn at a red light does. So beyond a margin of time, a
    scene goes on for a margin of distance, and leaves out the middle of each standstill there.
    """

    def __init__(self, scene: Scene, ego: Tracks, settings: DetectionSettings) -> None:
        self._scene = scene
        self._ego = ego
        self._settings = settings
        self._motion = smooth(ego, settings.tracking.smoothing_s)[0]
        self._standing = self._motion.valid & (self._motion.speed_mps < settings.speeds.stopped_mps)

    def around(self, start_s: float, end_s: float) -> Scene:
        """Return the scene for this stretch, with the road users that appear in it or in its margin."""
        margin_s = max(_MARGIN_S, 3 * self._settings.crossing.window_s)
        first = self._ego.tick(start_s - margin_s)
        last = self._ego.tick(end_s + margin_s)
        tracks = self._scene.tracks
        if tracks is not None:
            tracks = tracks.select(tracks.present(start_s - margin_s, end_s + margin_s))
        most = min(_MOST_EXTRA_TICKS, _MOST_EXTRA_CELLS // max(len(tracks or ()), 1))
        before = self._extra_ticks(self._ego.tick(start_s), first, -1, most)
        after = self._extra_ticks(self._ego.tick(end_s), last, 1, most)
        ticks = np.array([*before[::-1], *range(first, last + 1), *after])
        reach_m = max(NEAR_DRIVE_M, 2 * self._settings.reach_m)
        return replace(self._scene, tracks=tracks).at_ticks(ticks, reach_m)

    def _extra_ticks(self, edge: int, tick: int, step: int, most: int) -> list[int]:
        """Return the ticks to keep beyond `tick`, for a stretch that ends at `edge`, nearest first."""
        motion = self._motion
        moving_mps = self._settings.speeds.moving_mps
        # Creeping does not count, since a stop or a pull-away reaches to where the ego really moves.
        speed_mps = motion.speed_mps[min(edge, tick) : max(edge, tick)]
        driven_m = speed_mps[speed_mps >= moving_mps].sum() * STEP_S
        kept = round(max(_KEPT_AT_A_CUT_S, 2 * self._settings.speeds.standstill_s) / STEP_S)
        ticks: list[int] = []
        stood = 0
        while driven_m < _MARGIN_M and len(ticks) < most:
            tick += step
            if not (0 <= tick < len(motion.valid) and motion.valid[tick]):
                break
            ticks.append(tick)
            if motion.speed_mps[tick] >= moving_mps:
                driven_m += motion.speed_mps[tick] * STEP_S
            stood = stood + 1 if self._standing[tick] else 0
            if stood == kept:
                tick += step * max(self._ticks_in_place(tick, step) - kept, 0)
                stood = 0
        return ticks

    def _ticks_in_place(self, tick: int, step: int) -> int:
        """Return how many ticks further the ego stands, and ends up where it is at `tick`."""
        standing = self._standing[tick::step]
        count = len(standing) if standing.all() else int(standing.argmin())
        position_m = self._motion.position_m[tick::step][:count]
        return int(np.flatnonzero(np.abs(position_m - position_m[0]) <= _SAME_PLACE_M)[-1])
