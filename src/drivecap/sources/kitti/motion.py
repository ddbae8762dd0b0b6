"""The poses of KITTI's car, from OXTS packets or from matrices."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from drivecap.errors import InputError
from drivecap.scene import SE3, Poses
from drivecap.scene.geometry import euler_quaternion
from drivecap.sources.kitti.calibration import EGO_SE3_IMU, is_rotation
from drivecap.sources.kitti.text import read_rows, short_name
from drivecap.sources.parts.gps import Projection, has_fix

OXTS_VALUES = 30


def oxts_poses(time_s: np.ndarray, packets: np.ndarray) -> Poses:
    """Return poses for (N, 30) OXTS packets, in the meters of their UTM zone. They need no smoothing."""
    latitude_deg, longitude_deg, altitude_m, roll_rad, pitch_rad, yaw_rad = packets[:, :6].T
    placed = has_fix(latitude_deg, longitude_deg) & np.isfinite(packets[:, :6]).all(axis=1)
    if not placed.all():
        raise InputError(f"OXTS packet {placed.argmin()} has no valid latitude, longitude and attitude")
    projection = Projection.around(latitude_deg, longitude_deg)
    position_m = np.column_stack([projection.to_meters(latitude_deg, longitude_deg), altitude_m])
    # A packet's yaw counts counterclockwise from true east.
    heading_rad = projection.heading_rad(latitude_deg, longitude_deg, 90 - np.degrees(yaw_rad))
    quaternion = euler_quaternion(np.column_stack([heading_rad, pitch_rad, roll_rad]))
    return _at_rear_axle(time_s, SE3.from_quaternion(quaternion, position_m))


def read_matrix_poses(path: Path, period_s: float) -> Poses:
    """Read a file that has the IMU's 3 x 4 pose for each frame."""
    matrices = read_rows(path, 12).reshape(-1, 3, 4)
    rigid = is_rotation(matrices[:, :, :3]) & np.isfinite(matrices).all(axis=(1, 2))
    if not rigid.all():
        raise InputError(f"line {rigid.argmin() + 1} of {short_name(path)} is not a pose")
    return _at_rear_axle(np.arange(len(matrices)) * period_s, SE3(matrices[:, :, :3], matrices[:, :, 3]))


def _at_rear_axle(time_s: np.ndarray, city_SE3_imu: SE3) -> Poses:
    city_SE3_ego = city_SE3_imu.compose(EGO_SE3_IMU.inverse())
    quaternion = Rotation.from_matrix(city_SE3_ego.rotation).as_quat(scalar_first=True)
    # The city's height counts from the road under the first pose.
    return Poses(time_s, quaternion, city_SE3_ego.translation_m - (0, 0, city_SE3_ego.translation_m[0, 2]))
