"""Reading a library of format 1, which had one store for the latest run and another for search."""

import re
import sqlite3
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from drivecap.errors import InputError
from drivecap.files import digest, read_json
from drivecap.library.cache import recording_folder
from drivecap.library.folder import SAMPLE, Library
from drivecap.library.recordings import Location
from drivecap.library.stages import EVENTS, VECTORS
from drivecap.tables import content_key

CATALOG_PATH = "index/catalog.db"
_RELEASE = "0.1.0"
# Format 1 kept only a digest of the detector's settings, so its defaults are needed to recognize them.
_DEFAULT_DETECTION = Path(__file__).with_name("format_1_detection.json")
# Each table of the latest run: its file, and the tables that it was made from.
RUN_TABLES = {
    "logs": ("02_intermediate/logs.parquet", ()),
    "clips": ("03_primary/clips.parquet", ("logs",)),
    "events": ("03_primary/events.parquet", ("logs",)),
    "facts": ("04_feature/facts.parquet", ("clips", "events")),
    "captions": ("04_feature/captions.parquet", ("clips", "facts")),
    "examples": ("05_model_input/examples.parquet", ("clips", "captions")),
    "checkpoints": ("06_models/checkpoints.parquet", ("examples",)),
}


@dataclass(frozen=True)
class OldSource:
    """A source that the latest run, the search index, or both knew."""

    name: str
    path: Path
    format: str
    fingerprint: str
    duration_s: float
    origin: str
    unknown_kinds: tuple[str, ...]
    run_name: str = ""  # its log id in the last run that worked on it, if any did
    is_in_run: bool = False
    index_id: str = ""
    footage: str = ""  # what its notes went by
    camera: str = ""
    indexed_fingerprint: str = field(default="", repr=False)
    indexed_events_key: str = field(default="", repr=False)

    @property
    def location(self) -> Location:
        """Where it lay, with the fingerprint that it had."""
        return Location(self.path, self.format, "", self.fingerprint)

    def vector_keys(self, recording_id: str) -> dict[str, str]:
        """Map the keys that its vectors can have, with and without regions, to those that they get."""
        return {
            digest(self.indexed_fingerprint, self.camera, regions): VECTORS.key(
                recording_id, self.camera, regions
            )
            for regions in (False, True)
            if self.indexed_fingerprint == self.fingerprint
        }


