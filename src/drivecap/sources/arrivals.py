"""Noticing which sources under some folders have arrived, changed or left, once they are at rest."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from drivecap.errors import InputError
from drivecap.sources import left_out
from drivecap.sources.discovery import find_sources
from drivecap.sources.settings import RosSettings
from drivecap.sources.source import Source

_Place = tuple[Path, str]


class Arrivals:
    """A watch on some paths. A source is whole when two looks in a row find its files the same."""

    def __init__(self, roots: Sequence[Path], ros: RosSettings | None = None) -> None:
        """Refuse a path that names neither a folder nor a source. A folder may still be empty."""
        for root in roots:
            if not root.is_dir():
                find_sources(root, ros)
        self._roots = roots
        self._ros = ros
        self._last_look: dict[_Place, str] = {}
        self._reported: dict[_Place, str] = {}
        self._said: set[str] = set()

    def look(self) -> list[Source] | None:
        """Return the sources that have come to rest in a new state, or None if nothing has happened.

        Each state of a source is returned once. The list is empty if sources have only left.
        """
        sources = self._sources()
        now = {place: source.fingerprint() for place, source in sources.items()}
        # A departure waits as an arrival does, so that a move is seen as one change.
        changed = {
            place
            for place in now.keys() | self._reported.keys()
            if now.get(place) == self._last_look.get(place) != self._reported.get(place)
        }
        self._last_look = now
        self._reported = {place: its for place, its in self._reported.items() if place not in changed}
        self._reported |= {place: now[place] for place in changed & now.keys()}
        return [source for place, source in sources.items() if place in changed] if changed else None

    def _sources(self) -> dict[_Place, Source]:
        found: dict[_Place, Source] = {}
        logger = logging.getLogger(left_out.__name__)
        logger.addFilter(self._is_news)
        try:
            for root in self._roots:
                # The folder is empty, or its disk is away.
                with suppress(InputError):
                    found |= {(each.path, each.member): each for each in find_sources(root, self._ros)}
        finally:
            logger.removeFilter(self._is_news)
        return found

    def _is_news(self, record: logging.LogRecord) -> bool:
        is_news = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return is_news
