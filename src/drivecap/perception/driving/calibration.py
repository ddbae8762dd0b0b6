"""A dashcam's view and height, from the scenery's flow and the sizes of road users."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from drivecap.perception.driving.sizes import size_prior
from drivecap.perception.driving.view import PinholeView

_USUAL_HEIGHT_M = 1.4
_PRIOR_TRACKS = 2.0
_FEWEST_TRACKS_TO_OVERRULE = 4
_MOST_DISAGREEMENT = 0.06  # in picture widths
_SMALLEST_HEIGHT = 0.025


@dataclass(frozen=True)
class GroundCalibration:
    """All that is needed to place a box on the ground."""

    view: PinholeView
    height_m: float  # of the camera above the road
    aspect: float
    hood_y: float  # in picture widths from the top; below this, the road is hidden


def calibrate(
    boxes: pd.DataFrame, views: Sequence[PinholeView], guess: PinholeView, aspect: float, hood_y: float
) -> GroundCalibration:
    """Return the calibration that fits the `views` from flow, and the cars and people in `boxes`."""
    whole = boxes[
        boxes["category"].isin(("REGULAR_VEHICLE", "PEDESTRIAN"))
        & (boxes["top"] > 0.01)
        & (boxes["bottom"] * aspect < hood_y - 0.005)
        & (boxes["left"] > 0.01)
        & (boxes["right"] < 0.99)
    ]
    heights_m = [size_prior(*each).height_m for each in zip(whole["category"], whole["body"], strict=True)]
    foot_y = whole["bottom"] * aspect
    # One meter at a road user's distance takes this much of the picture.
    meter = (whole["bottom"] - whole["top"]) * aspect / np.array(heights_m)
    horizons_y = (foot_y - _USUAL_HEIGHT_M * meter).groupby(whole["track_id"]).median()
    view = PinholeView(guess.ahead_x, horizons_y.median(), guess.focal) if len(horizons_y) else guess
    if views:
        by_flow = PinholeView(
            *np.median([(each.ahead_x, each.horizon_y, each.focal) for each in views], axis=0)
        )
        # A brief creep in a turn can put the focus of expansion anywhere.
        is_overruled = len(horizons_y) >= _FEWEST_TRACKS_TO_OVERRULE and by_flow != guess
        if not (is_overruled and abs(by_flow.horizon_y - view.horizon_y) > _MOST_DISAGREEMENT):
            view = by_flow
    near = meter > _SMALLEST_HEIGHT
    by_track_m = ((foot_y - view.horizon_y) / meter)[near].groupby(whole["track_id"]).median().clip(0.9, 3)
    trust = len(by_track_m) / (len(by_track_m) + _PRIOR_TRACKS)
    height_m = _USUAL_HEIGHT_M + trust * np.nan_to_num(by_track_m.median() - _USUAL_HEIGHT_M)
    return GroundCalibration(view, float(height_m), aspect, hood_y)
