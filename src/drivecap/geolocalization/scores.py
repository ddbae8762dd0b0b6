"""Recall, average precision and recall within a distance, each with an interval."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyproj import Geod

from drivecap.evaluation import metrics
from drivecap.geolocalization.candidates import NONE, Candidates
from drivecap.geolocalization.places import Places

SCORE_COLUMNS = {
    **dict.fromkeys(("stage", "metric"), "str"),
    **dict.fromkeys(("value", "low", "high"), "float64"),
    **dict.fromkeys(("queries", "tiles"), "int64"),
}
_DEPTHS, _RADII_KM = (1, 5, 10), (0.0, 0.5)


def distances_km(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """On the WGS 84 ellipsoid, row by row."""
    columns = (rows[name].to_numpy(float) for rows in (first, second) for name in ("longitude", "latitude"))
    return Geod(ellps="WGS84").inv(*columns)[2] / 1000


def score_stage(
    places: Places, candidates: Candidates, scores: np.ndarray, groups: np.ndarray
) -> Iterator[dict]:
    ranks, order = candidates.right_ranks(scores), candidates.order(scores)
    figures = {f"recall_at_{k}": np.array([own[0] <= k for own in ranks]) for k in _DEPTHS}
    figures["ap"] = np.array([metrics.average_precision_of_ranks(own) for own in ranks])
    if places.queries["near"].map(len).any():
        figures["hit_rate"] = np.take_along_axis(candidates.right | candidates.near, order, axis=1)[:, 0]
    tiles = np.take_along_axis(candidates.tiles, order, axis=1)
    true_tiles = places.tiles.iloc[
        places.queries["right"].iloc[candidates.queries].str[0].repeat(tiles.shape[1])
    ]
    if true_tiles["latitude"].notna().all():
        apart_km = distances_km(true_tiles, places.tiles.iloc[tiles.ravel()]).reshape(tiles.shape)
        for radius_km in _RADII_KM:
            close = ((apart_km <= radius_km) & (tiles != NONE)) | np.take_along_axis(
                candidates.right, order, axis=1
            )
            depths = (k for k in _DEPTHS if k <= tiles.shape[1] or tiles.shape[1] == len(places.tiles))
            figures |= {f"recall_at_{k}_within_{radius_km:g}_km": close[:, :k].any(axis=1) for k in depths}
    for metric, values in figures.items():
        low, high = metrics.mean_interval(values, groups)
        yield {"metric": metric, "value": values.mean(), "low": low, "high": high, "queries": len(candidates)}
