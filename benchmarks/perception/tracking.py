"""Scores of tracks in the picture against KITTI's labels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from supervision import box_iou_batch

from benchmarks.perception.bench import Bench, Row, boxes_px
from drivecap.evaluation.annotations import KITTI_SEQUENCES, SMALLEST_PX, read_kitti_labels
from drivecap.scene.perception import EDGES

KITTI_SIZE_PX = (1242, 375)
_RANGE_M = 40.0
_MATCH_IOU = 0.5


class Matches(NamedTuple):
    """Counts of how well found boxes agree with labelled ones."""

    labelled: int
    found: int
    identified: int  # labelled boxes that the one best track for their road user finds
    pairs: list[tuple[int, int]]  # the index of a labelled row and that of the found row which matches it


def score_tracking(bench: Bench) -> Iterator[Row]:
    """Yield recall, IDF1 and the error of distance for each of KITTI's raw drives that has labels."""
    for video, row in bench.among(bench.data.glob("kitti_raw/*/*/image_02/video.mp4")):
        if not (sequence := KITTI_SEQUENCES.get(row["clip"])):
            continue
        scene = bench.scene(video)
        labels = read_kitti_labels(bench.data / "kitti_tracking" / "label_02" / f"{sequence}.txt")
        labels = labels[labels["time_s"] < scene.duration_s]
        found = boxes_px(scene, *KITTI_SIZE_PX)
        matches = match_boxes(labels, found)
        rows, found_rows = np.reshape(matches.pairs, (-1, 2)).T
        errors = distance_errors(labels.loc[rows], found.loc[found_rows])
        yield row | {
            "boxes": matches.labelled,
            "recall": len(rows) / matches.labelled,
            "precision": len(rows) / max(matches.found, 1),
            "idf1": 2 * matches.identified / (matches.labelled + matches.found),
            "distance_error": np.median(errors),
        }


def distance_errors(labels: pd.DataFrame, found: pd.DataFrame) -> np.ndarray:
    """Return the relative errors of matched rows within 40 m. A missing distance is wholly wrong."""
    true_m = labels["distance_m"].to_numpy()
    errors = np.abs(np.hypot(found["ahead_m"], found["left_m"]).to_numpy() / true_m - 1)
    return np.nan_to_num(errors, nan=1.0)[true_m <= _RANGE_M]


def match_boxes(labels: pd.DataFrame, found: pd.DataFrame) -> Matches:
    """Match boxes in pixels, frame by frame.

    As in KITTI's own protocol, a box that matches nothing does not count if it is too small to be
    labelled, or lies mostly in a label that is not scored.
    """
    labelled = counted = 0
    overlapping_ids: list[tuple[int, int]] = []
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
        labelled += len(scored)
        counted += int(counts.sum())
        rows, columns = np.nonzero((overlap >= _MATCH_IOU) & counts)
        overlapping_ids += zip(scored["track_id"].iloc[rows], ours["track_id"].iloc[columns], strict=True)
    # IDF1 pairs each labelled track with one found track, so that they share the most frames.
    shared = pd.crosstab(*np.reshape(overlapping_ids, (-1, 2)).T).to_numpy(int)
    return Matches(labelled, counted, int(shared[linear_sum_assignment(shared, maximize=True)].sum()), pairs)


def _lies_in(boxes: np.ndarray, regions: pd.DataFrame) -> np.ndarray:
    edges = regions[EDGES].to_numpy()
    shared = np.minimum(boxes[:, None, 2:], edges[:, 2:]) - np.maximum(boxes[:, None, :2], edges[:, :2])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.asarray(shared.clip(0).prod(axis=2).max(axis=1, initial=0) > areas / 2)
