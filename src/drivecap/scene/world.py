"""When and where in the world a scene was recorded."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np

# Clocks outside the years 2000 to 2100 count from a boot, or were never set.
_REAL_TIMES_S = (946_771_200, 4_102_444_800)
_ROUTE_STEP_S = 0.5
# A position is known between fixes that are this close, and this long beyond the last.
_MAX_GAP_S = 6.0
_REACH_S = 1.0


@dataclass(frozen=True)
class WallClock:
    """The date and time at a scene's time 0."""

    start: datetime  # without a zone if its offset from UTC is unknown
    is_local: bool = True  # false if only UTC is known, and not the time where the car was
    guessed_from: str = ""  # such as "file name", unless the start is sure

    @classmethod
    def of_unix(cls, time_s: float, is_utc: bool = True) -> "WallClock | None":
        """Return the clock for seconds since 1970, or None if they cannot be a real date."""
        if not _REAL_TIMES_S[0] <= time_s < _REAL_TIMES_S[1]:
            return None
        start = datetime.fromtimestamp(time_s, UTC)
        return cls(start, is_local=False) if is_utc else cls(start.replace(tzinfo=None))

    @classmethod
    def parse(cls, text: str, guessed_from: str = "") -> "WallClock":
        """Read ISO 8601. As in RFC 9557, `Z` says that the local offset is unknown."""
        return cls(datetime.fromisoformat(text.upper()), not text.upper().endswith("Z"), guessed_from)

    def shifted(self, seconds: float) -> "WallClock":
        """Return the clock that starts so much later."""
        return replace(self, start=self.start + timedelta(seconds=seconds))

    def at(self, time_s: float) -> str:
        """Return one of the scene's times in the form that `parse` reads, to the millisecond."""
        text = self.shifted(time_s + 0.0005).start.isoformat(timespec="milliseconds")
        return text if self.is_local else text.replace("+00:00", "Z")


@dataclass(frozen=True)
class Route:
    """The recording car's WGS 84 positions, in rising time."""

    time_s: np.ndarray
    latitude_deg: np.ndarray
    longitude_deg: np.ndarray

    @classmethod
    def of(cls, time_s: np.ndarray, latitude_deg: np.ndarray, longitude_deg: np.ndarray) -> "Route | None":
        """Keep two real fixes a second, of readings in any order. Return None if there are none."""
        rows = np.flatnonzero(has_fix(latitude_deg, longitude_deg) & np.isfinite(time_s))
        rows = rows[np.unique(time_s[rows] // _ROUTE_STEP_S, return_index=True)[1]]
        return cls(time_s[rows], latitude_deg[rows], longitude_deg[rows]) if len(rows) else None

    def at(self, time_s: np.ndarray) -> np.ndarray:
        """Return (N, 2) latitudes and longitudes, which are NaN where the fix was lost."""
        after = np.searchsorted(self.time_s, time_s)
        edges_s = np.concatenate([[-np.inf], self.time_s, [np.inf]])
        since_s, until_s = time_s - edges_s[after], edges_s[after + 1] - time_s
        is_between = since_s + until_s <= _MAX_GAP_S
        at_s = np.where(is_between, time_s, np.where(since_s < until_s, edges_s[after], edges_s[after + 1]))
        latitude_deg = np.interp(at_s, self.time_s, self.latitude_deg)
        longitude_deg = np.interp(at_s, self.time_s, np.unwrap(self.longitude_deg, period=360))
        degrees = np.column_stack([latitude_deg, (longitude_deg + 180) % 360 - 180]).round(7)
        degrees[np.abs(at_s - time_s) > _REACH_S] = np.nan
        return degrees


def has_fix(latitude_deg: np.ndarray, longitude_deg: np.ndarray) -> np.ndarray:
    """Return which readings name a place. A receiver without a fix writes nothing, or 0 and 0."""
    on_earth = (np.abs(latitude_deg) <= 90) & (np.abs(longitude_deg) <= 360)
    return on_earth & ((latitude_deg != 0) | (longitude_deg != 0))


WORLD_COLUMNS = {"clock_time": "str", "clock_guess": "str", "latitude": "float64", "longitude": "float64"}


def time_and_place(clock: WallClock | None, route: Route | None, time_s: np.ndarray) -> dict[str, list]:
    """Return the values of WORLD_COLUMNS at some of a scene's times. Unknown ones are empty or NaN."""
    degrees = route.at(time_s) if route else np.full((len(time_s), 2), np.nan)
    return {
        "clock_time": [clock.at(each) if clock else "" for each in time_s],
        "clock_guess": [clock.guessed_from if clock else ""] * len(time_s),
        "latitude": degrees[:, 0].tolist(),
        "longitude": degrees[:, 1].tolist(),
    }
