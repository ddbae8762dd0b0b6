"""Hits, which single signals find, and the candidates into which they are fused."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from drivecap.library.contents import Record
from drivecap.scene.perception import Box

FACTS, CAPTION, PICTURE, TUNED_MODEL = "facts", "caption", "picture", "model"


@dataclass(frozen=True)
class Hit:
    """A stretch that one signal found, with its strength and the reason to show."""

    signal: str
    recording_id: str
    start_s: float
    end_s: float
    time_s: float  # what to show first
    strength: float  # up to 1; the signals' strengths add up
    reason: str
    region: int = 0
    camera: str = ""  # the one whose picture matched; empty stands for the recording's main one
    box: Box | None = None  # of the road user whose own view matched
    track_id: str = ""  # of the road user whose motion matched


@dataclass
class Candidate:
    """A moment in the making, which gathers hits."""

    recording_id: str
    start_s: float
    end_s: float
    time_s: float
    hits: dict[str, Hit] = field(default_factory=dict)  # the strongest of each signal
    saved_id: int | None = None
    camera: str = ""  # empty stands for the recording's main one
    is_exact: bool = True
    track_ids: list[str] = field(default_factory=list)
    # Where facts have found it: the events that were asked for, and what to say if no caption tells of them.
    events: list[Record] | None = None
    sentence: str = ""
    box: Box | None = None

    @property
    def score(self) -> float:
        """The sum of the signals' strengths."""
        return sum(hit.strength for hit in self.hits.values())

    def overlaps(self, hit: Hit) -> bool:
        """Tell whether a hit shares any time with it, and is not of another camera or road user."""
        if hit.signal == PICTURE and PICTURE in self.hits and hit.camera != self.camera:
            return False
        if hit.track_id and self.track_ids and hit.track_id not in self.track_ids:
            return False
        return hit.start_s < self.end_s and self.start_s < hit.end_s

    def repeats(self, other: "Candidate") -> bool:
        """Tell whether another of its recording shares time with it, and is not about someone else."""
        is_same_one = not (self.track_ids and other.track_ids) or self.track_ids[0] == other.track_ids[0]
        return is_same_one and self.start_s < other.end_s and other.start_s < self.end_s

    def clipped(self, start_s: float, end_s: float) -> Self:
        """Return the part of it that lies between two times."""
        return replace(self, start_s=max(self.start_s, start_s), end_s=min(self.end_s, end_s))

    def take(self, hit: Hit) -> None:
        """Keep a hit if it is the strongest of its signal so far."""
        if hit.signal not in self.hits or hit.strength > self.hits[hit.signal].strength:
            self.hits[hit.signal] = hit
            self.camera = hit.camera if hit.signal == PICTURE else self.camera


Item = TypeVar("Item", Hit, Candidate)


def fuse(hits: Iterable[Hit]) -> list[Candidate]:
    """Join each hit to the candidates that it overlaps. One that overlaps none starts its own."""
    groups: dict[str, list[Candidate]] = defaultdict(list)
    for hit in hits:
        met = [each for each in groups[hit.recording_id] if each.overlaps(hit)]
        if not met:
            met = [Candidate(hit.recording_id, hit.start_s, hit.end_s, hit.time_s, box=hit.box)]
            met[0].track_ids = [hit.track_id] if hit.track_id else []
            groups[hit.recording_id] += met
        for candidate in met:
            candidate.take(hit)
    return [each for candidates in groups.values() for each in candidates]


def support(candidates: Iterable[Candidate], hits: Iterable[Hit]) -> None:
    """Give each candidate the hits that overlap it."""
    grouped = by_recording(hits)
    for candidate in candidates:
        for hit in filter(candidate.overlaps, grouped[candidate.recording_id]):
            candidate.take(hit)


def apart_from(candidates: Iterable[Candidate], others: Iterable[Candidate]) -> list[Candidate]:
    """Return the candidates that repeat none of the others."""
    grouped = by_recording(others)
    return [each for each in candidates if not any(map(each.repeats, grouped[each.recording_id]))]


def by_recording(items: Iterable[Item]) -> dict[str, list[Item]]:
    """Group hits or candidates by their recording's id. Any other id has none."""
    groups = defaultdict(list)
    for item in items:
        groups[item.recording_id].append(item)
    return groups
