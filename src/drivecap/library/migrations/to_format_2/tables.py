"""Joining the latest run's tables and the search index's rows into tables that cover every recording."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from drivecap.library import stages
from drivecap.library.jobs import rows_of
from drivecap.library.ledger import DONE, FAILED, STALE
from drivecap.library.migrations.to_format_2.format_1 import RUN_TABLES, Format1, OldSource, indexed_copy
from drivecap.library.migrations.to_format_2.recordings import Converted
from drivecap.library.migrations.to_format_2.rereading import shifted
from drivecap.library.recordings import LOG_COLUMNS, Recording, logs_table, under_first_names
from drivecap.library.reviews import events_keys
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
from drivecap.tables import content_key, joined, table, write_parquet

_EMPTY = {"str": "", "object": (), "int64": 0, "bool": False}


def convert_tables(old: Format1, converted: Sequence[Converted], aside: Path) -> None:
    """Write format 2's tables under `aside`, at the paths that they will have in the library."""
    recordings = {each.recording: each.copies for each in converted}
    converter = _Converter(old)
    for each in converted:
        converter.add(each)
    tables = {name: joined(converter.parts[name], each.columns) for name, each in TABLES.items()}
    for name, rows in tables.items():
        write_parquet(aside / TABLES[name].path, rows, TABLES[name].columns)
    write_parquet(aside / LOGS_PATH, logs_table(recordings, old.library), LOG_COLUMNS)
    write_parquet(aside / PROGRESS_PATH, table(converter.progress, PROGRESS_COLUMNS), PROGRESS_COLUMNS)

    _convert_run_tables(old, recordings, tables, aside)


def _convert_run_tables(
    old: Format1,
    recordings: Mapping[Recording, list[OldSource]],
    tables: Mapping[str, pd.DataFrame],
    aside: Path,
) -> None:
    """Tie the tables about the latest run to its recordings, and to the tables that they were made from."""
    ids = {copy.name: each.id for each, copies in recordings.items() for copy in copies if copy.is_in_run}

    def write(path: str, rows: pd.DataFrame) -> None:
        rows.attrs = {}
        write_parquet(aside / path, rows, rows.dtypes.to_dict())

    def with_ids(rows: pd.DataFrame) -> pd.DataFrame:
        return rows.assign(recording_id=rows["log_id"].map(ids).fillna("").astype("str"))

    if "events" in old.run and old.run["events"].attrs.get("viewpoint"):
        write("03_primary/viewpoint_events.parquet", with_ids(old.run["events"]))
    in_run = (
        rows[rows["recording_id"].isin(list(ids.values()))] for rows in (tables["clips"], tables["captions"])
    )
    made_from = content_key(*(under_first_names(rows, recordings) for rows in in_run))
    # A run that had several copies of a recording may have trained on what it validated on.
    is_sound = len(set(ids.values())) == len(ids)
    for name in ("examples", "checkpoints"):
        if (old.library.root / (path := RUN_TABLES[name][0])).exists():
            rows = pd.read_parquet(old.library.root / path)
            rows = with_ids(rows) if name == "examples" else rows
            write(path, rows := rows.assign(made_from=made_from if name in old.run and is_sound else ""))
            made_from = content_key(rows)


