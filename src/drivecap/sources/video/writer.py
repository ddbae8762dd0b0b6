"""Writing pictures as an MP4 file that browsers play."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import av
from PIL import Image

from drivecap.files import atomic

# FFmpeg's numbers for BT.601's matrix, the limited range, and the primaries and transfer of BT.709.
_COLOR = {"colorspace": 6, "color_range": 1, "color_primaries": 1, "color_trc": 1}


def write_mp4(
    path: Path, pictures: Iterable[Image.Image], rate_hz: int, quality: int = 20, comment: str = ""
) -> None:
    """Write pictures as H.264, atomically. A lower `quality` gives a better picture and a larger file."""
    with atomic(path) as scratch, av.open(str(scratch), "w", "mp4", {"movflags": "faststart"}) as container:
        if comment:
            container.metadata["comment"] = comment
        stream: Any = container.add_stream("libx264", rate_hz, {"preset": "veryfast", "crf": str(quality)})
        for number, picture in enumerate(pictures):
            if number == 0:
                stream.width, stream.height = (side + side % 2 for side in picture.size)
                # The frames are converted by BT.601, and a browser takes a large untagged video for BT.709.
                for name, value in _COLOR.items():
                    setattr(stream.codec_context, name, value)
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())


def comment_of(path: Path) -> str:
    """Return the comment that `write_mp4` gave a file, or nothing for a file that has none."""
    try:
        with path.open("rb") as file, av.open(file, "r", "mp4", metadata_errors="ignore") as container:
            return container.metadata.get("comment", "")
    except (av.FFmpegError, OSError):
        return ""
