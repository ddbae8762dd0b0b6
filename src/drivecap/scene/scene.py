"""The form into which every source is read."""

from dataclasses import dataclass, field, replace

import numpy as np

from drivecap.scene.camera import Camera, Footage
from drivecap.scene.geometry import Poses
from drivecap.scene.lanes import NEAR_DRIVE_M, LaneGraph
from drivecap.scene.perception import Part, Perception
from drivecap.scene.tracks import Tracks
from drivecap.scene.world import Route, WallClock

FRONT = "ring_front_center"


@dataclass(frozen=True)
class Scene:
    """One log or video. A part that is None is unknown, which is not the same as empty."""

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
    is_lone_video: bool = False  # its one camera has no name, though a GPS track may give it poses
    tracks_only_ahead: bool = False  # road users beside and behind the ego are unknown
    perception: Perception | None = None  # what was read from the footage, if the source has no tracks
    wall_clock: WallClock | None = None
    route: Route | None = None

    @property
    def estimated(self) -> frozenset[Part]:
        """The parts, of the ego, the tracks and the lanes, that are estimates from the footage."""
        return self.perception.estimated if self.perception else frozenset()

    @property
    def needs_perception(self) -> bool:
        """Whether it has footage of the front camera, and nothing yet says who is in that."""
        return FRONT in self.footage and self.tracks is None and self.perception is None

    @property
    def has_camera_rig(self) -> bool:
        """Whether its cameras are a vehicle's, each with a name, as a driving log's are."""
        return self.poses is not None and not self.is_lone_video and "ego" not in self.estimated

    @property
    def memory_bytes(self) -> int:
        """The approximate memory that the poses, tracks and lanes take."""
        arrays = [self.poses.time_s, self.poses.quaternion, self.poses.translation_m] if self.poses else []
        if self.lanes is not None:
            lines = (self.lanes.left, self.lanes.right, self.lanes.crossings, self.lanes.drivable_areas)
            arrays += [each.points_m for each in lines]
        tracks_bytes = sum(tracks.memory_bytes for tracks in (self.ego, self.tracks) if tracks is not None)
        return tracks_bytes + sum(values.nbytes for values in arrays)

    @property
    def in_memory(self) -> "Scene":
        """The scene with every track at every tick, which is refused for a long and busy log."""
        return self if self.tracks is None else replace(self, tracks=self.tracks.in_memory)

    def window(self, start_s: float, end_s: float, reach_m: float = NEAR_DRIVE_M) -> "Scene":
        """Return the scene with only the ticks from `start_s` to `end_s`, whose tracks are all in memory.

        It keeps the road users that are known in that time, and the lanes within `reach_m` of the ego.
        Times stay those of the whole log, and `tracks.tick(time_s)` finds a time's tick in the window.
        """
        return self if self.ego is None else self.at_ticks(self.ego.ticks_between(start_s, end_s), reach_m)

    def at_ticks(self, ticks: np.ndarray, reach_m: float = NEAR_DRIVE_M) -> "Scene":
        """Return what `window` does, for the ticks with these rising indices, which may have gaps."""
        if self.ego is None:
            return self
        ego = self.ego.at_ticks(ticks, keep_unknown=True)
        tracks = None if self.tracks is None else self.tracks.at_ticks(ticks)
        lanes = None if self.lanes is None else self.lanes.near(ego.center_m[0, :, :2], reach_m)
        return replace(self, ego=ego, tracks=tracks, lanes=lanes)
