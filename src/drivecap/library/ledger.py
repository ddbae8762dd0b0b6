"""The one record of freshness: for each recording and table, what the stored rows were made from.

A result is current while its slot is there and its inputs say what they said when it was made. So nothing
has to be marked when an input changes, and a change that is undone leaves the result current.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from drivecap.library.recordings import Recording
from drivecap.library.schemas import PROGRESS_COLUMNS
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.tables import joined, table

DONE, FAILED, STALE = "done", "failed", "stale"
# A table about the latest run has one row, under this in place of a recording's first name.
THE_RUN = ""

_SINCE_0_3 = ("incident", "swerve")
_UNSOUGHT = "an earlier release examined it; run `drivecap index`"


@dataclass(frozen=True)
class Progress:
    """How far one recording has come in one table."""

    state: str  # DONE, FAILED, or STALE once it is lost or its inputs have changed
    key: str = ""  # of its slot, if it has one
    details: dict[str, Any] = field(default_factory=dict)  # such as the settings that it was made with

    @cached_property
    def unknown_kinds(self) -> dict[str, str]:
        """The kinds that the detector could not tell anywhere in the recording, or did not know yet."""
        unsought = (
            ()
            if self.details.get("rates_risk")
            else set(_SINCE_0_3) - self.details.get("wordings", {}).keys()
        )
        return dict.fromkeys(sorted(unsought), _UNSOUGHT) | self.details["unknown_kinds"]

    @cached_property
    def unknown_stretches(self) -> list[UnknownStretch]:
        """The parts of the recording in which the detector could not tell some kinds."""
        stored = self.details.get("unknown_stretches", ())
        return [UnknownStretch(**stretch | {"kinds": tuple(stretch["kinds"])}) for stretch in stored]


def unknowns_of(findings: Findings) -> dict[str, Any]:
    """Return what the detector could not tell, as the details that are kept with its events."""
    return {
        "rates_risk": True,
        "unknown_kinds": findings.unknown_kinds,
        "unknown_stretches": [asdict(stretch) for stretch in findings.unknown_stretches],
    }


def entries_of(ledger: pd.DataFrame, name: str, recordings: Iterable[Recording]) -> dict[str, Progress]:
    """Return what the ledger says of the table `name`, by recording id.

    A recording that was changed in place is stale, and still has the details of what it was before.
    """
    ids = {THE_RUN: THE_RUN} | {recording.first_name: recording.id for recording in recordings}
    return {
        ids[row.first_name]: Progress(row.state, row.key, json.loads(row.details))
        if row.recording_id == ids[row.first_name]
        else Progress(STALE, "", json.loads(row.details))
        for row in ledger[ledger["table"] == name].itertuples()
        if row.first_name in ids
    }


def with_entries(
    ledger: pd.DataFrame, name: str, entries: Mapping[str, Progress], recordings: Mapping[str, Recording]
) -> pd.DataFrame:
    """Return the ledger with new entries, by recording id. One without details keeps those that it had."""
    is_own = ledger["table"] == name
    rows = {row[0]: row for row in ledger[is_own].itertuples(index=False, name=None)}
    for recording_id, progress in entries.items():
        first_name = recording_id and recordings[recording_id].first_name
        details = json.dumps(progress.details, sort_keys=True)
        if progress.state != DONE and not progress.details and first_name in rows:
            details = rows[first_name][-1]
        rows[first_name] = first_name, name, recording_id, progress.state, progress.key, details
    ledger = joined([ledger[~is_own], table(rows.values(), PROGRESS_COLUMNS)], PROGRESS_COLUMNS)
    return ledger.sort_values(["first_name", "table"], ignore_index=True)


def for_recordings(
    ledger: pd.DataFrame, recordings: Sequence[Recording], held: Sequence[Recording]
) -> pd.DataFrame:
    """Return the ledger of a library that is to hold `recordings` in place of `held`."""
    kept = ledger[ledger["first_name"].isin([THE_RUN, *(each.first_name for each in recordings)])]
    ledger = joined([kept, *_inherited(ledger, recordings, held)], PROGRESS_COLUMNS)
    return ledger.drop_duplicates(["first_name", "table"])


def _inherited(
    ledger: pd.DataFrame, recordings: Sequence[Recording], held: Sequence[Recording]
) -> Iterator[pd.DataFrame]:
    """Yield, for each copy that was changed into a recording of its own, its original's entries.

    They name the original's id, so they count as stale, and only pass the chosen settings on.
    """
    first_names = {recording.first_name for recording in held}
    by_place = {location.place: recording for recording in held for location in recording.locations}
    for recording in recordings:
        original = by_place.get(recording.locations[0].place)
        if original and recording.first_name not in first_names:
            yield ledger[ledger["first_name"] == original.first_name].assign(first_name=recording.first_name)
