"""The manual's first log, and variations on it."""

import json

import numpy as np
import pandas as pd


def write_monday(
    folder, end_s=12, tracks_from_s=0, cuts_in=True, track_id="007", clock_s=0, speed_mps=15, start_s=0
):
    """A two-lane road on which a car cuts in from the left, 5.5 s after the first pose."""
    folder.mkdir(parents=True, exist_ok=True)
    t = np.arange(0, end_s, 0.2).round(1)
    t = t[t >= start_s]
    pd.DataFrame({"time_s": clock_s + t, "x_m": speed_mps * t, "y_m": 0}).to_csv(
        folder / "poses.csv", index=False
    )
    y_m = np.interp(t, [4, 7], [3.5, 0 if cuts_in else 3.5])
    car = {
        "time_s": clock_s + t,
        "track_id": track_id,
        "category": "car",
        "x_m": 20 + speed_mps * t,
        "y_m": y_m,
    }
    pd.DataFrame(car)[t >= tracks_from_s].to_csv(folder / "tracks.csv", index=False)
    lines = [{"type": "LineString", "coordinates": [[-20, y], [600, y]]} for y in (0, 3.5)]
    lanes = [{"type": "Feature", "properties": {"width_m": 3.5}, "geometry": line} for line in lines]
    (folder / "lanes.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": lanes}))
    return folder
