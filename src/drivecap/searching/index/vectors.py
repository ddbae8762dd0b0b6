"""One model's vectors, in a LanceDB table of their own."""

import json
import logging
import math
import os
import shutil
import time
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from drivecap.errors import DamagedError, InputError, stop_if_disk_is_full
from drivecap.files import PARTIAL, force_to_disk, force_tree_to_disk, make_folder
from drivecap.library.folder import Library
from drivecap.searching.index.database import INDEX, IndexDatabase
from drivecap.slots import reading

_log = logging.getLogger(__name__)
# Forked workers never use LanceDB; only the process that writes the index does.
warnings.filterwarnings("ignore", "lancedb fork support", RuntimeWarning)

_PLACE = pa.schema(
    {"entry": pa.int64(), "region": pa.int8(), **dict.fromkeys(("time_s", "start_s", "end_s"), pa.float32())}
)
# Up to here an exact search takes about as long as encoding the query.
EXACT_UP_TO = 30_000
_WANTED_RECALL = 0.97
_RETIRE_OTHER_CAMERAS = (
    "UPDATE entries SET live = 0 WHERE recording_id = ? AND model_key = ? AND +live "
    "AND camera NOT IN (SELECT value FROM json_each(?))"
)


class VectorTable:
    """The vectors of one model, which `key` names, for all recordings."""

    def __init__(self, database: IndexDatabase, key: str) -> None:
        self.key = key
        self._database = database
        self._open: Any = None
        self._on_disk_since_ns = 0
        self._folder = vectors_folder(database.library)
        self.path = self._folder / f"{key}.lance"

    @classmethod
    def start(cls, database: IndexDatabase, key: str, name: str, model: dict[str, Any]) -> "VectorTable":
        """Open the model's table for writing, and give it the `name` by which searches choose it."""
        with database() as sql:
            # The name may have stood for another model before. Those vectors stay, apart from these.
            sql.execute("UPDATE models SET name = '' WHERE name = ?", [name])
            sql.execute(
                "INSERT INTO models (key, name, model) VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET name = excluded.name, model = excluded.model",
                [key, name, json.dumps(model)],
            )
        return cls(database, key)

    @cached_property
    def _lance(self) -> Any:
        import lancedb

        return lancedb.connect(self._folder, read_consistency_interval=timedelta(0))

    @property
    def table(self) -> Any:
        """LanceDB's table, or None until the first vector is added."""
        if self._open is None and self.path.exists():
            with reading(self.path):
                self._open = self._lance.open_table(self.key)
        return self._open

    def retire_damaged(self) -> set[str]:
        """Read every vector, retire the entries that are not whole, and return their recordings' ids."""
        frames, unsound = defaultdict(set), set()
        try:
            with reading(self.path):
                for batch in self.table.search().limit(None).to_batches(20_000):
                    vectors = batch["vector"].flatten().to_numpy().reshape(len(batch), -1)
                    entries = batch["entry"].to_numpy()
                    unsound |= set(
                        entries[~np.isclose(np.linalg.norm(vectors, axis=1), 1, atol=0.02)].tolist()
                    )
                    for entry, time_s in zip(entries.tolist(), batch["time_s"].to_pylist(), strict=True):
                        frames[entry].add(time_s)
                # This reads the approximate index, if there is one.
                self._lookup(np.ones(self.table.schema.field("vector").type.list_size), 1, None, "", False)
        except DamagedError:
            self._open = None
            shutil.rmtree(self.path, ignore_errors=True)
        with self._database() as sql:
            query = (
                "SELECT id, recording_id, (SELECT count(*) FROM thumbnails WHERE entry = id) FROM entries "
                "WHERE live AND model_key = ?"
            )
            lost = {
                entry: recording_id
                for entry, recording_id, thumbnails in sql.execute(query, [self.key])
                if entry in unsound or len(frames[entry]) < thumbnails or not self.path.exists()
            }
            sql.execute(f"UPDATE entries SET live = 0 WHERE id IN ({_listed(lost)})")
            if not self.path.exists():
                query = (
                    "UPDATE models SET probes = NULL, trained_rows = NULL, tuned_rows = NULL WHERE key = ?"
                )
                sql.execute(query, [self.key])
        return set(lost.values())

    def holds(self, recording_id: str, key: str) -> bool:
        """Tell whether the recording has vectors here that were stored with this `key`."""
        with self._database() as sql:
            query = "SELECT 1 FROM entries WHERE recording_id = ? AND model_key = ? AND key = ? AND live"
            return sql.execute(query, [recording_id, self.key, key]).fetchone() is not None

    @contextmanager
    def replacing(
        self, recording_id: str, key: str, camera: str = "", kept_cameras: Collection[str] = ()
    ) -> Iterator[int]:
        """Yield a new entry to add to. It replaces all of the recording's, except those of `kept_cameras`.

        Searches see the old entries until the block has finished.
        """
        check_hard_links(self._database)
        with self._database() as sql:
            entry = sql.execute(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, 0, ?)", [recording_id, self.key, key, camera]
            ).lastrowid
        assert entry is not None
        yield entry
        self._force_to_disk()
        with self._database() as sql:
            sql.execute(_RETIRE_OTHER_CAMERAS, [recording_id, self.key, json.dumps(list(kept_cameras))])
            sql.execute("UPDATE entries SET live = 1 WHERE id = ?", [entry])

    def keep_only(self, cameras: Mapping[str, Collection[str]]) -> None:
        """Retire the vectors of all but the given cameras, for each recording id in `cameras`."""
        with self._database() as sql:
            rows = [(each, self.key, json.dumps(list(kept))) for each, kept in cameras.items()]
            sql.executemany(_RETIRE_OTHER_CAMERAS, rows)

    def add(self, entry: int, places: pd.DataFrame, vectors: np.ndarray) -> None:
        """Add vectors to an entry. `places` has the columns `region`, `time_s`, `start_s` and `end_s`."""
        rows = pa.Table.from_pandas(places.assign(entry=entry), _PLACE, preserve_index=False)
        column = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), vectors.shape[1])
        rows = rows.replace_schema_metadata().append_column("vector", column)
        if self.table is None:
            self._create(rows.schema)
        self.table.add(rows)

    def _create(self, schema: pa.Schema) -> None:
        """Make the table aside, since LanceDB can neither open nor remake one whose making was cut short."""
        import lancedb

        aside, name = self._folder.with_name("new-vectors"), f"{self.key}.lance"
        shutil.rmtree(aside, ignore_errors=True)
        lancedb.connect(aside).create_table(self.key, schema=schema)
        force_tree_to_disk(aside)
        make_folder(self._folder)
        (aside / name).rename(self._folder / name)
        force_to_disk(self._folder)
        shutil.rmtree(aside)

    def _force_to_disk(self) -> None:
        """LanceDB does not do this, and SQLite must not vouch for vectors that a power cut can take."""
        # File times are coarser than the clock.
        since_ns, started_ns = self._on_disk_since_ns - 2 * 10**9, time.time_ns()
        for path in self.path.rglob("*"):
            if path.stat().st_mtime_ns >= since_ns:
                force_to_disk(path)
        self._on_disk_since_ns = started_ns

    def mark_untidy(self) -> None:
        """Leave a dead entry, so that a later run tidies up if this one does not get to it."""
        with self._database() as sql:
            sql.execute("INSERT INTO entries VALUES (NULL, '', ?, '', 0, '')", [self.key])

    def nearest(
        self,
        vector: np.ndarray,
        count: int,
        recording_ids: Collection[str] | None = None,
        where: str = "",
        with_vectors: bool = False,
    ) -> pd.DataFrame:
        """Return the places most like `vector`, best first, with their recording, camera and similarity."""
        with self._database() as sql:
            probes = sql.execute("SELECT probes FROM models WHERE key = ?", [self.key]).fetchone()[0]
            conditions = [_among(sql, self.key, recording_ids), where]
        if conditions[0] == "false":
            return pd.DataFrame(columns=[*_PLACE.names, "recording_id", "camera", "similarity"])
        with reading(self.path):
            found = self._lookup(vector, count, probes, " AND ".join(filter(None, conditions)), with_vectors)
        with self._database() as sql:
            query = (
                "SELECT id, recording_id, camera FROM entries "
                "WHERE live AND id IN (SELECT value FROM json_each(?))"
            )
            entries = sql.execute(query, [json.dumps(found["entry"].unique().to_pylist())]).fetchall()
        columns = {name: found[name].to_numpy() for name in _PLACE.names}
        for name in ("recording_id", "camera"):
            by_entry = {row["id"]: row[name] for row in entries}
            columns[name] = [by_entry.get(entry, "") for entry in columns["entry"].tolist()]
        if with_vectors:
            columns["vector"] = list(
                found["vector"].combine_chunks().flatten().to_numpy().reshape(len(found), len(vector))
            )
        places = pd.DataFrame(columns | {"similarity": 1 - found["_distance"].to_numpy()})
        return places if all(columns["recording_id"]) else places[places["recording_id"] != ""]

    def _lookup(
        self, vector: np.ndarray, count: int, probes: int | None, where: str, with_vectors: bool
    ) -> pa.Table:
        # Every stored vector has unit length, so the cosine ranks as the dot product does.
        query = (
            self.table.search(vector)
            .distance_type("cosine")
            .select([*_PLACE.names, *["vector"] * with_vectors, "_distance"])
        )
        if probes:
            # With a filter, more partitions are probed if these hold too few rows.
            query = query.minimum_nprobes(probes).maximum_nprobes(0 if where else probes)
        return (query.where(where) if where else query).limit(count).to_arrow()

    def vectors_of(self, recording_id: str, start_s: float, end_s: float, camera: str) -> np.ndarray:
        """Return the vectors of the whole frames in a stretch, from `camera` if it is indexed."""
        with self._database() as sql:
            query = (
                "SELECT id FROM entries WHERE recording_id = ? AND model_key = ? AND +live "
                "ORDER BY camera != ?"
            )
            entry = sql.execute(query, [recording_id, self.key, camera]).fetchone()
        if entry is None:
            return np.zeros((0, 0))
        where = f"entry = {entry[0]} AND region = 0 AND end_s > {start_s:f} AND start_s < {end_s:f}"
        with reading(self.path):
            rows = self.table.search().where(where).select(["vector"]).limit(600).to_arrow()
        return np.array(rows["vector"].to_pylist(), np.float32)

    def tidy(self, typical_queries: Iterable[np.ndarray]) -> None:
        """Delete dead entries, and keep a large table's approximate index quick and accurate."""
        with self._database() as sql:
            dead = [
                row[0]
                for row in sql.execute("SELECT id FROM entries WHERE model_key = ? AND NOT live", [self.key])
            ]
            trained, tuned = sql.execute(
                "SELECT trained_rows, tuned_rows FROM models WHERE key = ?", [self.key]
            ).fetchone()
        if self.table is not None:
            check_hard_links(self._database)
            if dead:
                self.table.delete(f"entry IN ({_listed(dead)})")
            # A search that began on an older version must be able to finish.
            self.table.optimize(cleanup_older_than=timedelta(minutes=10))
            self._force_to_disk()
        rows = self.table.count_rows() if self.table is not None else 0
        if (
            rows > EXACT_UP_TO
            and rows > 1.2 * (tuned or 0)
            and len(queries := np.array(list(typical_queries)))
        ):
            if rows > 2 * (trained or 0):
                self._train(rows)
                trained = rows
            with self._database() as sql:
                query = "UPDATE models SET probes = ?, trained_rows = ?, tuned_rows = ? WHERE key = ?"
                sql.execute(
                    query, [self._enough_probes(queries, _partitions(trained)), trained, rows, self.key]
                )
        with self._database() as sql:
            sql.execute(f"DELETE FROM entries WHERE id IN ({_listed(dead)})")

    def _train(self, rows: int) -> None:
        from lancedb.index import BTree, IvfFlat

        _log.info("Building the approximate index over %s vectors.", f"{rows:,}")
        # Quantizing the vectors reorders the best few, which costs more recall than probing does.
        config = IvfFlat("cosine", _partitions(rows), max_iterations=10, sample_rate=48)
        self.table.create_index("vector", config=config)
        self.table.create_index("entry", config=BTree())
        self._force_to_disk()

    def _enough_probes(self, queries: np.ndarray, partitions: int) -> int:
        """Text vectors lie far from all picture vectors, so no rule of thumb holds: measure."""
        best = [np.zeros((len(queries), 0))]
        for batch in self.table.search().select(["vector"]).limit(None).to_batches(20_000):
            vectors = batch["vector"].flatten().to_numpy().reshape(len(batch), -1)
            best = [np.sort(np.hstack([*best, queries @ vectors.T]), axis=1)[:, -10:]]

        def recall(probes: int) -> float:
            shares = []
            for query, tenth in zip(queries, best[0][:, 0], strict=True):
                search = self.table.search(query).distance_type("cosine").select(["vector", "_distance"])
                found = search.nprobes(probes).limit(10).to_arrow()["vector"].to_pylist()
                shares.append(min(1, (np.array(found) @ query >= tenth - 1e-6).sum() / 10))
            return float(np.mean(shares))

        probes = 8
        while (measured := recall(probes)) < _WANTED_RECALL and probes < partitions:
            probes = min(2 * probes, partitions)
        _log.info("Searching %d of %d partitions gives recall@10 of %.2f.", probes, partitions, measured)
        return probes


