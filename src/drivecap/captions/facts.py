"""Each clip's facts, read from the tables."""

from collections.abc import Iterable
from dataclasses import fields

import pandas as pd

from drivecap.library.schemas import FACT_COLUMNS
from drivecap.maneuvers.language.facts import ClipFacts, Fact


def facts_by_clip(clips: pd.DataFrame, facts: pd.DataFrame, logs: pd.DataFrame) -> dict[str, ClipFacts]:
    """Return the facts of every clip by its id, including the clips that have no event."""
    rows: dict[str, list[dict]] = {clip_id: [] for clip_id in clips["clip_id"]}
    for row in facts.to_dict("records"):
        rows.get(row["clip_id"], []).append(row)
    log_rows = {log["log_id"]: log for log in logs.to_dict("records")}
    return {
        clip.clip_id: ClipFacts(
            _events(rows[clip.clip_id], log_rows[clip.log_id].get("is_perceived", False)),
            _unknown_kinds(log_rows[clip.log_id], clip.start_s, clip.end_s),
            None if pd.isna(clip.ego_speed_mps) else clip.ego_speed_mps,
            next((tuple(row["marked_frames"]) for row in rows[clip.clip_id]), ()),
        )
        for clip in clips.itertuples()
    }


def _unknown_kinds(log: dict, start_s: float, end_s: float) -> frozenset[str]:
    met = (each for each in log["unknown_stretches"] if each.start_s < end_s and start_s < each.end_s)
    return frozenset(log["unknown_kinds"]).union(*(stretch.kinds for stretch in met))


def _events(rows: Iterable[dict], is_estimate: bool) -> tuple[Fact, ...]:
    names = [field.name for field in fields(Fact) if field.name in FACT_COLUMNS]
    told = sorted(rows, key=lambda row: row["kind"] != "incident")
    return tuple(Fact(**{name: row[name] for name in names}, is_estimate=is_estimate) for row in told)
