"""The form into which every source is read."""

from dataclasses import dataclass, field, replace

from drivecap.scene.camera import Camera, Footage
from drivecap.scene.geometry import Poses
from drivecap.scene.lanes import NEAR_DRIVE_M, LaneGraph
from drivecap.scene.tracks import Tracks

FRONT = "ring_front_center"


@dataclass(frozen=True)
class Scene:
    """Holds one log or video. A part that is None is unknown, which is not the same as empty."""

    log_id: str
    duration_s: float
    poses: Poses | None = None
    ego: Tracks | None = None  # one track, at the car's center
    tracks: Tracks | None = None  # everyone else, on the ego's clock; read a long log's by the window
    lanes: LaneGraph | None = None
    cameras: dict[str, Camera] = field(default_factory=dict)  # calibration, by camera name
    footage: dict[str, Footage] = field(default_factory=dict)  # by camera name; a lone video is FRONT
    synthetic: bool = False
    clock_start_s: float = 0.0  # what the source's own clock shows at the scene's time 0
    tracks_from_s: float = 0.0  # before this time, the other road users are unknown

    def window(self, start_s: float, end_s: float, reach_m: float = NEAR_DRIVE_M) -> "Scene":
        """Return the scene with only the ticks from `start_s` to `end_s`, whose tracks are all in memory.

        It keeps the road users that are known in that time, and the lanes within `reach_m` of the ego.
        Times stay those of the whole log, and `tracks.tick(time_s)` finds a time's tick in the window.
        """
        if self.ego is None:
            return self
        ego = self.ego.during(start_s, end_s)
        tracks = None if self.tracks is None else self.tracks.window(start_s, end_s)
        lanes = None if self.lanes is None else self.lanes.near(ego.center_m[0, :, :2], reach_m)
        return replace(self, ego=ego, tracks=tracks, lanes=lanes)
