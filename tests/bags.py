"""Writing scenes as ROS bags, in the ways in which fleets record them."""

import hashlib
import io
import shutil
import sqlite3
from contextlib import closing
from functools import cache

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from drivecap.scene import SE3
from drivecap.scene.scene import FRONT
from drivecap.sources.ros.definitions import LAYOUTS

START_NS = 1_700_000_000 * 10**9
TRACKED = "autoware_perception_msgs/msg/TrackedObjects"
DETECTIONS = "vision_msgs/msg/Detection3DArray"
TF = "tf2_msgs/msg/TFMessage"
IDENTITY = SE3(np.eye(3), np.zeros(3))
LABELS = {
    "REGULAR_VEHICLE": (1, "car"),
    "TRUCK": (2, "truck"),
    "BOX_TRUCK": (2, "truck"),
    "BUS": (3, "bus"),
    "VEHICULAR_TRAILER": (4, "trailer"),
    "MOTORCYCLIST": (5, "motorbike"),
    "BICYCLIST": (6, "cyclist"),
    "PEDESTRIAN": (7, "pedestrian"),
}


@cache
def types(is_ros1):
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    layouts = LAYOUTS | {
        TF: ["geometry_msgs/TransformStamped[] transforms"],
        "unique_identifier_msgs/msg/UUID": ["uint8[16] uuid"],
    }
    found = {}
    for name, fields in layouts.items():
        found |= {} if name in store.fielddefs else get_types_from_msg("\n".join(fields), name)
    store.register(found)
    return store


def built(store, name, values):
    """Builds a message from nested dicts. What is not given is zero, and what the type lacks is dropped."""

    def field(kind, detail, value):
        if kind == Nodetype.NAME:
            return built(store, detail, value or {})
        if kind == Nodetype.BASE:
            return value if value is not None else "" if detail[0] == "string" else 0
        (inner_kind, inner), length = detail
        if inner_kind == Nodetype.NAME:
            return [built(store, inner, each) for each in value or []]
        return np.array(np.zeros(length) if value is None else value, inner[0]).ravel()

    return store.types[name](
        *(field(*kind, values.get(key.lower())) for key, kind in store.fielddefs[name][1])
    )


def header(time_s, frame):
    sec, nanosec = divmod(START_NS + round(time_s * 1e9), 10**9)
    return {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame}


def xyz(values):
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(transform):
    quaternion = Rotation.from_matrix(transform.rotation).as_quat()
    return {"position": xyz(transform.translation_m), "orientation": xyz(quaternion)}


def link(time_s, parent, child, transform, topic="/tf"):
    translation, rotation = pose(transform).values()
    one = {"header": header(time_s, parent), "child_frame_id": child}
    return (
        time_s,
        topic,
        TF,
        {"transforms": [one | {"transform": {"translation": translation, "rotation": rotation}}]},
    )


def odometry(scene, topic="/odom", frame="map", child="base_link", mount=IDENTITY):
    for time_s in scene.ego.time_s[scene.ego.valid[0]]:
        values = {"header": header(time_s, frame), "child_frame_id": child}
        placed = pose(scene.poses.at(time_s).compose(mount))
        yield time_s, topic, "nav_msgs/msg/Odometry", values | {"pose": {"pose": placed}}


def uuid_of(track_id):
    return hashlib.md5(track_id.encode()).hexdigest()


def objects(scene, kind=TRACKED, topic="/objects", frame="map", frame_SE3_city=lambda time_s: IDENTITY):
    tracks = scene.tracks.in_memory
    for tick, time_s in enumerate(tracks.time_s):
        found = []
        for row in np.flatnonzero(tracks.valid[:, tick]):
            turned = Rotation.from_euler("z", tracks.heading_rad[row, tick]).as_matrix()
            placed = pose(frame_SE3_city(time_s).compose(SE3(turned, tracks.center_m[row, tick])))
            label, name = LABELS.get(tracks.categories[row], (0, tracks.categories[row]))
            size = xyz(tracks.size_m[row])
            found.append(
                {
                    "id": tracks.ids[row],
                    "results": [{"hypothesis": {"class_id": name, "score": 0.9}}],
                    "bbox": {"center": placed, "size": size},
                    "object_id": {"uuid": list(bytes.fromhex(uuid_of(tracks.ids[row])))},
                    "classification": [
                        {"label": 0, "probability": 0.1},
                        {"label": label, "probability": 0.9},
                    ],
                    "kinematics": {
                        "pose_with_covariance": {"pose": placed},
                        "initial_pose_with_covariance": {"pose": placed},
                        "predicted_paths": [{"path": [placed]}],
                    },
                    "shape": {"dimensions": size},
                }
            )
        yield time_s, topic, kind, {"header": header(time_s, frame), "objects": found, "detections": found}


def jpeg(time_s, picture, namespace="/front"):
    picture.save(content := io.BytesIO(), "JPEG", quality=90)
    values = {"header": header(time_s, namespace[1:]), "format": "jpeg", "data": content.getbuffer()}
    return time_s, f"{namespace}/image_raw/compressed", "sensor_msgs/msg/CompressedImage", values


def calibration(camera, namespace="/front"):
    matrix = [camera.fx_px, 0, camera.cx_px, 0, camera.fy_px, camera.cy_px, 0, 0, 1]
    values = {"header": header(0, namespace[1:]), "width": camera.width_px, "height": camera.height_px}
    yield 0, f"{namespace}/camera_info", "sensor_msgs/msg/CameraInfo", values | {"k": matrix}
    yield link(0, "base_link", namespace[1:], camera.ego_SE3_camera, "/tf_static")


def write_messages(path, messages, recorded_ns=lambda time_s: START_NS + round((time_s + 0.03) * 1e9)):
    """The suffix chooses the format: .bag, .mcap, .db3 as Humble writes it, or none for a ROS 2 folder."""
    is_ros1 = path.suffix == ".bag"
    store = types(is_ros1)
    folder = path.with_name("unfinished") if path.suffix else path
    path.parent.mkdir(parents=True, exist_ok=True)
    plugin = rosbag2.StoragePlugin.MCAP if path.suffix == ".mcap" else rosbag2.StoragePlugin.SQLITE3
    connections = {}
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(folder, version=9, storage_plugin=plugin) as bag:
        for time_s, topic, kind, values in sorted(messages, key=lambda message: message[0]):
            if topic not in connections:
                connections[topic] = bag.add_connection(topic, kind, typestore=store)
            encode = store.serialize_ros1 if is_ros1 else store.serialize_cdr
            bag.write(connections[topic], recorded_ns(time_s), encode(built(store, kind, values), kind))
    if path.suffix and not is_ros1:
        next(folder.glob(f"*{path.suffix}")).rename(path)
        shutil.rmtree(folder)
    if path.suffix == ".db3":
        with closing(sqlite3.connect(path)) as database:
            database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    return path


def write_bag(scene, path):
    """Writes odometry, detections that keep the tracks' ids, and the front camera at 5 Hz. Not the map."""
    messages = list(odometry(scene))
    if scene.tracks is not None:
        messages += objects(scene, DETECTIONS)
    if FRONT in scene.footage:
        frames = scene.footage[FRONT].frames(scene.ego.time_s[::2].tolist(), 640)
        messages += [jpeg(*frame) for frame in frames if frame]
    if FRONT in scene.cameras:
        messages += calibration(scene.cameras[FRONT])
    return write_messages(path, messages)
