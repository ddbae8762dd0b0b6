"""The rules for passing another road user, and for being passed."""

from collections.abc import Iterator

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.encounters import Encounter
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.motion import angle_deg
from drivecap.maneuvers.series import swings, zero_before
from drivecap.scene import STEP_S
from drivecap.scene.tracks import CYCLISTS, VEHICLES

_PROGRESS_TICKS = 20

OVERTAKE = Kind(
    "overtake",
    needs=["tracks", "surroundings"],
    wording="the ego car overtakes {actor}[ that is on the {side}]",
    synonyms=(
        "overtake*, [GO|get*|fly*|zoom*|speed*] past, undertake*, GO by !a|an|the|ego, pass*, "
        "passing|passes|pass by, blow*|race*|whiz* past|by, flew past"
    ),
)
OVERTAKEN = Kind(
    "overtaken",
    needs=["tracks", "surroundings"],
    wording="{actor} overtakes the ego car[ on the {side}]",
    synonyms="overtaken",
)
CYCLIST_PASS = Kind(
    "cyclist_pass",
    needs=["tracks", "surroundings"],
    wording="the ego car passes {actor}[ who is on the {side}]",
    synonyms="cyclist|bike|bicycle pass|passes !a|an|the|ego|by|between, passes or is passed by ego",
)


@finds(OVERTAKE, OVERTAKEN)
def overtakes(drive: Drive) -> Iterator[Event]:
    """Find overtaking by or of the ego. Both must move, so passing a parked car or a queue does not count."""
    for met in drive.meetings(VEHICLES):
        for start, index, end in _passes(drive, met):
            if _both_move(drive, met, index):
                kind = "overtake" if met.ahead_m[start] > 0 else "overtaken"
                yield met.event(
                    kind, zero_before(met.ahead_m, index), start, end, side_name(met.beside_m[index])
                )


@finds(CYCLIST_PASS)
def cyclist_passes(drive: Drive) -> Iterator[Event]:
    """Find where the ego and a cyclist who faces the same way pass each other."""
    for met in drive.meetings(CYCLISTS):
        for start, index, end in _passes(drive, met):
            side = side_name(met.beside_m[index])
            yield met.event("cyclist_pass", zero_before(met.ahead_m, index), start, end, side)


def _both_move(drive: Drive, met: Encounter, index: int) -> bool:
    # A parked car's box can slide a length as the ego passes, so judge by progress over some seconds.
    first, last = max(index - _PROGRESS_TICKS, 0), min(index + _PROGRESS_TICKS, len(met.ahead_m) - 1)
    progress_mps = (met.place.station_m[last] - met.place.station_m[first]) / ((last - first) * STEP_S)
    tick = met.ticks.start + index
    slowest_mps = min(drive.ego.speed_mps[tick], met.actor.speed_mps[tick], progress_mps)
    return bool(slowest_mps >= drive.settings.speeds.moving_mps)


def _passes(drive: Drive, met: Encounter) -> Iterator[tuple[int, int, int]]:
    """Yield each move from wholly ahead to wholly behind or the reverse, side by side and aligned."""
    ego = drive.ego
    actor = met.actor
    settings = drive.settings.passing
    for start, index, end in swings(met.ahead_m, (ego.length_m + actor.length_m) / 2):
        tick = met.ticks.start + index
        # Boxes that overlap by half are two tracks of one vehicle.
        apart = (ego.width_m + actor.width_m) / 4 < abs(met.beside_m[index])
        aligned = abs(angle_deg(actor.direction[tick], ego.direction[tick])) <= settings.max_angle_deg
        if met.in_leg(index) and apart and aligned and met.distance_m[index] <= settings.max_apart_m:
            yield start, index, end
