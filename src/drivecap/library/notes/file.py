"""A library's `notes.db`, which nothing can remake, and its backup.

The backup begins as a whole copy. After that, each transaction writes its rows to both files, so the two
differ only if something else has touched one. That is checked when a process first reads them, and again
whenever they change behind its back.
"""

import logging
import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from drivecap.counting import counted
from drivecap.errors import InputError, describe
from drivecap.files import force_to_disk, staged
from drivecap.library.folder import Library
from drivecap.library.notes.database import (
    NOTE_TABLES,
    NotedRecording,
    add_later_parts,
    column_names,
    connected,
    read_noted,
    upgrade,
)

_log = logging.getLogger(__name__)

NOTES_PATH, BACKUP_PATH = "notes.db", "notes-backup.db"
# Each table's column that holds the id of the noted recording.
_NOTED_ID = {"noted_recordings": "id", **dict.fromkeys(NOTE_TABLES, "noted_id")}
# Any other error, such as a lock or a missing permission, says nothing about the content.
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_GONE, _DAMAGED, _EMPTY = "gone", "damaged", "empty"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The notes at one time. Those that differ only by this process's own writes share their `origin`."""

    noted: Mapping[str, NotedRecording]
    origin: object = field(default_factory=object)


class _Inspection(NamedTuple):
    noted: Mapping[str, NotedRecording]
    fault: str = ""

    def notes(self) -> set[tuple[str, frozenset[object]]]:
        return {
            (table, frozenset(note.items()))
            for each in self.noted.values()
            for table, notes in each.notes.items()
            for note in notes
        }


