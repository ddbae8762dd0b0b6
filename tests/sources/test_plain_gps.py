"""A plain log in latitude and longitude gives what it gives in meters."""

import json

import numpy as np
import pandas as pd
import pytest
from pyproj import Geod

from drivecap.sources import find_one_scene
from tests.logs import write_monday
from tests.sources.test_odd_tables import CUT_IN, events, refusal, rewrite

# At the edge of a UTM zone, the grid's north is over 2 degrees from true north.
START = (11.95, 57.7)


def degrees(x_m, y_m, bearing_deg):
    """Return the longitudes and latitudes of points, where the x axis has this bearing."""
    x_m, y_m = np.broadcast_arrays(x_m, y_m)
    azimuth_deg = bearing_deg - np.degrees(np.arctan2(y_m, x_m))
    start = (np.full(x_m.shape, value) for value in START)
    return Geod(ellps="WGS84").fwd(*start, azimuth_deg, np.hypot(x_m, y_m))[:2]


def on_earth(folder, bearing_deg, speed_mps=15, **columns):
    def change(rows):
        longitude, latitude = degrees(rows.pop("x_m"), rows.pop("y_m"), bearing_deg)
        return rows.assign(Latitude=latitude, lon=longitude, **columns)

    log = write_monday(folder / "monday", speed_mps=speed_mps)
    rewrite(log, change)
    lanes = json.loads((log / "lanes.geojson").read_text())
    for shape in (feature["geometry"] for feature in lanes["features"]):
        shape["coordinates"] = np.transpose(
            degrees(*np.transpose(shape["coordinates"]), bearing_deg)
        ).tolist()
    (log / "lanes.geojson").write_text(json.dumps(lanes))
    return log


@pytest.mark.parametrize(
    ("bearing_deg", "columns"),
    [
        (200, {}),
        (200, {"bearing": 200}),
        (200, {"Course (rad)": np.radians(200)}),
        (200, {"heading": 200}),
        (200, {"heading_deg": -110}),
        (200, {"yaw": np.radians(-110)}),
        (3, {"heading": 3}),
        (45, {"heading": 45}),
    ],
)
def test_any_heading_convention_gives_the_same_scene(tmp_path, bearing_deg, columns):
    log = on_earth(tmp_path, bearing_deg, **columns)
    assert events(log) == CUT_IN
    scene = find_one_scene(log)
    travel_m = scene.ego.center_m[0, 30, :2] - scene.ego.center_m[0, 10, :2]
    assert np.hypot(*travel_m) == pytest.approx(30, abs=0.05)
    headings_rad = [scene.ego.heading_rad[0, 20], scene.tracks.heading_rad[0, 20]]
    np.testing.assert_allclose(headings_rad, np.arctan2(*travel_m[::-1]), atol=0.003)


def test_tracks_as_seen_from_the_car_go_with_gps_poses(tmp_path):
    log = on_earth(tmp_path, 120, heading=120)
    rows = pd.read_csv(write_monday(tmp_path / "meters") / "tracks.csv", dtype={"track_id": str})
    rows.assign(x_m=20).rename(columns={"x_m": "forward_m", "y_m": "left_m"}).to_csv(log / "tracks.csv")
    assert events(log) == CUT_IN


def test_jitter_at_one_fix_a_second_makes_no_event(tmp_path):
    (log := tmp_path / "log").mkdir()
    x_m, y_m = np.random.default_rng(0).normal(0, 2, (2, 120))
    longitude, latitude = degrees(15 * np.arange(120) + x_m, y_m, 70)
    longitude[50] = latitude[50] = 0
    pd.DataFrame({"time": range(120), "lat": latitude, "lng": longitude}).to_csv(log / "poses.csv")
    assert events(log) == []


def test_what_cannot_be_told_is_refused(tmp_path):
    assert "does not follow the direction of travel" in refusal(on_earth(tmp_path, 200, bearing=20))
    assert "from north or from east" in refusal(on_earth(tmp_path, 200, speed_mps=0, heading=200))
    log = on_earth(tmp_path, 200)
    meters = write_monday(tmp_path / "meters")
    (meters / "lanes.geojson").replace(log / "lanes.geojson")
    assert "a longitude and then a latitude" in refusal(log)
    (meters / "tracks.csv").replace(log / "tracks.csv")
    assert "a frame of its own" in refusal(log)
    rewrite(log, lambda rows: rows.assign(Latitude=5742.0), ["poses"])
    (log / "tracks.csv").unlink()
    assert "decimal degrees" in refusal(log)
