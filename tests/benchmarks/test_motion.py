import numpy as np

from benchmarks.motion.data import matched_drives
from benchmarks.motion.synthetic import accuracy
from drivecap.sources.sample.drives import ACTOR, draw_drive
from drivecap.sources.sample.world import build_world


def test_accuracy_is_balanced_over_the_true_classes():
    assert accuracy(np.array([0, 0, 0, 1]), np.zeros(4), np.arange(4)).startswith("0.500 ")


def test_matched_drives_differ_only_in_the_actors_sideways_motion():
    worlds = [build_world(drive) for drive in matched_drives(draw_drive(3, 1))]
    (first, look), others = worlds[0], worlds[1:]
    bystanders = first.tracks.ids != ACTOR
    assert bystanders.any()
    for scene, other_look in others:
        assert other_look == look
        assert np.array_equal(scene.ego.center_m, first.ego.center_m)
        assert np.array_equal(scene.tracks.center_m[bystanders], first.tracks.center_m[bystanders])
        assert not np.allclose(scene.tracks.center_m[~bystanders], first.tracks.center_m[~bystanders])
