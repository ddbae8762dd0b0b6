"""What a user needs in order to check ground points: the error of their fit, and a grid on the road."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.maneuvers.series import runs
from drivecap.perception.zones import fit_ground
from drivecap.scene.calibration import Calibration, mapped
from drivecap.scene.scene import FRONT

_CELLS_M = (1, 2, 5, 10, 20, 50)
_MOST_CELLS = 50
_PICTURE_SAMPLES = 60
_LINE_SAMPLES = 300

Segment = tuple[float, float, float, float]  # x and y of each end, in shares of the picture


class GroundFit(BaseModel):
    """A calibration in words, and as a grid along the user's axes over the road that it can measure."""

    report: str
    cell_m: float
    grid: list[Segment]


def ground_fit(ground: Mapping[str, Any], recording: Recording) -> GroundFit:
    """Fit the ground entries of a zones file to a recording's picture."""
    if not (calibration := fit_ground(ground)):
        raise InputError("A calibration needs four ground points or more.")
    shares = np.linspace(0, 1, _PICTURE_SAMPLES)
    points = np.append(
        shares + 1j * shares[:, None], [complex(*it["at"]) for it in ground["ground"].values()]
    )
    points = np.append(points, points[_PICTURE_SAMPLES**2 :].mean())
    places_m = calibration.as_stated(mapped(calibration.homography, points[calibration.covers(points)]))
    extent_m = max(np.ptp(places_m.real), np.ptp(places_m.imag))
    cell_m = next((each for each in _CELLS_M if extent_m <= each * _MOST_CELLS), _CELLS_M[-1])
    grid = [part for line in _lines_m(places_m, cell_m) for part in _measured_parts(line, calibration)]
    return GroundFit(report=calibration.report(_aspect(recording)), cell_m=cell_m, grid=grid)


def _lines_m(places_m: np.ndarray, cell_m: float) -> Iterator[np.ndarray]:
    """Yield places along each line of a grid that reaches over these places."""
    xs, ys = (
        cell_m * np.arange(np.floor(each.min() / cell_m), np.ceil(each.max() / cell_m) + 1)
        for each in (places_m.real, places_m.imag)
    )
    yield from xs[:, None] + 1j * np.linspace(ys[0], ys[-1], _LINE_SAMPLES)
    yield from np.linspace(xs[0], xs[-1], _LINE_SAMPLES) + 1j * ys[:, None]


def _measured_parts(line_m: np.ndarray, calibration: Calibration) -> Iterator[Segment]:
    points = calibration.in_picture(line_m)
    is_inside = np.maximum(abs(points.real - 0.5), abs(points.imag - 0.5)) <= 0.5
    for start, stop in runs(is_inside & calibration.covers(points)):
        first, last = points[[start, stop - 1]].round(4)
        yield first.real, first.imag, last.real, last.imag


@lru_cache(maxsize=8)
def _aspect(recording: Recording) -> float:
    footage = recording.scene().footage.get(FRONT)
    if not (frame := footage and next(iter(footage.frames([0.0], 640)))):
        raise InputError(f"{recording.log_id} has no picture to calibrate.")
    return frame[1].height / frame[1].width
