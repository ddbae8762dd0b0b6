"""The GPS track that a GoPro camera embeds in its video, in the format GPMF."""

import struct
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

import numpy as np

from drivecap.errors import InputError
from drivecap.sources.parts.gps import Fixes

# Both kinds of row begin with latitude, longitude, height and ground speed.
_ROW_TYPES = {
    b"GPS9": np.dtype([("values", ">i4", 7), ("dilution", ">u2"), ("fix", ">u2")]),
    b"GPS5": np.dtype([("values", ">i4", 5)]),
}
# The dilution of precision is stored in hundredths. Above 10, a fix is tens of meters off.
_MAX_DILUTION = 1000
_YEAR_2000_S = 946_684_800


def read_gpmf(payloads: Iterable[tuple[float, float, bytes]]) -> Fixes | None:
    """Return the fixes on the video's clock, or None if the camera wrote no GPS stream.

    Each payload is given with its start and its length in seconds.
    """
    parts = []
    clocks_s = []
    for start_s, length_s, payload in payloads:
        if (found := _gps_rows(payload)) is None:
            continue
        rows, unix_s = found
        time_s = start_s + length_s * np.arange(len(rows)) / len(rows)
        parts.append(np.column_stack([time_s, rows]))
        if np.isfinite(rows[0, 0] + unix_s):
            clocks_s.append((start_s, unix_s))
    if not parts:
        return None
    if len(clocks_s) > 2:
        video_s, satellite_s = np.diff(clocks_s, axis=0).T
        if not 0.7 < np.median(satellite_s) / max(np.median(video_s), 1e-9) < 1.4:
            raise InputError("the video does not play at the speed at which it was filmed")
    return Fixes(*np.concatenate(parts).T)


def gpmf_start_s(payloads: Iterable[tuple[float, float, bytes]]) -> float:
    """Return the Unix time of the video's start by its first fix, or NaN."""
    found = ((start_s, _gps_rows(payload)) for start_s, _, payload in payloads)
    return next((it[1] - start_s for start_s, it in found if it and np.isfinite(it[0][0, 0] + it[1])), np.nan)


def _items(content: bytes) -> Iterator[tuple[bytes, bytes, bytes]]:
    """Yield the key, type and value of each item at one level. Values are padded to four bytes."""
    at = 0
    while at + 8 <= len(content):
        key, kind, size, count = struct.unpack_from(">4scBH", content, at)
        yield key, kind, content[at + 8 : at + 8 + size * count]
        at += 8 + (size * count + 3) // 4 * 4


def _gps_rows(payload: bytes) -> tuple[np.ndarray, float] | None:
    """Return (N, 3) latitude, longitude and speed, which are NaN without a fix, and the first row's time."""
    streams = [
        {key: (kind, value) for key, kind, value in _items(stream)}
        for _, _, device in _items(payload)
        for key, _, stream in _items(device)
        if key == b"STRM"
    ]
    for name, row_type in _ROW_TYPES.items():
        for stream in (stream for stream in streams if name in stream and b"SCAL" in stream):
            rows = _array(stream[name][1], row_type)
            scale_kind, scale_bytes = stream[b"SCAL"]
            scale = _array(scale_bytes, np.dtype(">u2" if scale_kind in b"sS" else ">i4"))
            if not len(rows) or len(scale) < 5 or not scale.all():
                continue
            values = rows["values"][:, [0, 1, 3]] / scale[[0, 1, 3]]
            if name == b"GPS9":
                values[(rows["fix"] < 2) | (rows["dilution"] > _MAX_DILUTION)] = np.nan
                return values, _YEAR_2000_S + 86_400 * int(rows["values"][0, 5]) + rows["values"][0, 6] / 1000
            fix, dilution = (int.from_bytes(stream.get(key, (b"", b""))[1]) for key in (b"GPSF", b"GPSP"))
            if fix < 2 or dilution > _MAX_DILUTION:
                values[:] = np.nan
            return values, _unix_time_s(stream.get(b"GPSU", (b"", b""))[1])
    return None


def _array(content: bytes, dtype: np.dtype) -> np.ndarray:
    return np.frombuffer(content, dtype, len(content) // dtype.itemsize)


def _unix_time_s(stamp: bytes) -> float:
    """Return the seconds since 1970 in a stamp such as 190506181507.395."""
    try:
        day_s = datetime.strptime(stamp[:6].decode(), "%y%m%d").replace(tzinfo=UTC).timestamp()
        return day_s + 3600 * int(stamp[6:8]) + 60 * int(stamp[8:10]) + float(stamp[10:])
    except ValueError:
        return np.nan
