"""Real logs as a dashcam would see them, with what their measured tracks show."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.motion_search.scores import LABEL_COLUMNS, half_of
from benchmarks.perception.geometry import as_seen
from drivecap.errors import InputError
from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.perception.driving.view import PinholeView
from drivecap.retrieval.motion.filming import odometry
from drivecap.retrieval.motion.tokens import Filmed, box_tracks
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources
from drivecap.sources.labels import read_labels

_log = logging.getLogger(__name__)

QUERIES = {
    "cut_in": "a vehicle cuts in from the {}",
    "cut_out": "a vehicle cuts out to the {}",
    "lane_change": "we change lanes to the {}",
    "turn": "we turn {}",
    "pedestrian_crossing": "a pedestrian crosses from the {}",
    "turn_in": "a vehicle turns in from the {}",
    "turn_out": "the vehicle ahead turns {}",
    "lead_braking": "the vehicle ahead brakes",
    "stop": "we come to a stop",
    "pull_away": "we pull away",
}
_LABELLED_KINDS = ("cut_in", "cut_out", "lane_change")
_AROUND_S = 1.0
_VIEW = re.compile(r"-view-.*|(?<=^[0-9a-f]{8})-.*")


def filmed_logs(
    folder: Path, half: str, perceiver: Perceiver | None = None
) -> Iterator[tuple[str, Filmed, pd.DataFrame]]:
    """Yield each log's name, its projected boxes or those that `perceiver` finds in its pictures, and labels.

    Cuts and lane changes are those of the folder's `labels.csv`, if any. All else is what the rules find.
    """
    stated = read_labels(path) if (path := folder / "labels.csv").exists() else None
    for source in find_sources(folder):
        # The views of one recording stay together.
        if half_of(_VIEW.sub("", source.log_id)) != half:
            continue
        try:
            scene = source.read()
        except InputError as error:
            _log.warning("Leaving out %s: %s", source.log_id, error)
            continue
        events = detect(scene, DetectionSettings()).assign(clear=True)
        if stated is not None:
            own = stated[stated["log_id"] == source.log_id]
            events = pd.concat([events.assign(clear=~events["kind"].isin(_LABELLED_KINDS)), own])
        if perceiver:
            alone = Scene(scene.log_id, scene.duration_s, footage={FRONT: scene.footage[FRONT]})
            seen = perceiver.perceived(alone, source)
        else:
            seen = as_seen(replace(scene, lanes=None))
        if seen.ego is not None:
            yield (
                source.log_id,
                filmed_scene(seen),
                pd.DataFrame(_labels(source.log_id, events), columns=LABEL_COLUMNS),
            )


def filmed_scene(scene: Scene) -> Filmed:
    """Return a perceived scene's boxes, with odometry's noise on its motion, and no lane lines."""
    assert scene.perception is not None and scene.ego is not None
    aspect, motion = scene.perception.aspect, odometry(scene.ego, 1, np.random.default_rng(0))
    view, no_lines = PinholeView.of(None, aspect, 80), np.full(len(scene.ego.time_s), np.nan)
    return Filmed(box_tracks(scene.perception.boxes), view, aspect, *motion, no_lines)


def _labels(name: str, events: pd.DataFrame) -> Iterator[tuple[str, str, float, float, bool]]:
    for event in events[events["kind"].isin(list(QUERIES))].itertuples():
        is_sided = event.side in ("left", "right")
        for query in {
            QUERIES[event.kind].format(side) for side in ([event.side] if is_sided else ["left", "right"])
        }:
            is_clear = bool(event.clear) and (is_sided or query == QUERIES[event.kind])
            yield name, query, event.time_s - _AROUND_S, event.time_s + _AROUND_S, is_clear
