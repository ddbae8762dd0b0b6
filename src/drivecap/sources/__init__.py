"""File formats. Nothing above this package knows one."""

from drivecap.sources.discovery import Source, find_one_scene, find_sources
from drivecap.sources.plain.writer import write_plain_log

__all__ = ["Source", "find_one_scene", "find_sources", "write_plain_log"]
