"""The tracks of the ego and of other road users, from a format's poses and boxes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from drivecap.scene import STEP_S, Poses, Tracks, TrackSamples
from drivecap.scene.tracks import MAX_GAP_S, clock, typical_size_m
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M
from drivecap.sources.limits import check_duration, check_track_count


def ego_track(poses: Poses, duration_s: float, max_gap_s: float = MAX_GAP_S) -> Tracks:
    """Return the recording car's track from the poses of its rear axle, and refuse a log that is too long."""
    return Tracks.of_ego(poses, clock(check_duration(duration_s)), CENTER_AHEAD_OF_AXLE_M, max_gap_s)


def slip_m(tracks: Tracks) -> float:
    """Return how far the road users move otherwise than they face.

    Boxes that are given from a car with wrong headings may share the mistake or not, which this tells.
    """

    def slips_mps(piece: Tracks) -> np.ndarray:
        velocity_mps = piece.velocity_mps @ (1, 1j)
        return np.abs(velocity_mps - np.abs(velocity_mps) * np.exp(1j * piece.heading_rad))[piece.valid]

    return STEP_S * sum(float(slips_mps(piece).sum()) for piece in tracks.pieces())


def sizes_or_typical_m(categories: Iterable[str], stated_m: np.ndarray | float = 0.0) -> np.ndarray:
    """Return (K, 3) sizes, with the category's typical one wherever none above 0 is stated."""
    return np.where(stated_m > 0, stated_m, np.reshape([*map(typical_size_m, categories)], (-1, 3)))


def box_tracks(
    ticks_s: np.ndarray,
    *,
    track_ids: np.ndarray,
    categories: np.ndarray,
    size_m: np.ndarray,
    time_s: np.ndarray,
    center_m: np.ndarray,
    heading_rad: np.ndarray,
) -> Tracks:
    """Return tracks for N boxes in the city's frame. A box with an unknown number is left out.

    A track takes its category from its first row, and the median of its boxes' sizes.
    """
    rows = np.flatnonzero(np.isfinite(time_s + heading_rad + center_m.sum(axis=1) + size_m.sum(axis=1)))
    samples = TrackSamples()
    track = samples.numbers(track_ids[rows])
    check_track_count(len(samples.ids))
    samples.add(track=track, time_s=time_s[rows], center_m=center_m[rows], heading_rad=heading_rad[rows])
    return samples.to_tracks(
        ticks_s,
        ids=samples.ids,
        categories=categories[rows[np.unique(track, return_index=True)[1]]],
        size_m=pd.DataFrame(size_m[rows]).groupby(track).median().to_numpy(),
    )
