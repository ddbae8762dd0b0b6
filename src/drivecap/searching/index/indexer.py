"""Bringing the search index in line with the library's recordings and captions."""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.activity import busy_seconds
from drivecap.library.cache import Cache
from drivecap.library.contents import SEARCH_FIELDS, searchable_captions
from drivecap.library.folder import Library
from drivecap.library.jobs import FAILURE_COLUMNS, Failures, Partitions
from drivecap.library.ledger import DONE, Progress
from drivecap.library.observations import Perceiver
from drivecap.library.recordings import RENDERED, Recording
from drivecap.library.schemas import CAPTIONS, INDEX_TABLE
from drivecap.library.stages import PERCEIVED_TRACKS, PREVIEWS, VECTORS
from drivecap.library.store import Store
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import SearchEncoderSettings
from drivecap.parallel import Lazy, map_logs
from drivecap.progress import paced
from drivecap.scene import Footage
from drivecap.scene.scene import FRONT
from drivecap.searching.index.cameras import (
    Choices,
    has_regions,
    indexed_cameras,
    main_camera,
    needs_footage_list,
)
from drivecap.searching.index.crops import embed_crops
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.embedding import EmbeddingJob, add_parts, embed_piece, embed_source
from drivecap.searching.index.motion import embed_motion
from drivecap.searching.index.plan import IndexPlan
from drivecap.searching.index.repair import live_encoders, noted_encoders, repaired_index
from drivecap.searching.index.typical import TYPICAL_QUERIES, centered, query_center
from drivecap.searching.index.vectors import VectorTable, check_hard_links
from drivecap.tables import joined

_log = logging.getLogger(__name__)