def vectors_folder(library: Library) -> Path:
    """Return the folder of the library's LanceDB tables."""
    return library.root / INDEX / "vectors"


def check_hard_links(database: IndexDatabase) -> None:
    """Refuse a disk on which LanceDB cannot commit a change."""
    with TemporaryDirectory(dir=database.library.root / INDEX, prefix=PARTIAL) as folder:
        (probe := Path(folder) / "file").touch()
        try:
            os.link(probe, probe.with_name("link"))
        except OSError as error:
            stop_if_disk_is_full(error)
            raise InputError(
                f"The search index needs a disk with hard links, and {database.library.root} is on one "
                "without (as exFAT is); keep the library on another disk, and the footage where it is."
            ) from None


def _partitions(rows: int) -> int:
    return round(math.sqrt(rows))


def _listed(entries: Iterable[int]) -> str:
    return ", ".join(map(str, entries))


def _among(sql: Any, model_key: str, recording_ids: Collection[str] | None) -> str:
    """A condition that keeps the live rows of `recording_ids`. Only numbers go into it."""
    if recording_ids is None:
        dead = [
            row[0]
            for row in sql.execute("SELECT id FROM entries WHERE live = 0 AND model_key = ?", [model_key])
        ]
        return f"entry NOT IN ({_listed(dead)})" if dead else ""
    query = (
        "SELECT id FROM entries WHERE +live AND model_key = ? "
        "AND recording_id IN (SELECT value FROM json_each(?))"
    )
    live = [row[0] for row in sql.execute(query, [model_key, json.dumps(list(recording_ids))])]
    return f"entry IN ({_listed(live)})" if live else "false"
