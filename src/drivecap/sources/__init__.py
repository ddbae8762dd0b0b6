"""Logs and videos: the search for them, and their reading into a `Scene`. Nothing above knows a format.

- `av2`, `kitti`, `nuplan`, `nuscenes`, `plain`, `ros` and `video` are the formats. Their readers follow
  `reader.Reader`, `formats` lists them, and `discovery` offers them each folder and file.
- `tabular` reads tables, `decoding` reads video and pictures, and `parts` builds poses, tracks and maps.
  Formats share these, and never import each other.
- `s3` copies sources from buckets, and `sample` generates some.
"""

from drivecap.sources.discovery import find_one_scene, find_sources
from drivecap.sources.plain.writer import write_plain_log
from drivecap.sources.settings import RosSettings
from drivecap.sources.source import Source

__all__ = ["RosSettings", "Source", "find_one_scene", "find_sources", "write_plain_log"]
