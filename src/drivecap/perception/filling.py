"""A scene filled from the observations of its footage, with no model."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from statistics import mode

import numpy as np
import pandas as pd

from drivecap.perception.blind_spots import blind_spots
from drivecap.perception.driving.calibration import calibrate
from drivecap.perception.driving.drive import with_drive
from drivecap.perception.driving.odometry import MOTION_COLUMNS
from drivecap.perception.driving.view import PinholeView
from drivecap.perception.mount import mount_of
from drivecap.perception.observation import Observation
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.finishing import joined_pieces
from drivecap.perception.zones import read_calibration, read_zones
from drivecap.scene import Scene
from drivecap.scene.perception import Perception, Surge
from drivecap.scene.scene import FRONT
from drivecap.tables import joined

_log = logging.getLogger(__name__)

_GPS_DRIFT_M = 15.0
_JOLT_STEPS = 9


def filled_scene(
    scene: Scene, observations: Sequence[Observation], settings: PerceptionSettings, zones: Path | None = None
) -> Scene:
    """Return the scene with what its front camera shows, given the observations of its pieces in order.

    `zones` is the file of lines and zones, which is read if the camera is fixed.
    """
    if not any(each.aspect for each in observations):
        return scene
    steps = joined((each.motion.steps for each in observations), MOTION_COLUMNS)
    stated = "vehicle" if scene.has_camera_rig else settings.mount
    mount = mount_of(observations, steps) if stated == "auto" else stated
    if (
        mount == "fixed"
        and scene.poses
        and np.ptp(scene.poses.translation_m[:, :2], axis=0).max() > _GPS_DRIFT_M
    ):
        # It travels, and faces something that travels with it.
        mount = "other"
    # A piece that begins in the dark may miss the bars, or see more than there are.
    content = mode(each.content for each in observations if each.aspect)
    alike = [each for each in observations if each.aspect and np.allclose(each.content, content, atol=0.01)]
    left, top, right, bottom = content
    perception = Perception(
        mount,
        alike[0].aspect * (right - left) / (bottom - top),
        joined_pieces(each.boxes for each in observations).assign(ahead_m=np.nan, left_m=np.nan),
        blind_spots=tuple(blind_spots(steps, scene.duration_s, mount, scene.poses is not None)),
        places=read_zones(zones) if mount == "fixed" else (),
        content=content,
        surges=tuple(_surges(steps)) if mount == "vehicle" else (),
        calibration=read_calibration(zones) if mount == "fixed" else None,
    )
    if zones and (calibration := perception.calibration):
        _tell_once(zones, calibration.report(perception.aspect))
    if mount != "vehicle":
        return replace(scene, perception=perception)
    inner = perception.without_bars()
    guess = PinholeView.of(scene.cameras.get(FRONT), inner.aspect, settings.field_of_view_deg)
    views = [each.motion.view for each in alike if each.motion.view]
    hoods_y = [each.motion.hood_y for each in alike if each.motion.hood_y]
    hood_y = float(np.median(hoods_y)) if hoods_y else inner.aspect
    return with_drive(scene, perception, steps, calibrate(inner.boxes, views, guess, inner.aspect, hood_y))


@lru_cache(maxsize=1024)
def _tell_once(zones: Path, report: str) -> None:
    _log.info("%s: %s", zones.name, report)


def _surges(steps: pd.DataFrame) -> Iterator[Surge]:
    jolts = steps["shift_y"].diff().abs().rolling(_JOLT_STEPS, min_periods=1, center=True).max().fillna(0)
    for step in steps.assign(jolt=jolts).dropna(subset="surge").itertuples():
        yield Surge(step.time_s, step.surge, step.closeness, step.jolt)
