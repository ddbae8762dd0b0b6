"""Moments, which are the results of a search: candidates with what the library knows of each."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from drivecap.errors import InputError
from drivecap.library.contents import Contents, Record
from drivecap.library.reviews import REJECTED
from drivecap.scene.perception import Box
from drivecap.scene.views import REGIONS
from drivecap.searching.candidates import PICTURE, Candidate
from drivecap.searching.event_sentence import sentence
from drivecap.searching.index.cameras import shown_camera


class KnownEvent(BaseModel):
    """An event as results and the app show it."""

    kind: str
    side: str
    track_id: str
    category: str
    time_s: float
    start_s: float
    end_s: float
    distance_m: float | None
    ego_speed_mps: float | None
    actor_speed_mps: float | None
    gap_m: float | None
    headway_s: float | None
    min_ttc_s: float | None
    risk: float | None = None
    relative_speed_mps: float | None = None
    actor_lateral_speed_mps: float | None = None
    peak_deceleration_mps2: float | None = None
    required_deceleration_mps2: float | None = None
    pet_s: float | None = None
    contact: bool | None = None
    clock_time: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    in_junction: bool | None
    marking: str | None
    direction: str | None = None  # over a line, in the picture
    direction_name: str | None = None
    visible: bool | None
    evidence: str | None  # `video` means that its meters are estimates
    sentence: str
    detected: bool  # false for one that a person added
    verdict: str  # accepted, rejected or empty
    label_id: int | None


class Moment(BaseModel):
    """One result: a stretch of a recording, what happens in it, and why it was found."""

    source: str
    start_s: float
    end_s: float
    score: float
    caption: str
    events: list[KnownEvent]
    why: list[str]
    time_s: float
    box: Box | None  # the part of the picture that matched
    origin: str
    path: str
    source_id: str  # the recording's id
    camera: str  # the one whose picture matched, or else the recording's main one
    match: Literal["exact", "similar"] = "exact"  # a similar one misses some of what was asked
    track_ids: list[str] = []  # the road user that was asked for, and then those that made it fit
    risk: float | None = None  # the highest of its events
    clock_time: str | None = None  # ISO 8601. This and the recording car's position are at `time_s`.
    clock_guess: str | None = None  # what the source's start was guessed from, unless that is sure
    latitude: float | None = None
    longitude: float | None = None
    tags: dict[str, str] = {}
    saved_id: int | None = None  # in a collection


def events_between(contents: Contents, recording_id: str, start_s: float, end_s: float) -> list[KnownEvent]:
    """Return the events in a stretch of one recording, rejected ones included."""
    return _known(contents, contents.events_between(recording_id, start_s, end_s))


def _known(contents: Contents, events: Iterable[Record]) -> list[KnownEvent]:
    known = []
    for event in events:
        values = {name: None if pd.isna(value) else value for name, value in event.items()}
        values["clock_time"] = values["clock_time"] or None
        known.append(KnownEvent.model_validate(values | {"sentence": sentence(event, contents.wordings)}))
    return known


def to_moments(contents: Contents, candidates: Sequence[Candidate]) -> list[Moment]:
    """Turn candidates into moments, with the events and the caption that the library has for each."""
    moments = []
    for candidate in candidates:
        recording = contents.recordings[candidate.recording_id]
        start_s = round(max(0.0, candidate.start_s), 2)
        end_s = round(min(recording.duration_s, candidate.end_s), 2)
        if start_s >= end_s:
            continue
        told = candidate.events or contents.events_between(recording.id, start_s, end_s)
        events = [event for event in _known(contents, told) if event.verdict != REJECTED]
        # A clip's caption tells of the events that its camera shows, and of no other match.
        # An incident's own sentence has its evidence, which a caption lacks.
        is_captioned = candidate.events is None or (
            candidate.events
            and all(event.visible and event.detected and event.kind != "incident" for event in events)
        )
        picture = candidate.hits.get(PICTURE)
        time_s = round(min(max(candidate.time_s, start_s), end_s), 2)
        world = contents.time_and_place(recording.id, np.array([time_s]))
        moments.append(
            Moment(
                source=recording.log_id,
                start_s=start_s,
                end_s=end_s,
                score=round(candidate.score, 4),
                caption=(_caption(contents, candidate) if is_captioned else "")
                or candidate.sentence
                or " ".join(event.sentence for event in events),
                events=events,
                why=[hit.reason for hit in candidate.hits.values() if hit.reason],
                time_s=time_s,
                box=REGIONS[picture.region]
                if picture and picture.region and picture.time_s == candidate.time_s
                else candidate.box,
                origin=recording.origin,
                path=str(recording.source.path),
                source_id=recording.id,
                camera=candidate.camera or shown_camera(contents.store, recording),
                match="exact" if candidate.is_exact else "similar",
                track_ids=candidate.track_ids,
                risk=max((event.risk for event in events if event.risk is not None), default=None),
                saved_id=candidate.saved_id,
                tags=contents.tags[recording.id],
                **{name: value for name, (value,) in world.items() if value != "" and not pd.isna(value)},
            )
        )
    return moments


def clock_words(clock_time: str | None, guess: str | None = None) -> str:
    """Return a `clock_time` for people to read, to the second."""
    words = re.sub(r"T(.{8})\.\d+", r" \1 ", clock_time or "").replace("Z", "UTC").strip()
    return f"{words} (a guess from the {guess})" if words and guess else words


def check_collection(contents: Contents, name: str) -> None:
    """Refuse a name that no collection has."""
    if name not in (names := list(contents.notes.saved["collection"].unique())):
        raise InputError(f"There is no collection '{name}'; the library has {', '.join(names) or 'none'}.")


def collection(contents: Contents, name: str) -> list[Moment]:
    """Return the moments of a collection whose recordings the library holds, in the order of saving."""
    saved = contents.notes.saved
    rows = saved[saved["placed"] & (saved["collection"] == name)].drop_duplicates("saved_id")
    candidates = [
        Candidate(
            row.recording_id,
            # Earlier releases stored stretches of no length, which must show so that they can be removed.
            min(row.start_s, row.end_s - 0.01),
            max(row.end_s, 0.01),
            (row.start_s + row.end_s) / 2,
            saved_id=row.saved_id,
            camera=row.camera,
        )
        for row in rows.itertuples()
    ]
    return to_moments(contents, candidates)


def _caption(contents: Contents, candidate: Candidate) -> str:
    """Return the caption of the clip that has the candidate's time nearest its middle.

    A saved stretch has the ends that a person chose, so it takes only that of a clip with the same events.
    """

    def times_s(start_s: float, end_s: float) -> list[float]:
        events = contents.events_between(candidate.recording_id, start_s, end_s)
        return [event["time_s"] for event in events if event["verdict"] != REJECTED]

    around = [
        c
        for c in contents.best_captions(candidate.recording_id)
        if c["start_s"] <= candidate.time_s <= c["end_s"]
    ]
    if candidate.saved_id is not None:
        own = times_s(candidate.start_s, candidate.end_s)
        around = [c for c in around if times_s(c["start_s"], c["end_s"]) == own]
    nearest = min(around, key=lambda c: abs(c["start_s"] + c["end_s"] - 2 * candidate.time_s), default=None)
    return nearest["text"] if nearest else ""
