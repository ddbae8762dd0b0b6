from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.maneuvers import KINDS, DetectionSettings, detect
from drivecap.sources import find_sources
from tests.maneuvers.built import found, moved, noisy
from tests.maneuvers.cases import NEAR_MISSES, SHOWN

BUILT = [shown.scene for shown in SHOWN.values()] + [
    s for misses in NEAR_MISSES.values() for s in misses.values()
]


def assert_same_events(scene, changed, mirrored=False):
    before, after = (detect(each, DetectionSettings()) for each in (scene, changed))
    if mirrored:
        after["side"] = after["side"].replace({"left": "right", "right": "left"})
    # A time that falls on a tick can round to the next one.
    pd.testing.assert_frame_equal(before, after, check_exact=False, atol=0.11, rtol=0.02)


@pytest.fixture(scope="module")
def real_scenes(shared_data):
    # A real camera is not mounted symmetrically, so these use the standard one.
    return [replace(source.read(), cameras={}) for source in find_sources(shared_data / "av2")]


@given(st.sampled_from(KINDS), st.floats(-np.pi, np.pi), st.complex_numbers(max_magnitude=5e6))
def test_moving_and_turning_the_world_changes_nothing(kind, turn_rad, shift_m):
    assert_same_events(SHOWN[kind].scene, moved(SHOWN[kind].scene, turn_rad, shift_m))


def test_mirroring_swaps_only_the_sides():
    for scene in BUILT:
        assert_same_events(scene, moved(scene, mirror=True), mirrored=True)


@pytest.mark.parametrize("seed", range(4))
def test_noise_of_10_cm_adds_no_event_and_loses_none(seed):
    for scene in BUILT:
        assert sorted(found(noisy(scene, seed))) == sorted(found(scene))


def test_real_logs_moved_turned_and_mirrored(real_scenes):
    for number, scene in enumerate(real_scenes):
        assert_same_events(scene, moved(scene, 1.0 + number, 4e5 - 3e6j))
        assert_same_events(scene, moved(scene, mirror=True), mirrored=True)


def test_noise_of_10_cm_adds_no_event_to_real_logs(real_scenes):
    for seed, scene in enumerate(real_scenes):
        assert set(found(noisy(scene, seed))) <= set(found(scene)), scene.log_id
