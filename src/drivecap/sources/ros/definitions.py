"""The layouts of object and camera messages, for the bags that do not describe their own.

ROS 2 up to Humble stores no definitions in a .db3 file, and `rosbags` knows only the standard packages.
"""

from types import SimpleNamespace
from typing import Any

_FOXGLOVE = ["builtin_interfaces/Time timestamp", "string frame_id"]
_POSE = "geometry_msgs/PoseWithCovariance"
_TWIST = "geometry_msgs/TwistWithCovariance"
_ACCELERATION = "geometry_msgs/AccelWithCovariance"


def _autoware(package: str, availability_comes_second: bool) -> dict[str, list[str]]:
    tracked = [f"{_POSE} pose_with_covariance", f"{_TWIST} twist", f"{_ACCELERATION} acceleration"]
    tracked.insert(1 if availability_comes_second else 3, "uint8 orientation_availability")
    layouts = {
        "ObjectClassification": ["uint8 label", "float32 probability"],
        "Shape": ["uint8 type", "geometry_msgs/Polygon footprint", "geometry_msgs/Vector3 dimensions"],
        "PredictedPath": ["geometry_msgs/Pose[] path", "builtin_interfaces/Duration step", "float32 score"],
        "TrackedObjectKinematics": [*tracked, "bool is_stationary"],
        "PredictedObjectKinematics": [
            f"{_POSE} initial_pose_with_covariance",
            f"{_TWIST} twist",
            f"{_ACCELERATION} acceleration",
            "PredictedPath[] predicted_paths",
        ],
    }
    for kind in ("Tracked", "Predicted"):
        layouts[f"{kind}Objects"] = ["std_msgs/Header header", f"{kind}Object[] objects"]
        layouts[f"{kind}Object"] = [
            "unique_identifier_msgs/UUID object_id",
            "float32 existence_probability",
            "ObjectClassification[] classification",
            f"{kind}ObjectKinematics kinematics",
            "Shape shape",
        ]
    return {f"{package}/msg/{name}": fields for name, fields in layouts.items()}


# Each type's fields, in the order in which they are stored.
LAYOUTS = {
    **_autoware("autoware_perception_msgs", availability_comes_second=False),
    **_autoware("autoware_auto_perception_msgs", availability_comes_second=True),
    "vision_msgs/msg/Detection3DArray": ["std_msgs/Header header", "Detection3D[] detections"],
    "vision_msgs/msg/Detection3D": [
        "std_msgs/Header header",
        "ObjectHypothesisWithPose[] results",
        "BoundingBox3D bbox",
        "string id",
    ],
    "vision_msgs/msg/ObjectHypothesisWithPose": ["ObjectHypothesis hypothesis", f"{_POSE} pose"],
    "vision_msgs/msg/ObjectHypothesis": ["string class_id", "float64 score"],
    "vision_msgs/msg/BoundingBox3D": ["geometry_msgs/Pose center", "geometry_msgs/Vector3 size"],
    "foxglove_msgs/msg/CompressedVideo": [*_FOXGLOVE, "uint8[] data", "string format"],
    "foxglove_msgs/msg/CompressedImage": [*_FOXGLOVE, "uint8[] data", "string format"],
    "foxglove_msgs/msg/RawImage": [
        *(*_FOXGLOVE, "uint32 width", "uint32 height", "string encoding", "uint32 step", "uint8[] data")
    ],
    "foxglove_msgs/msg/CameraCalibration": [
        *(*_FOXGLOVE, "uint32 width", "uint32 height", "string distortion_model"),
        *("float64[] d", "float64[9] k", "float64[9] r", "float64[12] p"),
    ],
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": [
        *("std_msgs/Header header", "int32 width", "int32 height", "string encoding"),
        *("uint64 pts", "uint8 flags", "bool is_bigendian", "uint8[] data"),
    ],
}


def with_header(message: Any) -> Any:
    """Return a message with ROS's header, whose two fields Foxglove's messages hold apart."""
    if hasattr(message, "timestamp") and hasattr(message, "frame_id") and not hasattr(message, "header"):
        message.header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
    return message
