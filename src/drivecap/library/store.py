"""The tables that cover every recording of a library, and how far each recording has come in them."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from drivecap.errors import DamagedError, NotFoundError
from drivecap.files import digest
from drivecap.library import stages
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import StageResult
from drivecap.library.ledger import DONE, STALE, Progress, entries_of, for_recordings, with_entries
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
from drivecap.library.spares import read_either, say_once, write_both
from drivecap.tables import Schema, joined, table

Value = TypeVar("Value")

# The stages whose slots hold what the tables' rows refer to.
_STAGE_OF = {
    CLIPS.name: stages.FRAMES,
    EVENTS.name: stages.EVENTS,
    FACTS.name: stages.FACTS,
}


class Store:
    """The reader and writer of a library's tables. What it has read stays in memory until the files change.

    The list of recordings rules: rows of a recording that it lacks are not read, and rows take their names
    from it. So a writer that is killed between two files leaves nothing that misleads.

    Facts and captions that the present clips and events do not bear out are kept in the table's spare alone,
    from which they return when they hold again.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self._in_memory: dict[Hashable, tuple[Any, Any]] = {}

    def recordings(self) -> dict[str, Recording]:
        """Return every recording by its id, in the order in which they entered."""

        def read() -> dict[str, Recording]:
            # A new library's first list is written before any entry.
            is_expected = len(self._ledger()) > 0
            logs = self._read(LOGS_PATH, LOG_COLUMNS, is_expected)
            return {recording.id: recording for recording in recordings_in(logs, self.library)}

        return self.remembered("recordings", [LOGS_PATH], read)

    def recording(self, recording_id: str) -> Recording:
        """Return one recording, or refuse an id that the library does not have."""
        if not (recording := self.recordings().get(recording_id)):
            raise NotFoundError("The library holds no such source.")
        return recording

    def rows(self, wanted: Table, columns: Sequence[str] = ()) -> pd.DataFrame:
        """Return a table's rows, or only some of its `columns`, for every recording."""
        names = ("recording_id", *columns) if columns else wanted.columns

        def read() -> pd.DataFrame:
            entries = self.entries(wanted.name).values()
            if wanted is not EVENTS and any("lost" in each.details for each in entries):
                say_once(
                    f"Some {wanted.name} of {self.library.root} are lost; `drivecap run PATH` restores them."
                )
            is_expected = any(each.state == DONE for each in entries)
            schema = {name: wanted.columns[name] for name in names}
            return self._in_step(self._read(wanted.path, schema, is_expected))

        return self.remembered((wanted.name, *columns), [LOGS_PATH, wanted.path], read).copy(deep=False)

    def entries(self, name: str) -> dict[str, Progress]:
        """Return what the ledger says of the table `name`, by recording id, whether or not it still holds."""
        return self.remembered(
            ("entries", name),
            [LOGS_PATH, PROGRESS_PATH],
            lambda: entries_of(self._ledger(), name, self.recordings().values()),
        )

    def progress(self, name: str) -> dict[str, Progress]:
        """Return how far each recording has come in the table `name`. One that never began is absent."""
        inputs = TABLES[name].inputs if name in TABLES else ()

        def read() -> dict[str, Progress]:
            recordings, entries = self.recordings(), self.entries(name)
            following = self._following(entries, *inputs)
            area = f"{self.library.root}/{_STAGE_OF[name].area}" if name in _STAGE_OF else ""

            def is_current(each: Recording, key: str) -> bool:
                is_lost = area and key and not os.path.exists(f"{area}/{each.folder}/{key}.parquet")  # noqa: PTH110
                return each.id in following and not is_lost

            return {
                each: its
                if its.state != DONE or is_current(recordings[each], its.key)
                else replace(its, state=STALE)
                for each, its in entries.items()
                if each in recordings
            }

        paths = [LOGS_PATH, PROGRESS_PATH, *(each.path for each in inputs)]
        return self.remembered(("progress", name), paths, read)

    def digests(self, source: Table) -> dict[str, str]:
        """Return a digest of what each recording's rows say, by recording id. One without rows is absent."""

        def read() -> dict[str, str]:
            rows = self.rows(source)
            lines = (
                rows.drop(columns=list(source.incidental)).to_json(orient="records", lines=True).split("\n")
            )
            places = rows.groupby("recording_id").indices
            return {str(each): digest([lines[place] for place in its]) for each, its in places.items()}

        return self.remembered(("digests", source.name), [LOGS_PATH, source.path], read)

    def with_inputs(self, target: Table, recording_id: str, progress: Progress) -> Progress:
        """Return an entry which says that a recording's rows were made from the present inputs."""
        made_from = {each.name: self.digests(each).get(recording_id, "") for each in target.inputs}
        return (
            replace(progress, details=progress.details | {"made_from": made_from}) if made_from else progress
        )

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
        held = list(self.recordings().values())
        # The ledger goes first, or a later recording of the same name could take its entries for its own.
        ledger = for_recordings(self._ledger(), recordings, held)
        if not ledger.equals(self._ledger()):
            self._write(PROGRESS_PATH, ledger, PROGRESS_COLUMNS)
        self._write(LOGS_PATH, logs_table(recordings, self.library), LOG_COLUMNS)
        names = {(recording.id, recording.log_id) for recording in recordings}
        for each in TABLES.values():
            stored = read_either(self.library, each.path, {"recording_id": "str", "log_id": "str"}, True)
            if stored is not None and not names.issuperset(stored.itertuples(index=False, name=None)):
                self._write(each.path, self.rows(each), each.columns, self._all_rows(each))
        for first_name in {each.first_name for each in held} - {each.first_name for each in recordings}:
            Cache(self.library).forget(first_name)

    def save(self, target: Table, result: StageResult) -> None:
        """Replace the rows of the recordings that `result` has finished. One that failed keeps its rows."""
        done = [each for each, progress in result.progress.items() if progress.state == DONE]
        entries = result.progress | {
            each: self.with_inputs(target, each, result.progress[each]) for each in done
        }
        earlier = self.entries(target.name)
        # After a kill, no entry may vouch for rows that were made under another key.
        if changing := [each for each in done if each in earlier and earlier[each].key != entries[each].key]:
            self.save_progress(target.name, dict.fromkeys(changing, Progress(STALE)))
        rows, spare = (
            self._in_step(joined([before[~before["recording_id"].isin(done)], result.rows], target.columns))
            for before in (self.rows(target), self._all_rows(target))
        )
        self._write(target.path, rows, target.columns, spare)
        self.save_progress(target.name, entries)
        if not target.inputs:
            self.withhold_what_is_untrue()

    def save_progress(self, name: str, entries: Mapping[str, Progress]) -> None:
        """Record progress in the table `name`, by recording id."""
        ledger = with_entries(self._ledger(), name, entries, self.recordings())
        self._write(PROGRESS_PATH, ledger, PROGRESS_COLUMNS)

    def withhold_what_is_untrue(self) -> None:
        """Keep in the facts and captions tables exactly those rows that the clips and events bear out."""
        for later in (FACTS, CAPTIONS):
            if not (entries := self.entries(later.name)):
                continue
            rows = self._all_rows(later)
            holds = rows["recording_id"].isin(self._following(entries, CLIPS, EVENTS))
            if later is CAPTIONS:
                unsure = ~holds & rows["recording_id"].isin(self._following(entries, CLIPS))
                holds[unsure] = still_true(rows[unsure], self.rows(EVENTS))
            if not (holds.all() and len(rows) == len(self.rows(later, ["log_id"]))):
                self._write(later.path, rows[holds], later.columns, rows)

    def _following(self, entries: Mapping[str, Progress], *inputs: Table) -> set[str]:
        """Return the recordings whose rows were made from what these inputs say now."""
        digests = {each.name: self.digests(each) for each in inputs if entries}
        return {
            each
            for each, its in entries.items()
            if all(
                its.details.get("made_from", {}).get(name) == now.get(each, "")
                for name, now in digests.items()
            )
        }

    def _all_rows(self, wanted: Table) -> pd.DataFrame:
        """Return a table's rows with those that are withheld."""
        rows = read_either(self.library, wanted.path, wanted.columns, True) if wanted.inputs else None
        return self.rows(wanted) if rows is None else self._in_step(rows)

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

    def _ledger(self) -> pd.DataFrame:
        return self.remembered("ledger", [PROGRESS_PATH], lambda: self._read(PROGRESS_PATH, PROGRESS_COLUMNS))

    def _read(self, path: str, schema: Schema, is_expected: bool = False) -> pd.DataFrame:
        rows = read_either(self.library, path, schema)
        if rows is None and is_expected:
            raise DamagedError(
                f"{self.library.root / path} is missing; run `drivecap index` to make it again."
            )
        return table([], schema) if rows is None else rows

    def _write(
        self, path: str, rows: pd.DataFrame, schema: Schema, spare: pd.DataFrame | None = None
    ) -> None:
        write_both(self.library, path, rows, schema, spare)
        self.forget()

    def forget(self) -> None:
        """Let go of all that was read, after a change that the files' times may not show."""
        self._in_memory.clear()
