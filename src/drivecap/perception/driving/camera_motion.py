"""A camera's rotation and its focus of expansion, from the optical flow of the scenery."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from drivecap.perception.driving.view import PinholeView
from drivecap.perception.flow import track_points

_MOST_POINTS = 240
# These are enough to see that a camera which stood still has begun to move.
_POINTS_AT_REST = 80
_WINDOW_PX = 13
# Flow of this many picture widths is noise.
_NOISE = 0.0005
FEWEST_POINTS = 20
_FEWEST_STREAMING = 10
_STREAMING_SHARE = 0.12
_FEWEST_MOVING_STEPS = 5
_MOST_STEPS_FOR_HEADING = 40
_CELLS = 32
_SHIFT_CELLS = 6


class Flow(NamedTuple):
    """N points of the scenery in two frames, in picture widths."""

    before: np.ndarray  # (N, 2)
    after: np.ndarray

    def select(self, rows: np.ndarray) -> "Flow":
        """Return the points that a mask picks."""
        return Flow(self.before[rows], self.after[rows])

    @property
    def length(self) -> np.ndarray:
        """How far each point has moved."""
        return np.linalg.norm(self.after - self.before, axis=1)

    @property
    def is_at_rest(self) -> bool:
        """Whether plenty of points were followed, and nearly all have stayed where they were."""
        return len(self.before) >= 2 * FEWEST_POINTS and (self.length < _NOISE).mean() > 0.85


class CameraStep(NamedTuple):
    """How the camera moved between two frames."""

    turn_rad: np.ndarray  # yaw to the left, pitch upward, and roll
    outward: float  # the share of points that stream away from the focus of expansion, as in driving forward
    inward: float
    growth: float  # how much the nearer scenery grows, as a share of its size


def scenery_flow(before: np.ndarray, after: np.ndarray, is_scenery: np.ndarray, is_at_rest: bool) -> Flow:
    """Follow the corners of a gray frame that lie where `is_scenery` is not zero."""
    # Corners are sought at half size, which is quicker and passes over noise.
    small, mask = (
        cv2.resize(each, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for each in (before, is_scenery)
    )
    count, apart = (_POINTS_AT_REST, 1 / 22) if is_at_rest else (_MOST_POINTS, 1 / 45)
    corners = cv2.goodFeaturesToTrack(small, count, 0.002, apart * small.shape[1], mask=mask // 255)
    points_px = np.zeros((0, 2)) if corners is None else 2.0 * corners[:, 0] + 0.5
    moved_px, is_followed = track_points(before, after, points_px, _WINDOW_PX)
    return Flow(points_px / before.shape[1], moved_px / before.shape[1]).select(is_followed)


def shift_of(flow: Flow) -> tuple[float, float]:
    """Return how far most of the picture has moved. One vehicle's many corners count as one part of it."""
    column, row = (flow.before * _SHIFT_CELLS).astype(int).T
    cells = row * _SHIFT_CELLS + column
    moves = [np.median((flow.after - flow.before)[cells == cell], axis=0) for cell in np.unique(cells)]
    x, y = np.median(moves, axis=0) if len(moves) >= _SHIFT_CELLS else (np.nan, np.nan)
    return float(x), float(y)


def without_own_car(flows: Sequence[Flow]) -> list[Flow]:
    """Leave out what stands still while the rest flows: the hood, a reflection, a burnt-in clock."""
    moving = [flow for flow in flows if len(flow.before) and (flow.length > 4 * _NOISE).mean() > 0.3]
    if len(moving) < _FEWEST_MOVING_STEPS:
        return list(flows)

    def cells(flow: Flow) -> np.ndarray:
        column, row = (flow.before * _CELLS).astype(int).clip(0, 4 * _CELLS - 1).T
        return row * _CELLS + np.minimum(column, _CELLS - 1)

    seen = np.concatenate([cells(flow) for flow in moving])
    is_still = np.concatenate([flow.length < _NOISE for flow in moving])
    count, still = (np.bincount(seen, weights, 4 * _CELLS**2) for weights in (None, is_still))
    is_own = (still > 0.6 * count) & (count >= 0.3 * len(moving))
    return [flow.select(~is_own[cells(flow)]) for flow in flows]


