"""The table of the road users that were found in a recording's footage."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.library.cache import Cache
from drivecap.library.jobs import Job, Partitions
from drivecap.library.observations import Observed
from drivecap.library.open_scenes import OpenScenes
from drivecap.library.recordings import Recording
from drivecap.library.schemas import PERCEIVED_COLUMNS
from drivecap.library.stages import OBSERVATIONS, PERCEIVED_TRACKS
from drivecap.library.tracks import track_parts
from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.roadside.street import Street
from drivecap.perception.zones import read_ground
from drivecap.scene import Scene, Tracks
from drivecap.scene.perception import EDGES
from drivecap.slots import Slot
from drivecap.tables import joined, table

_ON_THE_GROUND = ["x_m", "y_m", "z_m", "heading_rad", "length_m", "width_m", "height_m", "speed_mps"]
_EMPTY_TEXTS = dict.fromkeys(("color", "body", "direction", "state", "detector"), "")
_FILLED_SCENES = OpenScenes(4)


def place_road_users(
    recordings: Iterable[Recording], observations: Partitions, tables: Partitions
) -> pd.DataFrame:
    """Store the table of each recording that was tracked, and return the failures."""
    jobs = []
    for each in recordings:
        if observed := Observed.of(each, observations):
            ground = _ground_of(observed)
            placed = observed if ground else replace(observed, zones=None)
            jobs.append(Job(each, (observed.slot.key, *ground), partial(_table_of, placed)))
    return tables.finish(jobs).table()


def perceived_tracks(recording: Recording, cache: Cache) -> pd.DataFrame:
    """Return the stored rows of PERCEIVED_COLUMNS, of which there are none unless it was tracked."""
    slot = _table_slot(recording, cache)
    return _stored_rows(slot).copy(deep=False) if slot else table([], PERCEIVED_COLUMNS)


def perceived_scene(recording: Recording, cache: Cache) -> Scene:
    """Return a recording's scene. One with poses and no tracks gets those that were found in its footage."""
    scene = recording.scene()
    observed = scene.ego is not None and Observed.of(recording, Partitions(cache.library, OBSERVATIONS))
    if not (observed and scene.needs_perception):
        return scene
    # All of it, since road users are numbered from the start of the footage.
    return _FILLED_SCENES.get((recording.source, recording.id, observed.key()), partial(observed.fill, scene))


def mount_of(recording: Recording, cache: Cache) -> str:
    """Return how a recording's camera is mounted, or nothing if its footage was not tracked."""
    slot = _table_slot(recording, cache)
    return slot.details().get("mount", "") if slot else ""


def perceived_rows(scene: Scene) -> pd.DataFrame:
    """Return a row for each road user and tick at which it is seen, and for the ego if it is an estimate."""
    if not (perception := scene.perception):
        return table([], PERCEIVED_COLUMNS)
    rows = perception.boxes
    if perception.mount == "fixed" and len(rows):
        street = Street(perception, DetectionSettings())
        rows = rows.assign(
            direction=np.concatenate([user.directions() for user in street.users]),
            state=np.concatenate([street.states(user) for user in street.users]),
        )
        if street.calibration:
            rows = rows.assign(**pd.concat(map(street.measures, street.users)).set_index(rows.index))
    if scene.tracks:
        placed = _on_the_ground(scene.tracks)[["track_id", "time_s", *_ON_THE_GROUND]]
        rows = rows.merge(placed, "left", ["track_id", "time_s"])
    if scene.ego and "ego" in scene.estimated:
        rows = pd.concat([_on_the_ground(scene.ego), rows]).assign(speed_mps=np.nan)
    rows = rows.reindex(columns=list(PERCEIVED_COLUMNS)).astype(dict.fromkeys(_EMPTY_TEXTS, "str"))
    # More digits would claim more than a picture can tell.
    digits = dict.fromkeys(EDGES, 4) | dict.fromkeys(
        ["ahead_m", "left_m", "score", "confidence", *_ON_THE_GROUND], 2
    )
    return joined([rows.fillna(_EMPTY_TEXTS).round(digits)], PERCEIVED_COLUMNS)


def _on_the_ground(tracks: Tracks) -> pd.DataFrame:
    rows = pd.concat(track_parts(tracks))
    return rows.assign(time_s=rows["time_s"].round(1))


@lru_cache(maxsize=4)
def _stored_rows(slot: Slot) -> pd.DataFrame:
    """Read a table once, as a player asks for it every few seconds. Its key says what it holds."""
    return slot.read()


def _ground_of(observed: Observed) -> tuple[str, ...]:
    """Return a digest of the ground points, if there are any. Lines and zones change no track."""
    with suppress(InputError):  # Detection names the mistake.
        if ground := read_ground(observed.zones):
            return (digest(ground),)
    return ()


def _table_slot(recording: Recording, cache: Cache) -> Slot | None:
    observed = Observed.of(recording, Partitions(cache.library, OBSERVATIONS))
    tables = Partitions(cache.library, PERCEIVED_TRACKS)
    slot = observed and tables.slot(recording, observed.slot.key, *_ground_of(observed))
    if observed and observed.zones and slot and not slot.is_filled:
        slot = tables.latest(recording) or slot  # Its ground points have changed since it was indexed.
    # One that was never begun is on its way, or has failed and was named then.
    return slot if slot and (slot.is_filled or slot.files.exists()) else None


def _table_of(observed: Observed, scene: Scene, slot: Slot) -> pd.DataFrame:
    scene = observed.fill(scene)
    rows = perceived_rows(scene)
    slot.write_details({"mount": scene.perception.mount if scene.perception else "other"})
    return rows
