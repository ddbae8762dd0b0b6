"""Turning a dataset's labelled boxes, which come one to a row, into tracks."""

import numpy as np
import pandas as pd

from drivecap.scene import Tracks, TrackSamples
from drivecap.sources.limits import check_track_count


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
