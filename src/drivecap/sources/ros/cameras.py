"""Finding a bag's cameras, their calibration, and which of them looks ahead."""

import logging
import re

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import SE3, Camera, Footage
from drivecap.scene.camera import LOOKING_AHEAD
from drivecap.scene.scene import FRONT
from drivecap.sources.decoding.packets import codec_named
from drivecap.sources.ros.bag import Bag, chosen_topic, tie
from drivecap.sources.ros.clock import Clock
from drivecap.sources.ros.ego import EgoPoses
from drivecap.sources.ros.encodings import encoding_of
from drivecap.sources.ros.frames import Frames, frame_name
from drivecap.sources.ros.pictures import TopicFootage, check_decodable

_log = logging.getLogger(__name__)

_IMAGES = (
    *("sensor_msgs/msg/CompressedImage", "sensor_msgs/msg/Image"),
    *(f"foxglove_msgs/msg/{name}" for name in ("CompressedVideo", "CompressedImage", "RawImage")),
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
)
_CALIBRATIONS = ("sensor_msgs/msg/CameraInfo", "foxglove_msgs/msg/CameraCalibration")
# Types that are named so hold pictures or fixes, unless they only tell about them.
_LIKE_PICTURES = re.compile("image|video|theora|ffmpeg|h26[45]|hevc|jpeg", re.IGNORECASE)
_LIKE_FIXES = re.compile("gps|gnss|fix|nmea|navpvt|navpos|bestpos|inspva|geopo", re.IGNORECASE)
_ONLY_ABOUT = re.compile("info|marker|annotation|meta|status|disparity|depth", re.IGNORECASE)
_PARAMETER = "ros.camera_topic"
_ROLE = "the front camera's pictures"
_AHEAD_DEG = 25


def camera_topics(bag: Bag) -> dict[str, str]:
    """Return a topic for each camera, by the camera's namespace. Rectified color stills come first."""
    topics: dict[str, str] = {}
    ranks = {}
    for topic in bag.topics(*_IMAGES):
        try:
            if "depth" in topic.lower() or "depth" in (encoding := encoding_of(bag.first(topic))):
                continue
            if re.search("16[us]c1|32[fs]c1|64fc1", encoding):
                raise InputError(f"{encoding!r} is taken for depth; if it is a camera, set {_PARAMETER}")
            check_decodable(bag, topic)
            ranks[topic] = ("rect" not in topic, "mono" in topic, bool(codec_named(encoding)))
        except InputError as error:
            _log.warning("In %s, %s is left out: %s.", bag.path, topic, error.message.rstrip("."))
    for topic in sorted(ranks, key=ranks.__getitem__):
        topics.setdefault(_namespace(topic), topic)
    return dict(sorted(topics.items()))


def report_unread_topics(bag: Bag, topics: dict[str, str], has_poses: bool) -> None:
    """Warn of the topics whose unknown type is like a camera's, or like a GPS's in a bag without poses."""
    for kind in sorted(bag.types().difference(_IMAGES)):
        is_wanted = _LIKE_PICTURES.search(kind) or (not has_poses and _LIKE_FIXES.search(kind))
        if is_wanted and not _ONLY_ABOUT.search(kind) and not kind.endswith("/NavSatFix"):
            for topic in bag.topics(kind):
                if _namespace(topic) not in topics:
                    _log.warning("In %s, %s is left out: its type %s is not read.", bag.path, topic, kind)


def read_cameras(
    bag: Bag, topics: dict[str, str], clock: Clock, frames: Frames, ego: EgoPoses | None, wanted: str | None
) -> tuple[dict[str, Camera], dict[str, Footage]]:
    """Return the calibration and the footage by camera name. A camera is named after its namespace."""
    front = None
    if wanted and (chosen := chosen_topic([bag.topics(*_IMAGES)], wanted, _PARAMETER, _ROLE)):
        topics = topics | {_namespace(chosen): chosen}
        front = chosen
    cameras = {
        topic: camera
        for topic in topics.values()
        if ego and (camera := _calibration(bag, topic, frames, ego))
    }
    candidates = [front] if front else _looking_ahead(list(topics.values()), cameras)
    if len(candidates) > 1:
        if ego is None:
            raise InputError(tie(candidates, _PARAMETER, _ROLE))
        # Events need no camera, so this tie does not cost the whole bag.
        _log.warning("In %s, %s.", bag.path, tie(candidates, _PARAMETER, _ROLE))
    names = {topic: re.sub(r"\W+", "_", space).strip("_") or "camera" for space, topic in topics.items()}
    if len(candidates) == 1:
        names[candidates[0]] = FRONT
    footage: dict[str, Footage] = {name: TopicFootage.of(bag, topic, clock) for topic, name in names.items()}
    return {names[topic]: camera for topic, camera in cameras.items()}, footage


def _namespace(topic: str) -> str:
    """Return what the topics of one camera share, such as /front for /front/image_raw/compressed."""
    transports = "compressed|video|ffmpeg|foxglove|theora|h26[45]|hevc"
    return re.sub(rf"(/image(_raw|_rect|_color|_mono)*)?([/_]({transports}))*$", "", topic, count=1)


def _looking_ahead(topics: list[str], cameras: dict[str, Camera]) -> list[str]:
    """Return the topics that could be the front camera's, by their calibration and then by their names."""
    least_ahead = np.cos(np.radians(_AHEAD_DEG))
    ahead = [topic for topic, camera in cameras.items() if camera.ego_SE3_camera.rotation[0, 2] > least_ahead]
    candidates = ahead or [topic for topic in topics if topic not in cameras]
    candidates = [topic for topic in candidates if "front" in topic.lower()] or candidates
    return [topic for topic in candidates if not re.search("left|right", topic.lower())] or candidates


def _calibration(bag: Bag, topic: str, frames: Frames, ego: EgoPoses) -> Camera | None:
    """Return a camera's calibration, or None if its CameraInfo or its place on the car is missing."""
    frame = frame_name(bag.first(topic).header.frame_id)
    infos = bag.topics(*_CALIBRATIONS)
    beside = (f"{_namespace(topic)}/camera_info", f"{_namespace(topic).rpartition('/')[0]}/camera_info")
    found = [each for each in beside[:1] if each in infos]
    found = found or [
        each for each in infos if frame and frame_name(bag.first(each).header.frame_id) == frame
    ]
    found = found or [each for each in beside if each in infos]
    if not found:
        return None
    info = bag.first(found[0])
    # ROS 1 spells the matrices in capitals.
    raw, rectified = (np.asarray(getattr(info, name, getattr(info, name.upper(), ()))) for name in "kp")
    matrix = rectified.reshape(3, 4) if "rect" in topic and rectified[0] > 0 else raw.reshape(3, 3)
    mount = ego.mount(frame or frame_name(info.header.frame_id), 0.0, frames)
    if mount is None or not (matrix[0, 0] > 0 and matrix[1, 1] > 0 and info.width and info.height):
        return None
    if mount.rotation[2, 2] > 0.9:
        # No driving camera looks straight up, so this is the camera's body and not its optical frame.
        mount = mount.compose(SE3(LOOKING_AHEAD, np.zeros(3)))
    if matrix.shape[1] == 4:
        # A stereo pair's second camera states its offset from the first one's frame here.
        offset_m = -np.linalg.solve(matrix[:, :3], matrix[:, 3])
        is_shared = any(
            each != found[0] and bag.first(each).header.frame_id == info.header.frame_id for each in infos
        )
        mount = mount.compose(SE3(np.eye(3), offset_m * is_shared))
    return Camera.from_matrix((info.width, info.height), matrix, mount)
