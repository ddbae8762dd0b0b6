from dataclasses import replace

import numpy as np
import pytest

from drivecap.maneuvers import KINDS, DetectionSettings, detect
from drivecap.rendering.birdseye import SIZE_PX, draw_event
from drivecap.scene.viewpoint import seen_from
from tests.maneuvers.built import moved
from tests.maneuvers.cases import SHOWN

BLUE, ORANGE, BANNER_PX = (0x3D, 0x9B, 0xFF), (0xFF, 0x8A, 0x2B), 52


def places(scene, viewpoint=None):
    """The (row, column) pixels of the ego and of the actor in the first event's picture."""
    event = detect(scene, DetectionSettings(viewpoint=viewpoint)).to_dict("records")[0]
    picture = draw_event(seen_from(scene, viewpoint), event)
    assert picture.size == SIZE_PX
    return [np.argwhere((np.asarray(picture)[BANNER_PX:] == color).all(axis=2)) for color in (BLUE, ORANGE)]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_shows_its_participants(kind):
    ego, actor = places(SHOWN[kind].scene)
    assert len(ego) > 50
    assert (len(actor) > 20) == (SHOWN[kind].track_id != "ego")


@pytest.mark.parametrize("turn_rad", [0, 2.5])
def test_ahead_is_up_and_right_is_right(turn_rad):
    ego, actor = (pixels.mean(axis=0) for pixels in places(moved(SHOWN["cut_in"].scene, turn_rad)))
    assert actor[0] < ego[0]
    assert actor[1] > ego[1]


def test_another_viewpoint_without_a_map():
    ego, actor = places(replace(SHOWN["overtake"].scene, lanes=None), viewpoint="a")
    assert actor[:, 1].mean() < ego[:, 1].mean()


def test_without_a_map_the_other_vehicles_trails_show_the_road():
    def gray_pixels(built):
        event = detect(built, DetectionSettings()).to_dict("records")[0]
        return (np.asarray(draw_event(built, event)) == (0xCD, 0xD2, 0xD0)).all(axis=2).sum()

    assert gray_pixels(replace(SHOWN["cut_in"].scene, lanes=None)) > 2000
    assert gray_pixels(SHOWN["cut_in"].scene) == 0
