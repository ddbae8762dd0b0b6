"""How unusual moments are: by their pictures where those are indexed, and otherwise by their events."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from drivecap.counting import counted
from drivecap.library.contents import Contents, Record
from drivecap.library.reviews import REJECTED
from drivecap.maneuvers import EGO_KINDS
from drivecap.maneuvers.language.sentences import noun
from drivecap.searching.candidates import Candidate, Hit
from drivecap.searching.coverage import Coverage
from drivecap.searching.event_sentence import way_of
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.tuned import TUNED
from drivecap.searching.ranking.outliers import APART_S, frame_outliers
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.stored_vectors import image_model

UNUSUAL = "unusual"
NOT_COMPARABLE = "it has neither events nor indexed pictures that can be compared with others"
_CONTEXT_S = 1.5


class Rarity:
    """The rarity of moments, from 0 to 1: the share of the library's frames, or events, that are commoner."""

    def __init__(self, contents: Contents, index: PictureIndex, encoder: str | None) -> None:
        self._contents = contents
        model = image_model(index, None if encoder == TUNED else encoder)
        self._frames = frame_outliers(index, model) if model else {}
        self._columns: dict[str, dict[str, np.ndarray]] = {}

    def rated(self, candidate: Candidate) -> tuple[float, Candidate]:
        """Return the rarity of a candidate's rarest frame or event, or -1, and the candidate with why."""
        span = candidate.recording_id, candidate.start_s, candidate.end_s
        frames = self._frames_of(candidate.recording_id)
        rarity, reason = -1.0, "Nothing tells how unusual this is"
        if frames and (inside := (frames["end_s"] > span[1]) & (frames["start_s"] < span[2])).any():
            rarity, reason = self._of_frame(frames, int(inside.argmax()))
        elif events := candidate.events or self._events_between(*span):
            rarity, reason = max(map(self._of_event, events))
        hit = Hit(UNUSUAL, *span, candidate.time_s, 0, reason)
        return rarity, replace(candidate, hits=candidate.hits | {UNUSUAL: hit})

    def rarest(self, coverage: Coverage, count: int | None) -> tuple[list[Candidate], list[str]]:
        """Return the library's rarest moments, and the ids of the recordings of which nothing can be told."""
        chosen, filters = coverage.chosen, coverage.filters
        rankings, unknown = [], []
        for recording_id in self._contents.recordings if chosen is None else sorted(chosen):
            if recording_id in self._frames:
                rankings.append(self._rarest_frames(recording_id, *filters.span_s))
            elif self._events_between(recording_id, -math.inf, math.inf):
                rankings.append(self._rarest_events(recording_id, *filters.span_s))
            else:
                unknown.append(recording_id)
        return list(islice(coverage.inside(heapq.merge(*rankings, key=lambda it: -it.score)), count)), unknown

    def _rarest_frames(self, recording_id: str, from_s: float, to_s: float) -> Iterator[Candidate]:
        """Yield the rarest frame of each occasion, rarest first."""
        frames = self._frames_of(recording_id)
        main = shown_camera(self._contents.store, self._contents.recordings[recording_id])
        is_left = (frames["end_s"] > from_s) & (frames["start_s"] < to_s)
        while is_left.any():
            row = int(is_left.argmax())
            start_s, end_s, time_s = (float(frames[name][row]) for name in ("start_s", "end_s", "time_s"))
            is_left &= np.abs(frames["time_s"] - time_s) >= APART_S
            span = recording_id, start_s, end_s, time_s
            hits = {UNUSUAL: Hit(UNUSUAL, *span, *self._of_frame(frames, row))}
            yield Candidate(*span, hits=hits, camera=frames["camera"][row] or main)

    def _rarest_events(self, recording_id: str, from_s: float, to_s: float) -> Iterator[Candidate]:
        """Yield the events, rarest first, and of equally rare ones the riskiest."""
        events = self._events_between(recording_id, from_s, to_s)
        for event in sorted(events, key=lambda each: (self._counts[_type_of(each)], -each["risk"])):
            span = recording_id, event["start_s"] - _CONTEXT_S, event["end_s"] + _CONTEXT_S, event["time_s"]
            hits = {UNUSUAL: Hit(UNUSUAL, *span, *self._of_event(event))}
            track_ids = [event["track_id"]] if event["track_id"] else []
            yield Candidate(*span, hits=hits, events=[event], track_ids=track_ids)

    def _of_frame(self, frames: dict[str, np.ndarray], row: int) -> tuple[float, str]:
        rarity, other = float(frames["rarity"][row]), self._contents.recordings.get(frames["other_id"][row])
        where = f" ({other.log_id} at {frames['other_s'][row]:.1f} s)" if other else ""
        return rarity, (
            f"Looks rarer than {int(100 * rarity)}% of the library's frames: the closest one found "
            f"elsewhere{where} has a likeness of {frames['likeness'][row]:.2f}"
        )

    def _of_event(self, event: Record) -> tuple[float, str]:
        counts, (kind, side, actor) = self._counts, _type_of(event)
        count, total = counts[kind, side, actor], counts.total()
        what = ", ".join(filter(None, (kind.replace("_", " "), side, actor)))
        commoner = sum(each for each in counts.values() if each > count)
        return (
            commoner / total,
            f"Occurs {counted(count, 'time')} in the library's {counted(total, 'event')}: {what}",
        )

    def _frames_of(self, recording_id: str) -> dict[str, np.ndarray]:
        if recording_id not in self._columns and (rows := self._frames.get(recording_id)) is not None:
            self._columns[recording_id] = {name: rows[name].to_numpy() for name in rows}
        return self._columns.get(recording_id, {})

    def _events_between(self, recording_id: str, start_s: float, end_s: float) -> list[Record]:
        events = self._contents.events_between(recording_id, start_s, end_s)
        return [each for each in events if each["verdict"] != REJECTED]

    @cached_property
    def _counts(self) -> Counter[tuple[str, str, str]]:
        counts = Counter[tuple[str, str, str]]()
        for event in (
            self._contents.standing_events.value_counts(
                ["kind", "side", "category", "direction", "direction_name"], dropna=False
            )
            .reset_index()
            .to_dict("records")
        ):
            counts[_type_of(event)] += event["count"]
        return counts


def _type_of(event: dict[Any, Any]) -> tuple[str, str, str]:
    side = way_of(event).words or event["side"]
    return event["kind"], side, "" if event["kind"] in EGO_KINDS else noun(event["category"], "")
