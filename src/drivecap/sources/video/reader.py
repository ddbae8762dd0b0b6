"""Reading a video file as a scene that has footage, and poses if it comes with a GPS track."""

from pathlib import Path

from drivecap.scene import Footage, Scene
from drivecap.scene.scene import FRONT
from drivecap.sources.conventions import SYNTHETIC_COMMENT
from drivecap.sources.decoding.cameras import stream_name
from drivecap.sources.decoding.container import camera_streams, opened
from drivecap.sources.decoding.footage import VideoFile
from drivecap.sources.decoding.recognition import is_video
from drivecap.sources.decoding.timing import measure_streams
from drivecap.sources.reader import Reader
from drivecap.sources.video.header import header_of
from drivecap.sources.video.motion import with_gps
from drivecap.sources.video.shared_track import shared_fixes_digest
from drivecap.sources.video.sidecars import sidecar_of
from drivecap.sources.video.start import start_file_of


class VideoReader(Reader):
    """The reader of a video file that belongs to no log."""

    name = "video"
    is_video = True

    def claims_file(self, name: str) -> bool:
        """Claim a file that has a video's suffix."""
        return is_video(name)

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Measure the video, and offer each of its streams as a camera. The first is the front one."""
        timings = measure_streams(path)
        duration_s = max(timing.duration_s for timing in timings)
        footage: dict[str, Footage] = {
            stream_name(FRONT, position): VideoFile(
                path,
                timing.start_s,
                timing.on_one_clock,
                fills_gaps=True,
                stream=timing.stream,
                gaps_s=timing.gaps_until(duration_s),
            )
            for position, timing in enumerate(timings)
        }
        synthetic = header_of(path).comment == SYNTHETIC_COMMENT
        scene = Scene(log_id, duration_s, footage=footage, synthetic=synthetic, is_lone_video=True)
        return with_gps(scene, path)

    def cameras(self, path: Path, member: str) -> list[str]:
        """Return the names of the file's cameras, without passing over all of it."""
        with opened(path) as container:
            return [stream_name(FRONT, position) for position in range(len(camera_streams(path, container)))]

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the video file itself, and its GPS file and start file if it has them."""
        return [path, *filter(None, [sidecar_of(path), start_file_of(path)])]

    def excerpt_digest(self, path: Path) -> str:
        """Return a digest of the video's stretch of a GPS track that it shares with others."""
        return shared_fixes_digest(path)

    def is_streamed(self, name: str) -> bool:
        """Return true, since a video is decoded a frame at a time."""
        return True
