"""The columns of orientation: heading, pitch and roll, or a quaternion."""

import numpy as np

from drivecap.scene.geometry import euler_angles
from drivecap.sources.conventions import QUATERNION
from drivecap.sources.tabular.tables import CellTable

ANGLES = ("heading", "pitch", "roll")
ANGLE_COLUMNS = {
    "heading_rad": ("yaw", "heading_angle", "yaw_angle"),
    **{f"{angle}_rad": (f"{angle}_angle",) for angle in ANGLES[1:]},
    **dict.fromkeys(QUATERNION, ()),
}
# Room for a heading that is never wrapped and goes twice around the block.
LARGEST_RAD = 5 * np.pi


def read_angles(table: CellTable) -> np.ndarray:
    """Return (rows, 3) heading, pitch and roll in radians.

    An unknown heading is NaN, and an unknown pitch or roll is 0.
    """
    if "qw" in table:
        angles_rad = euler_angles(read_quaternions(table))
    else:
        angles_rad = np.column_stack([_radians(table, angle) for angle in ANGLES])
    angles_rad[:, 1:] = np.nan_to_num(angles_rad[:, 1:])
    return angles_rad


def read_quaternions(table: CellTable) -> np.ndarray:
    """Return (rows, 4) quaternions, which are NaN where unknown or all zero."""
    table.require(QUATERNION)
    quaternion = np.column_stack([table.numbers(name) for name in QUATERNION])
    norm = np.linalg.norm(quaternion, axis=1)
    table.refuse((norm > 0) & (np.abs(norm - 1) > 0.1), "qw", "and qw, qx, qy, qz are not a unit quaternion")
    return np.where(norm[:, None] > 0, quaternion, np.nan)


def _radians(table: CellTable, angle: str) -> np.ndarray:
    angle_rad = table.numbers(f"{angle}_rad")
    if table.scale(f"{angle}_rad") in (None, 1):
        problem = f"too large for radians; name the column {angle}_deg"
        table.refuse(np.abs(angle_rad) > LARGEST_RAD, f"{angle}_rad", problem)
    return angle_rad
