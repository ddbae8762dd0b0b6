"""The recording car's poses, from a bag's odometry, transforms or satellite fixes."""

import logging
from array import array
from dataclasses import dataclass, replace

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import SE3, STEP_S, Poses
from drivecap.scene.geometry import euler_quaternion, matrix_euler_angles
from drivecap.sources.limits import check_duration
from drivecap.sources.parts.gps import Fixes, has_fix, poses_from_fixes, poses_from_positions
from drivecap.sources.parts.motion import Samples
from drivecap.sources.parts.pose_checks import checked_poses
from drivecap.sources.ros import coordinates
from drivecap.sources.ros.bag import Bag, chosen_topic, tie
from drivecap.sources.ros.clock import Clock, stamp_of_ns, steady_stamps
from drivecap.sources.ros.frames import IDENTITY, TF_TYPES, Frames, PoseSeries, frame_name, pose_values
from drivecap.sources.settings import RosSettings

_log = logging.getLogger(__name__)

_ODOMETRY = "nav_msgs/msg/Odometry"
_FIX = "sensor_msgs/msg/NavSatFix"
_POSES = ("geometry_msgs/msg/PoseStamped", "geometry_msgs/msg/PoseWithCovarianceStamped")
_BASE_FRAMES = ("base_link", "base_footprint")
_NO_FIX = -1  # A status of -2 is only unset.
_ROLE = "the ego's motion"
# Between poses that are further apart than this, straight lines would make the speed jump.
_SPARSE_S = 0.25


@dataclass(frozen=True)
class EgoPoses:
    """The poses of the car's frame in the frame that serves as the scene's city frame."""

    poses: Poses
    clock: Clock
    frame: str
    world: str | None  # None if the poses come from satellite fixes, whose frame TF does not know
    body: SE3 = IDENTITY  # from `frame` to the car's axes, which are forward, left and up
    recorded: Poses | None = None  # those of `frame` in `world`, if that is not the city frame
    contradicted: Poses | None = None  # the poses with their stated headings, if the travel contradicts those

    def mount(self, frame: str, time_s: float, frames: Frames) -> SE3 | None:
        """Return the transform from any frame to the car's, or None if TF does not connect them."""
        found = frames.lookup(self.frame, frame, time_s, self.clock.zero_ns)
        return self.body.compose(found) if found else None

    def world_SE3(self, frame: str, time_s: float, frames: Frames) -> SE3 | None:
        """Return the transform from any frame to the city frame, or None if TF does not connect them."""
        is_on_car = frames.are_fixed(frame, self.frame)
        if self.world and not is_on_car:
            is_on_car = not frames.are_fixed(frame, self.world) and self.frame in frames.ancestors(frame)
            if not is_on_car and (direct := frames.lookup(self.world, frame, time_s, self.clock.zero_ns)):
                if self.recorded is None:
                    return direct
                from_the_car = self.body.compose(self.recorded.at(time_s).inverse()).compose(direct)
                return self.poses.at(time_s).compose(from_the_car)
        ego_SE3_frame = self.mount(frame, time_s, frames)
        return self.poses.at(time_s).compose(ego_SE3_frame) if ego_SE3_frame else None


def read_ego(bag: Bag, frames: Frames, settings: RosSettings) -> EgoPoses | None:
    """Return the ego from the best kind of topic that the bag has, or None if it has none."""
    odometry = bag.topics(_ODOMETRY)
    moving = frames.moving_topics
    if not odometry and not settings.ego_topic:
        # All the TF topics make one tree, which need not hold the car's motion.
        moving = moving[:1] if _world_above(frames, _base_frame(frames, settings)) else []
    # A bare pose can be a goal or a first guess, so it is read only on request.
    groups = [odometry, moving, bag.topics(_FIX), bag.topics(*_POSES) if settings.ego_topic else []]
    topic = chosen_topic(groups, settings.ego_topic, "ros.ego_topic", _ROLE)
    if topic is None:
        if bare := [each for each in bag.topics(*_POSES) if bag.count(each) > 10]:
            raise InputError(f"it has no odometry; if {bare[0]} is the car's pose, set ros.ego_topic to it")
        return None
    if bag.type_of(topic) in TF_TYPES:
        return _from_transforms(bag, topic, frames, _base_frame(frames, settings))
    if bag.type_of(topic) == _FIX:
        return _from_fixes(bag, topic, _base_frame(frames, settings))
    return _from_odometry(bag, topic, frames, settings.ego_frame)


