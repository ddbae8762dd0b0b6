"""The road users of a stretch of a recording, for the exports and the player."""

import numpy as np
import pandas as pd

from drivecap.library.cache import Cache
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.store import Store
from drivecap.reports.export.tracks import annotated_parts
from drivecap.scene import EGO, STEP_S
from drivecap.scene.perception import EDGES
from drivecap.tables import joined


def road_users_between(store: Store, recording: Recording, start_s: float, end_s: float) -> pd.DataFrame:
    """Return a row of PERCEIVED_COLUMNS for each road user and `tick`. Boxes are the front camera's."""
    rows = perceived_tracks(recording, Cache(store.library))
    if rows.empty and (scene := recording.scene()).tracks is not None:
        parts = annotated_parts(scene, scene.tracks.window(start_s, end_s))
        rows = joined((part.reindex(columns=list(PERCEIVED_COLUMNS)) for part in parts), PERCEIVED_COLUMNS)
    is_inside = rows["time_s"].between(start_s - STEP_S / 2, end_s + STEP_S / 2)
    rows = rows[is_inside & (rows["track_id"] != EGO)].fillna({"color": "", "body": ""})
    return rows.assign(tick=np.rint(rows["time_s"] / STEP_S).astype(int))


def has_estimated_tracks(store: Store, recording: Recording) -> bool:
    """Tell whether a recording's road users were found in its footage."""
    return not perceived_tracks(recording, Cache(store.library)).empty


def with_boxes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of those who are in the picture."""
    return rows.dropna(subset=EDGES)
