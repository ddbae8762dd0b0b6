"""The export of moments as a table, or as a folder of clips, frames, labels or scenarios."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from drivecap.errors import InputError, describe
from drivecap.files import remove_abandoned, scratch_folder, staged, write_json
from drivecap.library.outputs import check_output_file, check_output_folder, table_of, writing_to
from drivecap.progress import progress_bar
from drivecap.reports.export import fiftyone
from drivecap.reports.export.detections import FrameDataset
from drivecap.reports.export.geojson import write_geojson
from drivecap.reports.export.openlabel import openlabel
from drivecap.reports.export.road_users import has_estimated_tracks, road_users_between, with_boxes
from drivecap.reports.export.table import MOMENT_COLUMNS, moment_rows
from drivecap.reports.pages.moments_page import render_moments
from drivecap.scene.scene import FRONT
from drivecap.searching.facts.matches import Facts
from drivecap.searching.index.previews import Playback
from drivecap.searching.moments import Moment
from drivecap.tables import for_spreadsheets, table

Format = Literal[
    "csv", "parquet", "geojson", "html", "mp4", "openlabel", "fiftyone", "openscenario", "coco", "yolo"
]
FILE_FORMATS = ("csv", "parquet", "geojson", "html")
_CLIP_SIDE_PX = 1920
_ANY_SIDE_PX = 16_384


def check_destination(path: Path, form: str, inputs: Iterable[Path] = ()) -> None:
    """Raise an InputError unless an export in this format may go to `path`, which is none of `inputs`."""
    if form not in FILE_FORMATS:
        # A killed export to `.` leaves its scratch there.
        remove_abandoned(path.parent)
        check_output_folder(path, must_be_empty=True)
    elif path.suffix.lower() != f".{form}":
        raise InputError(f"{path} must end in .{form}.")
    else:
        check_output_file(path, inputs, table_of(MOMENT_COLUMNS, extra="tag_"))


def export(
    facts: Facts,
    moments: Sequence[Moment],
    path: Path,
    form: str,
    with_paths: bool = False,
    by: str | None = None,
    tiles: str | None = None,
) -> list[str]:
    """Write a table or a page as one file, or the other formats as a folder. Return each failure.

    An export names the places of sources on this machine only `with_paths`, since it may be shared.
    A page groups the moments `by` a tag, and draws its map on `tiles`.
    """
    check_destination(path, form)
    with writing_to(path):
        if form in FILE_FORMATS:
            with staged(path) as scratch:
                if form == "html":
                    scratch.write_text(render_moments(facts.contents, moments, by, tiles), encoding="utf-8")
                elif form == "csv":
                    for_spreadsheets(_rows(facts, moments, with_paths)).to_csv(scratch, index=False)
                elif form == "geojson":
                    write_geojson(scratch, [_rows(facts, moments, with_paths)])
                else:
                    _rows(facts, moments, with_paths).to_parquet(scratch, index=False)
            return []
        with scratch_folder(path.parent) as folder:
            writer = _Folder(facts, moments, folder, with_paths)
            getattr(writer, form)()
            if len(writer.failures) == len(moments):
                raise InputError(f"No moment could be exported. {writer.failures[0].rstrip('.')}.")
            path.mkdir(exist_ok=True)
            for file in folder.iterdir():
                file.rename(path / file.name)
        return writer.failures


class _Folder:
    """A writer with a method for each format that is a folder. A failure costs only its own moment."""

    def __init__(self, facts: Facts, moments: Sequence[Moment], folder: Path, with_paths: bool) -> None:
        self._facts = facts
        self._store = facts.contents.store
        self._moments = moments
        self._folder = folder
        self._with_paths = with_paths
        self.failures: list[str] = []

    def mp4(self) -> None:
        written = dict(self._each("clip", lambda name, moment: self._clip(f"{name}.mp4", moment)))
        rows = _rows(self._facts, list(written.values()), self._with_paths)
        rows.insert(0, "file_name", [f"{name}.mp4" for name in written])
        rows.to_json(self._folder / "metadata.jsonl", orient="records", lines=True, force_ascii=False)

    def fiftyone(self) -> None:
        def write(name: str, moment: Moment) -> None:
            road_users = self._road_users_of(moment, as_shown=True)
            times_s = self._clip(f"data/{name}.mp4", moment)
            labels = fiftyone.video_labels(
                moment, times_s, road_users if moment.camera == FRONT else road_users[:0]
            )
            write_json(self._folder / "labels" / f"{name}.json", labels)

        write_json(self._folder / "manifest.json", fiftyone.manifest(list(dict(self._each("clip", write)))))

    def coco(self) -> None:
        self._frames().write_coco()

    def yolo(self) -> None:
        self._frames().write_yolo()

    def openscenario(self) -> None:
        from drivecap.reports.export.openscenario import write_scenario

        def write(name: str, moment: Moment) -> None:
            write_scenario(
                self._store.recording(moment.source_id).scene(), moment, self._folder / f"{name}.xosc"
            )

        list(self._each("scenario", write))

    def openlabel(self) -> None:
        in_order = sorted(self._moments, key=lambda moment: (moment.source, moment.source_id, moment.start_s))
        for number, (source_id, group) in enumerate(groupby(in_order, lambda moment: moment.source_id), 1):
            moments = list(group)
            try:
                road_users = pd.concat(map(self._road_users_of, moments)).drop_duplicates(
                    ["track_id", "tick"]
                )
                size_px = self._size_px(source_id, with_boxes(road_users))
                are_estimates = has_estimated_tracks(self._store, self._store.recording(source_id))
            except InputError as error:
                self.failures += [_failure(moment, error) for moment in moments]
                continue
            if are_estimates:
                road_users = road_users.assign(x_m=np.nan)
            tagged = moments[0].path if self._with_paths else moments[0].source
            name = re.sub(r"[^A-Za-z0-9-]+", "_", moments[0].source)[:60]
            write_json(
                self._folder / f"{number:04d}_{name}.json", openlabel(moments, road_users, size_px, tagged)
            )

    def _each(self, what: str, write: Callable[[str, Moment], object]) -> Iterator[tuple[str, Moment]]:
        for number, moment in enumerate(
            progress_bar(self._moments, f"Writing {what}s", unit=what, delay=2), 1
        ):
            try:
                write(name := f"{what}{number:04d}", moment)
                yield name, moment
            except InputError as error:
                self.failures.append(_failure(moment, error))

    def _frames(self) -> FrameDataset:
        dataset = FrameDataset(self._store, self._folder)
        list(self._each("moment", dataset.add))
        return dataset

    def _clip(self, name: str, moment: Moment) -> np.ndarray:
        playback = Playback(self._store, self._store.recording(moment.source_id), moment.camera)
        if not any(
            start_s <= moment.end_s and moment.start_s < end_s
            for start_s, end_s in playback.filmed_stretches()
        ):
            raise InputError(f"There is no frame between {moment.start_s:.1f} and {moment.end_s:.1f} s.")
        return playback.write_stretch(self._folder / name, moment.start_s, moment.end_s, _CLIP_SIDE_PX)

    def _road_users_of(self, moment: Moment, as_shown: bool = False) -> pd.DataFrame:
        recording = self._store.recording(moment.source_id)
        return road_users_between(self._store, recording, moment.start_s, moment.end_s, as_shown)

    def _size_px(self, source_id: str, boxed: pd.DataFrame) -> tuple[int, int] | None:
        if boxed.empty:
            return None
        recording = self._store.recording(source_id)
        if camera := recording.scene().cameras.get(FRONT):
            return camera.width_px, camera.height_px
        return Playback(self._store, recording, FRONT).frame_at(boxed["time_s"].iat[0], _ANY_SIDE_PX).size


def _rows(facts: Facts, moments: Sequence[Moment], with_paths: bool) -> pd.DataFrame:
    rows = table(moment_rows(facts, moments), MOMENT_COLUMNS)
    names = dict.fromkeys(name for each in facts.contents.tags.values() for name in each)
    rows = rows.assign(
        **{f"tag_{it}": pd.array([each.tags.get(it) for each in moments], "str") for it in names}
    )
    return rows if with_paths else rows.drop(columns="path")


def _failure(moment: Moment, error: InputError) -> str:
    return f"{moment.source} at {moment.start_s:g} s: {describe(error)}"
