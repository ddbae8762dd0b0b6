"""The file in which a user names lines, zones and ground points in a fixed camera's picture."""

import logging
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import yaml
from pydantic import Field, FiniteFloat, PositiveInt, ValidationError, model_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.files import write_text
from drivecap.perception.ground_points import Distance, GroundPoint, calibration_of
from drivecap.scene.calibration import Calibration
from drivecap.scene.directions import DIRECTION_WORDS, SIDEWAYS, direction_called
from drivecap.scene.perception import Place
from drivecap.sources import Source
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.yaml_files import read_yaml

_log = logging.getLogger(__name__)

_NAMES = ("zones.yml", "zones.yaml")
# A corner that is picked by eye may lie a little outside the picture.
_OVERHANG = 0.1
# A line that leans less than this from a direction is not crossed in that direction.
_LEAST_SLOPE = 0.1

_Name = Annotated[str, Field(min_length=1, max_length=80)]
_Point = tuple[FiniteFloat, FiniteFloat]


class _Line(Settings):
    """A line's two points, which may stand alone, and the user's names for its directions."""

    points: tuple[_Point, _Point]
    direction_names: dict[str, _Name] = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, entry: Any) -> dict[str, Any]:
        if not isinstance(entry, dict):
            return {"points": entry}
        fields: dict[str, Any] = {"direction_names": {}}
        for key, value in entry.items():
            if key.strip().lower() == "points":
                fields["points"] = value
            elif not (direction := direction_called(key)):
                raise ValueError(f"'{key}' is none of points, {', '.join(DIRECTION_WORDS.values())}")
            elif direction in fields["direction_names"]:
                raise ValueError(f"'{key}' is given twice")
            elif name := value.strip() if isinstance(value, str) else value:
                fields["direction_names"][direction] = name
        return fields

    @model_validator(mode="after")
    def _names_its_own_directions(self) -> Self:
        if len({each in SIDEWAYS for each in self.direction_names}) > 1:
            raise ValueError("name left to right and right to left, or else toward and away from the camera")
        if len({name.lower() for name in self.direction_names.values()}) < len(self.direction_names):
            raise ValueError("its two directions have the same name")
        wide, high = np.abs(np.subtract(*self.points))
        for direction, name in self.direction_names.items():
            if not name.isprintable() or direction_called(name):
                raise ValueError(f"{name!r} cannot be the name of a direction")
            if high < _LEAST_SLOPE * wide if direction in SIDEWAYS else wide < _LEAST_SLOPE * high:
                lie = "level" if direction in SIDEWAYS else "upright"
                raise ValueError(f"it is {lie}, so nobody crosses it {DIRECTION_WORDS[direction]}")
        return self


