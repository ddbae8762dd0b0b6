"""The clips that show the moments of a selection."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# The table has no rows for a run that is not on a selection.
SELECTION_COLUMNS = {"recording_id": "str", **dict.fromkeys(("start_s", "end_s", "time_s"), "float64")}


def showing(spans_s: Sequence[tuple[float, float]] | np.ndarray, moments: pd.DataFrame) -> np.ndarray:
    """Tell which of one recording's windows have their middle in a moment, or nearest to its time."""
    middles_s = np.reshape(spans_s, (-1, 2)).mean(axis=1)
    shows = np.zeros(len(middles_s), dtype=bool)
    for moment in moments.itertuples() if len(middles_s) else ():
        shows |= (moment.start_s <= middles_s) & (middles_s <= moment.end_s)
        shows[np.abs(middles_s - moment.time_s).argmin()] = True
    return shows


def is_selected(clips: pd.DataFrame, selection: pd.DataFrame) -> pd.Series:
    """Tell which clips belong to a selection. With none, all do."""
    selected = pd.Series(selection.empty, clips.index)
    clips_of = clips.groupby("recording_id").groups
    for recording_id, moments in selection.groupby("recording_id"):
        if (rows := clips_of.get(recording_id)) is not None:
            selected[rows] = showing(clips.loc[rows, ["start_s", "end_s"]].to_numpy(), moments)
    return selected
