"""Adding, updating and removing sources. Each step on a source is redone only when its inputs change."""

import json
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from operator import attrgetter
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import pandas as pd

from drivecap import __version__
from drivecap.clips.logs import FAILURE_COLUMNS, RENDERED, Failures
from drivecap.counting import counted
from drivecap.files import digest
from drivecap.index.catalog import EVENT_FIELDS, Database, source_id
from drivecap.index.embedding import EmbeddingJob, embed_source, pending_folder, take_in
from drivecap.index.previews import preview_folder
from drivecap.index.reading import Reading, read_source
from drivecap.index.settings import IndexPlan
from drivecap.index.sources import IndexedSource, indexed_sources
from drivecap.index.typical import TYPICAL_QUERIES, centered, query_center
from drivecap.index.vectors import Space
from drivecap.library.folder import Library
from drivecap.library.pace import paced
from drivecap.maneuvers import rules_fingerprint
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.parallel import Lazy, map_logs
from drivecap.sources import Source
from drivecap.tables import joined

_log = logging.getLogger(__name__)

_STAGE = "Indexing"


class Indexer:
    """The caller holds the library's right to write. Workers read and embed; only this writes."""

    def __init__(
        self, library: Library, plan: IndexPlan, load: Callable[..., ImageTextEncoder] = load_encoder
    ) -> None:
        self.database, self._plan = Database(library), plan
        self._model = plan.models.encoder(plan.index.encoder)
        self._encoder = Lazy(partial(load, self._model))
        self._detection = plan.detection.model_copy(update={"viewpoint": None})
        self.on_source: Callable[[Source], None] = lambda _: None

    def add(self, sources: Sequence[Source]) -> pd.DataFrame:
        """Returns the failures. A source that fails keeps what the index had of it."""
        library, failures = self.database.library, Failures(_STAGE)
        shared = (self._plan.camera, self._detection.model_dump(), rules_fingerprint(self._detection))
        with self.database() as sql:
            held = dict(map(tuple, sql.execute("SELECT id, events_key FROM sources")))
        ids = {source: source_id(library, source.path) for source in sources}
        fingerprints = {source: source.fingerprint() for source in sources}
        keys = {source: digest(__version__, fingerprints[source], *shared) for source in sources}
        due = [source for source in sources if held.get(ids[source]) != keys[source]]
        read = partial(read_source, camera=self._plan.camera, detection=self._detection)
        readings = map_logs(read, due, "Reading", attrgetter("path"), unit="source", on_next=self.on_source)
        for source, outcome in readings:
            if reading := failures.value(source, outcome):
                self._enter(source, reading, fingerprints[source], keys[source])
        sound = indexed_sources(self.database, (ids[s] for s in sources if s not in failures.causes))
        return joined([failures.table(), self.embed(sound.values())], FAILURE_COLUMNS)

    def embed(self, sources: Iterable[IndexedSource]) -> pd.DataFrame:
        """Only the step that needs the encoder. Returns the failures."""
        space = Space.start(
            self.database, self._model.key(), self._plan.index.encoder, self._model.model_dump()
        )
        jobs = [self._job(held, space) for held in sources if held.origin != RENDERED]
        jobs, failures = [job for job in jobs if not space.holds(job.held.id, job.key)], Failures(_STAGE)
        if jobs:
            center = query_center(self._encoder.value).astype(np.float32).tobytes()
            with self.database() as sql:
                sql.execute("UPDATE spaces SET center = ? WHERE key = ?", [center, space.key])
            space.mark_untidy()
            seconds = round(sum(job.held.duration_s for job in jobs))
            work = (
                f"Embedding {seconds:,} s of footage from {counted(len(jobs), 'source')}, less what is still"
            )
            embedded = map_logs(
                partial(embed_source, self._encoder),
                jobs,
                _STAGE,
                attrgetter("held.source.path"),
                with_model=True,
                unit="source",
                on_next=lambda job: self.on_source(job.held.source),
            )
            with paced(self.database.library, work, seconds, (space.key, _STAGE), 0.4), closing(embedded):
                for job, outcome in embedded:
                    if (parts := failures.value(job.held.source, outcome)) is not None:
                        take_in(job, parts, space, self.database)
        self._tidy()
        return failures.table()

    def remove(self, ids: Iterable[str]) -> None:
        """People's labels and collections stay, for the day the source comes back."""
        for each in ids:
            with self.database() as sql:
                sql.execute("DELETE FROM sources WHERE id = ?", [each])
                sql.execute("UPDATE entries SET live = 0 WHERE source_id = ?", [each])
            self._drop_files(each)
        self._tidy()

    def _drop_files(self, own_id: str) -> None:
        for folder in (preview_folder, pending_folder):
            shutil.rmtree(folder(self.database.library, own_id), ignore_errors=True)

    def under(self, root: Path) -> list[IndexedSource]:
        return [it for it in indexed_sources(self.database).values() if it.source.path.is_relative_to(root)]

    def drop_removed(self, root: Path | None) -> None:
        """With no `root`, only sources whose folder holds something: else a disk may be unplugged."""
        held = self.under(root) if root else indexed_sources(self.database).values()
        gone = [it for it in held if not it.source.path.exists()]
        if ids := [it.id for it in gone if root or any(it.source.path.parent.glob("*"))]:
            self.remove(ids)
            _log.info("%d sources are gone, and have left the index.", len(ids))

    def _enter(self, source: Source, reading: Reading, fingerprint: str, key: str) -> None:
        library, camera = self.database.library, self._plan.camera
        own_id = source_id(library, source.path)
        with self.database() as sql:
            before = sql.execute("SELECT * FROM sources WHERE id = ?", [own_id]).fetchone()
            if before and (before["fingerprint"], before["camera"]) == (fingerprint, camera):
                sql.execute("UPDATE sources SET events_key = ? WHERE id = ?", [key, own_id])
                sql.execute("DELETE FROM events WHERE source_id = ?", [own_id])
            else:
                # What was made of the old files goes. This encoder's vectors serve until there are new ones.
                sql.execute("DELETE FROM sources WHERE id = ?", [own_id])
                kept = self._model.key() if reading.origin != RENDERED else ""
                sql.execute("UPDATE entries SET live = 0 WHERE source_id = ? AND space != ?", [own_id, kept])
                self._drop_files(own_id)
                row = (own_id, _unused_name(sql, source), library.stored_path(source.path), source.format)
                facts = (reading.origin, reading.duration_s, json.dumps(reading.unknown_kinds))
                values = (*row, fingerprint, camera, *facts, key, reading.footage_id)
                sql.execute(f"INSERT INTO sources VALUES ({', '.join('?' * len(values))})", values)
            sql.executemany(
                f"INSERT INTO events VALUES (?, {', '.join('?' * len(EVENT_FIELDS))})",
                [(own_id, *event) for event in reading.events],
            )

    def _job(self, held: IndexedSource, space: Space) -> EmbeddingJob:
        regions = self._plan.index.regions
        with_regions = regions == "all" or (regions == "videos" and held.source.is_video)
        return EmbeddingJob(held, with_regions, pending_folder(self.database.library, held.id) / space.key)

    def _tidy(self) -> None:
        def typical_queries() -> Iterator[np.ndarray]:
            encoder = self._encoder.value
            yield from centered(encoder.texts(TYPICAL_QUERIES), query_center(encoder))

        with self.database() as sql:
            keys = {row[0] for row in sql.execute("SELECT DISTINCT space FROM entries WHERE NOT live")}
        for key in keys:
            Space(self.database, key).tidy(typical_queries() if key == self._model.key() else ())


def _unused_name(sql: Connection, source: Source) -> str:
    """Two cameras may both have a 0900.mp4; the later one is named with its folders."""
    parts = source.path.parts
    names = (source.log_id, *("/".join(parts[-count:]) for count in range(2, len(parts))))
    free = (
        name for name in names if not sql.execute("SELECT 1 FROM sources WHERE name = ?", [name]).fetchone()
    )
    return next(free, str(source.path))
