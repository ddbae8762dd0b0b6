"""Visual odometry: the camera's motion and its lane at each frame of a piece of footage."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd

from drivecap.perception.driving import camera_motion, ground_speed, markings
from drivecap.perception.driving.camera_motion import CameraStep, Flow, is_streaming
from drivecap.perception.driving.hood import nearest_road
from drivecap.perception.driving.view import PinholeView
from drivecap.scene.changes import LONGEST_STEP_S
from drivecap.scene.perception import EDGES
from drivecap.tables import joined

# Lengths are in camera heights, and a value that could not be measured is NaN.
MOTION_COLUMNS = dict.fromkeys(
    (
        "time_s",
        "brightness",  # of the brighter parts of the picture, from 0 to 255
        "yaw_rad",  # to the left, since the frame before
        "outward",  # the share of the scenery that streams away from the focus of expansion
        "inward",
        "shift_x",  # how far most of the picture has moved, in picture widths
        "shift_y",
        "speed",  # a second
        "left_line",  # how far right of the camera it lies
        "right_line",
        "path_change",  # of the pixels in the car's path, from 0 to 255
        "surge",  # at a peak of that which got a close look: how many times the usual it is
        "closeness",  # there: how much the picture looks like someone right in front, from 0 to 1
    ),
    "float64",
)
# Video that was converted to a higher rate repeats each frame, up to this many times.
_MOST_REPEATS = 4
_REPEAT_SHARE = 0.2
_PLAIN_SHIFT = 0.001
_BOX_MARGIN = 0.005
_FEWEST_DRIVING_STEPS = 5
_FRAMES_FOR_THE_HOOD = 30


class Frame(NamedTuple):
    """A small gray frame."""

    time_s: float
    gray: np.ndarray
    is_still: bool = False  # it shows no change from an earlier one


class Odometry(NamedTuple):
    """What one piece of footage shows of its camera. What could not be told is None."""

    steps: pd.DataFrame  # a row of MOTION_COLUMNS for each frame that is no repeat
    view: PinholeView | None
    hood_y: float | None  # where the car's own hood begins, in picture widths from the top


def measure_motion(
    frames: Sequence[Frame], boxes: pd.DataFrame, guess: PinholeView, is_calibrated: bool
) -> Odometry:
    """Return what consecutive frames show of the camera's motion.

    `boxes` are those of the road users. `guess` is the camera's view, if it `is_calibrated`.
    """
    masks = _scenery_masks(frames, boxes)
    flows = _flows(frames, masks)
    kept = np.flatnonzero(~_repeats(flows))
    frames = [frames[row] for row in kept.tolist()]
    masks = [masks[row] for row in kept]
    flows = [flows[row - 1] for row in kept[1:]]
    shifts = [(np.nan, np.nan), *map(camera_motion.shift_of, flows)]
    flows = camera_motion.without_own_car(flows)
    view = guess if is_calibrated else camera_motion.focus_of_expansion(flows, guess)
    steps = [camera_motion.step_of(flow, view or guess) for flow in flows]
    motion = pd.DataFrame(np.nan, range(len(frames)), list(MOTION_COLUMNS))
    motion["time_s"] = [frame.time_s for frame in frames]
    motion["brightness"] = [np.quantile(frame.gray[::6, ::6], 0.8) for frame in frames]
    motion[["shift_x", "shift_y"]] = shifts
    motion["path_change"] = [
        0,
        *(_path_change(before.gray, after.gray) for before, after in pairwise(frames)),
    ]
    measured = [
        (step.turn_rad[0], step.outward, step.inward) if step else (np.nan,) * 3 for step in (None, *steps)
    ]
    motion[["yaw_rad", "outward", "inward"]] = measured
    driving = np.flatnonzero(is_streaming(motion["outward"].to_numpy()))
    if len(driving) < _FEWEST_DRIVING_STEPS:
        motion.loc[motion["yaw_rad"].notna(), "speed"] = 0.0
        return Odometry(joined([motion], MOTION_COLUMNS), view, None)
    seen_by = view or guess
    sample = driving[:: len(driving) // _FRAMES_FOR_THE_HOOD + 1]
    nearest = nearest_road([frames[row].gray for row in sample], [masks[row] for row in sample], seen_by)
    _measure_road(motion, frames, masks, steps, seen_by, nearest)
    return Odometry(joined([motion], MOTION_COLUMNS), view, seen_by.horizon_y + seen_by.focal / nearest)


def _measure_road(
    motion: pd.DataFrame,
    frames: Sequence[Frame],
    masks: Sequence[np.ndarray],
    steps: Sequence[CameraStep | None],
    view: PinholeView,
    nearest: float,
) -> None:
    """Fill in the speed and the lane's lines."""
    is_measured = np.array([step is not None for step in steps])

    def change(row: int) -> np.ndarray:
        return np.subtract(frames[row].gray, frames[max(row - 2, 0)].gray, dtype=np.float32)

    scores = [
        ground_speed.travel_scores(
            (change(row), change(row + 1)),
            masks[row] & masks[row + 1],
            view,
            nearest,
            step.turn_rad if step else np.zeros(3),
        )
        for row, step in enumerate(steps)
    ]
    growth = np.array([step.growth if step else np.nan for step in steps])
    stands = is_measured & ~is_streaming(motion["outward"].to_numpy()[1:]) & (growth < 0.002)
    speed = ground_speed.speeds(np.array(scores), growth, np.diff(motion["time_s"]), stands)
    motion.loc[1:, "speed"] = np.where(is_measured, speed, np.nan)
    strengths = [
        markings.line_strengths(frame.gray, mask, view, nearest)
        for frame, mask in zip(frames, masks, strict=True)
    ]
    travel = np.append(0, speed * np.diff(motion["time_s"]))
    lines = markings.lane_lines(np.array(strengths), travel, motion["yaw_rad"].fillna(0).to_numpy())
    motion[["left_line", "right_line"]] = lines


