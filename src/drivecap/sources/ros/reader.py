"""Recognizing a bag, and putting its ego, objects and cameras together as a scene."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from drivecap.errors import InputError
from drivecap.scene import Scene
from drivecap.scene.world import WallClock
from drivecap.sources.limits import check_duration
from drivecap.sources.parts.tracks import ego_track
from drivecap.sources.reader import Reader
from drivecap.sources.ros.bag import open_bag
from drivecap.sources.ros.cameras import camera_topics, read_cameras
from drivecap.sources.ros.ego import read_ego
from drivecap.sources.ros.frames import Frames
from drivecap.sources.ros.objects import read_objects
from drivecap.sources.ros.route import read_route
from drivecap.sources.settings import RosSettings

_METADATA = "metadata.yaml"
_STORAGE_SUFFIXES = (".db3", ".mcap", ".db3.zstd", ".mcap.zstd")


class BagReader(Reader):
    """The reader of a .bag, .db3 or .mcap file, or the folder of a ROS 2 bag."""

    name = "ros"

    def __init__(self, settings: RosSettings | None = None) -> None:
        self._settings = settings or RosSettings()

    def with_options(self, options: Mapping[str, str]) -> "BagReader":
        """Return a reader that follows these parameters of the group `ros`."""
        return BagReader(RosSettings.parse(options, "ros"))

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a bag's metadata and at least one file of messages."""
        return _METADATA in names and any(name.endswith(_STORAGE_SUFFIXES) for name in names)

    def claims_file(self, name: str) -> bool:
        """Claim a file of messages, and also an unfinished ROS 1 bag so that it is named as that."""
        return name.lower().endswith((".bag", ".bag.active", ".db3", ".mcap"))

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the file, or a folder's metadata and files of messages."""
        if not path.is_dir():
            return [path]
        return [path / _METADATA, *(file for file in path.iterdir() if file.name.endswith(_STORAGE_SUFFIXES))]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the whole bag, since its pictures lie among its other messages."""
        return [_METADATA, *(f"*{suffix}" for suffix in _STORAGE_SUFFIXES)]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file holds messages, which are read one at a time."""
        return name != _METADATA

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the bag. Its time 0 is the ego's first pose, or the first picture if it has no poses."""
        with open_bag(path) as bag:
            frames = Frames(bag)
            topics = camera_topics(bag)
            ego = read_ego(bag, frames, self._settings)
            if ego is None and not topics:
                raise InputError("it has no odometry, transforms to base_link, NavSatFix or camera images")
            bag_clock = ego.clock if ego else bag.clock_of(next(iter(topics.values())))
            duration_s = check_duration(round(bag_clock.duration_s, 6))
            cameras, footage = read_cameras(bag, topics, bag_clock, frames, ego, self._settings.camera_topic)
            start_s = bag_clock.zero_ns / 1e9
            scene = Scene(log_id, duration_s, cameras=cameras, footage=footage, clock_start_s=start_s)
            route = read_route(bag, bag_clock, self._settings.ego_topic)
            scene = replace(scene, wall_clock=WallClock.of_unix(start_s), route=route)
            if ego is None:
                return scene
            track = ego_track(ego.poses, duration_s)
            tracks, tracks_from_s = read_objects(bag, frames, ego, track.time_s, self._settings.objects_topic)
        return replace(scene, poses=ego.poses, ego=track, tracks=tracks, tracks_from_s=tracks_from_s)
