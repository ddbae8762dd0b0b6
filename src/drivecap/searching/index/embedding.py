"""Embedding one source's footage. A worker leaves it in parts on the disk, and the indexer takes them in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from drivecap.captions.clips.windows import camera_view
from drivecap.files import atomic
from drivecap.library.cache import Cache
from drivecap.library.recordings import Recording
from drivecap.library.scans import stored_scan
from drivecap.library.stages import VECTORS
from drivecap.models.image_text import ImageTextEncoder, embed_all
from drivecap.parallel import Lazy
from drivecap.perception.pieces import piece_ticks
from drivecap.progress import progress_bar
from drivecap.rendering.thumbnails import jpeg
from drivecap.scene import STEP_S, Footage
from drivecap.scene.scene import FRONT
from drivecap.scene.views import REGIONS, WHOLE, View, cropped, scan
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.vectors import VectorTable

_FRAME_SIDE_PX = 1280
_PICTURES_PER_PART = 256

# By a frame's time and then by region, the views that share one picture, and so its vector.
Part = dict[float, dict[int, list[View]]]


@dataclass(frozen=True)
class EmbeddingJob:
    """The embedding of one camera of one recording. Its parts wait in `folder`."""

    recording: Recording
    camera: str
    with_regions: bool
    folder: Path
    key: str  # the camera's vectors are current if they were stored with this
    other_cameras: tuple[str, ...]  # the recording's other indexed cameras


def embed_source(encoder: Lazy[ImageTextEncoder], cache: Cache, job: EmbeddingJob) -> list[Path]:
    """Embed the footage, and return the files of its parts. Those that an earlier try finished are kept."""
    pieces = [_piece_file(job, ticks) for ticks in piece_ticks(job.recording.duration_s)]
    if job.camera == FRONT and all(path.exists() for path in pieces):
        return pieces
    footage, _ = camera_view(job.recording.scene(), job.camera)
    views = stored_scan(job.recording, job.camera, footage, cache).views
    parts = _parts(job, views)
    files = {job.folder / f"{VECTORS.key(job.key, list(part.values()))}.parquet": part for part in parts}
    missing = {path: part for path, part in files.items() if not path.exists()}
    # The footage is passed through once, since some files cannot be sought in.
    frames = footage.frames([time_s for part in missing.values() for time_s in part], _FRAME_SIDE_PX)
    for path, part in progress_bar(missing.items(), "Embedding", unit="part", delay=2, leave=False):
        _save(path, _embedded(part, frames, encoder.value))
    return list(files)


def embed_piece(encoder: Lazy[ImageTextEncoder], job: EmbeddingJob, ticks: range, footage: Footage) -> None:
    """Embed a piece of the front camera's footage while tracking holds it, for `embed_source` to find."""
    views = scan(footage, ticks.start * STEP_S, min(ticks.stop * STEP_S, job.recording.duration_s)).views
    part = {time_s: regions for each in _parts(job, views) for time_s, regions in each.items()}
    _save(_piece_file(job, ticks), _embedded(part, footage.frames(list(part), _FRAME_SIDE_PX), encoder.value))


def _piece_file(job: EmbeddingJob, ticks: range) -> Path:
    return job.folder / f"{VECTORS.key(job.with_regions, ticks.start, ticks.stop)}.parquet"


def _save(path: Path, rows: pd.DataFrame) -> None:
    with atomic(path) as scratch:
        rows.to_parquet(scratch, index=False, write_page_checksum=True)


def add_parts(
    job: EmbeddingJob, parts: Sequence[Path], vectors: VectorTable, database: IndexDatabase
) -> None:
    """Move a job's finished parts into the index. Searches see all of them at once."""
    with vectors.replacing(job.recording.id, job.key, job.camera, job.other_cameras) as entry:
        for rows in filter(len, map(pd.read_parquet, parts)):
            vectors.add(entry, rows, np.stack(rows["vector"]))
            thumbnails = rows[["time_s", "thumbnail"]].dropna().itertuples(index=False)
            with database() as sql:
                sql.executemany("INSERT INTO thumbnails VALUES (?, ?, ?)", [(entry, *t) for t in thumbnails])


def _parts(job: EmbeddingJob, views: Sequence[View]) -> Iterator[Part]:
    """Group the sorted views that the job wants into parts that each take a short while to embed."""
    part: Part = {}
    wanted = (view for view in views if job.with_regions or view.region == WHOLE)
    for time_s, of_frame in groupby(wanted, key=lambda view: view.time_s):
        part[time_s] = {
            region: list(alike) for region, alike in groupby(of_frame, key=lambda view: view.region)
        }
        if sum(map(len, part.values())) >= _PICTURES_PER_PART:
            yield part
            part = {}
    if part:
        yield part


def _embedded(
    part: Part, frames: Iterator[tuple[float, Image.Image] | None], encoder: ImageTextEncoder
) -> pd.DataFrame:
    """Return a row for each view. The first of a frame's rows has its thumbnail."""
    thumbnails = {}
    groups = []

    def pictures() -> Iterator[Image.Image]:
        for time_s, regions in part.items():
            if frame := next(frames):
                thumbnails[time_s] = jpeg(frame[1])
                for region, views in regions.items():
                    groups.append(views)
                    yield cropped(frame[1], REGIONS[region])

    vectors = list(embed_all(encoder, pictures()))
    rows = [
        (*view, vector, thumbnails.pop(view.time_s, None))
        for views, vector in zip(groups, vectors, strict=True)
        for view in views
    ]
    return pd.DataFrame(rows, columns=[*View._fields, "vector", "thumbnail"])
