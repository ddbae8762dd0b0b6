"""Reading a video file as a scene that has footage and nothing else."""

from pathlib import Path

from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.sources.reader import Reader
from drivecap.sources.videos import VideoFile, is_video, measure_timing


class VideoReader(Reader):
    """Reads a video file that belongs to no log."""

    name = "video"
    is_video = True

    def claims_file(self, name: str) -> bool:
        """Claim a file that has a video's suffix."""
        return is_video(name)

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Measure the video's length, and offer its frames as the front camera's."""
        timing = measure_timing(path)
        footage = VideoFile(path, seekable=timing.on_one_clock, fills_gaps=True)
        return Scene(log_id, timing.duration_s, footage={FRONT: footage})

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the video file itself."""
        return [path]

    def is_streamed(self, name: str) -> bool:
        """Return true, since a video is decoded a frame at a time."""
        return True
