"""Scoring tracks in the picture against KITTI's labels."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from supervision import box_iou_batch
from trackers.eval.identity import compute_identity_metrics

from drivecap.scene.perception import EDGES
from drivecap.scene.tracks import STEP_S
from drivecap.sources.categories import category_of

SMALLEST_PX = 25
_MATCH_IOU = 0.5
_ROAD_USERS = ("Car", "Van", "Truck", "Pedestrian", "Cyclist")
_LABEL_COLUMNS = [
    *("frame", "track_id", "type", "truncated", "occluded", "alpha"),
    *EDGES,
    *("height_m", "width_m", "length_m", "x_m", "y_m", "z_m", "turn_rad"),
]


class Matches(NamedTuple):
    """These counts say how well found boxes agree with labelled ones."""

    labelled: int
    found: int
    identified: int  # labelled boxes that the one best track for their road user finds
    pairs: list[tuple[int, int]]  # the index of a labelled row and that of the found row which matches it


def read_kitti_labels(path: Path) -> pd.DataFrame:
    """Return a sequence's labels. `is_scored` marks the road users that are high enough to count."""
    labels = pd.read_csv(path, sep=" ", names=_LABEL_COLUMNS)
    return labels.assign(
        time_s=(labels["frame"] * STEP_S).round(1),
        category=labels["type"].map(category_of),
        distance_m=np.hypot(labels["x_m"], labels["z_m"]),
        is_scored=labels["type"].isin(_ROAD_USERS) & (labels["bottom"] - labels["top"] > SMALLEST_PX),
    )


def match_boxes(labels: pd.DataFrame, found: pd.DataFrame) -> Matches:
    """Match boxes in pixels, frame by frame.

    As in KITTI's own protocol, a box that matches nothing does not count if it is too small to be
    labelled, or lies mostly in a label that is not scored.
    """
    true_ids, found_ids, overlaps = [], [], []
    pairs: list[tuple[int, int]] = []
    for time_s, frame in labels.groupby("time_s"):
        scored = frame[frame["is_scored"]]
        ours = found[found["time_s"] == time_s]
        boxes = ours[EDGES].to_numpy()
        overlap = box_iou_batch(scored[EDGES].to_numpy(), boxes).reshape(len(scored), len(ours))
        rows, columns = linear_sum_assignment(np.where(overlap >= _MATCH_IOU, -overlap, 0))
        is_match = overlap[rows, columns] >= _MATCH_IOU
        pairs += zip(scored.index[rows[is_match]], ours.index[columns[is_match]], strict=True)
        counts = (boxes[:, 3] - boxes[:, 1] > SMALLEST_PX) & ~_lies_in(boxes, frame[~frame["is_scored"]])
        counts[columns[is_match]] = True
        true_ids.append(scored["track_id"].to_numpy(int))
        found_ids.append(ours["track_id"].to_numpy(int)[counts])
        overlaps.append(overlap[:, counts])
    identity = compute_identity_metrics(true_ids, found_ids, overlaps, _MATCH_IOU)
    return Matches(sum(map(len, true_ids)), sum(map(len, found_ids)), int(identity["IDTP"]), pairs)


def _lies_in(boxes: np.ndarray, regions: pd.DataFrame) -> np.ndarray:
    edges = regions[EDGES].to_numpy()
    shared = np.minimum(boxes[:, None, 2:], edges[:, 2:]) - np.maximum(boxes[:, None, :2], edges[:, :2])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.asarray(shared.clip(0).prod(axis=2).max(axis=1, initial=0) > areas / 2)