def _path_change(before: np.ndarray, after: np.ndarray) -> float:
    """Return the mean change in the lower middle of the picture, less that of the exposure."""
    small = (cv2.resize(each, (256, 128), interpolation=cv2.INTER_AREA) for each in (after, before))
    change = np.subtract(*small, dtype=np.float32)
    return float(np.abs(change[45:109, 64:192] - np.median(change[::4, ::4])).mean())


def _scenery_masks(frames: Sequence[Frame], boxes: pd.DataFrame) -> list[np.ndarray]:
    """Return for each frame a picture that is 255 where no road user is."""
    masks = [np.full_like(frame.gray, 255) for frame in frames]
    times_s = np.array([frame.time_s for frame in frames])
    size_px = np.tile(frames[0].gray.shape[::-1], 2)
    for _, track in boxes.groupby("track_id"):
        rows = np.flatnonzero((times_s >= track["time_s"].iat[0]) & (times_s <= track["time_s"].iat[-1]))
        edges = np.column_stack([np.interp(times_s[rows], track["time_s"], track[edge]) for edge in EDGES])
        edges_px = ((edges + _BOX_MARGIN * np.array([-1, -1, 1, 2])).clip(0, 1) * size_px).round().astype(int)
        for row, (left, top, right, bottom) in zip(rows, edges_px, strict=True):
            masks[row][top:bottom, left:right] = 0
    return masks


def _flows(frames: Sequence[Frame], masks: Sequence[np.ndarray]) -> list[Flow]:
    flows: list[Flow] = []
    for (before, after), mask in zip(pairwise(frames), masks, strict=False):
        if after.is_still and before.is_still and flows:
            flows.append(Flow(flows[-1].before, flows[-1].before))
        elif after.time_s - before.time_s > LONGEST_STEP_S:
            flows.append(Flow(np.zeros((0, 2)), np.zeros((0, 2))))
        else:
            # Repeated frames are at rest too, but never for this long.
            is_at_rest = len(flows) > _MOST_REPEATS and all(
                each.is_at_rest for each in flows[-_MOST_REPEATS - 1 :]
            )
            flows.append(camera_motion.scenery_flow(before.gray, after.gray, mask, is_at_rest))
    return flows


def _repeats(flows: Sequence[Flow]) -> np.ndarray:
    """Tell for each frame whether it only repeats the one before, in footage that moves."""
    moved = np.array([np.quantile(flow.length, 0.8) if len(flow.before) else np.nan for flow in flows])
    moved = np.nan_to_num(moved, nan=np.inf)
    padded = np.pad(np.where(np.isfinite(moved), moved, 0), _MOST_REPEATS)
    nearby = np.lib.stride_tricks.sliding_window_view(padded, _MOST_REPEATS).max(axis=1)
    # A car that stops or pulls away has motion on one side only.
    around = np.minimum(nearby[: len(moved)], nearby[_MOST_REPEATS + 1 :])
    return np.append(False, (around > _PLAIN_SHIFT) & (moved < _REPEAT_SHARE * around))
