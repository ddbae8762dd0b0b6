"""A plain receiver's fixes make no false event, however a table holds them."""

import numpy as np
import pandas as pd
import pytest

import drivecap
from drivecap.sources.gps_files.tables import read_gps_table

pytestmark = pytest.mark.filterwarnings("ignore:In .*unknown")


def kinds_in(folder, **columns):
    pd.DataFrame(columns).to_csv(folder / "poses.csv", index=False)
    return drivecap.detect(folder)["kind"].tolist()


@pytest.mark.parametrize("speed_mps", [8, 15, 25])
def test_a_fix_that_is_repeated_to_the_end_is_no_stop(tmp_path, speed_mps):
    time_s = np.arange(600) / 10
    latitude_deg = 48 + np.floor(time_s) * speed_mps / 111_200
    assert kinds_in(tmp_path, time_s=time_s, lat=latitude_deg, lon=11.0) == []


@pytest.mark.parametrize("jitter_m", [0.7, 1.5, 3])
def test_jitter_in_meters_is_smoothed_as_in_degrees(tmp_path, jitter_m):
    time_s = np.arange(300.0)
    east_m, north_m = np.random.default_rng(0).normal(0, jitter_m, (2, 300))
    assert kinds_in(tmp_path, time_s=time_s, easting=5e5 + 12 * time_s + east_m, northing=5e6 + north_m) == []


@pytest.mark.parametrize("start", ["12:59:30", "23:59:30", "00:00:10"])
def test_a_receivers_clock_runs_on_through_midnight(tmp_path, start):
    clock = pd.date_range(f"2025-06-15 {start}", periods=60, freq="s").strftime("%H%M%S")
    latitude_deg = 48 + np.arange(60) / 1e4
    pd.DataFrame({"utc": clock, "lat": latitude_deg, "lon": 11.0}).to_csv(tmp_path / "clip.csv", index=False)
    fixes, video_start_s = read_gps_table(tmp_path / "clip.csv")
    assert video_start_s is None and (np.diff(fixes.time_s) == 1).all()
    np.testing.assert_allclose(fixes.latitude_deg, latitude_deg)