def _base_frame(frames: Frames, settings: RosSettings) -> str:
    """Return the car's frame: the stated one, or the one with the usual name, perhaps in a namespace."""
    if settings.ego_frame:
        return frame_name(settings.ego_frame)
    for name in _BASE_FRAMES:
        found = [frame for frame in frames.children if frame.rpartition("/")[2] == name]
        if len(found) > 1 and name not in found:
            raise InputError(tie(found, "ros.ego_frame", _ROLE))
        if found:
            return name if name in found else found[0]
    return _BASE_FRAMES[0]


def _world_above(frames: Frames, frame: str) -> str | None:
    """Return the frame in which TF moves `frame`. `odom` comes first, since it never jumps."""
    above = frames.ancestors(frame)
    world = next((each for each in above if each.rpartition("/")[2] == "odom"), above[-1])
    is_body = world.rpartition("/")[2] in _BASE_FRAMES
    return None if is_body or frames.are_fixed(frame, world) else world


def _from_transforms(bag: Bag, topic: str, frames: Frames, frame: str) -> EgoPoses:
    world = _world_above(frames, frame)
    if world is None:
        raise InputError(f"{topic} does not move the frame {frame}; name the car's frame as ros.ego_frame")
    above = frames.ancestors(frame)
    links = [frames.link(each) for each in above[: above.index(world)]]
    series = max(links, key=lambda link: np.ptp(link.poses(0).translation_m, axis=0).sum())
    clock = Clock.of(series.stamp_ns, series.recorded_ns)
    time_s = series.poses(clock.zero_ns).time_s
    world_SE3_ego = frames.lookup(world, frame, time_s, clock.zero_ns)
    assert world_SE3_ego is not None
    return _in_city(bag, topic, EgoPoses(_as_poses(time_s, world_SE3_ego), clock, frame, world))


def _from_odometry(bag: Bag, topic: str, frames: Frames, stated_frame: str | None) -> EgoPoses:
    series = PoseSeries()
    fastest_mps = 0.0
    for recorded_ns, message in bag.messages(topic):
        pose = getattr(message.pose, "pose", message.pose)
        series.add(
            stamp_of_ns(message, recorded_ns), recorded_ns, pose_values(pose.position, pose.orientation)
        )
        if hasattr(message, "twist"):
            fastest_mps = max(fastest_mps, abs(message.twist.twist.linear.x))
    if not series.stamp_ns:
        raise InputError(f"{topic} holds no valid pose")
    clock = Clock.of(series.stamp_ns, series.recorded_ns)
    poses = series.poses(clock.zero_ns)
    if fastest_mps > 1 and clock.duration_s > 1 and not np.ptp(poses.translation_m, axis=0).any():
        raise InputError(f"{topic} holds speeds but no positions; choose another topic as ros.ego_topic")
    # Null poses often name no frame.
    named = (message for _, message in bag.messages(topic) if message.header.frame_id)
    first = next(named, None) or bag.first(topic)
    frame = frame_name(getattr(first, "child_frame_id", "") or stated_frame or _BASE_FRAMES[0])
    base = frame_name(stated_frame or _BASE_FRAMES[0])
    # An inertial unit reports its own frame, which may be mounted anywhere and any way up.
    if frame != base and (frame_SE3_base := frames.lookup(frame, base, 0.0, clock.zero_ns)):
        poses = _as_poses(poses.time_s, poses.at(poses.time_s).compose(frame_SE3_base))
        frame = base
    return _in_city(bag, topic, EgoPoses(poses, clock, frame, frame_name(first.header.frame_id)))


def _from_fixes(bag: Bag, topic: str, frame: str) -> EgoPoses:
    fixes, clock = _read_fixes(bag, topic)
    if not has_fix(fixes.latitude_deg, fixes.longitude_deg).any():
        raise InputError(f"{topic} never has a fix")
    return _of_fixes(fixes, clock, frame, f"{topic} of {bag.path}")


def _of_fixes(fixes: Fixes, clock: Clock, frame: str, source: str) -> EgoPoses:
    """Return the ego of any topic that tells where on the Earth it is."""
    return EgoPoses(poses_from_fixes(fixes, source=source), clock, frame, None)


def _read_fixes(bag: Bag, topic: str) -> tuple[Fixes, Clock]:
    stamps_ns = array("q")
    recordings_ns = array("q")
    degrees = array("d")
    for recorded_ns, message in bag.messages(topic):
        stamps_ns.append(stamp_of_ns(message, recorded_ns))
        recordings_ns.append(recorded_ns)
        degrees.extend((0, 0) if message.status.status == _NO_FIX else (message.latitude, message.longitude))
    rows, steady_ns = steady_stamps(stamps_ns, recordings_ns)
    fixes = Fixes((steady_ns - steady_ns[0]) / 1e9, *np.reshape(degrees, (-1, 2))[rows].T)
    return fixes, Clock.of(stamps_ns, recordings_ns)


