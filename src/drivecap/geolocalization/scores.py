"""Recall, average precision and recall within a distance, each with an interval."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pyproj import Geod

from drivecap.geolocalization.candidates import NONE, TileCandidates
from drivecap.geolocalization.places import Places
from drivecap.retrieval import metrics

SCORE_COLUMNS = {
    **dict.fromkeys(("stage", "metric"), "str"),
    **dict.fromkeys(("value", "low", "high"), "float64"),
    **dict.fromkeys(("queries", "tiles"), "int64"),
}
_DEPTHS = (1, 5, 10)
_RADII_KM = (0.0, 0.5)


def _distances_km(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    """Return the distance between each two rows' coordinates, on the WGS 84 ellipsoid."""
    columns = (rows[name].to_numpy(float) for rows in (first, second) for name in ("longitude", "latitude"))
    return Geod(ellps="WGS84").inv(*columns)[2] / 1000


def score_stage(
    places: Places, candidates: TileCandidates, scores: np.ndarray, groups: np.ndarray
) -> Iterator[dict]:
    """Yield each metric of one stage's `scores`, with an interval in which `groups` are drawn whole."""
    ranks = candidates.right_ranks(scores)
    order = candidates.order(scores)
    figures = {f"recall_at_{k}": np.array([query_ranks[0] <= k for query_ranks in ranks]) for k in _DEPTHS}
    figures["ap"] = np.array([metrics.average_precision_of_ranks(query_ranks) for query_ranks in ranks])
    if places.queries["near"].map(len).any():
        figures["hit_rate"] = np.take_along_axis(candidates.right | candidates.near, order, axis=1)[:, 0]
    tiles = np.take_along_axis(candidates.tiles, order, axis=1)
    right = np.take_along_axis(candidates.right, order, axis=1)
    first_right = places.queries["right"].iloc[candidates.queries].str[0]
    true_tiles = places.tiles.iloc[first_right.repeat(tiles.shape[1])]
    if true_tiles["latitude"].notna().all():
        apart_km = _distances_km(true_tiles, places.tiles.iloc[tiles.ravel()]).reshape(tiles.shape)
        for radius_km in _RADII_KM:
            close = right | ((apart_km <= radius_km) & (tiles != NONE))
            depths = (k for k in _DEPTHS if k <= tiles.shape[1] or tiles.shape[1] == len(places.tiles))
            figures |= {f"recall_at_{k}_within_{radius_km:g}_km": close[:, :k].any(axis=1) for k in depths}
    for metric, values in figures.items():
        low, high = metrics.mean_interval(values, groups)
        yield {"metric": metric, "value": values.mean(), "low": low, "high": high, "queries": len(candidates)}
