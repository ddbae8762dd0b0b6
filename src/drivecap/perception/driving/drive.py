"""The poses, tracks and lanes that a dashcam's source lacks."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from drivecap.maneuvers.series import runs
from drivecap.maneuvers.unknowns import NO_MARKINGS
from drivecap.perception.driving.calibration import GroundCalibration
from drivecap.perception.driving.ground_tracks import ground_tracks
from drivecap.perception.driving.marked_lanes import marked_lanes
from drivecap.perception.driving.placement import place_track, stands_on_the_road
from drivecap.scene import STEP_S, Poses, Scene, Tracks
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.perception import BlindSpot, Part, Perception, into_content, out_of_content
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.sources.conventions import CENTER_AHEAD_OF_AXLE_M

# A dashcam hangs behind the windshield.
_USUAL_MOUNT_M = np.array([CENTER_AHEAD_OF_AXLE_M + 0.3, 0.0, 0.0])
_SPEED_SMOOTHING_TICKS = 3
_BRIEF_TICKS = 3


def with_drive(
    scene: Scene, perception: Perception, steps: pd.DataFrame, calibration: GroundCalibration
) -> Scene:
    """Return the scene with estimates for what it lacks. Its own poses, calibration and map are kept."""
    estimated: set[Part] = {"tracks"}
    poses, ego = scene.poses, scene.ego
    if poses is None or ego is None:
        estimated.add("ego")
        poses = dead_reckoning(steps, clock(scene.duration_s), calibration.height_m)
        ego = Tracks.of_ego(poses, poses.time_s, CENTER_AHEAD_OF_AXLE_M)
    city_SE3_ego = poses.at(ego.time_s)
    camera = scene.cameras.get(FRONT)
    mount_m = camera.ego_SE3_camera.translation_m if camera else _USUAL_MOUNT_M
    camera_m = city_SE3_ego.apply(mount_m)[:, :2] @ (1, 1j)
    lanes = scene.lanes
    blind_spots = perception.blind_spots
    if lanes is None:
        estimated.add("lanes")
        lanes, is_marked = marked_lanes(steps, camera_m, city_SE3_ego.yaw_rad, calibration.height_m)
        blind_spots += tuple(
            BlindSpot("lanes", round(start * STEP_S, 1), round((stop - 1) * STEP_S, 1), NO_MARKINGS)
            for start, stop in runs(~is_marked)
            if stop - start > _BRIEF_TICKS
        )
    by_track = into_content(perception.boxes, perception.content).groupby("track_id", sort=False)
    boxes = by_track.filter(stands_on_the_road, calibration=calibration)
    boxes = with_places(boxes.reset_index(drop=True), calibration)
    on_the_clock = boxes[boxes["time_s"].between(0, ego.time_s[-1] + STEP_S / 4)]
    boxes = out_of_content(boxes, perception.content)
    return replace(
        scene,
        poses=poses,
        ego=ego,
        tracks=ground_tracks(on_the_clock, camera_m, city_SE3_ego.yaw_rad, ego.time_s),
        lanes=lanes,
        perception=replace(perception, boxes=boxes, estimated=frozenset(estimated), blind_spots=blind_spots),
    )


def with_places(boxes: pd.DataFrame, calibration: GroundCalibration) -> pd.DataFrame:
    """Return the boxes with `ahead_m` and `left_m`: where each road user's center is from the camera."""
    place_m = np.full(len(boxes), np.nan, dtype=complex)
    for rows in boxes.groupby("track_id", sort=False).indices.values():
        place_m[rows] = place_track(boxes.iloc[rows], calibration)
    return boxes.assign(ahead_m=place_m.real, left_m=np.where(np.isnan(place_m), np.nan, place_m.imag))


def dead_reckoning(steps: pd.DataFrame, ticks_s: np.ndarray, height_m: float) -> Poses:
    """Add up the car's speed and turning. Where they were not measured, it goes on as before and after."""
    measured = steps.dropna(subset="speed")
    speed_mps = np.zeros(len(ticks_s))
    heading_rad = np.zeros(len(ticks_s))
    if len(measured):
        speed_mps = np.interp(ticks_s, measured["time_s"], measured["speed"]) * height_m
        # A car that stands does not turn, whatever passes in front of it.
        turned_rad = np.cumsum(measured["yaw_rad"].where(measured["speed"] > 0, 0))
        heading_rad = np.interp(ticks_s, measured["time_s"], turned_rad)
    speed_mps = gaussian_filter1d(speed_mps, _SPEED_SMOOTHING_TICKS, mode="nearest")
    place_m = np.cumsum(speed_mps * STEP_S * np.exp(1j * heading_rad))
    return Poses(
        ticks_s, yaw_quaternion(heading_rad), np.column_stack([place_m.real, place_m.imag, 0 * ticks_s])
    )
