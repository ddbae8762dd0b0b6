"""Other road users, from Autoware's tracked or predicted objects or from vision_msgs' detections."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from drivecap.scene import SE3, Tracks, TrackSamples
from drivecap.scene.tracks import EGO, MAX_GAP_S
from drivecap.sources.parts.categories import KNOWN_CATEGORIES, category_of
from drivecap.sources.parts.tracks import sizes_or_typical_m
from drivecap.sources.ros.bag import Bag, chosen_topic, listed
from drivecap.sources.ros.ego import EgoPoses
from drivecap.sources.ros.frames import Frames, frame_name, pose_values

_log = logging.getLogger(__name__)

_PACKAGES = ("autoware_perception_msgs", "autoware_auto_perception_msgs")
_DETECTIONS = "vision_msgs/msg/Detection3DArray"
# These are in the order of Autoware's labels. Its box around a bicycle or motorcycle includes the rider.
_AUTOWARE_CATEGORIES = {
    "UNKNOWN": "UNKNOWN",
    "CAR": "REGULAR_VEHICLE",
    "TRUCK": "TRUCK",
    "BUS": "BUS",
    "TRAILER": "VEHICULAR_TRAILER",
    "MOTORCYCLE": "MOTORCYCLIST",
    "BICYCLE": "BICYCLIST",
    "PEDESTRIAN": "PEDESTRIAN",
    "ANIMAL": "ANIMAL",
}


class _Box(NamedTuple):
    """One object in one message."""

    id: str
    category: str
    pose: tuple[float, ...]
    size_m: tuple[float, float, float]


def read_objects(
    bag: Bag, frames: Frames, ego: EgoPoses, ticks_s: np.ndarray, wanted: str | None
) -> tuple[Tracks | None, float]:
    """Return the tracks, or None if they are unknown, and the time of the first message about them."""
    topic = _objects_topic(bag, wanted)
    if topic is None:
        return None, 0.0
    samples = TrackSamples()
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    size_sums_m: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(4))
    times_s: list[float] = []
    time_s = -np.inf
    for recorded_ns, message in bag.messages(topic):
        times_s.append(time_s := ego.clock.time_of_s(message, recorded_ns, after_s=time_s))
        boxes = [box for box in _boxes(message) if box.id]
        # Beyond its poses the ego's place is unknown, and with it the place of what it sees.
        if not boxes or not _has_pose(ego, time_s):
            continue
        frame = _frame_of(message)
        world_SE3_frame = ego.world_SE3(frame, time_s, frames)
        if world_SE3_frame is None:
            _say_unknown(bag, f"no transform connects the frame {frame!r} of {topic} with {ego.frame}")
            return None, 0.0
        poses = np.array([box.pose for box in boxes])
        poses[~poses[:, 3:].any(axis=1), 3] = 1
        world_SE3_boxes = world_SE3_frame.compose(SE3.from_quaternion(poses[:, 3:], poses[:, :3]))
        samples.add(
            track=samples.numbers([box.id for box in boxes]),
            time_s=np.full(len(boxes), time_s),
            center_m=world_SE3_boxes.translation_m,
            heading_rad=world_SE3_boxes.yaw_rad,
        )
        for box in boxes:
            votes[box.id][box.category] += box.category != "UNKNOWN"
            if min(box.size_m[:2]) > 0 and sum(box.size_m) < np.inf:
                size_sums_m[box.id] += (*box.size_m, 1)
    if min(times_s) > ticks_s[-1] + MAX_GAP_S or max(times_s) < -MAX_GAP_S:
        _say_unknown(bag, f"the times of {topic} do not overlap the ego's")
        return None, 0.0
    categories = [votes[name].most_common(1)[0][0] for name in samples.ids]
    if categories and all(name.isdecimal() for name in categories):
        _say_unknown(bag, f"the classes in {topic} are numbers, not names such as car and pedestrian")
        return None, 0.0
    if strange := sorted(set(categories) - KNOWN_CATEGORIES):
        _log.warning(
            "In %s, these classes are not known and make no event: %s.", bag.path, listed(strange[:9])
        )
    sums_m = np.reshape([size_sums_m[name] for name in samples.ids], (-1, 4))
    size_m = sums_m[:, :3] / np.maximum(sums_m[:, 3:], 1)
    period_s = float(np.median(np.diff(times_s))) if len(times_s) > 1 else 0.0
    tracks = samples.to_tracks(
        ticks_s,
        ids=np.array([f"{name} (object)" if name == EGO else name for name in samples.ids], dtype=object),
        categories=np.array(categories, dtype=object),
        size_m=sizes_or_typical_m(categories, size_m),
        max_gap_s=max(MAX_GAP_S, 2.2 * period_s),
    )
    return tracks, min(times_s) if min(times_s) > MAX_GAP_S else 0.0


def _objects_topic(bag: Bag, wanted: str | None) -> str | None:
    """Return the topic to read. Tracked objects come before predicted ones, and both before detections."""
    tracked, predicted = (
        bag.topics(*(f"{package}/msg/{kind}Objects" for package in _PACKAGES))
        for kind in ("Tracked", "Predicted")
    )
    detections = bag.topics(_DETECTIONS)
    with_ids = []
    if wanted or not (tracked or predicted):
        with_ids = [topic for topic in detections if _has_ids(bag, topic)]
    topic = chosen_topic([tracked, predicted, with_ids], wanted, "ros.objects_topic", "the other road users")
    untracked = detections + bag.topics(*(f"{package}/msg/DetectedObjects" for package in _PACKAGES))
    if topic is None and untracked:
        _say_unknown(bag, f"the objects in {listed(untracked)} have no ids by which to follow them")
    return topic


def _has_ids(bag: Bag, topic: str) -> bool:
    """Return whether the first detections on a topic have ids, and each its own."""
    for _, message in bag.messages(topic):
        if ids := [box.id for box in _boxes(message) if box.id]:
            return len(set(ids)) == len(ids)
        if message.detections:
            return False
    return True


def _has_pose(ego: EgoPoses, time_s: float) -> bool:
    times_s = ego.poses.time_s
    after = int(np.searchsorted(times_s, time_s))
    if 0 < after < len(times_s):
        return bool(times_s[after] - times_s[after - 1] <= MAX_GAP_S)
    return bool(times_s[0] - 0.01 <= time_s <= times_s[-1] + 0.01)


def _say_unknown(bag: Bag, cause: str) -> None:
    _log.warning("In %s, the other road users are unknown: %s.", bag.path, cause)


def _frame_of(message: Any) -> str:
    """Return the frame of a message's objects. Some publishers name it only in each detection."""
    parts = [message, *getattr(message, "detections", ())]
    return frame_name(next((part.header.frame_id for part in parts if part.header.frame_id), ""))


