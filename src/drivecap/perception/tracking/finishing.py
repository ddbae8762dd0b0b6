"""The table of boxes, from the tracklets of one piece and from the tables of a video's pieces."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from supervision import box_iou_batch

from drivecap.perception.tracking.appearance import Appearance
from drivecap.perception.tracking.candidates import FOUR_WHEELED
from drivecap.perception.tracking.linking import LONGEST_GAP_S, Fragment, chains
from drivecap.perception.tracking.tracklets import Tracklet
from drivecap.scene.perception import BOX_COLUMNS, EDGES, FOUR_WHEELED_CATEGORIES
from drivecap.scene.tracks import STEP_S
from drivecap.tables import joined, table

FEWEST_CONFIDENT_DETECTIONS = 3
_HIGH_CONFIDENCE = 0.97
_SAME_PLACE_IOU = 0.38


def whole_tracks(tracklets: Sequence[Tracklet], confidence_threshold: float) -> list[Tracklet]:
    """Join the tracklets of each road user, and leave out what the detector found only in passing."""
    for tracklet in tracklets:
        tracklet.end_at_last_detection()
    fragments = [
        Fragment(np.array(each.times_s), np.array(each.boxes), each.votes.argmax() in FOUR_WHEELED)
        for each in tracklets
    ]
    tracks = []
    for first, *rest in chains(fragments):
        for later in rest:
            tracklets[first].extend(tracklets[later])
        scores = np.nan_to_num(tracklets[first].scores)
        if (scores >= confidence_threshold).sum() + (
            scores >= _HIGH_CONFIDENCE
        ).sum() >= FEWEST_CONFIDENT_DETECTIONS:
            tracks.append(tracklets[first])
    return tracks


def without_doubles(tracks: Sequence[Tracklet]) -> list[Tracklet]:
    """Join the tracks of vehicles that share one place for as long as both last. They come by start.

    A long vehicle is often found in two ways at once, and each way then has a track.
    """
    kept: list[Tracklet] = []
    for track in tracks:
        twins = (each for each in kept if each.times_s[-1] >= track.times_s[0] and _coincide(each, track))
        if (twin := next(twins, None)) is None:
            kept.append(track)
        else:
            shared = int(np.searchsorted(track.times_s, twin.times_s[-1], "right"))
            del track.times_s[:shared], track.boxes[:shared], track.scores[:shared]
            twin.extend(track)
    return kept


def _coincide(one: Tracklet, other: Tracklet) -> bool:
    if not all(each.votes.argmax() in FOUR_WHEELED for each in (one, other)):
        return False
    _, rows, other_rows = np.intersect1d(one.times_s, other.times_s, return_indices=True)
    boxes, others = np.array(one.boxes)[rows], np.array(other.boxes)[other_rows]
    return bool(len(rows) and np.quantile(box_iou_batch(boxes, others).diagonal(), 0.25) > _SAME_PLACE_IOU)


def box_rows(tracks: Sequence[Tracklet]) -> pd.DataFrame:
    """Return the `track_id`, `time_s`, `score` and EDGES of each track and frame. Ids count from 1."""
    rows = [
        (str(number), time_s, score, *box)
        for number, track in enumerate(tracks, 1)
        for time_s, score, box in zip(track.times_s, track.scores, track.boxes, strict=True)
    ]
    return table(rows, {name: BOX_COLUMNS[name] for name in ("track_id", "time_s", "score", *EDGES)})


def box_table(tracks: Sequence[Tracklet], appearances: Sequence[Appearance], detector: str) -> pd.DataFrame:
    """Return the same rows with all of BOX_COLUMNS."""
    described = pd.DataFrame(appearances, columns=list(Appearance._fields))
    of_rows = described.iloc[np.repeat(described.index, [len(track.boxes) for track in tracks])]
    rows = box_rows(tracks).join(of_rows.reset_index(drop=True))
    return joined([rows.assign(detector=detector)], BOX_COLUMNS)


def joined_pieces(pieces: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join the box tables of consecutive pieces, so that a road user has one id, and a box at each tick."""
    tracks: list[list[pd.DataFrame]] = []
    open_tracks: list[list[pd.DataFrame]] = []
    for piece in pieces:
        parts = [part for _, part in piece.groupby("track_id", sort=False)]
        start_s = piece["time_s"].min()
        open_tracks = [
            each for each in open_tracks if not each[-1]["time_s"].iat[-1] < start_s - LONGEST_GAP_S
        ]
        earlier_count = len(open_tracks)
        before: dict[int, int] = {}
        for chain in chains([_fragment(part) for part in [*(each[-1] for each in open_tracks), *parts]]):
            before |= {b - earlier_count: a for a, b in pairwise(chain) if a < earlier_count}
        for row, part in enumerate(parts):
            if row in before:
                open_tracks[before[row]].append(part)
            else:
                tracks.append([part])
                open_tracks.append(tracks[-1])
    return joined((_on_ticks(parts, str(number)) for number, parts in enumerate(tracks, 1)), BOX_COLUMNS)


def _fragment(part: pd.DataFrame) -> Fragment:
    is_vehicle = part["category"].iat[0] in FOUR_WHEELED_CATEGORIES
    return Fragment(part["time_s"].to_numpy(), part[EDGES].to_numpy(), is_vehicle)


def _on_ticks(parts: list[pd.DataFrame], track_id: str) -> pd.DataFrame:
    """Resample a track. The piece that shows it largest says what it is."""
    clearest = max(parts, key=lambda part: (part["bottom"] - part["top"]).max())
    frames = pd.concat(parts)
    times_s = frames["time_s"].to_numpy()
    nearest_ticks = np.rint(times_s / STEP_S).astype(int)
    ticks = np.arange(nearest_ticks[0], nearest_ticks[-1] + 1)
    scores = np.full(len(ticks), np.nan)
    np.fmax.at(scores, nearest_ticks - ticks[0], frames["score"].to_numpy())
    return pd.DataFrame(
        {
            "track_id": track_id,
            **{name: clearest[name].iat[0] for name in (*Appearance._fields, "detector")},
            "time_s": (ticks * STEP_S).round(1),
            **{edge: np.interp(ticks * STEP_S, times_s, frames[edge]) for edge in EDGES},
            "score": scores,
        }
    )
