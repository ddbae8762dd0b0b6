"""Ground pictures, aerial tiles and which belong together: from a plain table, or a folder of tiles."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.sources.tabular.tables import CellTable, read_table

TRAIN = "train"
TEST = "test"
_COLUMNS = {
    "ground": ("street", "query", "ground_image"),
    "aerial": ("satellite", "tile", "aerial_image"),
    "latitude": ("lat", "lat_deg", "latitude_deg", "latitude_degrees"),
    "longitude": ("lon", "lng", "long", "lon_deg", "longitude_deg", "longitude_degrees"),
    "split": (),
}
_SPLITS = {"": "", "train": TRAIN, "training": TRAIN, "val": TEST, "validation": TEST, "test": TEST}
_IN_NAME = re.compile(r"(?:^|[_, ])(-?\d{1,2}\.\d{3,})[_, ](-?\d{1,3}\.\d{3,})$")


@dataclass(frozen=True)
class Places:
    """Aerial tiles, and the ground pictures that are queries for them.

    A tile with a `split` is searched only for queries of that split. A query's `right` and `near` are rows
    of `tiles`. The `near` tiles show its place off center, so they are not trained against.
    """

    tiles: pd.DataFrame  # path, latitude, longitude, split
    queries: pd.DataFrame  # path, split, right, near

    @classmethod
    def of(cls, tiles: pd.DataFrame, queries: Iterable[tuple[Path, str, list[Path], list[Path]]]) -> "Places":
        """Build Places from tiles, and from each query's path, split, right tiles and near tiles."""
        tiles = tiles.drop_duplicates("path").reset_index(drop=True)
        rows = {path: row for row, path in enumerate(tiles["path"])}
        try:
            numbered = [
                (p, split, [rows[t] for t in right], [rows[t] for t in near])
                for p, split, right, near in queries
            ]
        except KeyError as error:
            raise InputError(
                f"A picture is paired with {error.args[0]}, which is not in the list of tiles."
            ) from error
        return cls(tiles, pd.DataFrame(numbered, columns=["path", "split", "right", "near"]))

    def check_files(self) -> "Places":
        """Return these Places, after checking that every picture exists."""
        paths = [*self.tiles["path"], *self.queries["path"]]
        if missing := [path for path in paths if not path.is_file()]:
            more = f", nor {len(missing) - 1:,} more" if missing[1:] else ""
            raise InputError(f"There is no picture at {missing[0]}{more}.")
        return self


def tiles_at(paths: Iterable[Path], split: str = "") -> pd.DataFrame:
    """Return a table of tiles. A name such as tile_47.582_-122.314.png gives the coordinates."""
    rows = []
    for path in paths:
        match = _IN_NAME.search(path.stem)
        latitude, longitude = map(float, match.groups()) if match else (np.nan, np.nan)
        if abs(latitude) > 90 or abs(longitude) > 180:
            raise InputError(f"The name {path.name} holds a latitude or longitude that is out of range.")
        rows.append((path, latitude, longitude, split))
    return pd.DataFrame(rows, columns=["path", "latitude", "longitude", "split"])


def read_pairs(path: Path) -> Places:
    """Read a table that pairs ground pictures with aerial tiles.

    A row without `ground` is a tile alone. Rows that share a `ground` give it several right answers.
    """
    table = read_table(path, _COLUMNS, ["aerial"], typed=True)
    if not len(table):
        raise InputError(f"{path.name} has a header and no rows")
    table.refuse(table.text("aerial") == "", "aerial", "but every row needs a picture")
    rows = pd.DataFrame()
    for view in ("ground", "aerial"):
        rows[view] = [path.parent / name.replace("\\", "/") for name in table.text(view)]
    rows["split"] = table.words("split").map(_SPLITS).to_numpy()
    table.refuse(rows["split"].isna(), "split", "but must be train, val or test")
    is_pair = (table.text("ground") != "").to_numpy()
    if (rows["split"] != "").any():
        table.refuse(is_pair & (rows["split"] == ""), "split", "but other rows have one")
    tiles = tiles_at(rows["aerial"])
    tiles.update(_coordinates(table))
    for name in ("latitude", "longitude"):
        first = tiles.groupby("path")[name].transform("first")
        table.refuse(
            (tiles[name] - first).abs() > 1e-4, "aerial", f"which an earlier row gives another {name}"
        )
        tiles[name] = first
    in_both = is_pair & (rows["split"] != rows.groupby("ground")["split"].transform("first"))
    table.refuse(in_both, "ground", "which an earlier row puts in another split")
    pairs = rows[is_pair].groupby("ground", sort=False)
    return Places.of(
        tiles, ((p, group["split"].iloc[0], list(group["aerial"].unique()), []) for p, group in pairs)
    )


def _coordinates(table: CellTable) -> pd.DataFrame:
    for name in table.cells:
        if name.startswith(("lat_", "latit", "lon_", "longit")) and name not in _COLUMNS:
            raise InputError(f"{table.path.name} has a column {name}; give degrees as latitude and longitude")
    values = {name: table.numbers(name) for name in ("latitude", "longitude")}
    for name, other_name, limit in (("latitude", "longitude", 90), ("longitude", "latitude", 180)):
        degrees, other = values[name], values[other_name]
        if not np.isnan(other).all():
            table.require([name])
        if name in table:
            table.refuse(np.abs(degrees) > limit, name, f"but must be from -{limit} to {limit} degrees")
            table.refuse(np.isnan(degrees) & ~np.isnan(other), name, "but the row has the other coordinate")
    return pd.DataFrame(values)
