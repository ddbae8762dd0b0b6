"""Checking the index's own files, and retiring what they have lost."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from drivecap.counting import counted
from drivecap.errors import DamagedError
from drivecap.files import PARTIAL
from drivecap.library.repair import changed_files
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.vectors import VectorTable, vectors_folder
from drivecap.slots import reading

_log = logging.getLogger(__name__)


@contextmanager
def repaired_index(database: IndexDatabase) -> Iterator[dict[str, set[str]]]:
    """Make the index vouch only for what it holds. Yield the recordings that lost vectors, by encoder."""
    folder = vectors_folder(database.library)
    with changed_files(database.library, "index", lambda: [database.path, folder]) as suspects:
        for left_by_a_kill in list(folder.parent.glob(f"{PARTIAL}*/")):
            shutil.rmtree(left_by_a_kill)
        lost: dict[str, set[str]] = defaultdict(set)
        if database.path in suspects and not _is_whole(database):
            _log.info("%s is damaged, so the index is made again.", database.path)
            database.path.unlink()
        with database() as sql:
            names = dict(sql.execute("SELECT key, name FROM models").fetchall())
        # The entries of a new database take the numbers that the old vectors carry.
        for stray in (each for each in list(folder.glob("*.lance")) if each.stem not in names):
            shutil.rmtree(stray)
        for key, name in names.items():
            vectors = VectorTable(database, key)
            if not vectors.path.exists() or any(each.is_relative_to(vectors.path) for each in suspects):
                lost[name] |= vectors.retire_damaged()
        for name, ids in lost.items():
            if name and ids:
                _log.info("The %s vectors of %s are missing or damaged.", name, counted(len(ids), "source"))
        yield lost


def _is_whole(database: IndexDatabase) -> bool:
    with suppress(DamagedError), database() as sql, reading(database.path):
        return sql.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    return False
