"""File formats. Nothing above this package knows one."""

from drivecap.sources.discovery import Source, find_sources

__all__ = ["Source", "find_sources"]
