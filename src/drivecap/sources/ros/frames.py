"""The tree of coordinate frames that a bag's TF topics describe."""

from array import array
from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from drivecap.scene import SE3, Poses
from drivecap.sources.ros.bag import Bag
from drivecap.sources.ros.clock import stamp_of_ns, steady_stamps

TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
# Poses are kept at up to about 50 Hz, so that hours of a faster topic fit in memory.
_LEAST_STEP_NS = 19_000_000
IDENTITY = SE3(np.eye(3), np.zeros(3))


def frame_name(frame_id: str) -> str:
    """Return a frame's name without the slash that ROS 1 may put before it."""
    return frame_id.lstrip("/")


def pose_values(position: Any, orientation: Any) -> tuple[float, ...]:
    """Return x, y and z, and then the quaternion with w first."""
    return position.x, position.y, position.z, orientation.w, orientation.x, orientation.y, orientation.z


class PoseSeries:
    """The poses of one frame in another, collected in little memory."""

    def __init__(self) -> None:
        self.stamp_ns = array("q")
        self.recorded_ns = array("q")
        self._values = array("d")

    def add(self, stamp_ns: int, recorded_ns: int, values: tuple[float, ...]) -> None:
        """Add a pose from `pose_values`, unless it is not a valid one or follows the last too closely."""
        if self.stamp_ns and abs(stamp_ns - self.stamp_ns[-1]) < _LEAST_STEP_NS:
            return
        if abs(sum(values)) < 1e12:
            self.stamp_ns.append(stamp_ns)
            self.recorded_ns.append(recorded_ns)
            # A publisher that knows no orientation leaves all of it 0.
            self._values.extend(values if any(values[3:]) else (*values[:3], 1, 0, 0, 0))

    def poses(self, zero_ns: int) -> Poses:
        """Return the poses, with times that count from the stamp `zero_ns`."""
        rows, stamp_ns = steady_stamps(self.stamp_ns, self.recorded_ns)
        values = np.reshape(self._values, (-1, 7))[rows]
        return Poses((stamp_ns - zero_ns) / 1e9, values[:, 3:], values[:, :3])


class Frames:
    """The transforms between frames. The moving ones are read only if the static ones do not do."""

    def __init__(self, bag: Bag) -> None:
        self._bag = bag
        topics = bag.topics(*TF_TYPES)
        self.moving_topics = [topic for topic in topics if not topic.endswith("tf_static")]
        self._static = self._links([topic for topic in topics if topic.endswith("tf_static")])
        self._poses: dict[tuple[PoseSeries, int], Poses] = {}

    @property
    def children(self) -> list[str]:
        """Every frame that has a parent."""
        return sorted(self._all)

    def ancestors(self, frame: str) -> list[str]:
        """Return the frame itself, then its parent, and so on up to the root."""
        return _ancestors(self._all, frame)

    def link(self, frame: str) -> PoseSeries:
        """Return the poses of a frame in its parent."""
        return self._all[frame][1]

    def are_fixed(self, frame: str, other: str) -> bool:
        """Return whether static transforms alone connect two frames."""
        return _ancestors(self._static, frame)[-1] == _ancestors(self._static, other)[-1]

    def lookup(self, target: str, source: str, time_s: np.ndarray | float, zero_ns: int) -> SE3 | None:
        """Return `target_SE3_source` at times since the stamp `zero_ns`, or None if nothing connects them."""
        links = self._static if self.are_fixed(target, source) else self._all
        above_target = _ancestors(links, target)
        above_source = _ancestors(links, source)
        if above_target[-1] != above_source[-1]:
            return None

        def in_common_ancestor(frames: list[str], others: list[str]) -> SE3:
            transform = IDENTITY
            for frame in (frame for frame in frames if frame not in others):
                key = (links[frame][1], zero_ns)
                if key not in self._poses:
                    self._poses[key] = key[0].poses(zero_ns)
                transform = self._poses[key].at(time_s).compose(transform)
            return transform

        from_target = in_common_ancestor(above_target, above_source)
        return from_target.inverse().compose(in_common_ancestor(above_source, above_target))

    @cached_property
    def _all(self) -> dict[str, tuple[str, PoseSeries]]:
        return self._static | self._links(self.moving_topics)

    def _links(self, topics: list[str]) -> dict[str, tuple[str, PoseSeries]]:
        """Return each frame's parent and its poses there. Of two parents, the more frequent one counts."""
        series: dict[tuple[str, str], PoseSeries] = defaultdict(PoseSeries)
        for topic in topics:
            for recorded_ns, message in self._bag.messages(topic):
                for link in message.transforms:
                    series[frame_name(link.child_frame_id), frame_name(link.header.frame_id)].add(
                        stamp_of_ns(link, recorded_ns),
                        recorded_ns,
                        pose_values(link.transform.translation, link.transform.rotation),
                    )
        by_count = sorted(series.items(), key=lambda item: len(item[1].stamp_ns))
        return {child: (parent, poses) for (child, parent), poses in by_count if poses.stamp_ns}


def _ancestors(links: dict[str, tuple[str, PoseSeries]], frame: str) -> list[str]:
    frames = [frame]
    while frames[-1] in links and (parent := links[frames[-1]][0]) not in frames:
        frames.append(parent)
    return frames
