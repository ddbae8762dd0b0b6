"""The ego's speed over time, from its stored states, in few enough numbers to draw."""

import math
from dataclasses import dataclass, field

import numpy as np

from drivecap.errors import DamagedError
from drivecap.library.ledger import DONE
from drivecap.library.recordings import Recording
from drivecap.library.schemas import STATES_TABLE
from drivecap.library.states import states_slot
from drivecap.library.store import Store
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO

MOST_BINS = 2000


@dataclass(frozen=True)
class SpeedProfile:
    """The lowest and the highest speed in each of some equal bins, or None where it is unknown."""

    start_s: float = 0.0  # the middle of the first bin
    step_s: float = TICK_S
    is_exact: bool = True  # each bin holds one state
    low_mps: list[float | None] = field(default_factory=list)
    high_mps: list[float | None] = field(default_factory=list)
    unknown_reason: str = ""  # a clause that says why there are no bins


def speed_profile(
    store: Store, recording: Recording, start_s: float = 0, end_s: float = math.inf
) -> SpeedProfile:
    """Return the ego's measured speed in a stretch. Long ones get wider bins, which keep every extreme."""
    progress = store.progress(STATES_TABLE).get(recording.id)
    if not progress or progress.state != DONE:
        return SpeedProfile(unknown_reason="the source has not been indexed")
    lacks = progress.details["lacks"]
    if reason := lacks.get("ego") or lacks.get("speeds"):
        return SpeedProfile(unknown_reason=reason)
    last = int(min(end_s, recording.duration_s) / TICK_S + 1e-6)
    first = min(int(start_s / TICK_S), last)
    try:
        rows = states_slot(store.library, recording, progress).read(
            columns=["tick", "speed_mps"],
            filters=[("track_id", "==", EGO), ("tick", ">=", first), ("tick", "<=", last)],
        )
    except DamagedError as error:
        return SpeedProfile(unknown_reason=error.message.rstrip("."))
    ticks_per_bin = math.ceil((last - first + 1) / MOST_BINS)
    bins = np.full(((last - first) // ticks_per_bin + 1, ticks_per_bin), np.nan)
    bins.flat[rows["tick"].to_numpy() - first] = rows["speed_mps"].to_numpy()
    return SpeedProfile(
        start_s=(first + (ticks_per_bin - 1) / 2) * TICK_S,
        step_s=ticks_per_bin * TICK_S,
        is_exact=ticks_per_bin == 1,
        low_mps=_listed(np.fmin.reduce(bins, axis=1)),
        high_mps=_listed(np.fmax.reduce(bins, axis=1)),
    )


def _listed(speeds_mps: np.ndarray) -> list[float | None]:
    return [None if math.isnan(each) else each for each in speeds_mps.round(2).tolist()]
