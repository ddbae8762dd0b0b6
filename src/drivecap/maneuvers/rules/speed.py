"""The rules for braking, stopping and pulling away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.lead import lead_id
from drivecap.maneuvers.series import runs
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import EGO, STEP_S
from drivecap.scene.tracks import VEHICLES

# Deceleration is the speed lost over this many ticks either side.
_SPAN = 5
# Trackers smooth positions in a way that halves the speed at a track's ends, which looks like braking.
_UNSETTLED_TICKS = 8
_LEVEL_TICKS = 15
# Tires cannot do this; a track that does has jumped.
_IMPOSSIBLE_MPS2 = 12.0
# A video's scale can be this far off, so the last seconds of a stop must be this many times as hard.
_ABRUPT_S = 1.5
_ABRUPT_MARGIN = 2.0

HARD_BRAKING = Kind(
    "hard_braking",
    needs=["speed"],
    wording="the ego car brakes hard",
    synonyms=(
        "slam*|stamp*|stomp*|jam* [on] [its|ego|their] brake+|anchors, hb, stand*|jump*|lean* on brake+, "
        "brake+ [is|are|was|were] slammed [on], lock* up, anchors on, anchors up, slam* brake+ on"
    ),
)
LEAD_BRAKING = Kind(
    "lead_braking",
    needs=["tracks", "speed"],
    wording="{actor} brakes in front",
    synonyms="lead braking, brake check*, lvd, brake* in front !of",
)
STOP = Kind(
    "stop",
    wording="the ego car comes to a stop",
    synonyms=(
        "stop|stops|stopping, come*|get*|slow*|brake*|roll*|draw*|brought to [full|complete|dead] "
        "stop|halt|standstill|rest, halt|halts|halting, full|complete|dead stop+, pull* up >at|to|behind, "
        "decel|decelerate* to standstill|stop|halt|rest"
    ),
)
PULL_AWAY = Kind(
    "pull_away",
    wording="the ego car pulls away",
    synonyms=(
        "pull*|drive*|move*|set*|take*|start* away|off, start*|begin* moving|driving|rolling [again], "
        "start*|begin* to move|drive, get* going|moving, pullaway+, launch*, start*|accelerate* from "
        "standstill|stop|rest, pull aways, launch* from standstill|stop|rest, pull*|drive*|move*|set*|take* "
        "away|off from standstill|stop|rest|lights, from standstill|rest, pull*|move* away|off standstill, "
        "standing start+"
    ),
)


@finds(HARD_BRAKING)
def hard_braking(drive: Drive) -> Iterator[Event]:
    """Find where the ego brakes hard."""
    settings = drive.settings
    for first, stop in runs(drive.ego.valid):
        for ticks in _brakings(drive.ego.speed_mps[first:stop], settings.speeds.hard_braking_mps2, settings):
            time_s, start_s, end_s = (drive.ego.time_at(first + tick) for tick in ticks)
            yield Event("hard_braking", time_s, EGO, "", start_s, end_s)


@finds(replace(HARD_BRAKING, needs=()))
def abrupt_stops(drive: Drive) -> Iterator[Event]:
    """Find the stops that are plainly abrupt, even by the rough speed of video alone."""
    if "ego" not in drive.scene.estimated:
        return
    for stop in (event for event in stops_and_starts(drive) if event.kind == "stop"):
        before_mps = np.interp(
            stop.time_s - np.array([_ABRUPT_S, 2 * _ABRUPT_S]), drive.time_s, drive.ego.speed_mps
        )
        if before_mps.min() >= _ABRUPT_MARGIN * drive.settings.speeds.hard_braking_mps2 * _ABRUPT_S:
            yield Event(
                "hard_braking", stop.time_s - _ABRUPT_S / 2, EGO, "", stop.time_s - _ABRUPT_S, stop.time_s
            )


@finds(LEAD_BRAKING)
def lead_braking(drive: Drive) -> Iterator[Event]:
    """Find where the vehicle next ahead in the ego's lane brakes."""
    settings = drive.settings
    for met in drive.meetings(VEHICLES):
        if not (np.abs(met.place.offset_m) < met.place.width_m / 2).any():
            continue
        speed_mps = met.actor.speed_mps[met.ticks]
        for peak, start, end in _brakings(speed_mps, settings.speeds.lead_braking_mps2, settings):
            tick = met.ticks.start + peak
            if met.is_ahead(peak, settings.range_m) and lead_id(drive, tick) == met.actor.ids[tick]:
                yield met.event("lead_braking", peak, start, end)


def _brakings(
    speed_mps: np.ndarray, threshold_mps2: float, settings: DetectionSettings
) -> Iterator[tuple[int, int, int]]:
    """Yield the hardest moment, the start and the end of each stretch of braking."""
    settled_mps = speed_mps[_UNSETTLED_TICKS:-_UNSETTLED_TICKS]
    slowing_mps2 = (settled_mps[: -2 * _SPAN] - settled_mps[2 * _SPAN :]) / (2 * _SPAN * STEP_S)
    for start, stop in runs(slowing_mps2 > threshold_mps2 / 2):
        hardest_mps2 = slowing_mps2[start:stop].max()
        begin, end = _UNSETTLED_TICKS + start, _UNSETTLED_TICKS + stop - 1 + 2 * _SPAN
        # A tracker that catches up, or slips, makes a spike; real braking leaves one level for another.
        before_mps = np.sort(speed_mps[max(begin - _LEVEL_TICKS, 0) : begin + _SPAN])
        drop_mps = before_mps[len(before_mps) // 4] - speed_mps[end : end + _UNSETTLED_TICKS].max()
        if threshold_mps2 <= hardest_mps2 < _IMPOSSIBLE_MPS2 and drop_mps >= settings.speeds.min_drop_mps:
            # Even braking has no one hardest moment, so take the first that comes close.
            peak = start + int(np.argmax(slowing_mps2[start:stop] >= 0.9 * hardest_mps2))
            shift = _UNSETTLED_TICKS + _SPAN
            yield shift + peak, shift + start, shift + stop - 1


@finds(STOP, PULL_AWAY)
def stops_and_starts(drive: Drive) -> Iterator[Event]:
    """Find where the ego stops and pulls away. It does each once per standstill, however it creeps."""
    speeds = drive.settings.speeds
    window = round(drive.settings.crossing.window_s / STEP_S)
    for first, stop in runs(drive.ego.valid):
        speed_mps = drive.ego.speed_mps[first:stop]
        time_s = drive.time_s[first:stop]
        for low, high in runs(speed_mps < speeds.moving_mps):
            standing = [
                (low + start, low + end - 1)
                for start, end in runs(speed_mps[low:high] < speeds.stopped_mps)
                if end - start >= round(speeds.standstill_s / STEP_S)
            ]
            if standing and low > 0:
                halt = standing[0][0]
                yield Event("stop", time_s[halt], start_s=time_s[max(low - 1, halt - window)])
            if standing and high < len(speed_mps):
                leave = standing[-1][1]
                yield Event("pull_away", time_s[leave], end_s=time_s[min(high, leave + window)])
