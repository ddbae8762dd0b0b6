"""The motion vectors of a dashcam's footage, from its stored tracks and odometry."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from statistics import mode

import numpy as np
import pandas as pd

from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Failures, Partitions
from drivecap.library.ledger import DONE, Progress
from drivecap.library.observations import Observed
from drivecap.library.perceived_tracks import mount_of, perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.schemas import STATES_TABLE
from drivecap.library.stages import MOTION, OBSERVATIONS
from drivecap.library.store import Store
from drivecap.parallel import map_logs
from drivecap.perception.driving.calibration import calibrate
from drivecap.perception.driving.drive import dead_reckoning
from drivecap.perception.driving.view import PinholeView
from drivecap.perception.observation import Observation
from drivecap.perception.pieces import pieces_of
from drivecap.retrieval.motion.model import shipped_model
from drivecap.retrieval.motion.tokens import CLASSES, Filmed, box_tracks
from drivecap.scene import STEP_S
from drivecap.scene.geometry import euler_angles
from drivecap.scene.perception import EDGES, into_content
from drivecap.scene.tracks import clock
from drivecap.slots import Slot
from drivecap.tables import table

# A window's camera has the empty `track_id` and `category`. A `vector` is the bytes of 16-bit floats.
MOTION_VECTOR_COLUMNS = {"start_s": "float32", "track_id": "str", "category": "str", "vector": "object"}


def motion_slot(library: Library, recording: Recording, states: Progress) -> Slot:
    """Return the place of the vectors that go with those states, which are made from the same tracks."""
    return Cache(library).slot(MOTION, recording.folder, states.key, shipped_model().key)


def embed_motion(recordings: Sequence[Recording], store: Store) -> Failures:
    """Store the vectors of each tracked recording that lacks them. Only a camera on a vehicle has any."""
    progress, cache = store.progress(STATES_TABLE), Cache(store.library)
    due = [
        (each, slot)
        for each in recordings
        if (its := progress.get(each.id)) and its.state == DONE
        if not (slot := motion_slot(store.library, each, its)).is_filled and mount_of(each, cache)
    ]
    failures = Failures(MOTION)
    outcomes = map_logs(partial(_fill, cache), due, MOTION.label, lambda job: job[0].source.path)
    with closing(outcomes):
        for (recording, _), outcome in outcomes if due else ():
            failures.value(recording.source, outcome)
    return failures


def stored_footage(recording: Recording, cache: Cache) -> Filmed | None:
    """Return what was seen through a recording's camera, if that was tracked and is on a vehicle."""
    observed = Observed.of(recording, Partitions(cache.library, OBSERVATIONS))
    if not observed or mount_of(recording, cache) != "vehicle":
        return None
    pieces = [Observation.load(each.slot) for each in pieces_of(recording.duration_s, observed.slot)]
    steps = pd.concat([each.motion.steps for each in pieces], ignore_index=True)
    content = mode(each.content for each in pieces if each.aspect)
    alike = [each for each in pieces if each.aspect and np.allclose(each.content, content, atol=0.01)]
    aspect, views = alike[0].aspect, [each.motion.view for each in alike if each.motion.view]
    boxes = into_content(perceived_tracks(recording, cache).dropna(subset=EDGES), content)
    guess = PinholeView.of(None, aspect, observed.settings.field_of_view_deg)
    ground = calibrate(boxes, views, guess, aspect, min(each.motion.hood_y or aspect for each in alike))
    ticks_s = clock(max(recording.duration_s, STEP_S))
    poses = dead_reckoning(steps, ticks_s, ground.height_m)
    speed_mps = np.linalg.norm(np.gradient(poses.translation_m, STEP_S, axis=0), axis=1)
    lane_share = (steps["left_line"] / (steps["left_line"] - steps["right_line"])).to_numpy()
    lane_share = lane_share[np.searchsorted(steps["time_s"], ticks_s).clip(max=len(steps) - 1)]
    heading_rad = np.unwrap(euler_angles(poses.quaternion)[:, 0])
    return Filmed(box_tracks(boxes), ground.view, aspect, speed_mps, heading_rad, lane_share)


def _fill(cache: Cache, job: tuple[Recording, Slot]) -> None:
    recording, slot = job
    filmed = stored_footage(recording, cache)
    slot.fill(lambda _: _rows(filmed) if filmed else table([], MOTION_VECTOR_COLUMNS))


def _rows(filmed: Filmed) -> Iterator[pd.DataFrame]:
    # The camera's number, -1, picks the last of each.
    ids = np.array([*(each.id for each in filmed.tracks), ""])
    categories = np.array([*(CLASSES[each.class_number] for each in filmed.tracks), ""])
    for vectors, first_ticks, tracks in shipped_model().embed(filmed):
        packed = [each.tobytes() for each in vectors.astype("<f2")]
        rows = zip(first_ticks * STEP_S, ids[tracks], categories[tracks], packed, strict=True)
        yield table(rows, MOTION_VECTOR_COLUMNS)
