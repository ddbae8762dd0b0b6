"""Pictures and playable video of any indexed source."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.errors import InputError, NotFoundError
from drivecap.index.catalog import INDEX, Database
from drivecap.index.sources import IndexedSource
from drivecap.library.folder import Library
from drivecap.rendering.thumbnails import THUMBNAIL_PX, jpeg
from drivecap.scene import Footage
from drivecap.sources.videos import plays_in_browsers

# Footage is converted a part at a time, so that hours of it start to play at once.
PART_S = 20
_PREVIEW_SIDE_PX = 720


def preview_folder(library: Library, source_id: str) -> Path:
    return library.root / INDEX / "previews" / source_id


def thumbnail(database: Database, held: IndexedSource, time_s: float) -> bytes:
    with database() as sql:
        stored = sql.execute(
            "SELECT jpeg FROM entries e JOIN thumbnails t ON t.entry = e.id "
            "WHERE e.source_id = :id AND +e.live AND time_s BETWEEN :t - 0.6 AND :t + 0.6 "
            "ORDER BY abs(time_s - :t)",
            {"id": held.id, "t": time_s},
        ).fetchone()
    return stored[0] if stored else jpeg(frame_at(held, time_s, THUMBNAIL_PX))


def frame_at(held: IndexedSource, time_s: float, longest_side_px: int) -> Image.Image:
    if not (frame := next(held.footage().frames([min(time_s, held.duration_s)], longest_side_px))):
        raise NotFoundError(f"{held.name} has no frame at {time_s:.1f} s.")
    return frame[1]


def plays_as_it_is(held: IndexedSource) -> bool:
    footage = held.footage()
    return (
        held.source.is_video and getattr(footage, "seekable", False) and plays_in_browsers(held.source.path)
    )


def preview(library: Library, held: IndexedSource, part: int) -> Path:
    if not 0 <= part * PART_S < max(held.duration_s, 1e-3):
        raise NotFoundError(f"{held.name} has no part {part}.")
    path = preview_folder(library, held.id) / f"{part}.mp4"
    if not path.exists():
        write_stretch(path, held, part * PART_S, min((part + 1) * PART_S, held.duration_s), _PREVIEW_SIDE_PX)
    return path


def write_stretch(
    path: Path, held: IndexedSource, start_s: float, end_s: float, longest_side_px: int
) -> None:
    from drivecap.sources.video.writer import write_mp4

    rate_hz = 25 if held.source.is_video else 10
    times_s = (start_s + np.arange(max(1, round((end_s - start_s) * rate_hz))) / rate_hz).tolist()
    write_mp4(path, _without_gaps(held.footage(), times_s, longest_side_px), rate_hz)


def _without_gaps(footage: Footage, times_s: list[float], longest_side_px: int) -> Iterator[Image.Image]:
    """Where a frame is missing, the one before it stays; at the start, the first one comes early."""
    last, owed = None, 0
    for frame in footage.frames(times_s, longest_side_px):
        last, owed = frame[1] if frame else last, owed + 1
        if last:
            yield from [last] * owed
            owed = 0
    if owed:
        raise InputError(f"There is no frame between {times_s[0]:.1f} and {times_s[-1]:.1f} s.")