def _in_city(bag: Bag, topic: str, ego: EgoPoses) -> EgoPoses:
    """Return an ego whose poses are as recorded, with them checked, in meters and with z up."""
    recorded, world, source = ego.poses, ego.world or "", f"{topic} of {bag.path}"
    check_duration(float(recorded.time_s[-1]))
    body = coordinates.UPSIDE_DOWN if coordinates.says_down(ego.frame) else IDENTITY
    if fixes := coordinates.degree_fixes(recorded, world):
        return replace(_of_fixes(fixes, ego.clock, ego.frame, source), body=body)
    if fixes := coordinates.earth_centered_fixes(recorded, world):
        if not coordinates.says_earth_centered(world):
            _log.warning("%s is read as Earth-centered (ECEF), though its frame is %r.", source, world)
        return replace(
            _of_fixes(fixes, ego.clock, ego.frame, source), world=world, body=body, recorded=recorded
        )

    # A name tells which way one of the two frames points, and the poses tell whether the other agrees.
    is_flipped = coordinates.is_upside_down(recorded)
    is_down = coordinates.says_down(world) or (coordinates.says_down(ego.frame) and not is_flipped)
    is_mirrored = None if is_down else _mirrors_fixes(bag, ego)
    if is_mirrored:
        _log.warning("%s is read as north-east-down (NED), since it mirrors the satellite fixes.", source)
        is_down = True
    poses = recorded
    if is_down or coordinates.says_down(ego.frame):
        body = IDENTITY if is_down and is_flipped else coordinates.UPSIDE_DOWN
        city_SE3_world = coordinates.ENU_SE3_NED if is_down else IDENTITY
        poses = _as_poses(poses.time_s, city_SE3_world.compose(poses.at(poses.time_s)).compose(body))
        ego = replace(ego, body=body, recorded=recorded if is_down else None)
    may_be_mirrored = is_mirrored is None and not (is_down or coordinates.says_up(world))
    contradicted = poses if Samples.of_poses(poses).faces_away_from_travel() else None
    return replace(ego, poses=_completed(poses, source, may_be_mirrored), contradicted=contradicted)


def _mirrors_fixes(bag: Bag, ego: EgoPoses) -> bool | None:
    for topic in bag.topics(_FIX)[:1]:
        fixes, clock = _read_fixes(bag, topic)
        start_s = ego.clock.time_of_recording_s(clock.recorded_ns(0))
        return coordinates.mirrors(ego.poses, replace(fixes, time_s=fixes.time_s + start_s))
    return None


def _as_poses(time_s: np.ndarray, transforms: SE3) -> Poses:
    return Poses(time_s, euler_quaternion(matrix_euler_angles(transforms.rotation)), transforms.translation_m)


def _completed(poses: Poses, source: str, may_be_mirrored: bool) -> Poses:
    """Check the poses, and make up for what some publishers leave out: the heading, or the path between."""
    if len(poses.time_s) < 3:
        return poses
    is_turned = np.ptp(poses.quaternion, axis=0).any()
    travel_m = poses.translation_m[:, :2] - poses.translation_m[0, :2]
    sideways_m = travel_m @ (1, 1j) * np.exp(-1j * poses.at(0.0).yaw_rad)
    if not is_turned and max(np.ptp(sideways_m.imag), -sideways_m.real.min()) > 5:
        # This is a satellite receiver's position, published as odometry.
        return poses_from_positions(poses.time_s, poses.translation_m[:, :2], source)
    poses = checked_poses(poses, source, may_be_mirrored)
    if len(poses.time_s) < 3:
        return poses
    steps_s = np.diff(poses.time_s)
    period_s = float(np.median(steps_s))
    if period_s < _SPARSE_S:
        return poses
    from scipy.interpolate import Akima1DInterpolator

    ticks_s = np.arange(0, poses.time_s[-1], STEP_S).round(6)
    time_s = np.union1d(ticks_s[ticks_s >= poses.time_s[0]], poses.time_s.round(6))
    step = np.clip(np.searchsorted(poses.time_s, time_s, "right") - 1, 0, len(steps_s) - 1)
    time_s = time_s[steps_s[step] <= min(2.2 * period_s, 2.5)]
    if not len(time_s):
        raise InputError(f"its poses are {period_s:.0f} s apart, which is too far to follow a drive")
    curve = Akima1DInterpolator(poses.time_s, poses.translation_m, method="makima", extrapolate=True)
    return _as_poses(time_s, SE3(poses.at(time_s).rotation, curve(time_s)))
