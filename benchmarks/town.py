"""A generated drive of any length through a town with a grid of streets, as a plain log."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from drivecap.scene.geometry import stations_m
from drivecap.scene.tracks import STEP_S, clock

_LANES_PER_JUNCTION = 40
_BLOCK_M = 120.0
_HALF_JUNCTION_M = 12.0
_LANE_M = 3.5
# Offsets are to the left of the street's center line, and traffic keeps right.
_INNER_M = -_LANE_M / 2
_OUTER_M = -3 * _LANE_M / 2
_DIRECTIONS = (1, 1j, -1, -1j)
_TURNS = (1, 1j, -1j)
_ROUTE_BEFORE_START_M = 400.0
_BATCH_S = 60


class Town:
    """A seeded drive with turns, lane changes and stops. A shorter one is the start of a longer one."""

    def __init__(self, duration_s: float, lanes: int, seed: int = 0) -> None:
        self._seed = seed
        rows = round((0.8 * lanes / _LANES_PER_JUNCTION) ** 0.5)
        self._junctions = (round(lanes / _LANES_PER_JUNCTION / rows), rows)
        self._time_s = clock(duration_s)
        self._ego_station_m = _ROUTE_BEFORE_START_M + np.cumsum(self._speeds_mps()) * STEP_S
        self._route_m = self._route(self._ego_station_m[-1] + _ROUTE_BEFORE_START_M)
        self._station_m = stations_m(self._route_m)
        self._heading_rad = np.unwrap(np.angle(np.gradient(self._route_m)))

    def write(self, folder: Path, tracks_per_s: float) -> None:
        """Write the poses, the tracks, and a map that states no links, without holding all tracks at once."""
        folder.mkdir(parents=True)
        position_m, heading_rad = self._place(self._ego_station_m, self._ego_offset_m())
        poses = {"center_x_m": position_m.real, "center_y_m": position_m.imag, "heading_rad": heading_rad}
        pd.DataFrame({"time_s": self._time_s.round(1), **poses}).to_parquet(folder / "poses.parquet")
        batches = (
            pa.table(self._traffic(start_s, tracks_per_s))
            for start_s in range(0, int(self._time_s[-1]), _BATCH_S)
        )
        first = next(batches)
        with pyarrow.parquet.ParquetWriter(folder / "tracks.parquet", first.schema) as writer:
            for batch in itertools.chain([first], batches):
                writer.write_table(batch)
        features = [
            {"type": "Feature", "geometry": {"type": "LineString", "coordinates": points_m.round(2).tolist()}}
            for points_m in (np.column_stack([line_m.real, line_m.imag]) for line_m in self._lanes())
        ]
        (folder / "lanes.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))

    def _random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, *stream])

    def _speeds_mps(self) -> np.ndarray:
        """Return the ego's speed at each tick. It cruises, brakes, waits and pulls away, over and over."""
        random = self._random(0)
        times_s = [0.0]
        speeds_mps = [8.0]
        while times_s[-1] < self._time_s[-1]:
            spans_s = random.uniform((20, 2, 3, 4), (90, 7, 40, 8))
            times_s += (times_s[-1] + np.cumsum(spans_s)).tolist()
            speeds_mps += [random.uniform(7, 11), 0, 0, random.uniform(7, 11)]
        return np.interp(self._time_s, times_s, speeds_mps)

    def _route(self, length_m: float) -> np.ndarray:
        """Return the center line of streets that are chosen at random, from the middle of the town."""
        random = self._random(1)
        columns, rows = self._junctions
        junction = complex(columns // 2, rows // 2)
        direction = 1 + 0j
        parts = []
        for _ in range(int(length_m / (_BLOCK_M - _HALF_JUNCTION_M)) + 2):
            ahead = [(turn, junction + direction * turn) for turn in (1, 1, *_TURNS)]
            turns = [turn for turn, place in ahead if 0 <= place.real < columns and 0 <= place.imag < rows]
            turn = turns[random.integers(len(turns))]
            street_m = np.linspace(_HALF_JUNCTION_M - _BLOCK_M, -_HALF_JUNCTION_M, 48, endpoint=False)
            parts.append(junction * _BLOCK_M + direction * np.append(street_m, _connector(turn, 0)[:-1]))
            direction *= turn
            junction += direction
        return np.concatenate(parts)

    def _lanes(self) -> Iterator[np.ndarray]:
        """Yield each lane's center line."""
        street_m = np.linspace(_HALF_JUNCTION_M - _BLOCK_M, -_HALF_JUNCTION_M, 5)
        for offset_m in (_INNER_M, _OUTER_M):
            shapes = [street_m[:3] + 1j * offset_m, street_m[2:] + 1j * offset_m]
            shapes += [_connector(turn, offset_m) for turn in _TURNS]
            for column, row in itertools.product(*map(range, self._junctions)):
                for direction, shape_m in itertools.product(_DIRECTIONS, shapes):
                    yield complex(column, row) * _BLOCK_M + direction * shape_m

    def _ego_offset_m(self) -> np.ndarray:
        """Return the ego's offset at each tick. It changes lanes every 700 m."""
        changes, along_m = np.divmod(self._ego_station_m, 700)
        share = _ease(along_m / 35)
        return _INNER_M - _LANE_M * np.where(changes % 2, 1 - share, share)

    def _place(self, station_m: np.ndarray, offset_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return positions beside the route, and the route's heading there."""
        heading_rad = np.interp(station_m, self._station_m, self._heading_rad)
        center_m = np.interp(station_m, self._station_m, self._route_m)
        return center_m + 1j * offset_m * np.exp(1j * heading_rad), np.angle(np.exp(1j * heading_rad))

    def _traffic(self, start_s: int, tracks_per_s: float) -> dict[str, np.ndarray]:
        """Return the rows of the tracks that begin in one batch of time, each of which lasts 5 to 15 s."""
        random = self._random(2, start_s)
        count = max(round(_BATCH_S * tracks_per_s), 1)
        # Parked, oncoming, walking, driving along, and changing lanes.
        role = random.choice(5, count, p=(0.45, 0.3, 0.15, 0.08, 0.02))
        speed_mps = np.array([0, -9, 1.3, 9, 9])[role] * random.uniform(0.7, 1.3, count)
        lane_m = random.choice((_INNER_M, _OUTER_M), count)
        side = random.choice((-1, 1), count)
        from_m = np.choose(role, (8.5 * side, -lane_m, 11 * side, lane_m, lane_m))
        to_m = np.where(role == 4, _INNER_M + _OUTER_M - lane_m, from_m)
        ahead_m = np.where(role < 3, random.uniform(10, 90, count), random.uniform(12, 60, count))
        first = round(start_s / STEP_S) + (np.arange(count) * _BATCH_S / STEP_S / count).astype(int)
        ticks = random.integers(50, 150, count)

        track = np.repeat(np.arange(count), ticks)
        age = np.arange(len(track)) - (np.cumsum(ticks) - ticks)[track]
        kept = first[track] + age < len(self._time_s)
        track = track[kept]
        age = age[kept]
        station_m = self._ego_station_m[first[track]] + ahead_m[track] + speed_mps[track] * age * STEP_S
        offset_m = from_m[track] + (to_m - from_m)[track] * _ease((age - ticks[track] / 2) / 30 + 0.5)
        position_m, heading_rad = self._place(station_m, offset_m)
        return {
            "time_s": self._time_s[first[track] + age].round(1),
            "track_id": np.array([f"{start_s}-{number}" for number in range(count)])[track],
            "category": np.where(role == 2, "pedestrian", "car")[track],
            "x_m": position_m.real.round(3),
            "y_m": position_m.imag.round(3),
            "heading_rad": np.angle(np.exp(1j * heading_rad) * np.where(role == 1, -1, 1)[track]).round(3),
        }


def _connector(turn: complex, offset_m: float) -> np.ndarray:
    """Return a line through a junction at the origin, for traffic that comes in along the x axis."""
    if turn == 1:
        return np.linspace(-_HALF_JUNCTION_M, _HALF_JUNCTION_M, 13) + 1j * offset_m
    swept = np.exp(turn * np.linspace(0, np.pi / 2, 13))
    return _HALF_JUNCTION_M * (turn - 1) + (1j * offset_m - _HALF_JUNCTION_M * turn) * swept


def _ease(share: np.ndarray) -> np.ndarray:
    return (1 - np.cos(np.pi * share.clip(0, 1))) / 2
