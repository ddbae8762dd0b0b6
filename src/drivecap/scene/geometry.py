"""Rigid transforms and poses over time. Quaternions are (w, x, y, z)."""

from dataclasses import dataclass

import numpy as np


def wrap_angle(angle_rad: np.ndarray) -> np.ndarray:
    # Several times quicker than a remainder.
    return angle_rad - 2 * np.pi * np.floor(angle_rad / (2 * np.pi) + 0.5)


def stations_m(points_m: np.ndarray) -> np.ndarray:
    """The distance along a line at each of its points, which are (N,) complex or (N, D)."""
    steps_m = points_m[1:] - points_m[:-1]
    steps_m = np.abs(steps_m) if steps_m.ndim == 1 else np.linalg.norm(steps_m, axis=1)
    return np.concatenate([[0], np.cumsum(steps_m)])


def yaw_quaternion(yaw_rad: np.ndarray) -> np.ndarray:
    zero = np.zeros_like(yaw_rad)
    return np.stack([np.cos(yaw_rad / 2), zero, zero, np.sin(yaw_rad / 2)], axis=-1)


def forward_axis(quaternion: np.ndarray) -> np.ndarray:
    """Where a rotation sends the x axis: the first column of its matrix, at a third of the cost."""
    w, x, y, z = np.moveaxis(quaternion, -1, 0)
    return np.moveaxis(
        np.array([w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)]), 0, -1
    )


@dataclass(frozen=True)
class SE3:
    """One rigid transform or an array of them; `a_SE3_b` takes points from frame b to frame a."""

    rotation: np.ndarray  # (..., 3, 3)
    translation_m: np.ndarray  # (..., 3)

    @classmethod
    def from_quaternion(cls, quaternion: np.ndarray, translation_m: np.ndarray) -> "SE3":
        w, x, y, z = np.moveaxis(quaternion / np.linalg.norm(quaternion, axis=-1, keepdims=True), -1, 0)
        rows = [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ]
        return cls(np.moveaxis(np.array(rows), (0, 1), (-2, -1)), np.asarray(translation_m, dtype=float))

    def __getitem__(self, index: int | np.ndarray) -> "SE3":
        return SE3(self.rotation[index], self.translation_m[index])

    @property
    def yaw_rad(self) -> np.ndarray:
        return np.arctan2(self.rotation[..., 1, 0], self.rotation[..., 0, 0])

    def rotate(self, vectors: np.ndarray) -> np.ndarray:
        return np.einsum("...ij,...j->...i", self.rotation, vectors)

    def apply(self, points_m: np.ndarray) -> np.ndarray:
        return self.rotate(points_m) + self.translation_m

    def inverse(self) -> "SE3":
        rotation = np.swapaxes(self.rotation, -1, -2)
        return SE3(rotation, -np.einsum("...ij,...j->...i", rotation, self.translation_m))

    def compose(self, other: "SE3") -> "SE3":
        return SE3(self.rotation @ other.rotation, self.apply(other.translation_m))


@dataclass(frozen=True)
class Poses:
    """`city_SE3_ego` as recorded, at any rate, in strictly rising time."""

    time_s: np.ndarray  # (N,)
    quaternion: np.ndarray  # (N, 4)
    translation_m: np.ndarray  # (N, 3)

    def at(self, time_s: np.ndarray | float) -> SE3:
        """Interpolated poses; the first and the last hold beyond the ends."""
        position = np.interp(time_s, self.time_s, np.arange(len(self.time_s)))
        before = position.astype(int)
        after = np.minimum(before + 1, len(self.time_s) - 1)
        share = (position - before)[..., None]
        first, second = self.quaternion[before], self.quaternion[after]
        # q and -q are one rotation; blend the pair that lies close together.
        second = np.where((first * second).sum(-1, keepdims=True) < 0, -second, second)
        return SE3.from_quaternion(
            first + share * (second - first),
            self.translation_m[before] + share * (self.translation_m[after] - self.translation_m[before]),
        )


def box_corners(center_m: np.ndarray, heading_rad: np.ndarray, size_m: np.ndarray) -> np.ndarray:
    """(..., 8, 3) corners of upright boxes: bottom four, then top, counterclockwise from front left."""
    signs = np.array([(x, y, z) for z in (-1, 1) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))])
    along, across, up = np.moveaxis(signs * size_m[..., None, :] / 2, -1, 0)
    cos, sin = np.cos(heading_rad)[..., None], np.sin(heading_rad)[..., None]
    offsets = np.broadcast_arrays(along * cos - across * sin, along * sin + across * cos, up)
    return center_m[..., None, :] + np.stack(offsets, axis=-1)
