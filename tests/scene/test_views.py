from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from drivecap.scene.views import REGIONS, WHOLE, scan
from tests.videos import road


@dataclass
class Drawn:
    draw: object

    def frames(self, times_s, _side):
        return ((time_s, Image.fromarray(self.draw(time_s))) for time_s in times_s)


def embedded(views):
    return {(view.time_s, view.region) for view in views}


def test_noise_exposure_and_a_clock_cost_little_in_still_footage():
    rng = np.random.default_rng(0)

    def draw(time_s):
        picture = np.linspace(60, 200, 128)[None, :, None] * (1 + 0.09 * np.sin(time_s)) + rng.normal(
            0, 2, (96, 128, 3)
        )
        picture[2:8, 4:8] = 250 * (int(time_s) % 2)
        return picture.astype(np.uint8)

    views = scan(Drawn(draw), 0, 200).views
    assert max(time_s for time_s, _ in embedded(views)) < 10
    assert max(view.end_s for view in views) == 200


@given(st.floats(1, 10))
def test_a_vehicle_that_passes_in_a_second_is_embedded_whenever_it_comes(start_s):
    views = scan(Drawn(road(red=(start_s, start_s + 1))), 0, 12).views
    showing = {region for time_s, region in embedded(views) if start_s <= time_s < start_s + 1}
    assert WHOLE in showing and (len(showing) > 1 or start_s < 6)
    whole = sorted((view.start_s, view.end_s) for view in views if view.region == WHOLE)
    assert [end_s for _, end_s in whole] == [*(start_s for start_s, _ in whole[1:]), 12]


def test_the_empty_road_is_embedded_once_and_a_part_only_while_something_is_in_it():
    views = scan(Drawn(road(red=(5, 7), blue=(15, 17))), 0, 25).views
    assert all(5 <= time_s % 10 < 7 or time_s < 1 for time_s, _ in embedded(views))
    parts = [view for view in views if view.region != WHOLE]
    assert parts and all(REGIONS[view.region][3] > 0.6 and view.end_s - view.start_s <= 2 for view in parts)


def test_busy_footage_costs_a_frame_every_two_seconds_and_a_part_every_five():
    rng = np.random.default_rng(0)
    views = scan(Drawn(lambda _: rng.integers(0, 255, (96, 128, 3), np.uint8)), 0, 42).views
    whole, *parts = np.bincount([view.region for view in views])
    assert (whole, sum(parts)) == (3 + 20, 8)


@pytest.mark.parametrize(("length_px", "speed_px"), [(24, 24), (10, 17), (6, 9)])
def test_steady_traffic_at_the_pictures_edge_is_no_clock(length_px, speed_px):
    def draw(time_s):
        picture = road()(time_s)
        picture[88:94, (np.arange(128) - speed_px * time_s) % 53 < length_px] = 230
        return picture

    assert scan(Drawn(draw), 0, 60).stills == []


def test_only_long_stretches_without_a_change_are_still():
    assert scan(Drawn(road(red=(20, 22), blue=(27, 29))), 0, 45.5).stills == [(1, 20), (30, 45.5)]


def test_a_slow_camera_is_never_still():
    class Slow:
        def frames(self, times_s, _side):
            return ((round(time_s), Image.fromarray(road()(0))) for time_s in times_s)

    assert scan(Slow(), 0, 30).stills == []


def test_a_codecs_color_noise_is_no_change_but_a_dull_car_is():
    def draw(time_s):
        picture = road()(time_s)
        picture[50, :, 2] += 29 * (int(time_s / 4) % 2)
        picture[70:73, 60:66] += 25 * (time_s >= 20)
        return picture

    assert scan(Drawn(draw), 0, 40).stills == [(1, 20), (21, 40)]
