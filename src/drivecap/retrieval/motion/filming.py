"""A log as a random dashcam, its detector and its odometry would see it."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from drivecap.maneuvers.series import runs
from drivecap.perception.driving.view import PinholeView, focal_of
from drivecap.retrieval.motion.tokens import CLASSES, BoxTrack, Filmed
from drivecap.scene import STEP_S, Tracks
from drivecap.scene.camera import NEAR_PLANE_M
from drivecap.scene.geometry import box_corners

_MISTAKEN_FOR = np.array([1, 0, 1, 4, 3, 4])  # for each of CLASSES
_RIDERS, _PEDESTRIAN = (3, 4), 5
_ASSUMED_FOCAL = focal_of(80.0)
_SHARE_OF_POOR_ODOMETRY = 0.12


def film(ego: Tracks, tracks: Tracks, lane_share: np.ndarray, rng: np.random.Generator) -> Filmed:
    """Project tracks whose categories are CLASSES, on level ground. Each keeps its id, if it is seen."""
    aspect = rng.choice([0.3, 0.42, 0.5625, 0.5625, 0.5625, 0.75, 1.3])
    focal = focal_of(rng.uniform(45, 70) if aspect > 1 else rng.uniform(50, 115))
    view = PinholeView(0.5 + rng.normal(0, 0.04), aspect * rng.uniform(0.35, 0.65), focal)
    edges, in_front = _projected(ego, tracks, view, rng)
    edges[..., 1::2] /= aspect
    edges = _detected(edges, rng)
    hood = 1 - rng.uniform(0, 0.22) * (rng.random() < 0.5)
    inside = edges.clip(0, (1, hood, 1, hood))
    size, whole = inside[..., 2:] - inside[..., :2], edges[..., 2:] - edges[..., :2]
    is_seen = tracks.valid & in_front & (size[..., 1] * aspect > rng.uniform(0.01, 0.025))
    is_seen &= (size[..., 0] > np.minimum(0.3 * whole[..., 0], 0.08)) & (size[..., 0] > 0.003)
    seen = []
    for row, category in enumerate(tracks.categories):
        start, stop = max(runs(is_seen[row]), key=lambda run: run[1] - run[0], default=(0, 0))
        # A track is found late, lost early, or broken where someone hides it.
        start += int(rng.integers(4) + rng.uniform(0, 0.7) * (stop - start) * (rng.random() < 0.3))
        stop -= int(rng.uniform(0, 0.7) * max(stop - start, 0) * (rng.random() < 0.25))
        if start < stop:
            number = CLASSES.index(category)
            if rng.random() < (0.25 if number in _RIDERS else 0.04):
                number = _PEDESTRIAN if number in _RIDERS and rng.random() < 0.6 else _MISTAKEN_FOR[number]
            seen.append(BoxTrack(tracks.ids[row], number, start, inside[row, start:stop]))
    # Nobody tells us the lens, and the focus of expansion is an estimate.
    assumed = focal if rng.random() < 0.2 else _ASSUMED_FOCAL
    off = rng.normal(0, rng.choice([0.008, 0.03]), 2)
    guess = PinholeView(view.ahead_x + off[0], view.horizon_y + off[1], assumed)
    speed_mps, heading_rad = odometry(ego, assumed / focal, rng)
    if rng.random() < _SHARE_OF_POOR_ODOMETRY:  # as at night, or over a bare road
        speed_mps *= np.exp(rng.uniform(-1.5, 0.2) + 0.4 * _noise(rng, speed_mps.shape, 8))
    return Filmed(seen, guess, aspect, speed_mps, heading_rad, _lane_lines(lane_share, rng))


def odometry(ego: Tracks, stretch: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the speed and heading that a camera measures if its focal length is off by `stretch`."""
    speed_mps = np.linalg.norm(np.gradient(ego.center_m[0, :, :2], STEP_S, axis=0), axis=1)
    speed_noise, yaw_noise = _noise(rng, (2, len(speed_mps)), rng.uniform(2, 10))
    speed_mps = speed_mps * stretch * np.exp(rng.normal(0, 0.15) + rng.uniform(0, 0.16) * speed_noise)
    yaw_rate = np.gradient(np.unwrap(ego.heading_rad[0])) / stretch
    yaw_rate += STEP_S * (rng.normal(0, 0.003) + rng.uniform(0, 0.01) * yaw_noise) * (speed_mps > 0.3)
    return speed_mps, np.cumsum(yaw_rate)


def _projected(
    ego: Tracks, tracks: Tracks, view: PinholeView, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return (K, T, 4) boxes in picture widths, and whether each is in front of the camera."""
    corners_m = box_corners(tracks.center_m, tracks.heading_rad, tracks.size_m[:, None])
    ego_m = ego.center_m[0, :, 0] + 1j * ego.center_m[0, :, 1]
    seen_m = (corners_m[..., 0] + 1j * corners_m[..., 1] - ego_m[:, None]) * np.exp(-1j * ego.heading_rad.T)
    seen_m -= rng.uniform(0, 1.2) + 1j * rng.normal(0, 0.2)
    depth_m = np.maximum(seen_m.real, NEAR_PLANE_M)
    height_m = rng.uniform(1.1, 1.7) if rng.random() < 0.85 else rng.uniform(1.7, 2.6)
    pitch_rad = rng.uniform(0, 0.012) * _noise(rng, (len(ego_m),), rng.uniform(2, 12))
    x = view.ahead_x - view.focal * seen_m.imag / depth_m
    y = view.horizon_y + view.focal * ((height_m - corners_m[..., 2]) / depth_m + pitch_rad[:, None])
    y += rng.normal(0, 0.02) * (x - 0.5)  # The camera is not quite level.
    edges = np.stack([x.min(axis=2), y.min(axis=2), x.max(axis=2), y.max(axis=2)], axis=-1)
    return edges, seen_m.real.mean(axis=2) > NEAR_PLANE_M


def _detected(edges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return boxes that jitter, and of which some lose a side for a while behind someone else."""
    count, ticks, _ = edges.shape
    size = np.tile(edges[..., 2:] - edges[..., :2], 2).clip(0, 0.6)
    jitter = _noise(rng, (count, 4, ticks), rng.uniform(1, 3)).swapaxes(1, 2)
    edges = edges + jitter * rng.uniform(0.2, 1, (count, 1, 1)) * (0.045 * size + 0.001)
    since = (np.arange(ticks)[:, None] - rng.uniform(0, ticks, (count, 1, 4))) / rng.uniform(4, 25)
    bites = rng.uniform(0, 0.55, (count, 1, 4)) * (rng.random((count, 1, 4)) < (0.2, 0.02, 0.2, 0.08))
    return edges + bites * np.exp(-(since**2)) * size * (1, 1, -1, -1)


def _lane_lines(lane_share: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the place in the lane as the markings tell it, which is often not at all, and at times wrong."""
    lost, wrong, jitter = _noise(rng, (3, len(lane_share)), rng.uniform(3, 15))
    measured = lane_share + rng.normal(0, 0.08) + 0.03 * jitter + rng.uniform(-0.4, 0.4) * (wrong > 1.3)
    return np.where(lost < rng.choice([-np.inf, 0, 1, np.inf], p=(0.45, 0.2, 0.2, 0.15)), measured, np.nan)


def _noise(rng: np.random.Generator, shape: tuple[int, ...], ticks: float) -> np.ndarray:
    """Return noise of unit spread, which stays alike for about so many ticks of the last axis."""
    return gaussian_filter1d(rng.normal(size=shape), ticks, mode="wrap") * (2 * np.pi**0.5 * ticks) ** 0.5
