"""The ego's speed along a source."""

import numpy as np
import pandas as pd
import pytest

from drivecap.library.speed_profile import speed_profile
from drivecap.library.store import Store
from tests.running import drivecap
from tests.videos import write_road


def test_wide_bins_keep_the_extremes_and_unknown_is_not_zero(library, colors, tmp_path, monkeypatch):
    time_s = np.arange(600) / 10
    speed_mps = np.interp(time_s, [8, 11, 14, 47, 51, 55], [10, 18, 10, 10, 1, 10])
    poses = pd.DataFrame({"time_s": time_s, "x_m": speed_mps.cumsum() / 10, "y_m": 0})
    (log := tmp_path / "drive").mkdir()
    poses[~poses["time_s"].between(23, 37)].to_csv(log / "poses.csv", index=False)
    drivecap("index", log, write_road(tmp_path / "road.mp4", 2), "--library", library.root)
    store = Store(library)
    drive, video = sorted(store.recordings().values(), key=lambda each: each.log_id)

    exact = speed_profile(store, drive)
    assert exact.is_exact and exact.low_mps[4] == pytest.approx(10) and exact.low_mps[60] is None
    monkeypatch.setattr("drivecap.library.speed_profile.MOST_BINS", 11)
    wide = speed_profile(store, drive)
    assert not wide.is_exact and len(wide.low_mps) == 11 and wide.high_mps[5] is None
    assert max(filter(None, wide.high_mps)) == max(filter(None, exact.high_mps)) > 16
    assert min(filter(None, wide.low_mps)) == min(filter(None, exact.low_mps)) < 3
    part = speed_profile(store, drive, 10, 12)
    assert (part.start_s, part.high_mps) == (10, exact.high_mps[20:25])

    unknown = speed_profile(store, video)
    assert unknown.unknown_reason and not unknown.high_mps
    for path in (library.root / "index/states").rglob("*.parquet"):
        path.write_bytes(b"damaged")
    assert "damaged" in speed_profile(store, drive).unknown_reason
