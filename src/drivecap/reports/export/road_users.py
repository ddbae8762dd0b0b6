"""The road users of a stretch of a recording, for the exports and the player."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.library.cache import Cache
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.store import Store
from drivecap.rendering.driver_view import as_drawn
from drivecap.reports.export.tracks import annotated_parts
from drivecap.scene import EGO, FRONT_CAMERA, STEP_S, Scene
from drivecap.scene.gaps import FilmedOnly
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import ROAD_USERS
from drivecap.scene.visibility import unhidden_shares
from drivecap.tables import joined

_LEAST_UNHIDDEN = 0.25


def road_users_between(
    store: Store, recording: Recording, start_s: float, end_s: float, as_shown: bool = False
) -> pd.DataFrame:
    """Return a row of PERCEIVED_COLUMNS for each road user and `tick`. Boxes are the front camera's.

    With `as_shown`, they fit the pictures of `Playback`, also where those are drawn.
    """
    rows = perceived_tracks(recording, Cache(store.library))
    if rows.empty and (scene := recording.scene()).tracks is not None:
        parts = (
            _shown_parts(scene, start_s, end_s)
            if as_shown
            else annotated_parts(scene, scene.tracks.window(start_s, end_s))
        )
        rows = joined((part.reindex(columns=list(PERCEIVED_COLUMNS)) for part in parts), PERCEIVED_COLUMNS)
    is_inside = rows["time_s"].between(start_s - STEP_S / 2, end_s + STEP_S / 2)
    rows = rows[is_inside & (rows["track_id"] != EGO)].fillna({"color": "", "body": ""})
    return rows.assign(tick=np.rint(rows["time_s"] / STEP_S).astype(int))


def _shown_parts(scene: Scene, start_s: float, end_s: float) -> Iterator[pd.DataFrame]:
    assert scene.tracks is not None
    window = replace(scene, tracks=scene.tracks.window(start_s, end_s))
    if not scene.footage:
        window = replace(window, cameras={FRONT: FRONT_CAMERA} | scene.cameras)
    ticks_s = scene.tracks.time_s[scene.tracks.ticks_between(start_s, end_s)]
    is_drawn = np.full(len(ticks_s), not scene.footage)
    if FRONT in scene.footage:
        is_drawn[:] = list(map(FilmedOnly(scene.footage[FRONT], scene.duration_s).is_gap, ticks_s))
    for shown, is_its in ((window, ~is_drawn), (as_drawn(window), is_drawn)):
        if shown.tracks and is_its.any():
            yield from annotated_parts(shown, shown.tracks.at_ticks(np.flatnonzero(is_its)))


def boxes_of(store: Store, recording: Recording, track_ids: Collection[str], time_s: float) -> np.ndarray:
    """Return the (N, 4) edges of some road users, as far as the front camera shows them at a time."""
    try:
        rows = with_boxes(road_users_between(store, recording, time_s, time_s, as_shown=True))
    except InputError:  # The index keeps the pictures of a source that is out of reach.
        return np.empty((0, 4))
    rows = rows[rows["category"].isin(ROAD_USERS)].drop_duplicates("track_id")
    edges = rows[EDGES].to_numpy()
    # The box of someone who is hidden would mark the one in front.
    return edges[rows["track_id"].isin(track_ids) & (unhidden_shares(edges) > _LEAST_UNHIDDEN)]


def has_estimated_tracks(store: Store, recording: Recording) -> bool:
    """Tell whether a recording's road users were found in its footage."""
    return not perceived_tracks(recording, Cache(store.library)).empty


def with_boxes(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of those who are in the picture."""
    return rows.dropna(subset=EDGES)