class _ZonesFile(Settings):
    size: tuple[PositiveInt, PositiveInt] | None = None
    lines: dict[_Name, _Line] = Field(default={}, max_length=100)
    zones: dict[_Name, Annotated[list[_Point], Field(min_length=3)]] = Field(default={}, max_length=100)
    ground: dict[_Name, GroundPoint] = Field(default={}, max_length=30)
    distances: list[Distance] = Field(default=[], max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return {key.strip().lower(): value for key, value in entries.items() if value != ""}

    @model_validator(mode="after")
    def _fits_the_picture(self) -> Self:
        ground = [Place("ground", np.array([each.at for each in self._ground().values()]), False)]
        for name, points, is_zone, _ in (*self.places(), *(ground if len(self.ground) > 1 else ())):
            if not name.isprintable():
                raise ValueError(f"the name {name!r} must be on one line")
            if np.abs(points - 0.5).max() > 0.5 + _OVERHANG:
                hint = "" if self.size else "; for pixels, state the picture's size, as in size: [1280, 720]"
                raise ValueError(f"'{name}' lies outside the picture{hint}")
            if self.size and (points * self.size).max() <= 1:
                raise ValueError(
                    f"'{name}' seems to be in shares of the picture, but with a size it is in pixels"
                )
            if np.linalg.matrix_rank(points - points[0], 1e-6) < 1 + is_zone:
                raise ValueError(f"'{name}' has no {'area' if is_zone else 'length'}")
        self.calibration()
        return self

    def calibration(self) -> Calibration | None:
        if not (self.ground or self.distances):
            return None
        return _fitted(tuple(self._ground().items()), tuple(self.distances))

    def ground_entries(self) -> dict[str, Any]:
        """Return the entries that calibrate, as a file without a `size` has them."""
        ground = {
            name: each.model_dump(mode="json", exclude_none=True) for name, each in self._ground().items()
        }
        entries = {"ground": ground, "distances": [list(each) for each in self.distances]}
        return {key: value for key, value in entries.items() if value}

    def _ground(self) -> dict[str, GroundPoint]:
        # Rounded as they are written, so that a rewritten file gives the very same meters.
        return {
            name: each.model_copy(update={"at": tuple(np.divide(each.at, self.size or 1).round(5).tolist())})
            for name, each in self.ground.items()
        }

    def places(self) -> tuple[Place, ...]:
        size = self.size or 1
        lines = (
            Place(name, np.array(line.points) / size, False, tuple(line.direction_names.items()))
            for name, line in self.lines.items()
        )
        return (*lines, *(Place(name, np.array(points) / size, True) for name, points in self.zones.items()))


def zones_file(source: Source) -> Path | None:
    """Return the video's own file of lines and zones, or else the one that it shares with others, or None.

    Of several of its own, the one that was saved last counts. A warning names each that is passed over, and
    so it does a shared file that was saved later.
    """
    own, shared = _files_of(source)
    if not own:
        own, shared = shared[:1], [each for each in shared[1:] if each.stem.lower() == shared[0].stem.lower()]
    if not own:
        return None
    later = [each for each in shared if _saved_ns(each) > _saved_ns(own[0])]
    for ignored in (*own[1:], *later):
        if ignored.read_bytes() != own[0].read_bytes():
            _warn_once(source.path, own[0], ignored, _saved_ns(ignored))
    return own[0]


def read_zones(path: Path | None) -> tuple[Place, ...]:
    """Return the lines and zones in a file, in shares of the picture."""
    return _read(path).places()


def read_calibration(path: Path | None) -> Calibration | None:
    """Return the calibration that a file's ground points give, or None if it has none."""
    return _read(path).calibration()


def read_ground(path: Path | None) -> dict[str, Any]:
    """Return all of a file on which its calibration depends."""
    return _read(path).ground_entries()


@lru_cache(maxsize=64)
def _fitted(points: tuple[tuple[str, GroundPoint], ...], distances: tuple[Distance, ...]) -> Calibration:
    return calibration_of(dict(points), distances)


def _read(path: Path | None) -> _ZonesFile:
    if path is None:
        return _ZonesFile()
    entries = read_yaml(path, as_text=True)
    if not isinstance(entries, dict | None):
        raise InputError(f"{path.name} must hold `lines:` or `zones:`, each with names and their points.")
    return _ZonesFile.parse(entries or {}, path.name)


def write_zones(
    source: Source,
    shapes: Sequence[tuple[str, Sequence[Sequence[float]], bool]],
    direction_names: Mapping[str, Mapping[str, str]] = {},
) -> None:
    """Write a video's own file from names, points in shares of the picture, and whether each is a zone.

    A line that is not in `direction_names` keeps the names that its directions have.

    A file that it shares is left alone. An earlier one with comments or pixels is first copied to a name
    with .bak, and any further file of its own is given such a name. The ground points that count for
    the video are kept.
    """
    names = [name.strip().lower() for name, _, _ in shapes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two lines or zones are named '{twice[0]}'.")
    kept = _direction_names(source) | dict(direction_names)
    places = [
        Place(name.strip(), np.array(points), is_zone, tuple(kept.get(name.strip(), {}).items()))
        for name, points, is_zone in shapes
    ]
    _write(source, places, read_ground(zones_file(source)))


def write_ground(source: Source, ground: Mapping[str, Any]) -> None:
    """Write a video's own file as `write_zones` does, with entries such as `read_ground` gives.

    Its lines and zones are kept.
    """
    _write(source, read_zones(zones_file(source)), _checked(ground).ground_entries())


def fit_ground(ground: Mapping[str, Any]) -> Calibration | None:
    """Return the calibration that a file with these entries would give, or say why it would be refused."""
    return _checked(ground).calibration()


def _write(source: Source, places: Sequence[Place], ground: Mapping[str, Any]) -> None:
    if not source.is_video:
        raise InputError(f"{source.log_id} is no video, so it cannot have lines and zones.")
    entries: dict[str, Any] = {"lines": {}, "zones": {}, **ground}
    for name, points, is_zone, direction_names in places:
        entry = points.round(4).tolist()
        if direction_names and not is_zone:
            entry = {"points": entry} | {DIRECTION_WORDS.get(way, way): it for way, it in direction_names}
        entries["zones" if is_zone else "lines"][name] = entry
    _checked(entries)
    own, _ = _files_of(source)
    start = source.path.name if _has_namesake(source.path) else source.path.stem
    path = own[0] if own else source.path.with_name(f"{start}.{_NAMES[0]}")
    if own and any(mark in read_text(path).lower() for mark in ("#", "size:")):
        shutil.copyfile(path, path.with_name(f"{path.name}.bak"))
    write_text(path, yaml.safe_dump(entries, allow_unicode=True, default_flow_style=None, sort_keys=False))
    for other in own[1:]:
        other.replace(other.with_name(f"{other.name}.bak"))


def _checked(entries: Mapping[str, Any]) -> _ZonesFile:
    """Validate what was drawn. Whoever drew it has seen no file, so a refusal names the shape alone."""
    try:
        return _ZonesFile.model_validate(entries)
    except ValidationError as error:
        first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").replace("`", "").rstrip(".")
    if len(first["loc"]) > 1:
        raise InputError(f"'{first['loc'][1]}' cannot be used: {reason[0].lower()}{reason[1:]}.")
    raise InputError(f"{reason[0].upper()}{reason[1:]}.")


def _direction_names(source: Source) -> dict[str, Mapping[str, str]]:
    """Return the names of each line's directions. A file that cannot be read has none to keep."""
    with suppress(InputError):
        return {it.name: dict(it.direction_names) for it in read_zones(zones_file(source)) if not it.is_zone}
    return {}


def _files_of(source: Source) -> tuple[list[Path], list[Path]]:
    """Return the files that are a video's alone, and those that it shares. The one that counts is first."""
    video = source.path
    if not (source.is_video and video.parent.is_dir()):
        return [], []
    files = sorted(path for path in video.parent.glob("*[sS].[yY]*") if path.name.lower().endswith(_NAMES))
    by_name, by_stem, of_folder = (
        [path for name in _NAMES for path in files if path.name.lower() == f"{start}{name}".lower()]
        for start in (f"{video.name}.", f"{video.stem}.", "")
    )
    own, shared = (by_name, by_stem) if by_stem and _has_namesake(video) else (by_name + by_stem, [])
    return sorted(own, key=_saved_ns, reverse=True), shared + of_folder


def _has_namesake(video: Path) -> bool:
    """Tell whether another video beside this one differs from it only by its extension."""
    names = (name for name in os.listdir(video.parent) if name != video.name)  # noqa: PTH208 - far faster
    return any(name.rpartition(".")[0].lower() == video.stem.lower() and is_video(name) for name in names)


def _saved_ns(path: Path) -> int:
    return path.stat().st_mtime_ns


@lru_cache(maxsize=1024)
def _warn_once(video: Path, used: Path, ignored: Path, _ignored_saved_ns: int) -> None:
    _log.warning("%s takes its lines and zones from %s, and not from %s.", video, used.name, ignored.name)
