"""Video files, decoded as a stream and sampled by time. Any format may use them as its footage."""

from drivecap.sources.decoding.cameras import (
    camera_names,
    cameras_of_log_video,
    frame_period_s,
    plays_in_browsers,
    stream_name,
)
from drivecap.sources.decoding.footage import VideoFile
from drivecap.sources.decoding.recognition import VIDEO_SUFFIXES, is_video, suffix_by_content
from drivecap.sources.decoding.timing import Timing, find_gaps, measure_streams, measure_timing, report_gaps

__all__ = [
    "VIDEO_SUFFIXES",
    "Timing",
    "VideoFile",
    "camera_names",
    "cameras_of_log_video",
    "find_gaps",
    "frame_period_s",
    "is_video",
    "measure_streams",
    "measure_timing",
    "plays_in_browsers",
    "report_gaps",
    "stream_name",
    "suffix_by_content",
]
