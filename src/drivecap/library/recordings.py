"""A recording: one drive or video, known by its content wherever it lies and whatever it is called."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from drivecap.errors import InputError, NotFoundError
from drivecap.library.cache import recording_folder
from drivecap.library.folder import Library
from drivecap.library.open_scenes import OpenScenes
from drivecap.scene import Scene
from drivecap.scene.world import WallClock
from drivecap.sources import Source
from drivecap.tables import table

REAL, SYNTHETIC, RENDERED = "real", "synthetic", "rendered"
CLOCK_COLUMNS = {"start_time": "str", "clock_guess": "str"}  # Release 0.2 lacked these.
LOG_COLUMNS = {
    **dict.fromkeys(("log_id", "path", "format", "fingerprint"), "str"),
    "duration_s": "float64",
    **dict.fromkeys(("origin", "recording_id", "member", "copies"), "str"),
    **dict.fromkeys(("checksum", "first_id", "first_name", "run_source"), "str"),
    "clock_start_s": "float64",
    **CLOCK_COLUMNS,
}
_OPEN_SCENES = OpenScenes()


@dataclass(frozen=True)
class Location:
    """One place where a recording's files lie."""

    path: Path
    format: str
    member: str
    fingerprint: str  # of the files' names, sizes and times, when their content was last checked

    @classmethod
    def of(cls, source: Source) -> "Location":
        """Describe where `source` lies now."""
        return cls(source.path, source.format, source.member, source.fingerprint())

    @property
    def place(self) -> tuple[Path, str]:
        """The path and member, which are the same for one source at different times."""
        return self.path, self.member

    @property
    def name(self) -> str:
        """The name of a source here, unless another one has it too."""
        return self.member or self.path.name

    def source(self, log_id: str) -> Source:
        """Return the source that lies here, under the name `log_id`."""
        return Source(log_id, self.path, self.format, self.member)

    @property
    def is_unchanged(self) -> bool:
        """Whether its files still have the sizes and times that they had."""
        return self.source("").fingerprint() == self.fingerprint

    @property
    def is_reachable(self) -> bool:
        """Whether any of its files is there."""
        try:
            return bool(self.source("").files())
        except OSError:
            return False


@dataclass(frozen=True)
class Recording:
    """A log or video that the library holds. Copies are one recording, and changed content is a new one."""

    id: str
    log_id: str  # its name now, which no other recording of the library has
    locations: tuple[Location, ...]  # the one in use, and then its copies
    checksum: str  # of its files' content; empty until they have been reached
    # A recording that is changed in place passes these two on to the one that it becomes.
    first_id: str
    first_name: str  # its stored results and its split go by this, so that a new name changes neither
    duration_s: float = 0.0
    origin: str = ""
    clock_start_s: float = 0.0
    run_source: str = ""  # the PATH of the latest run, if that run found it
    start_time: str = ""  # ISO 8601, if the source tells it
    clock_guess: str = ""  # what that was guessed from, unless it is sure

    @property
    def wall_clock(self) -> WallClock | None:
        """The date and time at its time 0."""
        return WallClock.parse(self.start_time, self.clock_guess) if self.start_time else None

    @property
    def source(self) -> Source:
        """The source in use."""
        return self.locations[0].source(self.log_id)

    @property
    def folder(self) -> str:
        """The name of its subfolder in each stage's area."""
        return recording_folder(self.first_name)

    @property
    def is_reachable(self) -> bool:
        """Whether its files are there, at any of its locations."""
        return any(location.is_reachable for location in self.locations)

    def readable_source(self) -> Source:
        """Return a source that still holds this recording, or say why there is none."""
        for location in self.locations:
            if location.is_unchanged:
                return location.source(self.log_id)
        if not self.locations[0].is_reachable:
            raise NotFoundError(f"{self.source.path} is no longer there.")
        raise InputError(
            f"{self.source.path} has changed; run `drivecap index`, or the pipelines on its PATH, again."
        )

    def scene(self) -> Scene:
        """Read the recording. The latest few stay in memory."""
        source = self.readable_source()
        return _OPEN_SCENES.get((source, self.id), source.read)


def origin_of(scene: Scene) -> str:
    """Say whether a scene's frames are real, synthetic, or have to be rendered."""
    return RENDERED if not scene.footage else SYNTHETIC if scene.synthetic else REAL


def renamed(rows: pd.DataFrame, log_ids: pd.Series | str) -> pd.DataFrame:
    """Return `rows` under other log names. A clip's id holds its log's name, and follows."""
    rows = rows.assign(log_id=log_ids).astype({"log_id": "str"})
    if "clip_id" in rows and len(rows):
        rows["clip_id"] = rows["log_id"] + "@" + rows["clip_id"].str.extract(r"([^@]*)$")[0]
    return rows


def under_first_names(rows: pd.DataFrame, recordings: Iterable[Recording]) -> pd.DataFrame:
    """Return `rows` in the form that keys are made from, which a move or a new name does not change."""
    first_names = {recording.log_id: recording.first_name for recording in recordings}
    return renamed(rows, rows["log_id"].map(first_names))


def logs_table(recordings: Iterable[Recording], library: Library) -> pd.DataFrame:
    """Return a row for each recording, with the columns of LOG_COLUMNS."""

    def row(recording: Recording) -> dict[str, Any]:
        in_use, *copies = (
            vars(location) | {"path": library.stored_path(location.path)} for location in recording.locations
        )
        return vars(recording) | in_use | {"recording_id": recording.id, "copies": json.dumps(copies)}

    return table(map(row, recordings), LOG_COLUMNS)


def recordings_in(logs: pd.DataFrame, library: Library) -> Iterator[Recording]:
    """Yield the recordings that `logs_table` described."""
    plain = [field.name for field in fields(Recording) if field.name in LOG_COLUMNS]
    for row in logs.fillna(dict.fromkeys(CLOCK_COLUMNS, "")).to_dict("records"):
        locations = tuple(
            Location(library.root / place["path"], place["format"], place["member"], place["fingerprint"])
            for place in (row, *json.loads(row["copies"]))
        )
        yield Recording(row["recording_id"], locations=locations, **{name: row[name] for name in plain})


def without_locations(recording: Recording, lost: Iterable[Location]) -> Recording | None:
    """Return the recording less some of its locations, or None if it has none left."""
    places = {location.place for location in lost}
    kept = tuple(location for location in recording.locations if location.place not in places)
    if not kept:
        return None
    name = recording.log_id if kept[0] == recording.locations[0] else kept[0].name
    return replace(recording, log_id=name, locations=kept)