class Indexer:
    """The writer of the index, for which workers embed. The caller holds the library's right to write."""

    def __init__(
        self, store: Store, plan: IndexPlan, load: Callable[..., ImageTextEncoder] = load_encoder
    ) -> None:
        self.store = store
        self.plan = plan
        self.database = IndexDatabase(store.library)
        self._load = load
        self._model = plan.models.encoder(plan.index.encoder)
        self._encoder = Lazy(partial(load, self._model, plan.index.int8))

    def perceiver(self) -> Perceiver:
        """Return the plan's perceiver. It shares its frames with the index, and its encoder if it can."""
        perception = self.plan.perception
        is_same = (perception.encoder, perception.int8) == (self._model, self.plan.index.int8)
        indexed = frozenset(self.store.progress(INDEX_TABLE))
        on_piece = partial(_embed_if_new, self.plan, self.store.library, self._encoder, indexed)
        return Perceiver(perception, self._encoder if is_same else None, on_piece)

    def update(self, recordings: Sequence[Recording] = ()) -> pd.DataFrame:
        """Mend the index, embed what those `recordings` lack, and follow the library in all else.

        Return the failures; a recording that fails keeps the vectors that it had.
        """
        noted = noted_encoders(self.database, self.store.recordings())
        with repaired_index(self.database):
            index_captions(self.store.rows(CAPTIONS, SEARCH_FIELDS), self.database)
            perceived = Partitions(self.store.library, PERCEIVED_TRACKS)
            failures = [self.embed(recordings, perceived)]
            live = live_encoders(self.database)
            for name in noted.keys() - {self.plan.index.encoder}:
                ids = set(noted[name]["ids"]) - (live[name][1] if name in live else set())
                if lost := [each for each in recordings if each.id in ids]:
                    failures.append(self._with_encoder(name, noted[name]["model"]).embed(lost, perceived))
        noted_encoders(self.database, self.store.recordings())
        return joined(failures, FAILURE_COLUMNS)

    def embed(self, recordings: Sequence[Recording], perceived: Partitions) -> pd.DataFrame:
        """Embed the footage, road users and motion of the recordings that lack vectors. Return failures."""
        self._drop_what_has_left()
        unembedded = self._embed_footage(recordings)
        # A source that cannot be read is named once.
        readable = [each for each in recordings if each.source not in unembedded.causes]
        uncropped = embed_crops(readable, self.store, perceived, self._model.key(), self._encoder)
        unmoved = embed_motion(readable, self.store)
        self._tidy()
        return joined([unembedded.table(), uncropped.table(), unmoved.table()], FAILURE_COLUMNS)

    def _with_encoder(self, name: str, model: dict[str, Any]) -> "Indexer":
        index = self.plan.index.model_copy(update={"encoder": name})
        models = self.plan.models.model_copy(update={"encoders": {name: SearchEncoderSettings(**model)}})
        return Indexer(self.store, replace(self.plan, index=index, models=models), self._load)

    def _embed_footage(self, recordings: Sequence[Recording]) -> Failures:
        failures = Failures(VECTORS)
        if not recordings:
            return failures
        vectors = VectorTable.start(
            self.database, self._model.key(), self.plan.index.encoder, self._model.model_dump()
        )
        earlier = self.store.progress(INDEX_TABLE)
        self._name_cameras(recordings, earlier)
        choices = {each.id: self._choices(each, earlier.get(each.id)) for each in recordings}
        filmed = [each for each in recordings if each.origin != RENDERED]
        self._report_lacking_cameras(filmed, choices)
        jobs = [job for each in filmed for job in self._jobs(each, choices[each.id], vectors)]
        jobs = [job for job in jobs if not vectors.holds(job.recording.id, job.key)]
        # Choices are noted first, so that an interrupted command can go on without restating them.
        self.store.save_progress(
            INDEX_TABLE, {each: Progress(DONE, details=chosen) for each, chosen in choices.items()}
        )
        if jobs:
            self._run(jobs, vectors, failures)
        finished = (each for each in filmed if each.source not in failures.causes)
        vectors.keep_only({each.id: indexed_cameras(each, choices[each.id]) for each in finished})
        # One that lacks the camera goes back to the one that its vectors show.
        failed = (job.recording.id for job in jobs if job.recording.source in failures.causes)
        if undone := {each: Progress(DONE, details=_kept_choices(earlier.get(each))) for each in failed}:
            self.store.save_progress(INDEX_TABLE, undone)
        return failures

    def _run(self, jobs: list[EmbeddingJob], vectors: VectorTable, failures: Failures) -> None:
        check_hard_links(self.database)
        center = query_center(self._encoder.value).astype(np.float32).tobytes()
        with self.database() as sql:
            sql.execute("UPDATE models SET center = ? WHERE key = ?", [center, vectors.key])
        vectors.mark_untidy()
        seconds = round(sum(job.recording.duration_s for job in jobs))
        busy_s = busy_seconds([job.recording for job in jobs])
        cameras_left = Counter(job.recording.id for job in jobs)
        work = (
            f"Embedding what changes in {seconds:,} s of footage from {counted(len(cameras_left), 'source')}"
        )
        embedded = map_logs(
            partial(embed_source, self._encoder, Cache(self.store.library)),
            jobs,
            VECTORS.label,
            attrgetter("recording.source.path"),
            with_model=True,
            unit="source",
        )
        with (
            paced(self.store.library.paces, work, busy_s, (vectors.key, VECTORS.label, "busy"), 0.16),
            closing(embedded),
        ):
            for job, outcome in embedded:
                if (parts := failures.value(job.recording.source, outcome)) is not None:
                    add_parts(job, parts, vectors, self.database)
                    cameras_left[job.recording.id] -= 1
                    if not cameras_left[job.recording.id]:
                        shutil.rmtree(job.folder.parent, ignore_errors=True)

    def _name_cameras(self, recordings: Sequence[Recording], earlier: Mapping[str, Progress]) -> None:
        """Give entries that name no camera the one that they show, before another becomes the main one."""
        rows = [
            (main_camera(each, earlier[each.id].details if each.id in earlier else {}), each.id)
            for each in recordings
        ]
        with self.database() as sql:
            sql.executemany("UPDATE entries SET camera = ? WHERE recording_id = ? AND camera = ''", rows)

    def _choices(self, recording: Recording, earlier: Progress | None) -> dict[str, Any]:
        """Return a recording's cameras and regions. It keeps those it had, unless the plan states others."""
        choices: dict[str, Any] = {"camera": self.plan.camera} | _kept_choices(earlier)
        if "clips.camera" in self.plan.stated:
            choices["camera"] = self.plan.camera
        if "index.regions" in self.plan.stated:
            choices["regions"] = self.plan.index.regions
        if "index.cameras" in self.plan.stated or (self.plan.index.cameras and "cameras" not in choices):
            choices["cameras"] = self.plan.index.cameras
        if (
            "footage" not in choices
            and recording.origin != RENDERED
            and needs_footage_list(recording, choices)
        ):
            with suppress(InputError, OSError):  # Embedding it names the cause.
                choices["footage"] = recording.source.cameras()
        return choices

    def _report_lacking_cameras(
        self, recordings: Sequence[Recording], choices: Mapping[str, Choices]
    ) -> None:
        """Name each camera that the command asks for and that none of the recordings has."""
        if "index.cameras" in self.plan.stated and isinstance(self.plan.index.cameras, list):
            present = {name for each in recordings for name in choices[each.id].get("footage", ())}
            for name in self.plan.index.cameras:
                if present and name not in present:
                    _log.warning(
                        "No source has the camera %s; they have %s.", name, ", ".join(sorted(present))
                    )

    def _jobs(self, recording: Recording, choices: Choices, vectors: VectorTable) -> Iterator[EmbeddingJob]:
        with_regions = has_regions(recording, choices.get("regions", self.plan.index.regions))
        folder = _pending_folder(self.store.library, recording, vectors.key)
        cameras = indexed_cameras(recording, choices)
        # A video's first stream stands in for a `clips.camera` that it lacks, and has that name in its key.
        stands_in = recording.source.is_video and choices["camera"] not in choices.get("footage", ())
        for camera in cameras:
            key = VECTORS.key(
                recording.id, choices["camera"] if stands_in and camera == FRONT else camera, with_regions
            )
            others = tuple(name for name in cameras if name != camera)
            yield EmbeddingJob(recording, camera, with_regions, folder, key, others)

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

    def _tidy(self) -> None:
        def typical_queries() -> Iterator[np.ndarray]:
            encoder = self._encoder.value
            yield from centered(encoder.texts(TYPICAL_QUERIES), query_center(encoder))

        with self.database() as sql:
            keys = {row[0] for row in sql.execute("SELECT DISTINCT model_key FROM entries WHERE NOT live")}
        for key in keys:
            VectorTable(self.database, key).tidy(typical_queries() if key == self._model.key() else ())


