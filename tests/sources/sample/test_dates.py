import shutil
from pathlib import Path

import numpy as np
import pytest
from pyproj import Geod

from drivecap.errors import InputError
from drivecap.parameters import Setup
from drivecap.sources import find_sources
from drivecap.sources.av2.anchor import ANCHOR
from drivecap.sources.sample.writing import SampleSettings, read_drive, write_sample


@pytest.fixture
def dated(sample_folder, tmp_path):
    folder = Path(shutil.copytree(sample_folder, tmp_path / "sample"))
    write_sample(folder, SampleSettings(train_logs=4, val_logs=3, frame_rate_hz=2, dated=True))
    return folder


def test_dated_drives_have_a_time_that_suits_their_light_and_a_route_of_their_length(dated):
    assert Setup.load("demo", {}, None).parameters.sample.dated
    for source in find_sources(dated):
        scene, drive = source.read(), read_drive(source.path)
        assert (scene.wall_clock.start.hour >= 18) == (drive.light in ("dusk", "night"))
        latitude, longitude = scene.route.at(np.arange(11.0)).T
        assert Geod(ellps="WGS84").line_length(longitude, latitude) == pytest.approx(
            10 * drive.speed_mps, 0.02
        )


def test_taking_the_dates_away_makes_other_recordings(dated):
    source = find_sources(dated)[0]
    fingerprint = source.fingerprint()
    write_sample(dated, SampleSettings(train_logs=4, val_logs=3, frame_rate_hz=2))
    assert source.fingerprint() != fingerprint
    assert (source.read().wall_clock, source.read().route) == (None, None)


@pytest.mark.parametrize("text", ["", "[1]", '{"start": "soon"}'])
def test_a_damaged_anchor_is_named(dated, text):
    source = find_sources(dated)[0]
    (source.path / ANCHOR).write_text(text)
    with pytest.raises(InputError, match=ANCHOR):
        source.read()
