"""Tokens of a dashcam's footage: for each window, one for the camera and one for each road user."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from drivecap.perception.driving.sizes import size_prior
from drivecap.perception.driving.view import PinholeView
from drivecap.scene import STEP_S
from drivecap.scene.perception import EDGES

CLASSES = ("REGULAR_VEHICLE", "TRUCK", "BUS", "MOTORCYCLIST", "BICYCLIST", "PEDESTRIAN")
CAMERA = -1  # in place of a track's number
WINDOW_TICKS, STRIDE_TICKS = 48, 10
SAMPLES = WINDOW_TICKS // 2
_OF_CAMERA, _OF_TRACK = 7, 16 + len(CLASSES)
FEATURES = _OF_CAMERA + _OF_TRACK
_FEWEST_TICKS = 6
_MOST_TRACKS = 12  # of a window; the largest are kept
_AT_THE_EDGE = 0.008
_HEIGHTS_M = np.array([size_prior(name, "").height_m for name in CLASSES])


class BoxTrack(NamedTuple):
    """One road user's boxes at consecutive ticks."""

    id: str
    class_number: int
    first_tick: int
    edges: np.ndarray  # (N, 4) EDGES, as shares of the picture


class Tokens(NamedTuple):
    """N tokens, each with its window and its track."""

    values: np.ndarray  # (N, SAMPLES, FEATURES)
    first_ticks: np.ndarray
    tracks: np.ndarray  # numbers in `Filmed.tracks`, or CAMERA


@dataclass(frozen=True)
class Filmed:
    """What tracking and odometry have seen through one dashcam. The arrays have a value for each tick."""

    tracks: list[BoxTrack]
    view: PinholeView
    aspect: float
    speed_mps: np.ndarray
    heading_rad: np.ndarray
    lane_share: np.ndarray  # how far the camera is from its lane's left line to the right one; NaN if unknown

    def tokens(self, first_ticks: np.ndarray) -> Tokens:
        """Return the tokens of the windows that begin at these rising ticks."""
        ticks = first_ticks[:, None] + np.arange(WINDOW_TICKS)
        camera = _window(self._camera_features(), ticks)
        camera[..., 1] = (camera[..., 1] - camera[:, :1, 1]) * camera[..., 0]
        camera[..., 1] = np.arcsinh(camera[..., 1] * 10) / 2
        parts = [np.zeros((len(ticks), WINDOW_TICKS, _OF_TRACK), np.float32)]
        windows, numbers = [np.arange(len(ticks))], [np.full(len(ticks), CAMERA)]
        sizes = [np.full(len(ticks), np.inf)]
        for number, track in enumerate(self.tracks):
            track = track._replace(edges=track.edges[: max(len(self.speed_mps) - track.first_tick, 0)])
            stop = track.first_tick + len(track.edges)
            shared = np.minimum(first_ticks + WINDOW_TICKS, stop) - np.maximum(first_ticks, track.first_tick)
            if len(own := np.flatnonzero(shared >= _FEWEST_TICKS)):
                rows = ticks[own] - track.first_tick
                parts.append(_window(self._track_features(track), rows))
                sizes.append(_window(track.edges[:, 3:] - track.edges[:, 1:2], rows).max(axis=(1, 2)))
                windows.append(own)
                numbers.append(np.full(len(own), number))
        window, size = np.concatenate(windows), np.concatenate(sizes)
        order = np.lexsort((-size, window))
        order = order[np.arange(len(order)) - np.searchsorted(window[order], window[order]) <= _MOST_TRACKS]
        values = np.concatenate([camera[window[order]], np.concatenate(parts)[order]], axis=2)
        values = values.reshape(len(order), SAMPLES, 2, FEATURES).mean(axis=2).clip(-5, 5)
        return Tokens(values, first_ticks[window[order]], np.concatenate(numbers)[order])

    @cached_property
    def _path(self) -> tuple[np.ndarray, np.ndarray]:
        """The distance driven at each tick and the complex place there, and last a place far straight on."""
        steps_m = np.append(np.maximum(self.speed_mps * STEP_S, 1e-4), 500)
        heading_rad = np.append(self.heading_rad, self.heading_rad[-1])
        return np.cumsum(steps_m), np.cumsum(steps_m * np.exp(1j * heading_rad))

    def _camera_features(self) -> np.ndarray:
        phase = 2 * np.pi * self.lane_share
        speed_change, yaw_rate = _rates(np.column_stack([self.speed_mps, self.heading_rad])).T
        return np.column_stack(
            [
                np.ones(len(phase)),
                self.heading_rad,
                np.arcsinh(self.speed_mps / 3) / 2,
                speed_change / 3,
                np.arcsinh(yaw_rate * 20) / 2,
                *np.nan_to_num([np.sin(phase), np.cos(phase)]),
            ]
        )

    def _track_features(self, track: BoxTrack) -> np.ndarray:
        """Return each box, and where it would stand if the road user had its class's usual height."""
        left, top, right, bottom = track.edges.T
        ticks = track.first_tick + np.arange(len(left))
        height = np.maximum((bottom - top) * self.aspect, 1e-3)
        scale_m = _HEIGHTS_M[track.class_number] / height
        ahead_m, bearing = self.view.focal * scale_m, self.view.ahead_x - (left + right) / 2
        left_m, width_m = bearing * scale_m, (right - left) * scale_m
        driven_m, path_m = self._path
        facing = np.exp(1j * self.heading_rad[ticks])
        # On a bend, the ego's lane is where it is about to drive, and not straight ahead.
        lane_m = ((np.interp(driven_m[ticks] + ahead_m, driven_m, path_m) - path_m[ticks]) / facing).imag
        off_path_m = left_m - lane_m
        place_m = path_m[ticks] + (ahead_m + 1j * left_m) * facing
        rates = _rates(np.column_stack([place_m.real, place_m.imag, np.log(height), off_path_m]))
        velocity_mps = (rates[:, 0] + 1j * rates[:, 1]) / facing
        return np.column_stack(
            [
                bearing * 3,
                np.arcsinh(left_m / 2),
                np.arcsinh(off_path_m / 2),
                np.tanh((off_path_m - width_m / 2) / 2),
                np.tanh((off_path_m + width_m / 2) / 2),
                np.log(ahead_m / 15),
                np.log(np.maximum(width_m, 0.1) / 2),
                np.arcsinh((bottom * self.aspect - self.view.horizon_y) * scale_m - 1.4),
                np.arcsinh(velocity_mps.real / 3) / 2,
                np.arcsinh(velocity_mps.imag) / 1.5,
                np.arcsinh(rates[:, 2] * 5) / 1.5,
                np.arcsinh(rates[:, 3]) / 1.5,
                track.edges[:, :2] < _AT_THE_EDGE,
                track.edges[:, 2:] > 1 - _AT_THE_EDGE,
                np.tile(np.arange(len(CLASSES)) == track.class_number, (len(left), 1)),
            ]
        )


