"""The recordings of one run, which it trains and scores on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

import pandas as pd

from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.library.ledger import DONE, FAILED, THE_RUN, Progress
from drivecap.library.recordings import Recording, logs_table, renamed, under_first_names
from drivecap.library.schemas import CAPTIONS, CLIPS, EVENTS, TABLES, Table
from drivecap.library.store import Store
from drivecap.maneuvers import KINDS
from drivecap.scene import Scene
from drivecap.slots import reading
from drivecap.tables import content_key, read_parquet, table


class Scenes(Mapping[str, Scene]):
    """Scenes by log id, each read from its source when asked for, and how far each has come."""

    def __init__(self, recordings: Iterable[Recording], store: Store) -> None:
        self.recordings = {recording.log_id: recording for recording in recordings}
        self._store = store

    @classmethod
    def of_latest_run(cls, store: Store) -> "Scenes":
        """Return the recordings that the latest run found under its PATH."""
        return cls((each for each in store.recordings().values() if each.run_source), store)

    def __getitem__(self, log_id: str) -> Scene:
        return self.recordings[log_id].readable_source().read()

    def __contains__(self, log_id: object) -> bool:
        return log_id in self.recordings

    def __iter__(self) -> Iterator[str]:
        return iter(self.recordings)

    def __len__(self) -> int:
        return len(self.recordings)

    @cached_property
    def logs(self) -> pd.DataFrame:
        """A row for each recording, with `unknown_kinds`, `unknown_stretches` and `is_perceived`."""
        detections = self.progress(EVENTS)
        unknown = [
            sorted(detections[log_id].details.get("unknown_kinds", KINDS) if log_id in detections else KINDS)
            for log_id in self
        ]
        stretches = [detections[log_id].unknown_stretches if log_id in detections else [] for log_id in self]
        return logs_table(self.recordings.values(), self._store.library).assign(
            unknown_kinds=pd.Series(unknown, dtype=object),
            unknown_stretches=pd.Series(stretches, dtype=object),
            is_perceived=[log_id in detections and "mount" in detections[log_id].details for log_id in self],
        )

    def progress(self, wanted: Table) -> dict[str, Progress]:
        """Return, by log id, how far each recording that has begun a table has come."""
        progress = self._store.progress(wanted.name)
        return {each.log_id: progress[each.id] for each in self.recordings.values() if each.id in progress}

    def finished(self, *tables: Table) -> "Scenes":
        """Return those of these scenes whose rows in all of `tables` are current."""
        done = [
            {i for i, progress in self.progress(each).items() if progress.state == DONE} for each in tables
        ]
        return self.only(log_id for log_id in self if all(log_id in ids for ids in done))

    def captioned(self) -> "Scenes":
        """Return those of these scenes whose captions are current, and all that they were made from."""
        return self.finished(CLIPS, EVENTS, CAPTIONS)

    def only(self, log_ids: Iterable[str]) -> "Scenes":
        """Return some of these scenes, in their order here."""
        wanted = set(log_ids)
        return Scenes((each for each in self.recordings.values() if each.log_id in wanted), self._store)

    def select(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of a library's table that are about these scenes."""
        return rows[rows["log_id"].isin(list(self.recordings))].reset_index(drop=True)

    def for_originals(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a user's rows with each `log_id` that names only a copy changed to its recording's name."""
        log_ids = defaultdict(set)
        for recording in self.recordings.values():
            for copy in recording.locations[1:]:
                for count in range(1, len(copy.path.parts)):
                    log_ids["/".join(copy.path.parts[-count:])].add(recording.log_id)
        originals = {name: min(ids) for name, ids in log_ids.items() if len(ids) == 1 and name not in self}
        # Where the user has rows for the recording itself too, those count.
        named = set(rows["log_id"])
        return rows.replace(
            {"log_id": {name: log_id for name, log_id in originals.items() if log_id not in named}}
        )

    def under_present_names(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return a run's stored rows with the names that their recordings have now."""
        return renamed(
            rows, rows["recording_id"].map({each.id: each.log_id for each in self.recordings.values()})
        )

    def for_keys(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Return rows in the form that keys are made from, which a new name does not change."""
        return under_first_names(rows, self.recordings.values())

    def is_current(self, wanted: Table) -> bool:
        """Tell whether every recording has been through the table's stage since its inputs last changed.

        One that failed there, or in a stage before it, has been through.
        """
        through = {i for i, progress in self.progress(wanted).items() if progress.state in (DONE, FAILED)}
        for earlier in wanted.inputs:
            through |= {i for i, progress in self.progress(earlier).items() if progress.state == FAILED}
        return bool(self) and through == set(self)

    def current_rows(self, wanted: Table) -> pd.DataFrame:
        """Return the run's examples or checkpoints, or no rows if they no longer follow from their inputs."""
        entry = self._store.entries(wanted.name).get(THE_RUN)
        if not (entry and self.is_current(CAPTIONS) and entry.key == self._key_of(wanted)):
            return table([], wanted.columns)
        rows = self._stored(wanted)
        return self.under_present_names(rows) if "recording_id" in rows else rows

    def note_as_current(self, written: Table) -> None:
        """Enter into the ledger that the run's examples or checkpoints were made from the present inputs."""
        self._store.save_progress(written.name, {THE_RUN: Progress(DONE, self._key_of(written))})

    def require(self, *tables: Table) -> None:
        """Refuse to go on from a table that is not current."""
        if stale := [each for each in tables if not self.is_current(each)]:
            raise InputError(
                f"The library has no current results of {stale[0].pipeline}; run that pipeline first."
            )

    def _key_of(self, source: Table) -> str:
        """Return a digest of what a table says of this run. For its own tables, that covers their inputs."""
        if source.name not in TABLES:
            return digest(
                content_key(self._stored(source).drop(columns=list(source.incidental))),
                [self._key_of(each) for each in source.inputs],
            )
        digests = self._store.digests(source)
        splits = self.select(self._store.rows(CLIPS, ["log_id", "split"]))["split"] if source is CLIPS else []
        return digest([digests.get(each.id) for each in self.recordings.values()], list(splits))

    def _stored(self, wanted: Table) -> pd.DataFrame:
        with reading(path := self._store.library.root / wanted.path, "run the finetuning pipeline"):
            return read_parquet(path, wanted.columns)
