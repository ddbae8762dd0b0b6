"""This module gives the road users of a stretch of one of a library's recordings, for the exports."""

import numpy as np
import pandas as pd

from drivecap.library.cache import Cache
from drivecap.library.perceived import perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.store import Store
from drivecap.reports.export.tracks import annotated_parts
from drivecap.scene import EGO, STEP_S
from drivecap.scene.perception import EDGES
from drivecap.tables import joined


class RoadUsers:
    """Reads the rows of one recording at a time, so moments that are in order of their source go fastest."""

    def __init__(self, store: Store) -> None:
        self._cache = Cache(store.library)

    def between(self, recording: Recording, start_s: float, end_s: float) -> pd.DataFrame:
        """Return a row of PERCEIVED_COLUMNS for each road user and `tick`. Boxes are the front camera's."""
        rows = perceived_tracks(recording, self._cache)
        if rows.empty and (scene := recording.scene()).tracks is not None:
            parts = annotated_parts(scene, scene.tracks.window(start_s, end_s))
            rows = joined(
                (part.reindex(columns=list(PERCEIVED_COLUMNS)) for part in parts), PERCEIVED_COLUMNS
            )
        is_inside = rows["time_s"].between(start_s - STEP_S / 2, end_s + STEP_S / 2)
        rows = rows[is_inside & (rows["track_id"] != EGO)].fillna({"color": "", "body": ""})
        return rows.assign(tick=np.rint(rows["time_s"] / STEP_S).astype(int))

    def are_estimates(self, recording: Recording) -> bool:
        """Tell whether a recording's road users were found in its footage."""
        return not perceived_tracks(recording, self._cache).empty


def with_boxes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of those who are in the picture."""
    return rows.dropna(subset=EDGES)
