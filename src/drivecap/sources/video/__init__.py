"""Video files that are sources by themselves."""

from drivecap.sources.video.reader import VideoReader

READERS = (VideoReader(),)
