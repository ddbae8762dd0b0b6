"""Adding, updating and removing sources. Each step on a source is redone only when its inputs change."""

import json
import logging
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import pandas as pd
from tqdm import tqdm

from drivecap import __version__
from drivecap.clips.logs import FAILURE_COLUMNS, RENDERED, origin_of
from drivecap.clips.windows import camera_view
from drivecap.errors import InputError, describe
from drivecap.files import digest
from drivecap.library import Library
from drivecap.maneuvers import detect, rules_fingerprint, unknown_kinds
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.pace import paced
from drivecap.search import notes
from drivecap.search.database import EVENT_FIELDS, Database, source_id
from drivecap.search.embedding import embed_views
from drivecap.search.media import preview_folder
from drivecap.search.settings import IndexPlan
from drivecap.search.sources import IndexedSource, indexed_sources
from drivecap.search.typical import TYPICAL_QUERIES, centered, query_center
from drivecap.search.vectors import Space
from drivecap.search.views import choose_views
from drivecap.sources import Source
from drivecap.tables import joined, table

_log = logging.getLogger(__name__)

_STAGE = "Indexing"


class Indexer:
    """The caller holds the library's right to write."""

    def __init__(
        self, library: Library, plan: IndexPlan, load: Callable[..., ImageTextEncoder] = load_encoder
    ) -> None:
        self.database, self._plan, self._load = Database(library), plan, load
        self._model = plan.models.encoder(plan.index.encoder)
        self._detection = plan.detection.model_copy(update={"viewpoint": None})
        self.on_source: Callable[[Source], None] = lambda _: None

    @cached_property
    def _encoder(self) -> ImageTextEncoder:
        return self._load(self._model)

    def add(self, sources: Sequence[Source]) -> pd.DataFrame:
        """Returns the failures. A source that fails keeps what the index had of it."""
        describe_source = partial(self._describe, rules=rules_fingerprint(self._detection))
        failures = self._each(describe_source, sources, "Reading")
        read = (source_id(self.database.library, source.path) for source in sources if source not in failures)
        return joined(
            [_failure_table(failures), self.embed(indexed_sources(self.database, read).values())],
            FAILURE_COLUMNS,
        )

    def embed(self, sources: Iterable[IndexedSource]) -> pd.DataFrame:
        """Only the step that needs the encoder. Returns the failures."""
        space = Space.start(
            self.database, self._model.key(), self._plan.index.encoder, self._model.model_dump()
        )
        stale = {
            it.source: it for it in sources if it.origin != RENDERED and not space.holds(it.id, self._key(it))
        }
        failures = {}
        if stale:
            center = query_center(self._encoder).astype(np.float32).tobytes()
            with self.database() as sql:
                sql.execute("UPDATE spaces SET center = ? WHERE key = ?", [center, space.key])
            seconds = round(sum(held.duration_s for held in stale.values()))
            work = f"Embedding {seconds:,} s of footage from {len(stale):,} sources, less what is still"
            with paced(self.database.library, work, seconds, (space.key, _STAGE), 0.4):
                failures = self._each(lambda source: self._embed(stale[source], space), list(stale), _STAGE)
        self._tidy(space.key if stale else None)
        return _failure_table(failures)

    def _each(
        self, step: Callable[[Source], None], sources: Sequence[Source], label: str
    ) -> dict[Source, str]:
        failures = {}
        for source in tqdm(sources, label, unit="source", disable=len(sources) < 2):
            self.on_source(source)
            try:
                step(source)
            except Exception as error:
                failures[source] = describe(error)
                tqdm.write(f"{source.path}: {failures[source]}", file=sys.stderr)
        return failures

    def remove(self, ids: Iterable[str]) -> None:
        """People's labels and collections stay, for the day the source comes back."""
        for each in ids:
            with self.database() as sql:
                sql.execute("DELETE FROM sources WHERE id = ?", [each])
                sql.execute("UPDATE entries SET live = 0 WHERE source_id = ?", [each])
            shutil.rmtree(preview_folder(self.database.library, each), ignore_errors=True)
        self._tidy()

    def under(self, root: Path) -> list[IndexedSource]:
        return [it for it in indexed_sources(self.database).values() if it.source.path.is_relative_to(root)]

    def drop_removed(self, root: Path | None) -> None:
        """With no `root`, only sources whose folder holds something: else a disk may be unplugged."""
        held = self.under(root) if root else indexed_sources(self.database).values()
        gone = [it for it in held if not it.source.path.exists()]
        if ids := [it.id for it in gone if root or any(it.source.path.parent.glob("*"))]:
            self.remove(ids)
            _log.info("%d sources are gone, and have left the index.", len(ids))

    def _describe(self, source: Source, rules: object) -> None:
        if not source.path.exists():
            raise InputError("it is not there; bring it back, or take it out with `drivecap index --remove`")
        library, camera = self.database.library, self._plan.camera
        own_id, fingerprint = source_id(library, source.path), source.fingerprint()
        key = digest(__version__, fingerprint, camera, self._detection.model_dump(), rules)
        with self.database() as sql:
            before = sql.execute("SELECT * FROM sources WHERE id = ?", [own_id]).fetchone()
        if before and before["events_key"] == key:
            return
        if re.search("[\udc80-\udcff]", str(source.path)):
            raise InputError("its name holds bytes that are not text; rename it")
        scene = source.read()
        camera_view(scene, camera)
        events = detect(scene, self._detection)[list(EVENT_FIELDS)].astype(object)
        with self.database() as sql:
            if before and (before["fingerprint"], before["camera"]) == (fingerprint, camera):
                sql.execute("UPDATE sources SET events_key = ? WHERE id = ?", [key, own_id])
                sql.execute("DELETE FROM events WHERE source_id = ?", [own_id])
            else:
                # What was made of the old files goes. This encoder's vectors serve until there are new ones.
                sql.execute("DELETE FROM sources WHERE id = ?", [own_id])
                kept = self._model.key() if scene.footage else ""
                sql.execute("UPDATE entries SET live = 0 WHERE source_id = ? AND space != ?", [own_id, kept])
                shutil.rmtree(preview_folder(library, own_id), ignore_errors=True)
                row = (own_id, _unused_name(sql, source), library.stored_path(source.path), source.format)
                facts = (origin_of(scene), scene.duration_s, json.dumps(sorted(unknown_kinds(scene))))
                values = (*row, fingerprint, camera, *facts, key, notes.footage_id(source, scene))
                sql.execute(f"INSERT INTO sources VALUES ({', '.join('?' * len(values))})", values)
            sql.executemany(
                f"INSERT INTO events VALUES (?, {', '.join('?' * len(EVENT_FIELDS))})",
                [(own_id, *event) for event in events.where(events.notna(), None).itertuples(index=False)],
            )

    def _with_regions(self, held: IndexedSource) -> bool:
        return self._plan.index.regions == "all" or (
            self._plan.index.regions == "videos" and held.source.is_video
        )

    def _key(self, held: IndexedSource) -> str:
        return digest(held.fingerprint, held.camera, self._with_regions(held))

    def _embed(self, held: IndexedSource, space: Space) -> None:
        footage = held.footage()
        views = choose_views(footage, held.duration_s, self._with_regions(held))
        with space.replacing(held.id, self._key(held)) as entry:
            embed_views(footage, views, self._encoder, space, entry, self.database)

    def _tidy(self, grown: str | None = None) -> None:
        def typical_queries() -> Iterator[np.ndarray]:
            yield from centered(self._encoder.texts(TYPICAL_QUERIES), query_center(self._encoder))

        with self.database() as sql:
            keys = {row[0] for row in sql.execute("SELECT DISTINCT space FROM entries WHERE NOT live")}
        for key in keys | ({grown} if grown else set()):
            Space(self.database, key).tidy(typical_queries() if key == grown else ())


def _unused_name(sql: Connection, source: Source) -> str:
    """Two cameras may both have a 0900.mp4; the later one is named with its folders."""
    parts = source.path.parts
    names = (source.log_id, *("/".join(parts[-count:]) for count in range(2, len(parts))))
    free = (
        name for name in names if not sql.execute("SELECT 1 FROM sources WHERE name = ?", [name]).fetchone()
    )
    return next(free, str(source.path))


def _failure_table(failures: dict[Source, str]) -> pd.DataFrame:
    rows = ({"log_id": source.log_id, "stage": _STAGE, "cause": cause} for source, cause in failures.items())
    return table(rows, FAILURE_COLUMNS)
