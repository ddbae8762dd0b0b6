"""Writing moments as a table, as MP4 clips, or as OpenLABEL files."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import pandas as pd
from tqdm import tqdm

from drivecap.errors import InputError, describe
from drivecap.export.openlabel import openlabel
from drivecap.files import atomic, write_json
from drivecap.index.previews import Playback
from drivecap.library.store import Store
from drivecap.outputs import check_output_file, check_output_folder, table_of, writing_to
from drivecap.query.moments import Moment
from drivecap.tables import for_spreadsheets, table

Format = Literal["csv", "parquet", "mp4", "openlabel"]
TABLE_FORMATS = ("csv", "parquet")
_COLUMNS = {
    "source": "str",
    **dict.fromkeys(("start_s", "end_s", "score"), "float64"),
    **dict.fromkeys(("caption", "events", "why", "origin", "path", "camera", "match", "track_ids"), "str"),
}
_CLIP_SIDE_PX = 1920


def check_destination(path: Path, form: str, inputs: Iterable[Path] = ()) -> None:
    """Raise an InputError unless an export in this format may go to `path`, which is none of `inputs`."""
    if form not in TABLE_FORMATS:
        check_output_folder(path, must_be_empty=True)
    elif path.suffix.lower() != f".{form}":
        raise InputError(f"{path} must end in .{form}.")
    else:
        check_output_file(path, inputs, table_of(_COLUMNS))


def export(store: Store, moments: Sequence[Moment], path: Path, form: str) -> list[str]:
    """Write a table as one file, or the other formats as a folder. Return what was left out, and why."""
    check_destination(path, form)
    with writing_to(path):
        return _write(store, moments, path, form)


def _write(store: Store, moments: Sequence[Moment], path: Path, form: str) -> list[str]:
    if form in TABLE_FORMATS:
        with atomic(path) as scratch:
            if form == "csv":
                for_spreadsheets(_rows(moments)).to_csv(scratch, index=False)
            else:
                _rows(moments).to_parquet(scratch, index=False)
        return []
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as holder:
        (folder := Path(holder) / "export").mkdir()
        failures = (
            _write_clips(store, moments, folder) if form == "mp4" else _write_openlabel(moments, folder)
        )
        path.mkdir(exist_ok=True)
        for file in folder.iterdir():
            file.rename(path / file.name)
    return failures


def _rows(moments: Sequence[Moment]) -> pd.DataFrame:
    return table(
        (
            moment.model_dump()
            | {
                "events": "; ".join(
                    f"{e.kind} {e.side}".strip() + f" at {e.time_s:.1f} s" for e in moment.events
                ),
                "why": "; ".join(moment.why),
                "track_ids": "; ".join(moment.track_ids),
            }
            for moment in moments
        ),
        _COLUMNS,
    )


def _write_clips(store: Store, moments: Sequence[Moment], folder: Path) -> list[str]:
    written, failures = {}, []
    for number, moment in enumerate(tqdm(moments, "Writing clips", unit="clip", delay=2), 1):
        name = f"clip{number:04d}.mp4"
        try:
            playback = Playback(store, store.recording(moment.source_id), moment.camera)
            playback.write_stretch(folder / name, moment.start_s, moment.end_s, _CLIP_SIDE_PX)
            written[name] = moment
        except InputError as error:
            failures.append(f"{moment.source} at {moment.start_s:g} s: {describe(error)}")
    # The clips may be shared, so the folders of this machine stay out.
    rows = _rows(list(written.values())).drop(columns="path")
    rows.insert(0, "file_name", list(written))
    rows.to_json(folder / "metadata.jsonl", orient="records", lines=True, force_ascii=False)
    return failures


def _write_openlabel(moments: Sequence[Moment], folder: Path) -> list[str]:
    by_source = groupby(
        sorted(moments, key=lambda m: (m.source, m.source_id, m.start_s)), lambda m: m.source_id
    )
    for number, (_, group) in enumerate(by_source, 1):
        of_source = list(group)
        name = re.sub(r"[^A-Za-z0-9-]+", "_", of_source[0].source)[:60]
        write_json(folder / f"{number:04d}_{name}.json", openlabel(of_source))
    return []
