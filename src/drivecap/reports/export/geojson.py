"""Rows that have a latitude and a longitude, as GeoJSON (RFC 7946)."""

import json
from collections.abc import Iterable
from pathlib import Path

import pandas as pd


def write_geojson(path: Path, tables: Iterable[pd.DataFrame]) -> None:
    """Write a point for each row, with its columns as properties. An unknown place has no geometry."""
    rows = (row for each in tables for row in json.loads(each.to_json(orient="records")))
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type": "FeatureCollection", "features": [')
        for number, row in enumerate(rows):
            point = {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]}
            geometry = None if row["latitude"] is None else point
            feature = {"type": "Feature", "geometry": geometry, "properties": row}
            file.write(f"{',' * bool(number)}\n{json.dumps(feature, ensure_ascii=False)}")
        file.write("\n]}\n")
