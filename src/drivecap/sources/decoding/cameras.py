"""What the opening of a video file tells: which cameras it holds, and whether browsers can play it."""

import logging
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.scene import FRONT
from drivecap.sources.decoding.container import camera_streams, opened, opened_stream
from drivecap.sources.decoding.footage import VideoFile
from drivecap.sources.decoding.frames import Decoder
from drivecap.sources.decoding.pictures import Orientation, is_hdr
from drivecap.sources.decoding.timing import report_if_cut_short

_log = logging.getLogger(__name__)

_OPENING_FRAMES = 16


def stream_name(first_camera: str, position: int) -> str:
    """Return the name of a file's camera at this position, from 0. A file does not say where each looks."""
    if position == 0:
        return first_camera
    return f"{'camera' if first_camera == FRONT else first_camera}_{position + 1}"


def cameras_of_log_video(path: Path, camera: str, start_s: float) -> dict[str, VideoFile]:
    """Return the footage of each stream in a log's video, by name. The first is called `camera`.

    A video that cannot be opened is named, but does not cost the log its events.
    """
    stamps_s = defaultdict(list)
    try:
        with opened(path) as container:
            streams = camera_streams(path, container)
            indexes = [stream.index for stream in streams]
            for packet in islice(container.demux(streams), _OPENING_FRAMES * len(streams)):
                if packet.pts is not None and packet.time_base:
                    stamps_s[packet.stream.index].append(float(packet.pts * packet.time_base))
    except InputError as error:
        _log.warning("%s gives no pictures: %s.", path, error.message.rstrip("."))
        return {camera: VideoFile(path, start_s)}
    report_if_cut_short(path)
    return {
        stream_name(camera, position): VideoFile(
            path, start_s, stream=index, step_s=_usual_step_s(stamps_s[index])
        )
        for position, index in enumerate(indexes)
    }


def _usual_step_s(stamps_s: list[float]) -> float:
    return float(np.median(np.diff(sorted(stamps_s)))) if len(stamps_s) > 1 else 0.0


def plays_in_browsers(path: Path) -> bool:
    """Return whether a browser shows the file as it is, with the same times and pictures as ours."""
    with opened_stream(path) as (container, stream):
        if not (
            path.suffix.lower() in (".mp4", ".m4v")
            and "mp4" in container.format.name
            and len(container.streams.video) == 1
            and stream.codec_context.name == "h264"
            and stream.codec_context.pix_fmt in ("yuv420p", "yuvj420p")
            and (stream.start_time or 0) * (stream.time_base or 0) < 0.2
        ):
            return False
        decoder = Decoder(container, stream)
        frames = decoder.timed_frames(0.0)
        if (opening := next(frames, None)) is None:
            return False
        time_s, first = opening
        # Stamps in the order of decoding show at the first B-frame.
        list(islice(frames, 3 if stream.codec_context.has_b_frames else 0))
        is_plain = Orientation.of(first).is_plain_turn and not is_hdr(first)
        return is_plain and time_s < 0.2 and not decoder.order.is_mending
