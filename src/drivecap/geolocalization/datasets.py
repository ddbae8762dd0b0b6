"""Readers of pairs, of tiles, and of VIGOR, CVUSA and University-1652 in their own layouts."""

from collections import defaultdict
from pathlib import Path

import pandas as pd

from drivecap.errors import InputError
from drivecap.geolocalization.places import TEST, TRAIN, Places, read_pairs, tiles_at
from drivecap.sources.decoding.images import pictures_under
from drivecap.sources.tabular.delimited import read_text

_CROSS_AREA_TRAINING = ("NewYork", "Seattle")


def read_places(path: Path, vigor_area: str, university_views: tuple[str, str]) -> Places:
    """Read a table of pairs, a folder of tiles, or a public dataset in its own layout."""
    if path.is_file():
        return read_pairs(path)
    if not path.is_dir():
        raise InputError(f"There is no file or folder at {path}.")
    for entry in sorted(path.iterdir()):
        if entry.name.lower() in ("pairs.csv", "tiles.csv"):
            return read_pairs(entry)
    for name in ("splits__corrected", "splits"):
        if lists := sorted(path.glob(f"{name}/*/satellite_list.txt")):
            return _vigor(path, [found.parent for found in lists], vigor_area)
    if splits := [found for name in ("train", "val") for found in sorted(path.glob(f"splits/{name}*.csv"))]:
        return _cvusa(path, splits)
    if any(path.glob("test/gallery_*")):
        return _university(path, *university_views)
    if not (pictures := pictures_under(path)):
        raise InputError(f"There are no pictures in {path}.")
    return Places.of(tiles_at(pictures), [])


def _rows(path: Path, separator: str | None, fewest: int) -> list[list[str]]:
    rows = [line.strip().split(separator) for line in read_text(path).splitlines() if line.strip()]
    if any(len(row) < fewest for row in rows):
        raise InputError(f"{path} has a line with fewer than {fewest} fields.")
    return rows


def _vigor(root: Path, cities: list[Path], area: str) -> Places:
    """Read VIGOR, in which a line is a panorama, its tile and three that overlap it, with their offsets."""
    tiles = []
    queries = []
    for lists in cities:
        city = root / lists.name
        city_split = "" if area == "same" else TRAIN if lists.name in _CROSS_AREA_TRAINING else TEST
        listed = _rows(lists / "satellite_list.txt", None, 1)
        tiles.append(tiles_at((city / "satellite" / row[0] for row in listed), city_split))
        stems = {"pano_label_balanced": city_split}
        if area == "same":
            stems = {f"same_area_balanced_{split}": split for split in (TRAIN, TEST)}
        for stem, split in stems.items():
            for path in sorted(lists.glob(f"{stem}*.txt"))[-1:]:
                for panorama, *fields in _rows(path, None, 2):
                    right, *near = (city / "satellite" / name for name in fields[::3])
                    queries.append((city / "panorama" / panorama, split, [right], near))
    return Places.of(pd.concat(tiles), queries)


def _cvusa(root: Path, splits: list[Path]) -> Places:
    tiles = []
    queries = []
    for path in splits:
        split = TRAIN if path.name.startswith("train") else TEST
        rows = _rows(path, ",", 2)
        tiles.append(tiles_at((root / row[0] for row in rows), split))
        queries += [(root / row[1], split, [root / row[0]], list[Path]()) for row in rows]
    return Places.of(pd.concat(tiles), queries)


def _university(root: Path, query_view: str, gallery_view: str) -> Places:
    """Read University-1652, in which all gallery pictures in a building's folder are right."""
    tiles = []
    queries = []
    for split, asking, searched in (
        (TRAIN, f"train/{query_view}", f"train/{gallery_view}"),
        (TEST, f"test/query_{query_view}", f"test/gallery_{gallery_view}"),
    ):
        by_building = defaultdict(list)
        for path in pictures_under(root / searched):
            by_building[path.parent.name].append(path)
        tiles.append(tiles_at((path for pictures in by_building.values() for path in pictures), split))
        asked = (path for path in pictures_under(root / asking) if path.parent.name in by_building)
        queries += [(path, split, by_building[path.parent.name], list[Path]()) for path in asked]
    if not any(map(len, tiles)):
        raise InputError(f"{root} has no {gallery_view} pictures.")
    return Places.of(pd.concat(tiles), queries)