def focus_of_expansion(flows: Sequence[Flow], guess: PinholeView) -> PinholeView | None:
    """Return the view with the scenery's focus of expansion, or None if the camera does not travel."""
    moving = [flow for flow in flows if (flow.length > 3 * _NOISE).sum() >= FEWEST_POINTS]
    moving = moving[:: len(moving) // _MOST_STEPS_FOR_HEADING + 1]
    view = guess
    for _ in range(2):
        fits = np.reshape([fit for flow in moving if (fit := _fit_focus(flow, view))], (-1, 3))
        if len(fits) < _FEWEST_MOVING_STEPS:
            return None
        # In a turn, a camera ahead of the rear axle slides sideways.
        straighter = fits[fits[:, 2] <= np.quantile(fits[:, 2], 0.6)]
        ahead_x, horizon_y = np.median(straighter[:, :2], axis=0).tolist()
        view = PinholeView(ahead_x, horizon_y, view.focal)
    return view


def step_of(flow: Flow, view: PinholeView) -> CameraStep | None:
    """Return how the camera moved, or None if too few points were followed."""
    if len(flow.before) < FEWEST_POINTS:
        return None
    rays = view.rays(flow.before)
    moved = view.rays(flow.after) - rays
    noise = _NOISE / view.focal
    outward = rays / np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 1e-6)
    sideways = outward[:, ::-1] * (-1, 1)
    by_turn = _flow_by_turn(rays)
    # Driving moves a point only along its ray from the focus of expansion, so what is left is the turn's.
    turn_rad, weights = _robust_fit(
        np.einsum("ni,nij->nj", sideways, by_turn), (sideways * moved).sum(axis=1), noise, moved
    )
    radial = (outward * (moved - by_turn @ turn_rad)).sum(axis=1)
    agrees = weights > 0.2
    shares = [_streaming_share(rays, agrees & (sign * radial > 1.5 * noise)) for sign in (1, -1)]
    growth = radial[agrees] / np.maximum(np.linalg.norm(rays[agrees], axis=1), 0.1)
    return CameraStep(
        turn_rad, shares[0], shares[1], float(np.quantile(growth, 0.75)) if agrees.any() else 0.0
    )


def _streaming_share(rays: np.ndarray, streams: np.ndarray) -> float:
    """Return the share of points that stream. A passing vehicle's lie on one side, and count little."""
    left, right = (np.count_nonzero(streams & (side * rays[:, 0] > 0)) for side in (-1, 1))
    count = min(left + right, 8 * min(left, right) + _FEWEST_STREAMING // 2)
    return count / len(rays) if count >= _FEWEST_STREAMING else 0.0


def is_streaming(share: np.ndarray) -> np.ndarray:
    """Tell whether a `CameraStep`'s `outward` or `inward` share means that the camera travels."""
    return share >= _STREAMING_SHARE


def _flow_by_turn(rays: np.ndarray) -> np.ndarray:
    """Return (N, 2, 3) how each ray moves for each radian of yaw, pitch and roll."""
    x, y = rays.T
    return np.moveaxis(np.array([[1 + x * x, x * y, -y], [x * y, 1 + y * y, x]]), -1, 0)


def _robust_fit(
    terms: np.ndarray, values: np.ndarray, noise: float, moved: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve `terms @ x = values`, giving ever less weight to points that disagree. Return those too."""
    # A point that moves far is followed less exactly.
    tolerance = noise + 0.02 * np.linalg.norm(moved, axis=1)
    weights = np.ones(len(values))
    for patience in (16, 8, 4, 2, 1, 1):
        weighted = terms.T * (weights / tolerance**2)
        normal = weighted @ terms
        solution = np.linalg.solve(
            normal + 1e-9 * (np.trace(normal) + 1) * np.eye(len(normal)), weighted @ values
        )
        weights = 1 / (1 + ((values - terms @ solution) / (patience * tolerance)) ** 2) ** 2
    return solution, weights


def _fit_focus(flow: Flow, view: PinholeView) -> tuple[float, float, float] | None:
    """Return one step's focus of expansion and its yaw, or None if its flow shows no travel."""
    for _ in range(3):
        rays = view.rays(flow.before)
        moved = view.rays(flow.after) - rays
        step = step_of(flow, view)
        if step is None:
            return None
        by_turn = _flow_by_turn(rays)
        travel = moved - by_turn @ step.turn_rad
        radius = np.maximum(np.linalg.norm(rays, axis=1, keepdims=True), 0.03)
        sideways = rays[:, ::-1] * (-1, 1) / radius
        terms = np.hstack([np.einsum("ni,nij->nj", sideways, by_turn), travel[:, ::-1] * (1, -1) / radius])
        solution, _ = _robust_fit(terms, (sideways * moved).sum(axis=1), _NOISE / view.focal, moved)
        shift = solution[3:].clip(-0.3, 0.3) * view.focal
        view = PinholeView(view.ahead_x + shift[0], view.horizon_y + shift[1], view.focal)
    if step is None or not is_streaming(np.array(max(step.outward, step.inward))):
        return None
    return view.ahead_x, view.horizon_y, abs(float(step.turn_rad[0]))
