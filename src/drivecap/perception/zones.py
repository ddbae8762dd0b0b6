"""This module reads and writes the file in which a user names lines and zones in a fixed camera's picture."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import yaml
from pydantic import Field, FiniteFloat, PositiveInt, model_validator

from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.files import write_text
from drivecap.scene.perception import Place
from drivecap.sources import Source
from drivecap.sources.tabular.delimited import read_text

_NAMES = ("zones.yml", "zones.yaml")
_MOST_BYTES = 100_000
# A corner that is picked by eye may lie a little outside the picture.
_OVERHANG = 0.1

_Name = Annotated[str, Field(min_length=1, max_length=80)]
_Point = tuple[FiniteFloat, FiniteFloat]


class _ZonesFile(Settings):
    size: tuple[PositiveInt, PositiveInt] | None = None
    lines: dict[_Name, tuple[_Point, _Point]] = Field(default={}, max_length=100)
    zones: dict[_Name, Annotated[list[_Point], Field(min_length=3)]] = Field(default={}, max_length=100)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, entries: dict[str, Any]) -> dict[str, Any]:
        return {key.strip().lower(): value for key, value in entries.items() if value != ""}

    @model_validator(mode="after")
    def _fits_the_picture(self) -> Self:
        for name, points, is_zone in self.places():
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
        return self

    def places(self) -> tuple[Place, ...]:
        return tuple(
            Place(name, np.array(points) / (self.size or 1), is_zone)
            for is_zone, shapes in ((False, self.lines), (True, self.zones))
            for name, points in shapes.items()
        )


class _Loader(yaml.BaseLoader):
    """This keeps a name such as `no` or `12` as text, and refuses one that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = [str(key.value).strip().lower() for key, _ in node.value]
        if twice := [name for name in names if names.count(name) > 1]:
            raise yaml.YAMLError(f"'{twice[0]}' is given twice")
        return super().construct_mapping(node, deep)


def zones_file(source: Source) -> Path | None:
    """Return the video's own file of lines and zones, or else that of its folder, or None."""
    folder = source.path.parent
    if not (source.is_video and folder.is_dir()):
        return None
    files = {path.name.lower(): path for path in folder.glob("*[sS].[yY]*")}
    own = (f"{start}.{name}".lower() for start in (source.path.name, source.path.stem) for name in _NAMES)
    return next((files[name] for name in (*own, *_NAMES) if name in files), None)


def read_zones(path: Path | None) -> tuple[Place, ...]:
    """Return the lines and zones in a file, in shares of the picture."""
    if path is None:
        return ()
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path.name} is larger than {_MOST_BYTES // 1000} kB.")
    try:
        entries = yaml.load(read_text(path).expandtabs(2), _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(entries, dict | None):
        raise InputError(f"{path.name} must hold `lines:` or `zones:`, each with names and their points.")
    return _ZonesFile.parse(entries or {}, path.name).places()


def write_zones(source: Source, shapes: Sequence[tuple[str, Sequence[Sequence[float]], bool]]) -> None:
    """Write a video's own file from names, points in shares of the picture, and whether each is a zone.

    Its folder's file is left alone. An earlier file with comments is first copied to a name with .bak.
    """
    if not source.is_video:
        raise InputError(f"{source.log_id} is no video, so it cannot have lines and zones.")
    names = [name.strip().lower() for name, _, _ in shapes]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two lines or zones are named '{twice[0]}'.")
    entries: dict[str, dict[str, list[list[float]]]] = {"lines": {}, "zones": {}}
    for name, points, is_zone in shapes:
        entries["zones" if is_zone else "lines"][name.strip()] = np.round(points, 4).tolist()
    _ZonesFile.parse(entries)
    path = zones_file(source)
    if path is None or not path.name.lower().startswith(f"{source.path.name.lower()}."):
        path = source.path.with_name(f"{source.path.name}.{_NAMES[0]}")
    elif "#" in read_text(path):
        shutil.copyfile(path, path.with_name(f"{path.name}.bak"))
    write_text(path, yaml.safe_dump(entries, allow_unicode=True, default_flow_style=None, sort_keys=False))
