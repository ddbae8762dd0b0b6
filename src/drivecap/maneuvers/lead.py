"""The lead vehicle, which is the one next ahead in the ego's lane."""

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.motion import on_ground
from drivecap.maneuvers.path import Path
from drivecap.scene.tracks import VEHICLES


def lead_id(drive: Drive, tick: int) -> str | None:
    """Return the track id of the lead at that tick, or None if there is none in range."""
    return lead_ids(drive, np.array([tick]))[0]


def lead_ids(drive: Drive, ticks: np.ndarray) -> np.ndarray:
    """Return the track id of the lead at each of the ticks, or None where there is none in range."""
    leads = np.full(len(ticks), None, dtype=object)
    for leg in drive.legs:
        if (is_on_it := (leg.start <= ticks) & (ticks < leg.stop)).any():
            leads[is_on_it] = _leads_along(leg.path, drive, ticks[is_on_it])
    return leads


def _leads_along(path: Path, drive: Drive, ticks: np.ndarray) -> np.ndarray | None:
    if drive.road_users is None:
        return None
    tracks, ids = drive.road_users
    settings = drive.settings
    ego_m = drive.ego.position_m[ticks]
    position_m = on_ground(tracks.center_m[:, ticks])
    is_vehicle = np.array([category in VEHICLES for category in tracks.categories], dtype=bool)
    is_near = tracks.valid[:, ticks] & (np.abs(position_m - ego_m) <= settings.range_m)
    row, column = np.nonzero(is_vehicle[:, None] & is_near)
    if not len(row):
        return None
    place, ego = path.locate(position_m[row, column]), path.locate(ego_m)[column]
    ahead_m = place.station_m - ego.station_m
    across_m = np.abs(place.offset_m)
    # A wide lane also holds parked cars, so the lead must be near the line that the ego drives.
    beside_m = np.abs(place.offset_m - ego.offset_m)
    in_the_way = np.minimum(across_m, beside_m) < settings.matching.default_width_m / 2
    along = np.cos(tracks.heading_rad[row, ticks[column]] - np.angle(place.direction)) > 0.5
    leading = (ahead_m > drive.ego.length_m / 2) & (across_m < place.width_m / 2) & in_the_way & along
    # A path that leads round a block comes past what is near the ego a second time.
    leading &= ahead_m < 3 * settings.range_m
    distances_m = np.full(position_m.shape, np.inf)
    distances_m[row[leading], column[leading]] = ahead_m[leading]
    leads = ids[distances_m.argmin(axis=0), ticks].astype(object)
    leads[np.isinf(distances_m).all(axis=0)] = None
    return leads
