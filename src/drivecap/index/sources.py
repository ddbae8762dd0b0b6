"""The sources that a library's index holds."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from sqlite3 import Row

import pandas as pd

from drivecap.clips.windows import camera_view
from drivecap.errors import InputError, NotFoundError
from drivecap.index.catalog import Database
from drivecap.library.folder import Library
from drivecap.scene import Footage, Scene
from drivecap.sources import Source
from drivecap.tables import table

SOURCE_COLUMNS = {**dict.fromkeys(("id", "name", "path", "format", "origin"), "str"), "duration_s": "float64"}


@dataclass(frozen=True)
class IndexedSource:
    id: str
    source: Source
    fingerprint: str
    camera: str
    origin: str
    duration_s: float
    unknown_kinds: tuple[str, ...]
    footage_id: str

    @classmethod
    def of(cls, row: Row, library: Library) -> "IndexedSource":
        source = Source(row["name"], library.root / row["path"], row["format"])
        facts = {name: row[name] for name in ("id", "fingerprint", "camera", "origin", "duration_s")}
        return cls(
            source=source,
            footage_id=row["footage"],
            unknown_kinds=tuple(json.loads(row["unknown_kinds"])),
            **facts,
        )

    @property
    def name(self) -> str:
        return self.source.log_id

    def scene(self) -> Scene:
        """Refused if the files have changed, since the index's times may no longer hold."""
        if not self.source.path.exists():
            raise NotFoundError(f"{self.source.path} is no longer there.")
        if self.source.fingerprint() != self.fingerprint:
            raise InputError(f"{self.source.path} has changed; run `drivecap index` again.")
        return _read(self.source, self.fingerprint)

    def footage(self) -> Footage:
        return camera_view(self.scene(), self.camera)[0]


@lru_cache(maxsize=64)
def _read(source: Source, _fingerprint: str) -> Scene:
    return source.read()


def indexed_sources(database: Database, ids: Iterable[str] | None = None) -> dict[str, IndexedSource]:
    chosen = "" if ids is None else "WHERE id IN (SELECT value FROM json_each(:ids))"
    with database() as sql:
        rows = sql.execute(
            f"SELECT * FROM sources {chosen} ORDER BY name", {"ids": json.dumps(list(ids or ()))}
        )
        return {row["id"]: IndexedSource.of(row, database.library) for row in rows}


def indexed_source(database: Database, source_id: str) -> IndexedSource:
    if not (found := indexed_sources(database, [source_id])):
        raise NotFoundError("The library holds no such source.")
    return found[source_id]


def is_empty(database: Database) -> bool:
    with database() as sql:
        return sql.execute("SELECT 1 FROM sources").fetchone() is None


def listing(database: Database) -> pd.DataFrame:
    with database() as sql:
        return table(map(dict, sql.execute("SELECT * FROM sources ORDER BY name")), SOURCE_COLUMNS)
