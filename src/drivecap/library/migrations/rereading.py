"""Recordings that an earlier release has read, and that this one may read otherwise from the same files."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import attrgetter

import numpy as np

from drivecap.counting import counted
from drivecap.files import digest
from drivecap.library import stages
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.recordings import Recording, origin_of
from drivecap.library.store import Store
from drivecap.library.tracks import earlier_tracks
from drivecap.parallel import map_logs
from drivecap.scene import EGO, Footage, Scene
from drivecap.scene.tracks import clock
from drivecap.slots import Slot
from drivecap.sources.ros.pictures import TopicFootage

_log = logging.getLogger(__name__)

# These follow from a recording's poses, and no model makes them.
_FROM_POSES = (
    stages.PERCEIVED_TRACKS,
    stages.FRAMES,
    stages.EVENTS,
    stages.VIEWPOINT_EVENTS,
    stages.FACTS,
    stages.IN_VIEW,
    stages.CAPTIONS,
    stages.PLANS,
    stages.STATES,
)
_SAME_M_OR_RAD = 0.05


def outdate_misread(store: Store, at_hand: Sequence[Recording]) -> bool:
    """Clear the way for all that an earlier release has made from a wrong reading, and tell if there was one.

    A recording whose frames or times differ gets a new id, and so new keys. Its notes follow its checksum.
    """
    held, library = store.recordings(), store.library
    if not (due := [each for each in at_hand if each.id in held and earlier_tracks(each, library)]):
        return False
    # One that cannot be read keeps what it has, and is named when its tracks are due.
    outcomes = map_logs(partial(_differences, library), due, "Comparing", attrgetter("source.path"))
    misread = {each.id: outcome.value for each, outcome in outcomes if outcome.value}
    for each in misread:
        Cache(library).forget(held[each].first_name, _FROM_POSES)
    if misread:
        _log.info(
            "An earlier release read %s otherwise, so their results are made again.",
            counted(len(misread), "source"),
        )
        store.save_recordings(
            [
                replace(each, id=digest(each.id, stages.TRACKS.version))
                if misread.get(each.id) == "frames"
                else each
                for each in held.values()
            ]
        )
    return bool(misread)


def _differences(library: Library, recording: Recording) -> str:
    """Return `frames` if the pictures or times are not as stored, or `poses` if only those differ."""
    scene, slot = recording.source.read(), earlier_tracks(recording, library)
    assert slot is not None
    if (
        origin_of(scene) != recording.origin
        or len(clock(scene.duration_s)) != len(clock(recording.duration_s))
        or abs(scene.clock_start_s - recording.clock_start_s) > 0.01
        or any(map(_was_discolored, scene.footage.values()))
    ):
        return "frames"
    return "" if _has_same_poses(scene, slot) else "poses"


def _was_discolored(footage: Footage) -> bool:
    """Release 0.2 showed a compressed mosaic in gray, and a picture of 10 to 14 bits nearly black."""
    return isinstance(footage, TopicFootage) and (
        8 < footage.bits < 16 or bool(re.search("bayer.*(?:jpe?g|png)", footage.encoding))
    )


def _has_same_poses(scene: Scene, slot: Slot) -> bool:
    columns = ["x_m", "y_m", "heading_rad"]
    stored = slot.read(columns=columns, filters=[("track_id", "==", EGO)])
    now = scene.ego.to_frame()[columns] if scene.ego else stored[:0]
    return len(now) == len(stored) and np.allclose(now, stored, rtol=0, atol=_SAME_M_OR_RAD)
