"""The lead vehicle, which is the one next ahead in the ego's lane."""

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.motion import on_ground
from drivecap.scene.tracks import VEHICLES


def lead_id(drive: Drive, tick: int) -> str | None:
    """Return the track id of the lead at that tick, or None if there is none in range."""
    tracks = drive.scene.tracks
    leg = drive.leg_at(tick)
    ego_m = drive.ego.position_m[tick]
    if not tracks or leg is None:
        return None
    position_m = on_ground(tracks.center_m[:, tick])
    near = np.flatnonzero(tracks.valid[:, tick] & (np.abs(position_m - ego_m) <= drive.settings.range_m))
    rows = np.array([row for row in near if tracks.categories[row] in VEHICLES], dtype=int)
    place = leg.path.locate(np.append(position_m[rows], ego_m))
    ahead_m = place.station_m[:-1] - place.station_m[-1]
    across_m = np.abs(place.offset_m[:-1])
    # A wide lane also holds parked cars, so the lead must be near the line that the ego drives.
    beside_m = np.abs(place.offset_m[:-1] - place.offset_m[-1])
    in_the_way = np.minimum(across_m, beside_m) < drive.settings.matching.default_width_m / 2
    along = np.cos(tracks.heading_rad[rows, tick] - np.angle(place.direction[:-1])) > 0.5
    leading = (ahead_m > drive.ego.length_m / 2) & (across_m < place.width_m[:-1] / 2) & in_the_way & along
    # A path that leads round a block comes past what is near the ego a second time.
    leading &= ahead_m < 3 * drive.settings.range_m
    return str(tracks.ids[rows[leading][ahead_m[leading].argmin()]]) if leading.any() else None
