"""Checking the index's own files, and retiring what they have lost."""

import json
import logging
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from drivecap.counting import counted
from drivecap.errors import DamagedError
from drivecap.files import PARTIAL, read_json, write_json
from drivecap.library.folder import SPARES
from drivecap.library.repair import changed_files
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.index.vectors import VectorTable, vectors_folder
from drivecap.slots import reading

_log = logging.getLogger(__name__)


@contextmanager
def repaired_index(database: IndexDatabase) -> Iterator[None]:
    """Make the index vouch only for what it holds."""
    folder = vectors_folder(database.library)
    with changed_files(database.library, "index", lambda: [database.path, folder]) as suspects:
        for left_by_a_kill in list(folder.parent.glob(f"{PARTIAL}*/")):
            shutil.rmtree(left_by_a_kill)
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
            is_suspect = not vectors.path.exists() or any(
                each.is_relative_to(vectors.path) for each in suspects
            )
            if is_suspect and (lost := vectors.retire_damaged()) and name:
                _log.info("The %s vectors of %s are missing or damaged.", name, counted(len(lost), "source"))
        yield


def noted_encoders(database: IndexDatabase, held: Collection[str]) -> dict[str, dict[str, Any]]:
    """Return, by name, each encoder's `model` and the `ids` of the recordings that it has ever indexed.

    They are noted outside the index, so that they outlast it.
    """
    record = database.library.root / SPARES / "encoders.json"
    before = {}
    with suppress(DamagedError), reading(record):
        before = dict(read_json(record))
    noted = {
        name: its | {"ids": [each for each in its["ids"] if each in held]} for name, its in before.items()
    }
    with suppress(DamagedError):
        for name, (model, ids) in live_encoders(database).items():
            noted[name] = {"model": model, "ids": sorted({*ids, *noted.get(name, {}).get("ids", ())})}
    if noted != before:
        write_json(record, noted)
    return noted


def live_encoders(database: IndexDatabase) -> dict[str, tuple[dict[str, Any], set[str]]]:
    """Return, by name, the settings of each encoder that has vectors, and the ids of their recordings."""
    query = (
        "SELECT name, model, json_group_array(recording_id) FROM models m JOIN entries ON m.key = model_key "
        "WHERE live AND name NOT IN ('', ?) GROUP BY name"
    )
    with database() as sql:
        return {
            name: (json.loads(model), set(json.loads(ids)))
            for name, model, ids in sql.execute(query, [TUNED])
        }


def _is_whole(database: IndexDatabase) -> bool:
    with suppress(DamagedError), database() as sql, reading(database.path):
        return sql.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok"
    return False
