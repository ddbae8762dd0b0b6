"""The mean of speeds of which some may be unknown."""

import pandas as pd
from pydantic import BaseModel


class MeanSpeed(BaseModel):
    """A mean speed, and the number of road users on which it rests."""

    mean_mps: float
    measured: int


def mean_speed(speeds_mps: pd.Series) -> MeanSpeed | None:
    """Return the mean of the speeds that are known, or None if none is."""
    return MeanSpeed(mean_mps=speeds_mps.mean(), measured=speeds_mps.count()) if speeds_mps.count() else None