def _boxes(message: Any) -> Iterator[_Box]:
    if hasattr(message, "detections"):
        return map(_detection_box, message.detections)
    return map(_autoware_box, message.objects)


def _autoware_box(item: Any) -> _Box:
    kinematics = item.kinematics
    pose = (getattr(kinematics, "pose_with_covariance", None) or kinematics.initial_pose_with_covariance).pose
    category = "UNKNOWN"
    if item.classification:
        best = max(item.classification, key=lambda guess: guess.probability)
        # Early versions number the labels otherwise, which only a bag's own definitions can show.
        names = [name for name in _AUTOWARE_CATEGORIES if getattr(best, name, None) == best.label]
        names = names or list(_AUTOWARE_CATEGORIES)[best.label : best.label + 1]
        category = _AUTOWARE_CATEGORIES[names[0]] if names else "UNKNOWN"
    shape = item.shape[0] if isinstance(item.shape, list) else item.shape
    size = shape.dimensions
    size_m = (size.x, size.y or size.x, size.z)
    if not size.x and (points := shape.footprint.points):
        size_m = (*np.ptp([(point.x, point.y) for point in points], axis=0), size.z)
    name = item.object_id.uuid.tobytes().hex() if hasattr(item.object_id, "uuid") else str(item.object_id)
    return _Box(name, category, pose_values(pose.position, pose.orientation), size_m)


def _detection_box(item: Any) -> _Box:
    guesses = [getattr(result, "hypothesis", result) for result in item.results]
    category = "REGULAR_VEHICLE"
    if guesses:
        best = max(guesses, key=lambda guess: guess.score)
        category = category_of(str(getattr(best, "class_id", getattr(best, "id", ""))))
        category = "BICYCLIST" if category == "BICYCLE" else category
    center = item.bbox.center
    size = item.bbox.size
    name = str(getattr(item, "id", getattr(item, "tracking_id", "")))
    return _Box(name, category, pose_values(center.position, center.orientation), (size.x, size.y, size.z))