def box_tracks(boxes: pd.DataFrame) -> list[BoxTrack]:
    """Return the tracks of a table of boxes. Ticks that a track lacks are filled in."""
    boxes = boxes[boxes["category"].isin(CLASSES)].dropna(subset=EDGES).sort_values("time_s", kind="stable")
    ticks, edges = np.rint(boxes["time_s"].to_numpy() / STEP_S).astype(int), boxes[EDGES].to_numpy()
    tracks = []
    for name, rows in boxes.groupby("track_id", sort=False).indices.items():
        every = np.arange(max(ticks[rows[0]], 0), ticks[rows[-1]] + 1)
        if len(every):
            filled = np.column_stack([np.interp(every, ticks[rows], edge) for edge in edges[rows].T])
            tracks.append(
                BoxTrack(str(name), CLASSES.index(boxes["category"].iat[rows[0]]), every[0], filled)
            )
    return tracks


def window_ticks(ticks: int) -> np.ndarray:
    """Return the first tick of each window of footage with so many ticks. The last one reaches its end."""
    last = max(ticks - WINDOW_TICKS, 0)
    return np.append(np.arange(0, last, STRIDE_TICKS), last)


def _window(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the (N, F) values at some rows, with zeros for rows that there are not."""
    padded = np.vstack([values, np.zeros_like(values[:1])], dtype=np.float32)
    return padded[np.where((rows >= 0) & (rows < len(values)), rows, -1)]


def _rates(values: np.ndarray) -> np.ndarray:
    if len(values) < 2:
        return 0 * values
    return gaussian_filter1d(np.gradient(values, STEP_S, axis=0), 2, axis=0, mode="nearest")
