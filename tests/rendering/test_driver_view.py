from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from drivecap.rendering.canvas import clip_at_near_plane
from drivecap.rendering.driver_view import DriverView
from drivecap.scene import FRONT_CAMERA
from drivecap.scene.camera import NEAR_PLANE_M
from drivecap.scene.visibility import sighting
from drivecap.sources.sample.drives import ACTOR, draw_drive
from drivecap.sources.sample.world import build_world


@given(arrays(float, (5, 3), elements=st.floats(-20, 20)))
def test_clipping_keeps_what_is_in_front_and_nothing_else(polygon_m):
    clipped_m = clip_at_near_plane(polygon_m)
    assert (clipped_m[:, 2] > NEAR_PLANE_M - 1e-6).all()
    assert all((clipped_m == point).all(axis=1).any() for point in polygon_m[polygon_m[:, 2] > NEAR_PLANE_M])


def test_a_drawn_vehicle_fills_its_projected_box():
    scene, _ = build_world(replace(draw_drive(0, 0), body="bus"))
    alone = replace(scene, tracks=scene.tracks.select(scene.tracks.ids == ACTOR))
    camera = FRONT_CAMERA.resized(512)
    drawn, empty = (
        np.asarray(DriverView(s, camera).draw(9.0, 512)) for s in (alone, replace(scene, tracks=None))
    )
    rows, columns = np.nonzero((drawn != empty).any(axis=2))
    box_px = sighting(alone, camera, ACTOR, 9.0).box_px
    # Its shadow reaches a little past the box.
    assert np.allclose([columns.min(), rows.min(), columns.max(), rows.max()], box_px, atol=7)
