"""Bringing the search index in line with the library's recordings and captions."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd

from drivecap.counting import counted
from drivecap.index.database import INDEX, IndexDatabase
from drivecap.index.embedding import EmbeddingJob, add_parts, embed_source
from drivecap.index.settings import IndexPlan
from drivecap.index.typical import TYPICAL_QUERIES, centered, query_center
from drivecap.index.vectors import VectorTable, check_hard_links
from drivecap.library.contents import SEARCH_FIELDS, searchable_captions
from drivecap.library.jobs import DONE, Failures, Progress
from drivecap.library.pace import paced
from drivecap.library.recordings import RENDERED, Recording
from drivecap.library.schemas import CAPTIONS
from drivecap.library.stages import PREVIEWS, VECTORS
from drivecap.library.store import Store
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.parallel import Lazy, map_logs
from drivecap.sources import Source

INDEXED_COLUMNS = {
    **dict.fromkeys(("id", "name", "path", "format", "origin"), "str"),
    "duration_s": "float64",
    "events": "int64",
}


class Indexer:
    """Writes the index, while workers embed for it. The caller holds the library's right to write."""

    def __init__(
        self, store: Store, plan: IndexPlan, load: Callable[..., ImageTextEncoder] = load_encoder
    ) -> None:
        self.store = store
        self.plan = plan
        self.database = IndexDatabase(store.library)
        self.on_source: Callable[[Source], None] = lambda _: None
        self._model = plan.models.encoder(plan.index.encoder)
        self._encoder = Lazy(partial(load, self._model))

    def update(
        self, recordings: Iterable[Recording] = (), captions: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """Embed the footage of those `recordings` that lack vectors, and follow the library in all else.

        `captions` is the library's captions table, if the caller has read it already. Return the failures; a
        recording that fails keeps the vectors that it had.
        """
        self._drop_what_has_left()
        self._index_captions(self.store.rows(CAPTIONS, SEARCH_FIELDS) if captions is None else captions)
        failures = self._embed(list(recordings))
        self._tidy()
        return failures.table()

    def _embed(self, recordings: list[Recording]) -> Failures:
        failures = Failures(VECTORS)
        if not recordings:
            return failures
        vectors = VectorTable.start(
            self.database, self._model.key(), self.plan.index.encoder, self._model.model_dump()
        )
        earlier = self.store.progress(INDEX)
        choices = {
            each.id: self._choices(earlier[each.id].details if each.id in earlier else {})
            for each in recordings
        }
        jobs = [self._job(each, choices[each.id], vectors) for each in recordings if each.origin != RENDERED]
        jobs = [job for job in jobs if not vectors.holds(job.recording.id, job.key)]
        # Choices are noted first, so that an interrupted command can go on without restating them.
        self.store.save_progress(
            {INDEX: {each: Progress(DONE, details=chosen) for each, chosen in choices.items()}}
        )
        if jobs:
            self._run(jobs, vectors, failures)
        # One that lacks the camera goes back to the one that its vectors show.
        failed = (job.recording.id for job in jobs if job.recording.source in failures.causes)
        if undone := {
            each: Progress(DONE, details=earlier[each].details if each in earlier else {}) for each in failed
        }:
            self.store.save_progress({INDEX: undone})
        return failures

    def _run(self, jobs: list[EmbeddingJob], vectors: VectorTable, failures: Failures) -> None:
        check_hard_links(self.database)
        center = query_center(self._encoder.value).astype(np.float32).tobytes()
        with self.database() as sql:
            sql.execute("UPDATE models SET center = ? WHERE key = ?", [center, vectors.key])
        vectors.mark_untidy()
        seconds = round(sum(job.recording.duration_s for job in jobs))
        work = f"Embedding what changes in {seconds:,} s of footage from {counted(len(jobs), 'source')}"
        embedded = map_logs(
            partial(embed_source, self._encoder),
            jobs,
            VECTORS.label,
            attrgetter("recording.source.path"),
            with_model=True,
            unit="source",
            on_next=lambda job: self.on_source(job.recording.source),
        )
        with paced(self.store.library, work, seconds, (vectors.key, VECTORS.label), 0.4), closing(embedded):
            for job, outcome in embedded:
                if (parts := failures.value(job.recording.source, outcome)) is not None:
                    add_parts(job, parts, vectors, self.database)

    def _choices(self, earlier: Mapping[str, str]) -> dict[str, str]:
        """A recording keeps its camera and its regions, unless the plan states others."""
        choices = {"camera": self.plan.camera} | dict(earlier)
        if "clips.camera" in self.plan.stated:
            choices["camera"] = self.plan.camera
        if "index.regions" in self.plan.stated:
            choices["regions"] = self.plan.index.regions
        return choices

    def _job(self, recording: Recording, choices: Mapping[str, str], vectors: VectorTable) -> EmbeddingJob:
        regions = choices.get("regions", self.plan.index.regions)
        with_regions = regions == "all" or (regions == "videos" and recording.source.is_video)
        folder = self.store.library.root / VECTORS.area / recording.id / vectors.key
        return EmbeddingJob(recording, choices["camera"], with_regions, folder)

    def _drop_what_has_left(self) -> None:
        held = self.store.recordings()
        with self.database() as sql:
            indexed = {row[0] for row in sql.execute("SELECT DISTINCT recording_id FROM entries WHERE live")}
            sql.executemany(
                "UPDATE entries SET live = 0 WHERE recording_id = ?",
                [[each] for each in indexed - held.keys()],
            )
        for stage in (VECTORS, PREVIEWS):
            for folder in list((self.store.library.root / stage.area).glob("*/")):
                if folder.name not in held:
                    shutil.rmtree(folder, ignore_errors=True)

    def _index_captions(self, captions: pd.DataFrame) -> None:
        captions = searchable_captions(captions)[["text", "recording_id", "start_s", "end_s"]]
        rows = list(captions.itertuples(index=False, name=None))
        with self.database() as sql:
            if rows != list(map(tuple, sql.execute("SELECT * FROM captions ORDER BY rowid"))):
                sql.execute("DELETE FROM captions")
                sql.executemany("INSERT INTO captions VALUES (?, ?, ?, ?)", rows)

    def _tidy(self) -> None:
        def typical_queries() -> Iterator[np.ndarray]:
            encoder = self._encoder.value
            yield from centered(encoder.texts(TYPICAL_QUERIES), query_center(encoder))

        with self.database() as sql:
            keys = {row[0] for row in sql.execute("SELECT DISTINCT model_key FROM entries WHERE NOT live")}
        for key in keys:
            VectorTable(self.database, key).tidy(typical_queries() if key == self._model.key() else ())
