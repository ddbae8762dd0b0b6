"""Reading a video file as a scene that has footage and nothing else."""

from pathlib import Path

from drivecap.scene import Footage, Scene
from drivecap.scene.scene import FRONT
from drivecap.sources.reader import Reader
from drivecap.sources.videos import VideoFile, camera_names, is_video, measure_streams, stream_name


class VideoReader(Reader):
    """Reads a video file that belongs to no log."""

    name = "video"
    is_video = True

    def claims_file(self, name: str) -> bool:
        """Claim a file that has a video's suffix."""
        return is_video(name)

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Measure the video, and offer each of its streams as a camera. The first is the front one."""
        timings = measure_streams(path)
        footage: dict[str, Footage] = {
            stream_name(FRONT, position): VideoFile(
                path,
                timing.start_s,
                timing.on_one_clock,
                fills_gaps=True,
                stream=timing.stream,
                gaps_s=timing.gaps_s,
            )
            for position, timing in enumerate(timings)
        }
        return Scene(log_id, max(timing.duration_s for timing in timings), footage=footage)

    def cameras(self, path: Path, member: str) -> list[str]:
        """Return the names of the file's cameras, without passing over all of it."""
        return camera_names(path)

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the video file itself."""
        return [path]

    def is_streamed(self, name: str) -> bool:
        """Return true, since a video is decoded a frame at a time."""
        return True