class Format1:
    """The old library's tables, read as they are asked for."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self._run_rows: dict[str, dict[Any, pd.DataFrame]] = {}
        self._indexed_rows: dict[str, dict[Any, pd.DataFrame]] = {}

    @cached_property
    def run(self) -> dict[str, pd.DataFrame]:
        """The latest run's tables that still followed from the ones before them."""
        current: dict[str, pd.DataFrame] = {}
        for name, (path, inputs) in RUN_TABLES.items():
            if not ((self.library.root / path).exists() and all(each in current for each in inputs)):
                continue
            rows = pd.read_parquet(self.library.root / path)
            keys = {content_key(*(current[each] for each in inputs))}
            if inputs == ("logs",):
                # Release 0.1.0 stored whole paths, also of the sources inside the library.
                paths = [str(self.library.root / path) for path in current["logs"]["path"]]
                keys.add(content_key(current["logs"].assign(path=paths)))
            if not inputs or rows.attrs.get("made_from") in keys:
                current[name] = rows
        return current

    @property
    def run_source(self) -> str:
        """The PATH of the latest run."""
        return self.run["logs"].attrs.get("source") or SAMPLE

    def indexed(self, query: str) -> pd.DataFrame:
        """Return the rows of a query on the old search index, which may have been deleted."""
        if not (path := self.library.root / CATALOG_PATH).exists():
            return pd.DataFrame()
        try:
            with closing(sqlite3.connect(path, timeout=60)) as sql:
                if not sql.execute("SELECT 1 FROM sqlite_master WHERE name = 'thumbnails'").fetchone():
                    return pd.DataFrame()
                cursor = sql.execute(query)
                return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path} is damaged ({error}); delete its folder, and index again.") from error

    def sources(self) -> list[OldSource]:
        """Return the latest run's sources in their order, and then the others of the index."""
        sources = {}
        for log in self.run["logs"].to_dict("records") if "logs" in self.run else ():
            source = self._source(log["log_id"], log, log["unknown_kinds"])
            sources[source.path] = replace(source, run_name=source.name, is_in_run=True)
        notes = map(read_json, sorted(self.library.root.glob("02_intermediate/logs/*/source.json")))
        run_names = {self.library.root / note["path"]: note["log_id"] for note in notes}
        for row in self.indexed("SELECT * FROM sources ORDER BY rowid").to_dict("records"):
            indexed = self._source(row["name"], row, re.findall(r"\w+", row["unknown_kinds"]))
            source = replace(indexed, run_name=run_names.get(indexed.path, ""))
            of_run = sources.get(indexed.path)
            # Where the two stores saw different files, the one that saw the present files is right.
            if of_run and of_run.fingerprint in (indexed.fingerprint, present_fingerprint(of_run)):
                source = of_run
            sources[source.path] = replace(
                source,
                index_id=row["id"],
                footage=row["footage"],
                camera=row["camera"],
                indexed_fingerprint=indexed.fingerprint,
                indexed_events_key=row["events_key"],
            )
        return list(sources.values())

    def of_run(self, name: str, source: OldSource) -> pd.DataFrame | None:
        """Return the source's rows in a table of the latest run, or None if that table does not cover it."""
        if not (source.is_in_run and name in self.run):
            return None
        if name not in self._run_rows:
            self._run_rows[name] = dict(list(self.run[name].groupby("log_id")))
        return self._run_rows[name].get(source.name, self.run[name][:0])

    def of_index(self, name: str, source: OldSource) -> pd.DataFrame | None:
        """Return the source's rows in a table of the search index, or None if it has none."""
        if name not in self._indexed_rows:
            rows = self.indexed(f"SELECT * FROM {name}")
            self._indexed_rows[name] = dict(list(rows.groupby("source_id"))) if len(rows) else {}
        return self._indexed_rows[name].get(source.index_id)

    def cached(self, area: str, source: OldSource) -> pd.DataFrame | None:
        """Return the table that a run left in `area` under the source's name, if there is one."""
        folder = self.library.root / area / recording_folder(source.run_name)
        path = next(folder.glob("[!.]*.parquet"), None) if source.run_name else None
        return pd.read_parquet(path) if path else None

    def ran_with_defaults(self, source: OldSource) -> bool:
        """Tell whether the run's events of a source were detected with the default settings."""
        key = digest(_RELEASE, (source.fingerprint, self._default_detection))
        return (
            self.library.root / EVENTS.area / recording_folder(source.run_name) / f"{key}.parquet"
        ).exists()

    def indexed_with_defaults(self, source: OldSource) -> bool:
        """Tell whether the index's events of a source were detected with the default settings."""
        key = digest(_RELEASE, source.indexed_fingerprint, source.camera, *self._default_detection)
        return key == source.indexed_events_key

    @cached_property
    def _default_detection(self) -> tuple[dict[str, Any], str]:
        """The settings and the fingerprint of an empty list of rules."""
        return read_json(_DEFAULT_DETECTION), digest([])

    def _source(self, name: str, row: dict[str, Any], unknown_kinds: list[str]) -> OldSource:
        shared = {column: row[column] for column in ("format", "fingerprint", "duration_s", "origin")}
        return OldSource(name, self.library.root / row["path"], unknown_kinds=tuple(unknown_kinds), **shared)


def indexed_copy(copies: list[OldSource]) -> OldSource | None:
    """Return the first of a recording's copies that the index knew as it is."""
    return next((each for each in copies if each.indexed_fingerprint == each.fingerprint), None)


def present_fingerprint(source: OldSource) -> str:
    """Return the fingerprint that format 1 would give the source now. It knew no GPS file beside a video."""
    if source.format == "video":
        with suppress(OSError):
            stat = source.path.stat()
            return digest([(source.path.name, stat.st_size, stat.st_mtime_ns)])
    return source.location.source(source.name).fingerprint()
