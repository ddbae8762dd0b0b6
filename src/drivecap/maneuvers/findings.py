"""What the detector has to say about a scene: its events, and what it could not tell."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class UnknownStretch:
    """A part of a drive in which some kinds of event cannot be told, though elsewhere in it they can."""

    start_s: float
    end_s: float
    kinds: tuple[str, ...]
    reason: str  # a clause, such as "too few vehicles show where the lanes are"


@dataclass(frozen=True)
class Findings:
    """A scene's events, the kinds that are unknown in all of it, and the stretches in which others are."""

    events: pd.DataFrame
    unknown_kinds: dict[str, str] = field(default_factory=dict)  # each with the reason
    unknown_stretches: tuple[UnknownStretch, ...] = ()
