"""The form into which every source is read."""

from dataclasses import dataclass, field

from drivecap.scene.camera import Camera, Footage
from drivecap.scene.geometry import Poses
from drivecap.scene.lanes import LaneGraph
from drivecap.scene.tracks import Tracks

FRONT = "ring_front_center"


@dataclass(frozen=True)
class Scene:
    """Holds one log or video. A part that is None is unknown, which is not the same as empty."""

    log_id: str
    duration_s: float
    poses: Poses | None = None
    ego: Tracks | None = None  # one track, at the car's center
    tracks: Tracks | None = None  # everyone else, on the ego's clock
    lanes: LaneGraph | None = None
    cameras: dict[str, Camera] = field(default_factory=dict)  # calibration, by camera name
    footage: dict[str, Footage] = field(default_factory=dict)  # by camera name; a lone video is FRONT
    synthetic: bool = False
    clock_start_s: float = 0.0  # what the source's own clock shows at the scene's time 0
    tracks_from_s: float = 0.0  # before this time, the other road users are unknown
