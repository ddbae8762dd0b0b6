"""Finding logs and videos, and reading each into a `Scene`. Nothing above this package knows a format.

Each subpackage is one format. Its readers follow `reader.Reader`, and `formats` lists it. The modules beside
them, and the subpackage `videos`, are shared by all formats.
"""

from drivecap.sources.discovery import find_one_scene, find_sources
from drivecap.sources.plain.writer import write_plain_log
from drivecap.sources.settings import RosSettings
from drivecap.sources.source import Source

__all__ = ["RosSettings", "Source", "find_one_scene", "find_sources", "write_plain_log"]
