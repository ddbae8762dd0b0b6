"""One drive gives the same events in whichever format it is written."""

from dataclasses import replace

import pandas as pd
import pytest

import drivecap
from drivecap.sources import find_sources, write_plain_log
from tests.bags import write_bag
from tests.kitti import write_kitti_raw

pytestmark = pytest.mark.filterwarnings("ignore:In .*unknown")


def assert_alike_in_each_format(scene, folder):
    """Bags and KITTI hold no map, so none is written. Returns the kinds that were found."""
    scene = replace(scene, lanes=None, footage={}, cameras={})
    write_plain_log(scene, folder / "plain")
    plain = drivecap.detect(folder / "plain")
    for path in (write_bag(scene, folder / "drive.bag"), write_kitti_raw(scene, folder / "kitti")):
        # KITTI's tracks have numbers for ids, so an actor is told by where it was.
        told = ["kind", "side", "time_s", "distance_m", "evidence"]
        pd.testing.assert_frame_equal(drivecap.detect(path)[told], plain[told], rtol=0, atol=0.11)
    return set(plain["kind"])


def test_the_synthetic_drives(sample_folder, tmp_path):
    kinds = set()
    for source in find_sources(sample_folder):
        kinds |= assert_alike_in_each_format(source.read(), tmp_path / source.log_id)
    assert {"cut_in", "cut_out"} <= kinds


def test_real_drives(shared_data, tmp_path):
    kinds = set()
    for source in find_sources(shared_data / "av2/sensor"):
        kinds |= assert_alike_in_each_format(source.read(), tmp_path / source.log_id)
    assert kinds
