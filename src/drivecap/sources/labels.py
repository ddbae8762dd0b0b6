"""A user's labels: timed events, or just which kinds each log holds."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.scene import EGO
from drivecap.sources.limits import MAX_LOG_DURATION_S
from drivecap.sources.tabular.headers import name_key, snake_case
from drivecap.sources.tabular.tables import CellTable, read_table

MAIN_KINDS = ("lane_change", "cut_in", "cut_out")

LABEL_COLUMNS = {
    "log_id": ("log", "log_name", "scenario_id", "scenario"),
    "kind": ("kinds", "event", "events", "event_type", "maneuver", "manoeuvre", "label", "type"),
    "track_id": ("track", "track_uuid"),
    "side": (),
    "time_s": ("seconds", "t"),
    "start_s": ("start_time", "time_start", "t_start", "begin"),
    "end_s": ("end_time", "time_end", "t_end"),
    "clear": (),
    **dict.fromkeys(MAIN_KINDS, ()),
}
_UNDER_WAY_S = 5.0
_YES = ("true", "yes", "y", "t", "x", "1", "1.0", "1,0")
_NO = ("false", "no", "n", "f", "0", "0.0", "0,0")
_SIDES = {"left": "left", "l": "left", "right": "right", "r": "right", "": ""}
_SPELLINGS = {
    **{name_key(kind) + plural: kind for kind in MAIN_KINDS for plural in ("", "s")},
    **dict.fromkeys(("none", "nothing", "noevent", "noevents"), ""),
}


def read_labels(path: Path) -> pd.DataFrame:
    """Return a table with a row for each label: `log_id`, `kind`, `track_id`, `side`, `time_s`, `clear`.

    What the file does not say is "" or NaN, and `clear` is then true. A row whose `kind` is "" marks a log as
    holding nothing. Either every row with a kind has a time, or none has. A file that gives `start_s`
    and `end_s` in place of times keeps those two columns, and `time_s` is then halfway between them.
    """
    table = read_table(path, LABEL_COLUMNS, ["log_id"], typed=True)
    if not len(table):
        raise InputError(f"{path.name} has a header and no labels")
    table.refuse(table.text("log_id") == "", "log_id", "but every row needs the name of its log")
    kinds = _listed_kinds(table) if "kind" in table else _ticked_kinds(table)
    side = table.words("side").map(_SIDES)
    table.refuse(side.isna(), "side", "but must be left, right or empty")
    track_id = table.text("track_id").mask(table.words("track_id") == "", "")
    times_s = _times_s(table, np.array([bool(row) for row in kinds]))
    labels = pd.DataFrame(
        {
            "log_id": table.text("log_id"),
            "kind": [row or [""] for row in kinds],
            "track_id": track_id.mask(track_id.str.lower() == EGO, EGO),
            "side": side,
            "time_s": times_s.pop("time_s"),
            "clear": _yes(table, "clear") | (table.words("clear") == ""),
            **times_s,
        }
    )
    return labels.explode("kind", ignore_index=True).astype({"kind": str, "side": str})


def _kind(typed: str) -> str:
    return _SPELLINGS.get(name_key(typed), snake_case(typed))


def _listed_kinds(table: CellTable) -> list[list[str]]:
    return [list(filter(None, map(_kind, re.split(r"[,;|+/&\n]", cell)))) for cell in table.words("kind")]


def _ticked_kinds(table: CellTable) -> list[list[str]]:
    """Return each row's kinds from a table that has a yes/no column for each kind."""
    ticked = {
        _kind(column): _yes(table, column).to_numpy()
        for column in table.cells
        if _kind(column) in MAIN_KINDS
        or (column not in LABEL_COLUMNS and table.words(column).isin(("", *_YES, *_NO)).all())
    }
    if not ticked:
        raise InputError(f"{table.path.name} needs a column named kind, or a yes/no column for each kind")
    return [[kind for kind in ticked if kind and ticked[kind][row]] for row in range(len(table))]


def _yes(table: CellTable, column: str) -> pd.Series:
    words = table.words(column)
    table.refuse(~words.isin(("", *_YES, *_NO)), column, "but must be yes or no")
    return words.isin(_YES)


def _times_s(table: CellTable, has_kind: np.ndarray) -> dict[str, np.ndarray]:
    """Return the column `time_s`, and also `start_s` and `end_s` if the times come from those."""
    time_s = _checked_times_s(table, "time_s", has_kind)
    if not np.isnan(time_s).all():
        return {"time_s": time_s}
    start_s = _checked_times_s(table, "start_s", has_kind)
    if np.isnan(start_s).all():
        others = [name for name in table.cells if name.startswith("time") and name != "time_s"]
        if others and "time_s" not in table:
            raise InputError(f"{table.path.name} has a column {others[0]}; give times as time_s, in seconds")
        table.refuse(~np.isnan(table.numbers("end_s")), "end_s", "but the row has no start_s")
        return {"time_s": time_s}
    end_s = table.numbers("end_s")
    end_s = np.where(np.isnan(end_s), start_s, end_s)
    table.refuse(end_s < start_s, "end_s", "which is before the start")
    table.refuse(end_s > MAX_LOG_DURATION_S, "end_s", "but must count seconds from the start of the log")
    return {"time_s": (start_s + end_s) / 2, "start_s": start_s, "end_s": end_s}


def _checked_times_s(table: CellTable, column: str, has_kind: np.ndarray) -> np.ndarray:
    time_s = table.numbers(column)
    # A borderline label can mark a maneuver that is already under way when the log begins.
    earliest_s = np.where(table.words("clear").isin(_NO), -_UNDER_WAY_S, 0)
    outside = (time_s < earliest_s) | (time_s > MAX_LOG_DURATION_S)
    table.refuse(outside, column, "but must count seconds from the start of the log")
    timed = ~np.isnan(time_s)
    if timed.any():
        table.refuse(has_kind & ~timed, column, "but other rows have a time; give one to all or to none")
        table.refuse(timed & ~has_kind, column, "but the row names no kind; add it, or remove the time")
    return time_s
