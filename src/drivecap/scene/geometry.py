"""Rigid transforms and poses over time. Quaternions are (w, x, y, z)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.transform import Rotation

# Upper case makes SciPy turn about the moving axes: heading about z, pitch about y, then roll about x.
_HEADING_PITCH_ROLL = "ZYX"


def wrap_angle(angle_rad: np.ndarray) -> np.ndarray:
    """Return the same angles in the range from -pi to pi."""
    # This is several times quicker than a remainder.
    return angle_rad - 2 * np.pi * np.floor(angle_rad / (2 * np.pi) + 0.5)


def stations_m(points_m: np.ndarray) -> np.ndarray:
    """Return the distance along a line at each of its points, which are (N,) complex or (N, D)."""
    steps_m = points_m[1:] - points_m[:-1]
    steps_m = np.abs(steps_m) if steps_m.ndim == 1 else np.linalg.norm(steps_m, axis=1)
    return np.concatenate([[0], np.cumsum(steps_m)])


def rotation_matrix(quaternion: np.ndarray) -> np.ndarray:
    """Return (..., 3, 3) matrices for (..., 4) quaternions of any length. NaN or zero gives NaN."""
    rotations, known = _known_rotations(quaternion)
    matrices = rotations.as_matrix()
    matrices[~known] = np.nan
    return matrices


def euler_angles(quaternion: np.ndarray) -> np.ndarray:
    """Return (..., 3) heading, pitch and roll in radians for (..., 4) quaternions. NaN or zero gives NaN."""
    rotations, known = _known_rotations(quaternion)
    return np.where(known[..., None], _as_euler(rotations), np.nan)


def matrix_euler_angles(rotation: np.ndarray) -> np.ndarray:
    """Return (..., 3) heading, pitch and roll in radians for (..., 3, 3) matrices. NaN gives NaN."""
    known = np.asarray(np.isfinite(rotation).all(axis=(-2, -1)))
    rotations = Rotation.from_matrix(np.where(known[..., None, None], rotation, np.eye(3)))
    return np.where(known[..., None], _as_euler(rotations), np.nan)


def euler_quaternion(angles_rad: np.ndarray) -> np.ndarray:
    """Return (..., 4) quaternions for (..., 3) heading, pitch and roll in radians."""
    return Rotation.from_euler(_HEADING_PITCH_ROLL, angles_rad).as_quat(scalar_first=True)


def yaw_quaternion(yaw_rad: np.ndarray) -> np.ndarray:
    """Return (..., 4) quaternions that turn about the vertical axis."""
    return Rotation.from_rotvec(np.multiply.outer(yaw_rad, (0.0, 0.0, 1.0))).as_quat(scalar_first=True)


def forward_axis(quaternion: np.ndarray) -> np.ndarray:
    """Return the (..., 3) directions to which rotations send the x axis."""
    return rotation_matrix(quaternion)[..., 0]


def check_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    """Raise a `ValueError` that names the array unless it has this shape."""
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but must have the shape {shape}.")


def _known_rotations(quaternion: np.ndarray) -> tuple[Rotation, np.ndarray]:
    """Return rotations, and which are known. SciPy refuses NaN and zero, so the identity stands in."""
    squared_norm = np.asarray(np.einsum("...i,...i->...", quaternion, quaternion))
    known = np.asarray((squared_norm > 0) & (squared_norm < np.inf))
    if not known.all():
        quaternion = np.where(known[..., None], quaternion, (1.0, 0.0, 0.0, 0.0))
    return Rotation.from_quat(quaternion, scalar_first=True), known


def _as_euler(rotations: Rotation) -> np.ndarray:
    # Straight up or down, heading and roll are one turn. SciPy's choice of a zero roll is as good as any.
    return rotations.as_euler(_HEADING_PITCH_ROLL, suppress_warnings=True)


@dataclass(frozen=True)
class SE3:
    """One rigid transform or an array of them. `a_SE3_b` takes points from frame b to frame a."""

    rotation: np.ndarray  # (..., 3, 3)
    translation_m: np.ndarray  # (..., 3)

    def __post_init__(self) -> None:
        batch = self.rotation.shape[:-2]
        check_shape("SE3.rotation", self.rotation, (*batch, 3, 3))
        check_shape("SE3.translation_m", self.translation_m, (*batch, 3))

    @classmethod
    def from_quaternion(cls, quaternion: np.ndarray, translation_m: np.ndarray) -> "SE3":
        """Build transforms from (..., 4) quaternions of any length and (..., 3) translations."""
        return cls(rotation_matrix(quaternion), np.asarray(translation_m, dtype=float))

    def __getitem__(self, index: int | np.ndarray) -> "SE3":
        return SE3(self.rotation[index], self.translation_m[index])

    @property
    def yaw_rad(self) -> np.ndarray:
        """The heading of the rotated x axis, counterclockwise as seen from above."""
        return np.arctan2(self.rotation[..., 1, 0], self.rotation[..., 0, 0])

    def rotate(self, vectors: np.ndarray) -> np.ndarray:
        """Rotate (..., 3) vectors without translating them."""
        return np.einsum("...ij,...j->...i", self.rotation, vectors)

    def apply(self, points_m: np.ndarray) -> np.ndarray:
        """Rotate and translate (..., 3) points."""
        return self.rotate(points_m) + self.translation_m

    def inverse(self) -> "SE3":
        """Return the transform that undoes this one."""
        rotation = np.swapaxes(self.rotation, -1, -2)
        return SE3(rotation, -np.einsum("...ij,...j->...i", rotation, self.translation_m))

    def compose(self, other: "SE3") -> "SE3":
        """Return the transform that applies `other` first, and then this one."""
        return SE3(self.rotation @ other.rotation, self.apply(other.translation_m))


@dataclass(frozen=True)
class Poses:
    """`city_SE3_ego` as it was recorded, at any rate, in strictly rising time."""

    time_s: np.ndarray  # (N,)
    quaternion: np.ndarray  # (N, 4)
    translation_m: np.ndarray  # (N, 3)
    speed_error_mps: np.ndarray | None = None  # (N,) the noise in the speed, if the poses come from GPS

    @classmethod
    def level(
        cls, time_s: np.ndarray, point_m: np.ndarray, heading_rad: np.ndarray, ahead_m: float
    ) -> "Poses":
        """Build level poses from the (N, 2 or 3) path of a point `ahead_m` ahead of their origin."""
        origin_m = np.pad(point_m, ((0, 0), (0, 3 - point_m.shape[1])))
        origin_m[:, :2] -= ahead_m * np.column_stack([np.cos(heading_rad), np.sin(heading_rad)])
        return cls(time_s, yaw_quaternion(heading_rad), origin_m)

    @cached_property
    def _index_of_time(self) -> tuple[np.ndarray, np.ndarray]:
        """The arrays for `np.interp` in its own form, so that no call has to copy a long log's."""
        return np.ascontiguousarray(self.time_s, dtype=float), np.arange(len(self.time_s), dtype=float)

    def at(self, time_s: np.ndarray | float) -> SE3:
        """Interpolate the poses at these times. Beyond the ends, the first or the last pose is used."""
        position = np.interp(time_s, *self._index_of_time)
        before = position.astype(int)
        after = np.minimum(before + 1, len(self.time_s) - 1)
        share = (position - before)[..., None]
        first, second = self.quaternion[before], self.quaternion[after]
        # A straight blend, since SciPy's Slerp first works through every pose, and few are asked for.
        # q and -q are one rotation; blend the pair that lies close together.
        second = np.where((first * second).sum(-1, keepdims=True) < 0, -second, second)
        return SE3.from_quaternion(
            first + share * (second - first),
            self.translation_m[before] + share * (self.translation_m[after] - self.translation_m[before]),
        )


def box_corners(center_m: np.ndarray, heading_rad: np.ndarray, size_m: np.ndarray) -> np.ndarray:
    """Return the (..., 8, 3) corners of upright boxes.

    The bottom four come first, then the top four, each counterclockwise from the front left.
    """
    signs = np.array([(x, y, z) for z in (-1, 1) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))])
    along, across, up = np.moveaxis(signs * size_m[..., None, :] / 2, -1, 0)
    cos, sin = np.cos(heading_rad)[..., None], np.sin(heading_rad)[..., None]
    offsets = np.broadcast_arrays(along * cos - across * sin, along * sin + across * cos, up)
    return center_m[..., None, :] + np.stack(offsets, axis=-1)
