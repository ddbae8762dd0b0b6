"""Pictures and playable video of any recording."""

import io
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from drivecap.captions.clips.windows import camera_view
from drivecap.errors import InputError, NotFoundError
from drivecap.files import staged
from drivecap.library.cache import Cache
from drivecap.library.recordings import Recording
from drivecap.library.stages import PREVIEWS
from drivecap.library.store import Store
from drivecap.rendering.marks import with_actors
from drivecap.rendering.stand_ins import WithStandIns
from drivecap.rendering.thumbnails import THUMBNAIL_PX, jpeg
from drivecap.scene import Footage
from drivecap.scene.camera import filmed_stretches
from drivecap.scene.gaps import FilmedOnly
from drivecap.searching.index.cameras import scene_camera, shown_camera
from drivecap.searching.index.database import IndexDatabase
from drivecap.sources.decoding.cameras import plays_in_browsers

# Footage is converted a part at a time, so that hours of it start to play at once.
PART_S = 20
_PREVIEW_SIDE_PX = 720


class Playback:
    """Shows one camera of a recording. Without a `camera`, it shows the recording's main one."""

    def __init__(self, store: Store, recording: Recording, camera: str | None = None) -> None:
        self._recording = recording
        self._library = store.library
        self._main_camera = shown_camera(store, recording)
        self.camera = scene_camera(camera or self._main_camera)

    def cameras(self) -> list[str]:
        """Return the names of all the recording's cameras that can be played, indexed or not."""
        return list(self._recording.scene().footage) or [self._main_camera]

    def footage(self) -> FilmedOnly:
        """Return its pictures, which are drawn if the recording has none."""
        return self._shown.filmed

    @cached_property
    def _shown(self) -> WithStandIns:
        if self.camera != self._main_camera and self.camera not in (cameras := self.cameras()):
            raise NotFoundError(
                f"{self._recording.log_id} has no camera {self.camera}, only {', '.join(cameras)}."
            )
        scene = self._recording.scene()
        return WithStandIns(scene, *camera_view(scene, self.camera))

    def filmed_stretches(self) -> list[tuple[float, float]]:
        """Return the start and end of each stretch that has the camera's pictures, or that is all drawn."""
        footage = self._recording.scene().footage.get(self.camera)
        whole = 0.0, self._recording.duration_s
        try:
            return filmed_stretches(FilmedOnly(footage, whole[1]), *whole) if footage else [whole]
        except InputError:  # A log's video that cannot be opened costs it only its pictures.
            return []

    def thumbnail(
        self, database: IndexDatabase, time_s: float, boxes_at: Callable[[float], np.ndarray] | None = None
    ) -> bytes:
        """Return a small JPEG of that time, from the index if it has one, or of a stand-in in a gap.

        `boxes_at` gives the (N, 4) edges to mark at the picture's own time.
        """
        with database() as sql:
            stored = sql.execute(
                "SELECT time_s, jpeg FROM entries e JOIN thumbnails t ON t.entry = e.id "
                "WHERE e.recording_id = :id AND +e.live AND time_s BETWEEN :t - 0.6 AND :t + 0.6 "
                "AND iif(e.camera = '', :main, e.camera) = :camera ORDER BY abs(time_s - :t)",
                {"id": self._recording.id, "t": time_s, "main": self._main_camera, "camera": self.camera},
            ).fetchone()
        picture: Image.Image
        if stored:
            time_s, picture = stored[0], Image.open(io.BytesIO(stored[1]))
        else:
            time_s = min(time_s, self._recording.duration_s)
            frame = self.footage().frame(time_s, THUMBNAIL_PX)
            time_s, picture = frame or (time_s, self._shown.stand_in(time_s, THUMBNAIL_PX))
        if boxes_at and len(edges := boxes_at(time_s)):
            return jpeg(with_actors(picture, edges))
        return stored[1] if stored else jpeg(picture)

    def frame_at(self, time_s: float, longest_side_px: int) -> Image.Image:
        """Return the frame nearest to a time, and never a stand-in for one."""
        if not (frame := self.footage().frame(min(time_s, self._recording.duration_s), longest_side_px)):
            raise NotFoundError(f"{self._recording.log_id} has no frame at {time_s:.1f} s.")
        return frame[1]

    def playable_file(self) -> Path | None:
        """Return the recording's own file if a browser can play it as it is."""
        source = self._recording.readable_source()
        is_playable = (
            source.is_video
            and getattr(self.footage().footage, "seekable", False)
            and plays_in_browsers(source.path)
        )
        return source.path if is_playable else None

    def preview(self, part: int, scratch: Path) -> Path:
        """Return one part of the footage as H.264. A read-only library keeps it in `scratch`."""
        duration_s = self._recording.duration_s
        if not 0 <= part * PART_S < max(duration_s, 1e-3):
            raise NotFoundError(f"{self._recording.log_id} has no part {part}.")
        path = Cache(self._library).file(
            PREVIEWS, self.camera, part, suffix=".mp4", folder=self._recording.id
        )
        if not (path.exists() or self._library.is_writable):
            path = scratch / self._recording.id / path.name
        if not path.exists():
            with staged(path) as partial:
                end_s = min((part + 1) * PART_S, duration_s)
                self.write_stretch(partial, part * PART_S, end_s, _PREVIEW_SIDE_PX)
        return path

    def write_stretch(self, path: Path, start_s: float, end_s: float, longest_side_px: int) -> np.ndarray:
        """Write a stretch of the footage as an MP4 file, and return the source's time of each frame.

        Stand-ins fill its gaps.
        """
        from drivecap.sources.video.writer import write_mp4

        rate_hz = 25 if self._recording.source.is_video else 10
        times_s = start_s + np.arange(max(1, round((end_s - start_s) * rate_hz))) / rate_hz
        write_mp4(path, without_gaps(self._shown, times_s.tolist(), longest_side_px), rate_hz)
        return times_s


def without_gaps(footage: Footage, times_s: list[float], longest_side_px: int) -> Iterator[Image.Image]:
    """Yield a picture for each time. Where there is none, the one before serves, or else the first."""
    last = None
    owed = 0
    for frame in footage.frames(times_s, longest_side_px):
        last = frame[1] if frame else last
        owed += 1
        if last:
            yield from [last] * owed
            owed = 0
    if owed:
        raise InputError(f"There is no frame between {times_s[0]:.1f} and {times_s[-1]:.1f} s.")
