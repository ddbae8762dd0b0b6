"""The made-up date and position of a synthetic log, for which Argoverse 2 has no file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import AwareDatetime, Field

from drivecap.config import Settings
from drivecap.scene import Poses, Scene
from drivecap.scene.world import WallClock
from drivecap.sources.parts.gps import Projection
from drivecap.sources.yaml_files import read_yaml

ANCHOR = "synthetic_anchor.json"


class Anchor(Settings):
    """When a log starts, and where on Earth the origin of its city frame lies."""

    start: AwareDatetime
    latitude_deg: float = Field(ge=-80, le=80)
    longitude_deg: float = Field(ge=-180, le=180)


def anchored(scene: Scene, poses: Poses, folder: Path) -> Scene:
    """Return the scene with a clock and a route, if its folder has an anchor."""
    if not (folder / ANCHOR).exists():
        return scene
    anchor = Anchor.parse(read_yaml(folder / ANCHOR, as_text=True), ANCHOR)
    degrees = np.array([anchor.latitude_deg]), np.array([anchor.longitude_deg])
    projection = Projection.around(*degrees)
    on_earth = replace(
        poses, translation_m=poses.translation_m + np.append(projection.to_meters(*degrees), 0)
    )
    return replace(scene, wall_clock=WallClock(anchor.start), route=projection.route(on_earth))