class NotesFile:
    """The reader and writer of one library's notes. `notices` tell of each loss that it has found."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.path, self._backup = library.root / NOTES_PATH, library.root / BACKUP_PATH
        self._snapshot = Snapshot({})
        self._checked: list[tuple[int, ...] | None] = [None, None]
        self._backup_failure = ""
        self.notices: list[str] = []

    def read(self) -> Snapshot:
        """Return the notes, after restoring the file or its backup if one of them is lost."""
        if self._stamps() != self._checked:
            with self._lock():
                self._check()
        return self._snapshot

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection for one transaction, whose changes reach the file and its backup together."""
        self._library.check_writable()
        with self._lock():
            if self._backup_failure:
                self._checked = []
            self._check()
            if not self.path.exists():
                with connected(self.path) as sql:
                    upgrade(sql)
                self._check()
            if self._backup_failure:
                raise InputError(self._backup_failure)
            with connected(self.path) as sql:
                _begin_mirroring(sql, self._backup)
                yield sql
                changed = _mirror(sql)
                written = read_noted(sql, changed)
            if changed:
                noted = {**self._snapshot.noted, **written}
                for deleted in changed - written.keys():
                    noted.pop(deleted, None)
                self._snapshot = replace(self._snapshot, noted=noted)
            self._checked = self._stamps()

    def _lock(self) -> AbstractContextManager[object]:
        return FileLock(self._library.root / ".notes.lock") if self._library.is_writable else nullcontext()

    def _stamps(self) -> list[tuple[int, ...] | None]:
        stats = (path.stat() if path.exists() else None for path in (self.path, self._backup))
        return [stat and (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats]

    def _check(self) -> None:
        stamps = self._stamps()
        if stamps == self._checked:
            return
        found, kept = _inspect(self.path), _inspect(self._backup)
        if (found.fault and not kept.fault) or (found.fault, kept.fault) == (_DAMAGED, _EMPTY):
            self._restore(found.fault, len(kept.notes()))
            found = kept
        elif found.fault == _DAMAGED:
            raise InputError(
                f"{self.path} is damaged and has no usable backup; "
                "put a copy of your own in its place, or move it away to go on without its labels."
            )
        elif found.fault and kept.fault == _DAMAGED:
            self._say(
                f"{self.path} is {found.fault}, and its backup is damaged, so any notes in it are lost."
            )
        if self._library.is_writable:
            if self.path.exists():
                self._back_up(found, kept)
            stamps = self._stamps()
        self._snapshot, self._checked = Snapshot(found.noted), stamps

    def _restore(self, fault: str, count: int) -> None:
        notes = f"{counted(count, 'note')} (labels and saved stretches)"
        if not self._library.is_writable:
            self._say(f"{self.path} is {fault}, so the read-only library shows the {notes} of its backup.")
            return
        aside = f" The {fault} file is kept as {_set_aside(self.path, fault)}." if fault != _GONE else ""
        _copy(self._backup, self.path)
        self._say(f"{self.path} was {fault}, so its {notes} came back from {BACKUP_PATH}.{aside}")

    def _back_up(self, found: _Inspection, kept: _Inspection) -> None:
        """Copy the file unless the backup equals it. A backup that holds anything more is never replaced."""
        self._backup_failure = ""
        if found.noted == kept.noted and kept.fault not in (_GONE, _DAMAGED):
            return
        try:
            if kept.fault == _DAMAGED:
                _set_aside(self._backup, _DAMAGED)
            elif lacking := len(kept.notes() - found.notes()):
                self._say(
                    f"{self.path} was changed or replaced, and lacks {counted(lacking, 'note')} of its "
                    f"backup, which is kept as {_set_aside(self._backup, 'earlier')}."
                )
            _copy(self.path, self._backup)
        except (InputError, OSError) as error:
            self._backup_failure = f"{self.path} cannot be backed up ({describe(error).rstrip('.')})."
            self._say(self._backup_failure)

    def _say(self, notice: str) -> None:
        _log.warning(notice)
        if notice not in self.notices:
            self.notices.append(notice)


@lru_cache(maxsize=8)
def notes_file(library: Library) -> NotesFile:
    """Return the process's one `NotesFile` for a library."""
    return NotesFile(library)


def _inspect(path: Path) -> _Inspection:
    if not path.exists():
        return _Inspection({}, _GONE)
    with connected(path) as sql:
        try:
            if sql.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                return _Inspection({}, _DAMAGED)
            if not column_names(sql, "labels") and not os.access(path, os.W_OK):
                return _Inspection({}, _EMPTY)
            upgrade(sql)
            sql.execute("BEGIN")
            noted = read_noted(sql)
        except (sqlite3.DatabaseError, LookupError, ValueError) as error:
            if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF not in _DAMAGE_CODES:
                raise
            return _Inspection({}, _DAMAGED)
    return _Inspection(noted, "" if any(any(each.notes.values()) for each in noted.values()) else _EMPTY)


def _copy(source: Path, target: Path) -> None:
    with staged(target) as scratch, connected(source) as sql, connected(scratch) as copy:
        sql.backup(copy)
        # SQLite would play the journal of the file that was here into the new one.
        Path(f"{target}-journal").unlink(missing_ok=True)


def _set_aside(path: Path, why: str) -> str:
    """Give a file a name that nothing writes to, and return that name."""
    aside = path.with_stem(f"{path.stem}-{why}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
    path.rename(aside)
    force_to_disk(path.parent)
    return aside.name


def _begin_mirroring(sql: sqlite3.Connection, backup: Path) -> None:
    """Begin a transaction over both files, in which the table `changed` lists each row that is written."""
    sql.execute("ATTACH ? AS backup", [str(backup)])
    sql.execute("BEGIN IMMEDIATE")
    for schema in ("main", "backup"):
        add_later_parts(sql, schema)
    sql.execute("CREATE TEMP TABLE changed (name, id, noted_id)")
    for table, noted_id in _NOTED_ID.items():
        for change, row in (("INSERT", "NEW"), ("UPDATE", "NEW"), ("UPDATE", "OLD"), ("DELETE", "OLD")):
            sql.execute(
                f"CREATE TEMP TRIGGER {table}_{change}_{row} AFTER {change} ON main.{table} "
                f"BEGIN INSERT INTO changed VALUES ('{table}', {row}.id, {row}.{noted_id}); END"
            )


def _mirror(sql: sqlite3.Connection) -> set[str]:
    """Copy the changed rows to the backup, and return the ids of their noted recordings."""
    for table in _NOTED_ID:
        columns = ", ".join(column_names(sql, table, "backup"))
        is_changed = f"id IN (SELECT id FROM changed WHERE name = '{table}')"
        sql.execute(f"DELETE FROM backup.{table} WHERE {is_changed}")
        sql.execute(
            f"INSERT OR REPLACE INTO backup.{table} SELECT {columns} FROM main.{table} WHERE {is_changed}"
        )
    return {row["noted_id"] for row in sql.execute("SELECT noted_id FROM changed")}
