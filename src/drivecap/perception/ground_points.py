"""The ground points of a zones file, and the calibration that they give. Mistakes are ValueErrors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, product
from math import nan
from typing import Annotated, Any

import numpy as np
from pydantic import Field, FiniteFloat, PositiveFloat, model_validator

from drivecap.config import Settings
from drivecap.scene.calibration import Calibration, mapped

Distance = tuple[str, str, PositiveFloat]
_Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
_Fit = Callable[[np.ndarray], np.ndarray]  # from points in the picture to a homography

_FEWEST_POINTS = 4
# A homography has eight unknowns, of which three only say where the origin and the axes lie.
_UNKNOWNS, _UNKNOWNS_OF_SHAPE = 8, 5
_PIXEL = 0.001
_FLAT = 0.01
# Of the distance between the two farthest points.
_MOST_ERROR = 0.05
_ORDER = "check that each point in the picture has its own place on the ground, and none is swapped"


class GroundPoint(Settings):
    """A point on the road: where it is `at` in the picture, and its place unless distances give that."""

    at: tuple[FiniteFloat, FiniteFloat]
    meters: tuple[_Coordinate, _Coordinate] | None = None
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, entries: Any) -> Any:
        if not isinstance(entries, dict):
            return {"at": entries}
        names = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "metres": "meters"}
        return {names.get(key.lower(), key.lower()): value for key, value in entries.items()}


def calibration_of(points: Mapping[str, GroundPoint], distances: Sequence[Distance]) -> Calibration:
    """Fit the ground to points whose `at` is in shares of the picture."""
    if len(points) < _FEWEST_POINTS:
        raise ValueError(f"`ground` needs four points or more, and has {len(points)}")
    names = list(points)
    seen = np.array([complex(*each.at) for each in points.values()])
    _check_spread(names, seen, "in the picture")
    stated = {(*each.model_dump(exclude={"at"}, exclude_none=True),) for each in points.values()}
    if distances and stated == {()}:
        return _of_distances(names, seen, distances)
    if not distances and stated == {("meters",)}:
        return _of_places(names, seen, np.array([complex(*each.meters or ()) for each in points.values()]))
    if distances or stated != {("latitude", "longitude")}:
        raise ValueError(
            "give every ground point `meters`, or every one `latitude` and `longitude`, "
            "or none of them and a list of `distances`"
        )
    from pyproj import Proj

    latitudes, longitudes = np.array([(each.latitude, each.longitude) for each in points.values()]).T
    east_m, north_m = Proj(proj="aeqd", lat_0=latitudes[0], lon_0=longitudes[0], ellps="WGS84")(
        longitudes, latitudes
    )
    calibration = _of_places(names, seen, east_m + 1j * north_m)
    if calibration.is_mirrored:
        raise ValueError(f"the latitudes and longitudes mirror the picture; {_ORDER}")
    return calibration


def _of_places(names: list[str], seen: np.ndarray, place_m: np.ndarray) -> Calibration:
    _check_spread(names, place_m, "on the ground")
    origin_m = place_m.mean()
    place_m = place_m - origin_m
    homography = _homography(seen, place_m)
    if np.isnan(mapped(homography, seen)).any():
        raise ValueError(f"the ground points come in a crossed order; {_ORDER}")
    # The picture's y points down, so a proper map turns it over.
    is_mirrored = bool(np.linalg.det(homography) > 0)
    misses_m = np.abs(mapped(homography, seen) - place_m)
    place_m = place_m.conj() if is_mirrored else place_m
    spare = len(seen) - _UNKNOWNS // 2
    calibration = _checked(lambda each: _homography(each, place_m), seen, misses_m, spare)
    return replace(calibration, origin_m=complex(origin_m), is_mirrored=is_mirrored)


def _of_distances(names: list[str], seen: np.ndarray, distances: Sequence[Distance]) -> Calibration:
    """Fit the shape of the ground. The first point is the origin, and x runs right in the picture there."""
    from scipy.optimize import OptimizeResult, least_squares

    rows = {name.strip().lower(): row for row, name in enumerate(names)}
    for one, other, _ in distances:
        if strangers := [name for name in (one, other) if name.strip().lower() not in rows]:
            raise ValueError(f"`distances` names '{strangers[0]}', which is no ground point")
    ends = np.array([[rows[name.strip().lower()] for name in each[:2]] for each in distances])
    lengths_m = np.array([each[2] for each in distances])
    if (ends[:, 0] == ends[:, 1]).any():
        raise ValueError("each of the `distances` must join two different points")

    def homography(shape: np.ndarray, points: np.ndarray) -> np.ndarray:
        across, along, skew, lean, tilt = shape
        to_first = [[1, 0, -points[0].real], [0, -1, points[0].imag], [0, 0, 1]]
        return np.array([[abs(across), skew, 0], [0, abs(along), 0], [lean, -tilt, 1]]) @ to_first

    def misses_m(shape: np.ndarray, points: np.ndarray) -> np.ndarray:
        place_m = mapped(homography(shape, points), points)[ends]
        return np.nan_to_num(np.abs(place_m[:, 0] - place_m[:, 1]) - lengths_m, nan=1e3 * lengths_m.max())

    def solved(start: Sequence[float], points: np.ndarray) -> OptimizeResult:
        return least_squares(misses_m, start, args=(points,), x_scale="jac", max_nfev=60)

    scale = np.median(lengths_m / np.abs(seen[ends[:, 0]] - seen[ends[:, 1]]))
    tilts = np.array([0, 0.6]) / np.ptp(seen.imag)
    starts = product([scale / 2], [scale], [-scale, 0, scale], [0], tilts)
    best, *others = sorted((solved(start, seen) for start in starts), key=lambda each: each.cost)
    shape_m = mapped(homography(best.x, seen), seen)
    rivals_m = [mapped(homography(each.x, seen), seen) for each in others if each.cost < best.cost + 1e-4]
    is_ambiguous = any(np.abs(each - shape_m).max() > _MOST_ERROR * lengths_m.max() for each in rivals_m)
    if is_ambiguous or len(np.unique(np.sort(ends), axis=0)) < _UNKNOWNS_OF_SHAPE:
        raise ValueError(
            "the `distances` leave the ground's shape open; four points need their four sides and a diagonal"
        )
    spare = len(distances) - _UNKNOWNS_OF_SHAPE
    calibration = _checked(lambda each: homography(solved(best.x, each).x, each), seen, best.fun, spare)
    _check_spread(names, shape_m, "on the ground")
    return calibration


def _checked(fit: _Fit, seen: np.ndarray, misses_m: np.ndarray, spare: int) -> Calibration:
    """Return the calibration unless it fits badly, or hangs on single pixels."""
    homography = fit(seen)
    place_m = mapped(homography, seen)
    error_m = float(np.sqrt((misses_m**2).sum() / max(spare, 1)))
    if not error_m <= _MOST_ERROR * np.abs(place_m - place_m[:, None]).max():
        raise ValueError(f"the ground points miss a plane by {error_m:.1f} m; {_ORDER}")
    nudges = _PIXEL * np.vstack([np.eye(len(seen)), 1j * np.eye(len(seen))])
    nudged = np.array([fit(seen + nudge) for nudge in nudges])
    calibration = Calibration(homography, nudged, len(seen), error_m if spare else nan)
    if not calibration.covers(np.append(seen, seen.mean())).any():
        raise ValueError(
            "the ground points lie too close together, too far away or too nearly on one line to measure by"
        )
    return calibration


def _check_spread(names: list[str], points: np.ndarray, where: str) -> None:
    """Refuse points among which there are no four corners of a proper quadrilateral."""
    extent = np.abs(points - points[:, None]).max()
    for (one, here), (other, there) in combinations(zip(names, points, strict=True), 2):
        if abs(here - there) <= _PIXEL * extent:
            raise ValueError(f"the ground points '{one}' and '{other}' are the same {where}")
    for here, there in combinations(points, 2):
        aside = np.abs(((points - here) * np.conj(there - here)).imag) / abs(there - here)
        if (aside > _FLAT * extent).sum() < 2:
            raise ValueError(f"the ground points, or all but one, lie on one line {where}")


def _homography(seen: np.ndarray, place_m: np.ndarray) -> np.ndarray:
    """Return the least-squares homography, with the sign that puts the first point before the camera."""
    import cv2

    source, target = (np.column_stack([each.real, each.imag]) for each in (seen, place_m))
    homography, _ = cv2.findHomography(source, target)
    if homography is None:
        raise ValueError(f"the ground points fit no plane; {_ORDER}")
    return homography / (homography[2] @ (seen[0].real, seen[0].imag, 1))