class _Converter:
    """The gatherer of each recording's rows from the best place that format 1 has them in."""

    def __init__(self, old: Format1) -> None:
        self._old = old
        self.parts: dict[str, list[pd.DataFrame]] = {name: [] for name in TABLES}
        self.progress: list[tuple[str, ...]] = []

    def add(self, converted: Converted) -> None:
        """Convert one recording."""
        recording, source = converted.recording, converted.copies[0]
        indexed = indexed_copy(converted.copies)
        events = self._add_events(converted)
        texts = self._old.of_index("captions", indexed) if indexed else None
        clips, facts, captions = (self._old.of_run(each.name, source) for each in (CLIPS, FACTS, CAPTIONS))
        for each, rows in ((CLIPS, clips), (FACTS, facts), (CAPTIONS, captions)):
            if rows is not None:
                failed = source.name in self._old.run[each.name].attrs.get("failed", ())
                # Matching events to clips is quick, and now also notes which events each clip holds.
                state = STALE if each == FACTS else DONE
                self._note(
                    recording, each.name, FAILED if failed or (each == CLIPS and rows.empty) else state
                )
        if captions is None and texts is not None:
            clips, captions = self._earlier_captions(
                source, texts, clips, shifted(events, -converted.shift_s)
            )
        self._keep(recording, CLIPS, None if clips is None else shifted(clips, converted.shift_s))
        self._keep(recording, FACTS, facts)
        if captions is not None and len(captions):
            if "start_s" not in captions and clips is not None:
                captions = captions.merge(clips[["clip_id", "start_s", "end_s"]], on="clip_id")
            captions = rows_of(recording, shifted(captions, converted.shift_s))
            self._keep(recording, CAPTIONS, captions.assign(events_key=events_keys(captions, events)))
        if indexed:
            self._note(recording, "index", DONE, {"camera": indexed.camera} | self._regions(indexed))

    def _add_events(self, converted: Converted) -> pd.DataFrame:
        recording, events = converted.recording, converted.events
        if events is None:
            run = self._old.run.get(EVENTS.name)
            if converted.copies[0].is_in_run and run is not None and not run.attrs.get("viewpoint"):
                self._note(recording, EVENTS.name, FAILED)
            return table([], EVENTS.columns)
        # Settings of None say that they were not the defaults, and are not known.
        settings = {} if events.has_default_settings else {"settings": None}
        self._note(recording, EVENTS.name, DONE, {"recording_id": recording.id} | events.details | settings)
        return self._keep(recording, EVENTS, events.rows)

    def _earlier_captions(
        self, source: OldSource, texts: pd.DataFrame, clips: pd.DataFrame | None, events: pd.DataFrame
    ) -> tuple[pd.DataFrame | None, pd.DataFrame]:
        """The index had one text for each clip of an earlier run. That run's stored rows have the rest."""
        captions, facts, windows = (
            self._old.cached(s.area, source) for s in (stages.CAPTIONS, stages.FACTS, stages.FRAMES)
        )
        if captions is None or windows is None or not set(texts["text"]) <= set(captions["text"]):
            clip_ids = [f"@{start_s:.1f}" for start_s in texts["start_s"]]
            return clips, texts.assign(
                clip_id=clip_ids, origin=source.origin, variant="unknown", verdict="unverified"
            )
        captions = captions.merge(windows[["clip_id", "start_s", "end_s"]], on="clip_id")
        if facts is not None:
            captions = captions[
                ~captions["clip_id"].isin(list(_clips_with_lost_events(facts, windows, events)))
            ]
        return windows.assign(origin=source.origin) if clips is None else clips, captions

    def _regions(self, indexed: OldSource) -> dict[str, str]:
        """Return the `index.regions` that its vectors were made with, where that was not the default."""
        keys = self._vector_keys.get(indexed.index_id, set())
        without, with_regions = indexed.vector_keys("")
        if indexed.format == "video":
            return {"regions": "none"} if keys & {without, with_regions} == {without} else {}
        return {"regions": "all"} if with_regions in keys else {}

    @cached_property
    def _vector_keys(self) -> dict[str, set[str]]:
        entries = self._old.indexed("SELECT source_id, key FROM entries WHERE live")
        return entries.groupby("source_id")["key"].agg(set).to_dict() if len(entries) else {}

    def _keep(self, recording: Recording, target: Table, rows: pd.DataFrame | None) -> pd.DataFrame:
        if rows is None or rows.empty:
            return table([], target.columns)
        rows = rows_of(recording, rows)
        rows.attrs = {}
        lacking = {
            name: [_EMPTY.get(dtype)] * len(rows)
            for name, dtype in target.columns.items()
            if name not in rows
        }
        self.parts[target.name].append(rows := rows.assign(**lacking).astype(dict(target.columns)))
        return rows

    def _note(
        self, recording: Recording, name: str, state: str, details: dict[str, Any] | None = None
    ) -> None:
        self.progress.append((recording.first_name, name, recording.id, state, "", json.dumps(details or {})))


def _clips_with_lost_events(facts: pd.DataFrame, clips: pd.DataFrame, events: pd.DataFrame) -> Iterator[str]:
    """Format 1 kept the captions of events that later settings no longer found."""
    starts_s = dict(zip(clips["clip_id"], clips["start_s"], strict=True))
    for fact in facts.itertuples():
        alike = events[(events["kind"] == fact.kind) & (events["track_id"] == fact.track_id)]
        if not ((alike["time_s"] - starts_s.get(fact.clip_id, 0) - fact.time_s).abs() <= 1).any():
            yield fact.clip_id
