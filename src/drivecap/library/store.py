"""The one store: tables that cover every recording of a library, and how far each recording has come."""

import json
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import pandas as pd

from drivecap.errors import InputError, NotFoundError, describe
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import DONE, FAILED, STALE, Progress, StageResult
from drivecap.library.recordings import LOG_COLUMNS, Recording, logs_table, recordings_in, renamed
from drivecap.library.reviews import still_true
from drivecap.library.schemas import (
    CAPTIONS,
    CLIPS,
    EVENTS,
    FACTS,
    LOGS_PATH,
    PROGRESS_COLUMNS,
    PROGRESS_PATH,
    TABLES,
    Table,
)
from drivecap.tables import Schema, content_key, joined, read_parquet, table, write_parquet

Value = TypeVar("Value")

# A change in only these columns leaves the tables that follow as they are.
_WITHOUT_BEARING = ["log_id", "clip_id", "picture", "split"]


class Store:
    """Reads and writes a library's tables. What it has read stays in memory until the files change.

    The list of recordings rules: rows of a recording that it lacks are not read, and rows take their names
    from it. So a writer that is killed between two files leaves nothing that misleads.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self._in_memory: dict[Hashable, tuple[Any, Any]] = {}

    def recordings(self) -> dict[str, Recording]:
        """Return every recording by its id, in the order in which they entered."""

        def read() -> dict[str, Recording]:
            logs = self._read(LOGS_PATH, LOG_COLUMNS)
            return {recording.id: recording for recording in recordings_in(logs, self.library)}

        return self.remembered("recordings", [LOGS_PATH], read)

    def recording(self, recording_id: str) -> Recording:
        """Return one recording, or refuse an id that the library does not have."""
        if not (recording := self.recordings().get(recording_id)):
            raise NotFoundError("The library holds no such source.")
        return recording

    def rows(self, wanted: Table, columns: Sequence[str] = ()) -> pd.DataFrame:
        """Return a table's rows, or only some of its `columns`, for every recording."""
        schema = (
            {name: wanted.columns[name] for name in ("recording_id", *columns)} if columns else wanted.columns
        )
        return self.remembered(
            (wanted.name, *columns),
            [LOGS_PATH, wanted.path],
            lambda: self._in_step(self._read(wanted.path, schema)),
        ).copy(deep=False)

    def progress(self, name: str) -> dict[str, Progress]:
        """Return, by recording id, how far each has come in the table `name`. One that never began is absent.

        A recording that was changed in place is stale, and still has the details of what it was before.
        """

        def read() -> dict[str, Progress]:
            ids = {recording.first_name: recording.id for recording in self.recordings().values()}
            rows = self._read(PROGRESS_PATH, PROGRESS_COLUMNS)
            return {
                ids[row.first_name]: Progress(
                    row.state if row.recording_id == ids[row.first_name] else STALE,
                    row.key if row.recording_id == ids[row.first_name] else "",
                    json.loads(row.details),
                )
                for row in rows[rows["table"] == name].itertuples()
                if row.first_name in ids
            }

        return self.remembered(("progress", name), [LOGS_PATH, PROGRESS_PATH], read)

    def remembered(
        self, name: Hashable, paths: Sequence[str], make: Callable[[], Value], also: Any = None
    ) -> Value:
        """Return what `make` gave last time, unless `also` or a file at one of `paths` has changed."""
        files = [self.library.root / path for path in paths]
        stats = [file.stat() if file.exists() else None for file in files]
        state = [stat and (stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats], also
        known = self._in_memory.get(name)
        if known is None or known[0] != state:
            known = self._in_memory[name] = state, make()
        return known[1]

    def save_recordings(self, recordings: Sequence[Recording]) -> None:
        """Make the library hold exactly these recordings. The rows and pictures of the others are deleted."""
        first_names = {recording.first_name for recording in recordings}
        leaving = {recording.first_name for recording in self.recordings().values()} - first_names
        # Progress goes first, or a later recording of the same name could take it for its own.
        stored = self._read(PROGRESS_PATH, PROGRESS_COLUMNS)
        progress = joined(
            [stored[stored["first_name"].isin(first_names)], *self._inherited(recordings, stored)],
            PROGRESS_COLUMNS,
        )
        if not progress.equals(stored):
            self._write(PROGRESS_PATH, progress.drop_duplicates(["first_name", "table"]), PROGRESS_COLUMNS)
        self._write(LOGS_PATH, logs_table(recordings, self.library), LOG_COLUMNS)
        names = {(recording.id, recording.log_id) for recording in recordings}
        for each in TABLES.values():
            stored = self._read(each.path, {"recording_id": "str", "log_id": "str"}).drop_duplicates()
            if not names.issuperset(stored.itertuples(index=False, name=None)):
                self._write(each.path, self.rows(each), each.columns)
        for first_name in leaving:
            Cache(self.library).forget(first_name)

    def save(self, target: Table, result: StageResult) -> None:
        """Replace the rows of the recordings that `result` has finished, and retire what was made from them.

        A recording that failed keeps the rows that it had.
        """
        done = {recording_id for recording_id, progress in result.progress.items() if progress.state == DONE}
        before = self.rows(target)
        changed = self._changed(target, before, result, done)
        if changed:
            self.save_progress(
                {name: dict.fromkeys(changed, Progress(STALE)) for name in (target.name, *target.made_into)}
            )
            self._retire(target, result.rows, changed)
        rows = joined([before[~before["recording_id"].isin(done)], result.rows], target.columns)
        self._write(target.path, self._in_step(rows), target.columns)
        self.save_progress({target.name: result.progress})

    def save_progress(self, updates: Mapping[str, Mapping[str, Progress]]) -> None:
        """Record progress, by table and recording id. Work that is not done keeps its earlier details."""
        stored = self._read(PROGRESS_PATH, PROGRESS_COLUMNS).to_dict("records")
        rows = {(row["first_name"], row["table"]): row for row in stored}
        recordings = self.recordings()
        for name, by_recording in updates.items():
            for recording_id, progress in by_recording.items():
                place = recordings[recording_id].first_name, name
                if progress.state == DONE:
                    details = json.dumps(progress.details, sort_keys=True)
                elif place in rows or progress.state == FAILED:
                    details = rows.get(place, {}).get("details", "{}")
                else:
                    continue
                values = (*place, recording_id, progress.state, progress.key, details)
                rows[place] = dict(zip(PROGRESS_COLUMNS, values, strict=True))
        self._write(
            PROGRESS_PATH, table((rows[place] for place in sorted(rows)), PROGRESS_COLUMNS), PROGRESS_COLUMNS
        )

    def _inherited(self, recordings: Sequence[Recording], progress: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """Yield, for each copy that was changed into a recording of its own, its original's progress.

        Its rows name the original's id, so they count as stale, and only pass the chosen settings on.
        """
        held = self.recordings().values()
        first_names = {recording.first_name for recording in held}
        by_place = {location.place: recording for recording in held for location in recording.locations}
        for recording in recordings:
            if recording.first_name not in first_names and (
                original := by_place.get(recording.locations[0].place)
            ):
                yield progress[progress["first_name"] == original.first_name].assign(
                    first_name=recording.first_name
                )

    def _changed(
        self, target: Table, before: pd.DataFrame, result: StageResult, done: Collection[str]
    ) -> set[str]:
        """Return the recordings whose new rows say something else than the old ones."""
        progress = self.progress(target.name)
        unsure = {each for each in done if progress.get(each) != result.progress[each]}

        def keys(rows: pd.DataFrame) -> dict[str, str]:
            rows = rows[rows["recording_id"].isin(unsure)]
            telling = rows[[name for name in target.columns if name not in _WITHOUT_BEARING]]
            return {each: content_key(own) for each, own in telling.groupby("recording_id")}

        old, new = keys(before), keys(result.rows)
        return {each for each in unsure if old.get(each) != new.get(each)}

    def _retire(self, target: Table, new_rows: pd.DataFrame, changed: Collection[str]) -> None:
        """Delete the facts and captions that the new clips or events do not bear out."""
        if target not in (CLIPS, EVENTS):
            return
        facts, captions = self.rows(FACTS), self.rows(CAPTIONS)
        if (is_stale := facts["recording_id"].isin(changed)).any():
            self._write(FACTS.path, facts[~is_stale], FACTS.columns)
        is_stale = captions["recording_id"].isin(changed)
        if target == EVENTS:
            is_stale[is_stale] = ~still_true(captions[is_stale], new_rows)
        if is_stale.any():
            self._write(CAPTIONS.path, captions[~is_stale], CAPTIONS.columns)

    def _in_step(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows of the recordings that are held, in their order and under their names."""
        recordings = self.recordings()
        order = rows["recording_id"].map(
            {recording_id: place for place, recording_id in enumerate(recordings)}
        )
        rows = rows.loc[order.dropna().sort_values(kind="stable").index].reset_index(drop=True)
        if "log_id" not in rows:
            return rows
        return renamed(rows, rows["recording_id"].map({each.id: each.log_id for each in recordings.values()}))

    def _read(self, path: str, schema: Schema) -> pd.DataFrame:
        try:
            return read_parquet(self.library.root / path, schema)
        except (OSError, ValueError) as error:
            cause = describe(error)[:200].rstrip(".")
            raise InputError(f"{self.library.root / path} cannot be read ({cause}).") from error

    def _write(self, path: str, rows: pd.DataFrame, schema: Schema) -> None:
        write_parquet(self.library.root / path, rows, schema)
        self._in_memory.clear()
