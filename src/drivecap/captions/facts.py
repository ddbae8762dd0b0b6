"""This module reads each clip's facts from the tables."""

from collections.abc import Iterable
from dataclasses import fields

import pandas as pd

from drivecap.language.facts import ClipFacts, Fact
from drivecap.library.schemas import FACT_COLUMNS


def facts_by_clip(clips: pd.DataFrame, facts: pd.DataFrame, logs: pd.DataFrame) -> dict[str, ClipFacts]:
    """Return the facts of every clip by its id, including the clips that have no event."""
    rows: dict[str, list[dict]] = {clip_id: [] for clip_id in clips["clip_id"]}
    for row in facts.to_dict("records"):
        rows.get(row["clip_id"], []).append(row)
    unknown = dict(zip(logs["log_id"], map(frozenset, logs["unknown_kinds"]), strict=True))
    return {
        clip.clip_id: ClipFacts(
            _events(rows[clip.clip_id]),
            unknown[clip.log_id],
            None if pd.isna(clip.ego_speed_mps) else clip.ego_speed_mps,
            next((tuple(row["marked_frames"]) for row in rows[clip.clip_id]), ()),
        )
        for clip in clips.itertuples()
    }


def _events(rows: Iterable[dict]) -> tuple[Fact, ...]:
    names = [field.name for field in fields(Fact) if field.name in FACT_COLUMNS]
    return tuple(Fact(**{name: row[name] for name in names}) for row in rows)
