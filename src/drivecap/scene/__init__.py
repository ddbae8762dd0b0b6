"""Plain data and geometry. Frames: `city` is the map's; `ego` has x forward, y left and z up."""

from drivecap.scene.camera import FRONT_CAMERA, Camera, Footage
from drivecap.scene.geometry import SE3, Poses
from drivecap.scene.lanes import LaneGraph, Polylines
from drivecap.scene.long_tracks import TrackSamples
from drivecap.scene.scene import Scene
from drivecap.scene.tracks import EGO, STEP_S, Tracks

__all__ = [
    "EGO",
    "FRONT_CAMERA",
    "SE3",
    "STEP_S",
    "Camera",
    "Footage",
    "LaneGraph",
    "Polylines",
    "Poses",
    "Scene",
    "TrackSamples",
    "Tracks",
]
