"""The rule for following the lead vehicle too closely."""

from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.lead import lead_ids
from drivecap.maneuvers.series import runs, stretches
from drivecap.scene import STEP_S
from drivecap.scene.tracks import VEHICLES

# An episode lasts until the headway is this many times the limit, so that hovering at it makes one event.
_RELEASE_FACTOR = 1.25
# A longer lull ends an episode too, so that each window of a long drive can tell where one begins.
_LONGEST_LULL_TICKS = 150
_NOBODY = -1

TAILGATING = Kind(
    "tailgating",
    needs=["tracks", "speed"],
    wording="the ego car tailgates {actor}",
    synonyms=(
        "tailgate*, tail gate*, tailgater+, ride*|sit* on bumper|tail of, close following, ride*|sit*|sat "
        "... bumper, following distance violation+|event+|alert+, short following distance, unsafe following "
        "[distance], short headway [following], sit*|sat on bumper of, too close behind"
    ),
)


@finds(TAILGATING)
def tailgating(drive: Drive) -> Iterator[Event]:
    """Find where the ego keeps a short headway to its lead for several seconds, at speed."""
    settings = drive.settings.following
    is_moving_on = drive.ego.speed_mps >= settings.min_speed_mps / _RELEASE_FACTOR
    if not is_moving_on.any():
        return
    lead, headway_s, excused = _headways(drive, is_moving_on)
    fast = drive.ego.speed_mps >= settings.min_speed_mps
    close = (headway_s < settings.headway_s) & fast & ~excused
    near = headway_s < _RELEASE_FACTOR * settings.headway_s
    for row, start, stop in stretches(np.where(near, lead, _NOBODY)):
        spells = [] if row == _NOBODY else runs(close[start:stop])
        for first, last in _episodes(spells, round(settings.hold_s / STEP_S)):
            track_id = drive.others[row].ids[start + first]
            yield Event("tailgating", drive.time_s[start + first], track_id, end_s=drive.time_s[start + last])


def _episodes(spells: list[tuple[int, int]], hold_ticks: int) -> list[tuple[int, int]]:
    """Return the first and last tick of each episode, which begins with a spell that lasts."""
    episodes: list[tuple[int, int]] = []
    lasted_until = -np.inf
    for first, stop in spells:
        is_lasting = stop - first >= hold_ticks
        if first - lasted_until <= _LONGEST_LULL_TICKS:
            episodes[-1] = (episodes[-1][0], stop - 1)
        elif is_lasting:
            episodes.append((first, stop - 1))
        if is_lasting:
            lasted_until = stop
    return episodes


def _headways(drive: Drive, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return at the `wanted` ticks the lead's row in `others`, the headway, and whether it just came in."""
    ego = drive.ego
    ids = np.full(len(wanted), None, dtype=object)
    ids[wanted] = lead_ids(drive, np.flatnonzero(wanted))
    lead = np.full(len(drive.time_s), _NOBODY)
    gap_m = np.full(len(lead), np.inf)
    excused = np.zeros(len(lead), dtype=bool)
    for met in drive.meetings(VEHICLES):
        ticks = np.arange(met.ticks.start, met.ticks.stop)
        between_m = met.ahead_m - (ego.length_m + met.actor.length_m) / 2
        in_leg = (ticks >= met.leg.start) & (ticks < met.leg.stop)
        leading = in_leg & (met.actor.ids[ticks] == ids[ticks]) & (between_m > 0)
        if leading.any():
            lead[ticks[leading]] = drive.row_of(met.actor)
            gap_m[ticks[leading]] = between_m[leading]
            excused[ticks[leading]] = _has_just_come_in(met, drive.settings.following.grace_s)[leading]
    return lead, gap_m / np.maximum(ego.speed_mps, 0.1), excused


def _has_just_come_in(met: Encounter, grace_s: float) -> np.ndarray:
    """Tell for each index whether the vehicle was outside the ego's lane within the last `grace_s`."""
    index = np.arange(len(met.ahead_m))
    outside = np.abs(met.place.offset_m) >= met.place.width_m / 2
    return index - np.maximum.accumulate(np.where(outside, index, -np.inf)) <= grace_s / STEP_S
