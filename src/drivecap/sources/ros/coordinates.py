"""Poses in north-east-down, Earth-centered or degree coordinates, as the frames' names or the data tell."""

import re
from itertools import product

import numpy as np

from drivecap.scene import SE3, Poses
from drivecap.scene.geometry import euler_angles, rotation_matrix, wrap_angle
from drivecap.sources.parts.gps import Fixes, has_fix
from drivecap.sources.parts.motion import DRIVING_MPS, Samples
from drivecap.sources.parts.pose_checks import (
    STEADY_RAD,
    could_be_degrees,
    is_earth_centered,
    is_plainly_earth_centered,
)

ENU_SE3_NED = SE3(np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.zeros(3))
# This turns forward-right-down into forward-left-up, and back.
UPSIDE_DOWN = SE3(np.diag([1.0, -1, -1]), np.zeros(3))
_GEOGRAPHIC = re.compile("wgs|gps|gnss|ll[ah]|lat.*lon|lon.*lat|geo|4326|navsat|earth", re.IGNORECASE)
_METERS_PER_DEGREE = 111_200


def says_down(frame: str) -> bool:
    """Return whether a frame's name says that its z points down, as in `odom_ned` or `base_link_frd`."""
    return bool(re.search("(?i:(?<![a-z])(ned|frd)(?![a-z]))|[a-z](NED|FRD|Ned|Frd)", frame))


def says_up(frame: str) -> bool:
    """Return whether a frame's name says that it runs east, north and up, as in `odom_enu` or `utm`."""
    return bool(re.search("(?i:(?<![a-z])(enu|utm)(?![a-z]))|[a-z](ENU|Enu)", frame))


def says_earth_centered(frame: str) -> bool:
    """Return whether a frame's name says that its origin is the Earth's center."""
    return bool(re.search("earth|ecef|itrf|4978|wgs", frame.lower()))


def is_upside_down(poses: Poses) -> bool:
    """Return whether the moving frame's z mostly points against that of the fixed one."""
    return bool(np.median(rotation_matrix(poses.quaternion)[:, 2, 2]) < -0.7)


def earth_centered_fixes(poses: Poses, world: str) -> Fixes | None:
    """Return the poses as fixes if they are Earth-centered."""
    fits = is_earth_centered if says_earth_centered(world) else is_plainly_earth_centered
    placed = poses.translation_m.any(axis=1)
    if not (placed.any() and fits(poses.translation_m[placed])):
        return None
    from pyproj import Transformer

    to_degrees = Transformer.from_pipeline("+proj=cart +ellps=WGS84 +inv")
    longitude_deg, latitude_deg, height_m = to_degrees.transform(*poses.translation_m.T)
    return Fixes(poses.time_s, np.where(np.abs(height_m) < 1e5, latitude_deg, np.nan), longitude_deg)


def degree_fixes(poses: Poses, world: str) -> Fixes | None:
    """Return the poses as fixes if their frame's name and their values both say that they are degrees.

    Latitude comes first, unless the name, the range or the headings say otherwise.
    """
    placed = poses.translation_m[:, :2].any(axis=1)
    time_s, position = poses.time_s[placed], poses.translation_m[placed]
    if not (_GEOGRAPHIC.search(world) and placed.any() and could_be_degrees(time_s, position)):
        return None
    orders = [(1, 0), (0, 1)] if re.search("lon.*lat", world.lower()) else [(0, 1), (1, 0)]
    orders = [order for order in orders if np.median(np.abs(position[:, order[0]])) <= 90]
    angles_rad = euler_angles(poses.quaternion[placed])
    misfits_rad = {}
    for order, is_compass in product(orders, (False, True)):
        latitude_deg, longitude_deg = position[:, order].T
        east = longitude_deg * np.cos(np.radians(np.median(latitude_deg)))
        position_m = _METERS_PER_DEGREE * np.column_stack([east, latitude_deg, 0 * east])
        course_rad = Samples.of_one(time_s, position_m).course_rad(least_mps=DRIVING_MPS)
        heading_rad = np.pi / 2 - angles_rad[:, 0] if is_compass else angles_rad[:, 0]
        off_rad = np.abs(wrap_angle(course_rad - heading_rad))[~np.isnan(course_rad)]
        if len(off_rad) and np.ptp(heading_rad):
            # A compass with the other order is this drive's mirror image, so ROS's own convention leads.
            misfits_rad[order, is_compass] = np.median(off_rad) + is_compass * np.radians(2)
    fitting = [key for key, misfit_rad in misfits_rad.items() if misfit_rad < STEADY_RAD]
    order = min(fitting, key=misfits_rad.__getitem__)[0] if fitting else orders[0]
    return Fixes(poses.time_s, *poses.translation_m[:, order].T)


def mirrors(poses: Poses, fixes: Fixes) -> bool | None:
    """Return whether the poses bend one way wherever satellite fixes bend the other, or None if unsure."""
    rows = np.flatnonzero(has_fix(fixes.latitude_deg, fixes.longitude_deg))
    rows = rows[np.unique(fixes.time_s[rows] // 2, return_index=True)[1]]
    if len(rows) < 5:
        return None
    latitude_deg, longitude_deg = fixes.latitude_deg[rows], fixes.longitude_deg[rows]
    fixed_m = _METERS_PER_DEGREE * (longitude_deg * np.cos(np.radians(latitude_deg[0])) + 1j * latitude_deg)
    posed_m = poses.at(fixes.time_s[rows]).translation_m[:, :2] @ (1, 1j)
    fixed_m, posed_m = np.diff(fixed_m), np.diff(posed_m)
    agree = (np.abs(fixed_m) > 2 * DRIVING_MPS) & (
        np.abs(np.abs(posed_m) - np.abs(fixed_m)) < np.abs(fixed_m) / 4
    )
    if agree.sum() < 4:
        return None
    # The angle between the two courses is constant, but only if both frames have the same handedness.
    as_is, mirrored = (
        1 - np.abs(np.exp(1j * np.angle(steps_m[agree] / fixed_m[agree])).mean())
        for steps_m in (posed_m, posed_m.conj())
    )
    is_clear = max(as_is, mirrored) > max(0.1, 10 * min(as_is, mirrored))
    return bool(mirrored < as_is) if is_clear else None
