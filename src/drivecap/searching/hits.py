"""What one signal found."""

from dataclasses import dataclass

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
