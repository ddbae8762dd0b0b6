from dataclasses import dataclass

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from drivecap.scene.views import REGIONS, WHOLE, choose_views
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

    views = choose_views(Drawn(draw), 200, with_regions=True)
    assert max(time_s for time_s, _ in embedded(views)) < 10
    assert max(view.end_s for view in views) == 200


@given(st.floats(1, 8))
def test_a_vehicle_that_passes_in_a_second_is_embedded_whenever_it_comes(start_s):
    views = choose_views(Drawn(road(red=(start_s, start_s + 1))), 12, with_regions=True)
    showing = {region for time_s, region in embedded(views) if start_s <= time_s < start_s + 1}
    assert WHOLE in showing and len(showing) > 1
    whole = sorted((view.start_s, view.end_s) for view in views if view.region == WHOLE)
    assert [end_s for _, end_s in whole] == [*(start_s for start_s, _ in whole[1:]), 12]


def test_the_empty_road_and_the_parts_where_nothing_moves_are_embedded_once():
    views = choose_views(Drawn(road(red=(5, 7), blue=(15, 17))), 25, with_regions=True)
    assert all(5 <= time_s % 10 < 7 or time_s < 1 for time_s, _ in embedded(views))
    upper = [view for view in views if REGIONS[view.region][3] <= 0.6]
    assert upper and all((view.start_s, view.end_s) == (0, 25) for view in upper)


def test_busy_footage_costs_a_frame_a_second_and_each_part_every_third():
    rng = np.random.default_rng(0)
    views = choose_views(Drawn(lambda _: rng.integers(0, 255, (96, 128, 3), np.uint8)), 30, with_regions=True)
    assert np.bincount([view.region for view in views]).tolist() == [30, *[11] * 13]
