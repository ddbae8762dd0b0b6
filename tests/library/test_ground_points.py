import json

import numpy as np
import pytest

from drivecap.library.cache import Cache
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.store import Store
from tests.videos import write_road


def test_a_library_gains_meters_when_ground_points_are_added(index, library, tmp_path):
    video = write_road(tmp_path / "camera" / "north.mp4", 6, red=(1, 5))

    def speed_mps():
        index(video)
        (recording,) = Store(library).recordings().values()
        return perceived_tracks(recording, Cache(library))["speed_mps"].median()

    assert np.isnan(speed_mps())
    ground = {f"{x}{y}": {"at": [x, y], "meters": [20 * x, -12 * y]} for x in (0, 1) for y in (0, 1)}
    video.with_name("zones.yml").write_text(json.dumps({"ground": ground}))
    # The car covers a fifth of the picture's width each second, and its roof is nearer than the road.
    assert speed_mps() == pytest.approx(4, rel=0.1)
