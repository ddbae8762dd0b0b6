"""Recognizing a bag, and putting its ego, objects and cameras together as a scene."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from drivecap.errors import InputError
from drivecap.scene import Scene
from drivecap.scene.world import WallClock
from drivecap.sources.limits import check_duration
from drivecap.sources.parts.tracks import ego_track, slip_m
from drivecap.sources.reader import PARTS, Reader
from drivecap.sources.ros.bag import Bag, open_bag
from drivecap.sources.ros.cameras import camera_topics, read_cameras, report_unread_topics
from drivecap.sources.ros.ego import read_ego
from drivecap.sources.ros.frames import Frames
from drivecap.sources.ros.objects import read_objects
from drivecap.sources.ros.route import read_route
from drivecap.sources.ros.splits import METADATA, STORAGE_SUFFIXES, parts_from, split_bags, stem_of
from drivecap.sources.settings import RosSettings

_log = logging.getLogger(__name__)


class BagReader(Reader):
    """The reader of a .bag, .db3 or .mcap file, a series of them, or the folder of a ROS 2 bag."""

    name = "ros"

    def __init__(self, settings: RosSettings | None = None, file_count: int = 1) -> None:
        self._settings = settings or RosSettings()
        self._file_count = file_count

    def with_options(self, options: Mapping[str, str]) -> "BagReader":
        """Return a reader that follows these parameters of the group `ros`, and reads so many `PARTS`."""
        chosen = {name: value for name, value in options.items() if name != PARTS}
        return BagReader(RosSettings.parse(chosen, "ros"), int(options.get(PARTS, 1)))

    def claims_folder(self, names: set[str]) -> bool:
        """Claim a folder that has a bag's metadata and at least one file of messages."""
        return METADATA in names and any(name.endswith(STORAGE_SUFFIXES) for name in names)

    def claims_file(self, name: str) -> bool:
        """Claim a file of messages, and also an unfinished ROS 1 bag so that it is named as that."""
        return name.lower().endswith((".bag", ".bag.active", *STORAGE_SUFFIXES))

    def recordings(self, files: Sequence[Path]) -> Iterator[tuple[str, Sequence[Path]]]:
        """Yield each bag's name and files. A split one is named without its parts' numbers."""
        for parts in split_bags(files):
            yield stem_of(parts[0]) if parts[1:] else parts[0].name, parts

    def files(self, path: Path, member: str) -> list[Path]:
        """Return the file and its further parts, or a folder's metadata and files of messages."""
        if not path.is_dir():
            return parts_from(path, self._file_count)
        return [path / METADATA, *(file for file in path.iterdir() if file.name.endswith(STORAGE_SUFFIXES))]

    def patterns(self, names: set[str], cameras: Sequence[str]) -> list[str]:
        """Return patterns for the whole bag, since its pictures lie among its other messages."""
        return [METADATA, *(f"*{suffix}" for suffix in STORAGE_SUFFIXES)]

    def is_streamed(self, name: str) -> bool:
        """Return whether the file holds messages, which are read one at a time."""
        return name != METADATA

    def read(self, path: Path, member: str, log_id: str) -> Scene:
        """Read the bag. Its time 0 is the ego's first pose, or the first picture if it has no poses."""
        with open_bag(path, self._file_count) as bag:
            try:
                scene = self._scene(bag, log_id)
            except InputError as error:
                raise InputError("; ".join([error.message, *bag.problems])) from error
            for problem in bag.problems:
                _log.warning("In %s, %s.", path, problem)
        return scene

    def _scene(self, bag: Bag, log_id: str) -> Scene:
        frames = Frames(bag)
        topics = camera_topics(bag)
        ego = read_ego(bag, frames, self._settings)
        report_unread_topics(bag, topics, ego is not None)
        if ego is None and not topics:
            raise InputError("it has no odometry, transforms to base_link, NavSatFix or camera images")
        bag_clock = ego.clock if ego else bag.clock_of(next(iter(topics.values())))
        for time_s, step_s in bag_clock.steps[:1]:
            _log.warning(
                "In %s, the clock steps by %s s at %.1f s. Times run on across this and any later step.",
                bag.path,
                f"{step_s:+,.1f}",
                time_s,
            )
        duration_s = check_duration(round(bag_clock.duration_s, 6))
        cameras, footage = read_cameras(bag, topics, bag_clock, frames, ego, self._settings.camera_topic)
        start_s = bag_clock.zero_ns / 1e9
        scene = Scene(log_id, duration_s, cameras=cameras, footage=footage, clock_start_s=start_s)
        route = read_route(bag, bag_clock, self._settings.ego_topic)
        scene = replace(scene, wall_clock=WallClock.of_unix(start_s), route=route)
        if ego is None:
            return scene
        track = ego_track(ego.poses, duration_s)
        objects = partial(
            read_objects, bag, frames, ticks_s=track.time_s, wanted=self._settings.objects_topic
        )
        tracks, tracks_from_s = objects(ego)
        if tracks and ego.contradicted and (as_stated := objects(replace(ego, poses=ego.contradicted))[0]):
            tracks = min(tracks, as_stated, key=slip_m)
        return replace(scene, poses=ego.poses, ego=track, tracks=tracks, tracks_from_s=tracks_from_s)
