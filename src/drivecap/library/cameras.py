"""The recordings of a library that are one camera's consecutive files."""

from pathlib import Path

from drivecap.library.events import videos_by_path
from drivecap.library.jobs import Partitions
from drivecap.library.observations import Observed
from drivecap.library.recordings import Recording
from drivecap.library.stages import OBSERVATIONS
from drivecap.library.store import Store
from drivecap.library.video_series import TrackedFile, VideoSeries


def stored_series(recording: Recording, store: Store) -> tuple[VideoSeries, list[Recording]] | None:
    """Return the series of a recording with each file's recording, or None if its footage was not tracked."""
    held = videos_by_path(store) | {recording.source.path: recording}
    observations = Partitions(store.library, OBSERVATIONS)

    def file_at(path: Path) -> TrackedFile | None:
        each = held.get(path)
        # A copy has its lines, and its neighbors, where the file in use lies.
        if each and each.source.path == path and (observed := Observed.of(each, observations)):
            return TrackedFile(each.source, each.duration_s, each.wall_clock, observed)
        return None

    if not (own := file_at(recording.source.path)):
        return None
    series = VideoSeries.around(own, file_at)
    return series, [held[file.source.path] for file in series.files]


def camera_files(recording: Recording, store: Store) -> list[Recording]:
    """Return a recording among those that it continues and that continue it, with the same zones file."""
    found = stored_series(recording, store)
    return found[1] if found else [recording]
