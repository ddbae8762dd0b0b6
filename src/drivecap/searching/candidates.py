"""Hits, which single signals find, and the candidates into which they are fused."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from drivecap.library.contents import Record
from drivecap.scene.views import Box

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
        """The signals' strengths add up."""
        return sum(hit.strength for hit in self.hits.values())

    def overlaps(self, hit: Hit) -> bool:
        """Tell whether a hit shares any time with this stretch, and is not a picture from another camera."""
        if hit.signal == PICTURE and PICTURE in self.hits and hit.camera != self.camera:
            return False
        return hit.start_s < self.end_s and self.start_s < hit.end_s

    def take(self, hit: Hit) -> None:
        """Keep a hit if it is the strongest of its signal so far."""
        if hit.signal not in self.hits or hit.strength > self.hits[hit.signal].strength:
            self.hits[hit.signal] = hit
            self.camera = hit.camera if hit.signal == PICTURE else self.camera


def fuse(founding: Iterable[Hit], supporting: Iterable[Hit] = ()) -> list[Candidate]:
    """A hit joins the stretches that it overlaps. A founding one that overlaps none starts its own."""
    stretches: dict[str, list[Candidate]] = defaultdict(list)
    for founds, hits in ((True, founding), (False, supporting)):
        for hit in hits:
            met = [stretch for stretch in stretches[hit.recording_id] if stretch.overlaps(hit)]
            if founds and not met:
                met = [Candidate(hit.recording_id, hit.start_s, hit.end_s, hit.time_s)]
                stretches[hit.recording_id] += met
            for stretch in met:
                stretch.take(hit)
    return [stretch for of_recording in stretches.values() for stretch in of_recording]