def _pending_folder(library: Library, recording: Recording, model_key: str) -> Path:
    return library.root / VECTORS.area / recording.id / model_key


def _embed_if_new(
    plan: IndexPlan,
    library: Library,
    encoder: Lazy[ImageTextEncoder],
    indexed: Collection[str],
    recording: Recording,
    ticks: range,
    footage: Footage,
) -> None:
    """Embed a piece that is being tracked, unless its recording has vectors or choices of its own."""
    if recording.id not in indexed and (recording.source.is_video or plan.camera == FRONT):
        folder = _pending_folder(library, recording, plan.models.encoder(plan.index.encoder).key())
        job = EmbeddingJob(recording, FRONT, has_regions(recording, plan.index.regions), folder, "", ())
        embed_piece(encoder, job, ticks, footage)


def index_captions(captions: pd.DataFrame, database: IndexDatabase) -> None:
    """Make the words of each clip's best caption searchable."""
    captions = searchable_captions(captions)[["text", "recording_id", "start_s", "end_s"]]
    rows = list(captions.itertuples(index=False, name=None))
    with database() as sql:
        if rows != list(map(tuple, sql.execute("SELECT * FROM captions ORDER BY rowid"))):
            sql.execute("DELETE FROM captions")
            sql.executemany("INSERT INTO captions VALUES (?, ?, ?, ?)", rows)


def _kept_choices(earlier: Progress | None) -> dict[str, Any]:
    """Return what was noted for a recording, less its list of cameras if its files have changed since."""
    if earlier is None:
        return {}
    return {
        name: value for name, value in earlier.details.items() if name != "footage" or earlier.state == DONE
    }
