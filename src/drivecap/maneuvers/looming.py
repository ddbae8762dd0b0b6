"""Time to collision from looming: a thing that doubles its size in the picture has come half of the way."""

import numpy as np
import pandas as pd

from drivecap.maneuvers.series import fit_lines
from drivecap.scene import STEP_S

_REACH_TICKS = 4
_FEWEST_TICKS = 5
# The ego's half width and the other's, with some room for error.
_IN_THE_WAY_M = 1.5
# A smaller box, or a slower growth, is lost in the detector's noise.
_SMALLEST_HEIGHT = 0.06
_LONGEST_S = 6.0


def looming_ttc_s(track: pd.DataFrame) -> pd.Series:
    """Return a track's time to collision with the camera at each tick at which it is in the way and grows.

    Its height is used, since a vehicle that turns grows in width alone.
    """
    heights = (track["bottom"] - track["top"]).to_numpy()
    is_whole = ((track["top"] > 0.01) & (track["bottom"] < 0.99)).to_numpy() & (heights > 0)
    growth = fit_lines(np.log(heights.clip(1e-3)), is_whole, _REACH_TICKS)[1] / STEP_S
    support = np.convolve(is_whole, np.ones(2 * _REACH_TICKS + 1), "full")[_REACH_TICKS:-_REACH_TICKS]
    counts = (support >= _FEWEST_TICKS) & (heights >= _SMALLEST_HEIGHT) & (growth > 1 / _LONGEST_S)
    counts &= (track["left_m"].abs() < _IN_THE_WAY_M).to_numpy()
    return pd.Series(1 / growth[counts], track["time_s"].to_numpy()[counts])
