from dataclasses import dataclass

import numpy as np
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


@given(st.floats(1, 8))
def test_a_vehicle_that_passes_in_a_second_is_embedded_whenever_it_comes(start_s):
    views = scan(Drawn(road(red=(start_s, start_s + 1))), 0, 12).views
    showing = {region for time_s, region in embedded(views) if start_s <= time_s < start_s + 1}
    assert WHOLE in showing and len(showing) > 1
    whole = sorted((view.start_s, view.end_s) for view in views if view.region == WHOLE)
    assert [end_s for _, end_s in whole] == [*(start_s for start_s, _ in whole[1:]), 12]


def test_the_empty_road_and_the_parts_where_nothing_moves_are_embedded_once():
    views = scan(Drawn(road(red=(5, 7), blue=(15, 17))), 0, 25).views
    assert all(5 <= time_s % 10 < 7 or time_s < 1 for time_s, _ in embedded(views))
    upper = [view for view in views if REGIONS[view.region][3] <= 0.6]
    assert upper and all((view.start_s, view.end_s) == (0, 25) for view in upper)


def test_busy_footage_costs_a_frame_a_second_and_two_parts_that_take_turns():
    rng = np.random.default_rng(0)
    views = scan(Drawn(lambda _: rng.integers(0, 255, (96, 128, 3), np.uint8)), 0, 30).views
    whole, *parts = np.bincount([view.region for view in views])
    assert (whole, sum(parts)) == (30, 13 + 2 * 29) and max(parts) - min(parts) <= 1


def test_a_video_of_one_second_has_all_its_parts():
    assert [view.region for view in scan(Drawn(road()), 0, 1).views] == list(range(len(REGIONS)))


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
