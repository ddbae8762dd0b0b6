"""What the tests of the public datasets' readers share."""

import numpy as np
import pandas as pd

from drivecap.scene import Poses, Scene, Tracks
from drivecap.scene.geometry import euler_quaternion
from drivecap.scene.tracks import clock
from tests.running import drivecap


def detect(path, folder):
    """Return the command's result and its events."""
    out = folder / "events.csv"
    result = drivecap("detect", path, "--out", out)
    return result, pd.read_csv(out, dtype={"log_id": str, "track_id": str}) if out.exists() else None


def refusal(path, folder):
    """Return what the command says about a source that it cannot read."""
    result, _ = detect(path, folder)
    assert result.exit_code == 1, result.output
    return result.output


def bend(heading_rad=0.7, turn_rad_per_s=0.3, slope_rad=0.0):
    """Two seconds on a circle at 10 m/s, with a truck that stands ahead on the left from 0.5 s."""
    time_s = clock(2.0)
    headings_rad = heading_rad + turn_rad_per_s * time_s
    path_m = np.cumsum(np.exp(1j * headings_rad))
    angles_rad = np.column_stack([headings_rad, 0 * time_s + slope_rad, 0 * time_s - slope_rad / 2])
    poses = Poses(
        time_s, euler_quaternion(angles_rad), np.column_stack([path_m.real, path_m.imag, 0 * time_s])
    )
    tracks = Tracks(
        time_s,
        np.array(["0"], dtype=object),
        np.array(["TRUCK"], dtype=object),
        np.array([[8.0, 2.5, 3.0]]),
        np.tile(poses.at(0.0).apply(np.array([30.0, 4.0, 1.5])), (1, len(time_s), 1)),
        np.full((1, len(time_s)), heading_rad + 0.4),
        time_s[None] > 0.45,
    )
    return Scene("bend", 2.0, poses, Tracks.of_ego(poses, time_s, 1.42), tracks)


def from_the_car(scene, time_s, row=0):
    """Return a track's center and its heading as a unit complex number, both in the ego frame."""
    tick = scene.tracks.tick(time_s)
    pose = scene.poses.at(scene.tracks.time_s[tick])
    heading_rad = scene.tracks.heading_rad[row, tick] - pose.yaw_rad
    return pose.inverse().apply(scene.tracks.center_m[row, tick]), np.exp(1j * heading_rad)


def gray_at(footage, time_s):
    """Return the time and the gray level of the picture nearest to a time, or None."""
    (frame,) = footage.frames([time_s], 64)
    return frame and (round(frame[0], 3), frame[1].getpixel((5, 5))[0])
