"""Boxes as a camera on a pole sees road users whose ways on the ground are given."""

import numpy as np
import pandas as pd
from scipy.spatial.transform import Rotation

from drivecap.maneuvers import DetectionSettings, examine
from drivecap.scene import SE3, Camera, Scene
from drivecap.scene.geometry import box_corners
from drivecap.scene.perception import EDGES, Perception

SIZES_M = {"REGULAR_VEHICLE": (4.4, 1.8, 1.5), "PEDESTRIAN": (0.6, 0.6, 1.7)}


def pole(tilt_deg=25, height_m=9):
    """It stands at the origin and looks along y, so x is to its right."""
    looking = Rotation.from_euler("x", -90 - tilt_deg, degrees=True).as_matrix()
    return Camera(1280, 720, 1000, 1000, 640, 360, SE3(looking, np.array([0, 0, height_m], float)))


def drive(*points, start_s=0.0, speed_mps=6.0, waits=None):
    """The times and places of one who goes through the points, and `waits` some seconds at some."""
    times_s, places = [start_s], [points[0]]
    for number, point in enumerate(points):
        times_s += [
            arrival_s := times_s[-1] + abs(point - places[-1]) / speed_mps,
            arrival_s + (waits or {}).get(number, 0),
        ]
        places += [point, point]
    ticks_s = (np.arange(round(10 * start_s), round(10 * times_s[-1]) + 1) / 10).round(1)
    return ticks_s, np.interp(ticks_s, times_s, np.array(places, complex))


def street(camera=None, places=(), noise=0.0, mirror=False, seed=0, sizes_m=None, **ways):
    """A track whose name begins with `walker` is a pedestrian."""
    camera = camera or pole()
    rng = np.random.default_rng(seed)
    parts = []
    for name, (time_s, place) in ways.items():
        category = "PEDESTRIAN" if name.startswith("walker") else "REGULAR_VEHICLE"
        place = -place.conj() if mirror else place
        step = np.gradient(place)
        heading = pd.Series(np.angle(step)).where(abs(step) > 0).ffill().bfill().fillna(np.pi / 2).to_numpy()
        size_m = np.tile((sizes_m or {}).get(name, SIZES_M[category]), (len(place), 1))
        corners = box_corners(np.column_stack([place.real, place.imag, size_m[:, 2] / 2]), heading, size_m)
        pixels = camera.project(camera.ego_SE3_camera.inverse().apply(corners)) / (1280, 720)
        edges = np.hstack([pixels.min(axis=1), pixels.max(axis=1)])
        edges = (edges + rng.normal(0, noise, edges.shape) * np.tile(edges[:, 2:] - edges[:, :2], 2)).clip(
            0, 1
        )
        boxes = pd.DataFrame(edges, columns=EDGES).assign(track_id=name, category=category, time_s=time_s)
        parts.append(boxes[(edges[:, 2:] - edges[:, :2]).min(axis=1) > 0.005])
    boxes = pd.concat(parts, ignore_index=True).assign(body="", color="", ahead_m=np.nan, left_m=np.nan)
    return Scene(
        "street", boxes["time_s"].max(), perception=Perception("fixed", 9 / 16, boxes, places=places)
    )


def found(scene, *kinds):
    events = examine(scene, DetectionSettings()).events
    return [
        (row.kind, row.track_id, row.side) for row in events.itertuples() if not kinds or row.kind in kinds
    ]


def unknown(scene, kind):
    return [each for each in examine(scene, DetectionSettings()).unknown_stretches if kind in each.kinds]
