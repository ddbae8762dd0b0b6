"""The subject of a question, and its answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from drivecap.library.recordings import Recording
from drivecap.models.settings import EncoderSettings
from drivecap.scene import Footage
from drivecap.searching.facts.matches import Facts
from drivecap.searching.moments import Moment

Value = bool | int | float | str | None


@dataclass(frozen=True)
class Subject:
    """One stretch of one recording, with all that is known of it."""

    facts: Facts
    recording: Recording
    stretch_s: tuple[float, float]
    perceived: pd.DataFrame  # of PERCEIVED_COLUMNS; empty unless its road users were found in the footage
    footage: Callable[[], Footage]  # of the camera that is asked about
    is_front: bool = True  # road users that were found in the footage are those of the front camera
    chosen: tuple[str, float] | None = None  # the track and the time of the event that the user has chosen
    encoder: EncoderSettings | None = None  # the one that checks a description against the frames


class CannotTellError(Exception):
    """The facts cannot answer. The message says why."""


@dataclass
class Answer:
    """An answer, whose words may still be on their way. `value` is None where there is none to give."""

    pieces: Iterable[str]
    value: Value = None
    by: Literal["facts", "model"] = "facts"
    moments: list[Moment] = field(default_factory=list)
    time_s: float | None = None  # when a measurement was at its extreme

    def details(self) -> dict[str, Any]:
        """Return all but the words, as JSON."""
        moments = [moment.model_dump(mode="json") for moment in self.moments]
        return {"value": self.value, "by": self.by, "moments": moments}


def cannot_tell(reason: str, by: Literal["facts", "model"] = "facts") -> Answer:
    """Return the answer that there is none, with the reason as a clause."""
    return Answer([f"I cannot tell: {reason.rstrip('.')}."], by=by)
