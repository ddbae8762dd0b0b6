"""Whole nuScenes datasets: one written from a scene, and the mini version rebuilt from the shared parts."""

import gzip
import json
import shutil
from collections import defaultdict
from uuid import NAMESPACE_OID, uuid5

import av
import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

START_US = 1_533_151_603_547_590
LENS = [[120.0, 0, 80], [0, 121, 45], [0, 0, 1]]
FRONT_MOUNT = {"translation": [1.7, 0.0, 1.5], "rotation": [0.5, -0.5, 0.5, -0.5]}


def write_nuscenes(scene, root, version="v1.0-mini", names=("scene-0103",), category="vehicle.car"):
    """Write a scene under each name, with keyframes at 2 Hz. Keyframe N's picture is gray of level N."""
    tables = defaultdict(list)
    tables["log"] = [{"token": "log", "location": "boston-seaport"}]
    tables["category"] = [{"token": "category", "name": category}]
    tables["attribute"] = [{"token": "ridden", "name": "cycle.with_rider"}]
    for channel, modality, lens in (("CAM_FRONT", "camera", LENS), ("LIDAR_TOP", "lidar", [])):
        tables["sensor"].append({"token": channel, "channel": channel, "modality": modality})
        mount = {"token": channel, "sensor_token": channel, "camera_intrinsic": lens, **FRONT_MOUNT}
        tables["calibrated_sensor"].append(mount)
    tracks = scene.tracks
    for name in names:
        tables["scene"].append({"token": name, "name": name, "log_token": "log"})
        for tick, time_s in enumerate(scene.ego.time_s):
            time_us = START_US + round(time_s * 1e6)
            sample = f"{name}-{tick // 5}"
            pose = scene.poses.at(time_s)
            place = (pose.translation_m, pose.yaw_rad)
            _add_reading(tables, sample, "LIDAR_TOP", time_us, place, "sweeps/LIDAR_TOP/none.bin")
            if tick % 5:
                continue
            tables["sample"].append({"token": sample, "timestamp": time_us, "scene_token": name})
            filename = f"samples/CAM_FRONT/{sample}.jpg"
            _add_reading(tables, sample, "CAM_FRONT", time_us, place, filename, (160, 90))
            _save(Image.new("RGB", (160, 90), (tick // 5,) * 3), root / filename)
            for row in [] if tracks is None else np.flatnonzero(tracks.valid[:, tick]):
                box = (tracks.center_m[row, tick], tracks.heading_rad[row, tick], tracks.size_m[row])
                tables["sample_annotation"].append(_annotation(sample, tracks.ids[row], *box, []))
    tables["instance"] = [{"token": id_, "category_token": "category"} for id_ in getattr(tracks, "ids", [])]
    tables.setdefault("sample_annotation", [])
    _write_tables(tables, root / version)
    if scene.lanes is not None:
        lanes = {}
        for row in range(len(scene.lanes)):
            left_m, right_m = scene.lanes.left[row], scene.lanes.right[row]
            ends_m = (left_m[[0, -1]] + right_m[[0, -1]]) / 2
            lanes[f"lane-{row}"] = {"polyline": ends_m, "polygon": scene.lanes.outline(row)}
        _write_map(lanes, root, "boston-seaport")
    return root


def rebuild_mini(parts, root, names=None):
    """Complete the mini version in `root`, for the named scenes or for all that have tracks.

    Poses are the CAN bus's, boxes and lanes are ScenarioNet's, and scene-0103's front pictures are the
    video's. The true times of the pictures are lost, so each has its keyframe's.
    """
    shutil.copytree(parts / "v1.0-mini", root / "v1.0-mini", copy_function=shutil.copyfile)
    (root / "v1.0-mini").chmod(0o755)
    given = {path.stem: json.loads(path.read_text()) for path in (parts / "v1.0-mini").glob("*.json")}
    tables = defaultdict(list)
    lanes = defaultdict(dict)
    channels = {sensor["token"]: sensor["channel"] for sensor in given["sensor"]}
    attributes = {record["name"]: record["token"] for record in given["attribute"]}
    for number, scene in enumerate(given["scene"]):
        converted = parts / "scenarionet" / f"{scene['name']}.json.gz"
        if not converted.exists() or scene["name"] not in (names or [scene["name"]]):
            continue
        scenario = json.loads(gzip.decompress(converted.read_bytes()))
        can = json.loads((parts / "can_bus" / f"{scene['name']}_pose.json").read_text())
        samples = [sample for sample in given["sample"] if sample["scene_token"] == scene["token"]]
        tables["scene"].append(scene)
        tables["sample"] += samples
        # Each scene has twelve calibrations in a row.
        mounts = {
            channels[m["sensor_token"]]: m["token"] for m in given["calibrated_sensor"][12 * number :][:12]
        }
        _add_readings(tables, samples, mounts, can)
        # ScenarioNet counts from the first pose of the CAN bus.
        origin_m = np.array([*can[0]["pos"][:2], 0])
        _add_annotations(tables, samples, scenario["tracks"], origin_m, attributes["cycle.with_rider"])
        for token, feature in scenario["map_features"].items():
            if feature["type"].startswith("LANE"):
                lines = {
                    key: np.array(feature[key])[:, :2] for key in ("polyline", "polygon") if key in feature
                }
                lanes[scenario["metadata"]["map"]][token] = {k: v + origin_m[:2] for k, v in lines.items()}
        if scene["name"] == "scene-0103":
            with av.open(parts / "nuscenes_mini.mp4") as video:
                for sample, frame in zip(samples, video.decode(video=0), strict=True):
                    _save(frame.to_image(), root / f"samples/CAM_FRONT/{sample['token']}.jpg")
    _write_tables(tables, root / "v1.0-mini")
    for city, of_city in lanes.items():
        _write_map(of_city, root, city)
    return root


def _add_readings(tables, samples, mounts, can):
    can_us = [pose["utime"] for pose in can]
    yaw_rad = np.unwrap([2 * np.arctan2(pose["orientation"][3], pose["orientation"][0]) for pose in can])
    values = np.column_stack([[pose["pos"] for pose in can], yaw_rad])

    def place(time_us):
        # The CAN bus starts and ends a little inside the scene, so its ends are extended in a line.
        before = int(np.clip(np.searchsorted(can_us, time_us) - 1, 0, len(can) - 2))
        share = (time_us - can_us[before]) / (can_us[before + 1] - can_us[before])
        value = values[before] + share * (values[before + 1] - values[before])
        return value[:3], value[3]

    for sample, following in zip(samples, [*samples[1:], None], strict=True):
        token, time_us = sample["token"], sample["timestamp"]
        for channel, mount in mounts.items():
            size_px = (1600, 900) if channel.startswith("CAM") else (0, 0)
            _add_reading(
                tables, token, mount, time_us, place(time_us), f"samples/{channel}/{token}.jpg", size_px
            )
        for sweep_us in range(time_us + 50_000, following["timestamp"] - 25_000, 50_000) if following else ():
            _add_reading(
                tables, following["token"], mounts["LIDAR_TOP"], sweep_us, place(sweep_us), "sweeps/x"
            )


def _add_annotations(tables, samples, tracks, origin_m, with_rider):
    for token, track in tracks.items():
        state = track["state"]
        is_cycle = track["metadata"]["type"] in ("vehicle.bicycle", "vehicle.motorcycle")
        # The attributes are lost too. A cycle that moves has a rider.
        ridden = is_cycle and np.abs(state["velocity"]).max() > 1.5
        for number, sample in enumerate(samples):
            step = 5 * number
            if token != "ego" and step < len(state["valid"]) and state["valid"][step]:
                size_m = np.ravel([state[key][step] for key in ("length", "width", "height")])
                box = (origin_m + state["position"][step], state["heading"][step], size_m)
                tables["sample_annotation"].append(
                    _annotation(sample["token"], token, *box, [with_rider] * int(ridden))
                )


def _token(*parts):
    return uuid5(NAMESPACE_OID, repr(parts)).hex


def _pose(position_m, yaw_rad):
    rotation = Rotation.from_euler("z", float(yaw_rad)).as_quat(scalar_first=True)
    return {"translation": list(map(float, position_m)), "rotation": rotation.tolist()}


def _add_reading(tables, sample, mount, time_us, place, filename, size_px=(0, 0)):
    token = _token(sample, mount, time_us)
    tables["ego_pose"].append({"token": token, "timestamp": time_us, **_pose(*place)})
    links = {
        "token": token,
        "sample_token": sample,
        "ego_pose_token": token,
        "calibrated_sensor_token": mount,
    }
    file = {"filename": filename, "width": size_px[0], "height": size_px[1]}
    is_key_frame = filename.startswith("samples")
    tables["sample_data"].append(links | file | {"timestamp": time_us, "is_key_frame": is_key_frame})


def _annotation(sample, instance, center_m, yaw_rad, size_m, attributes):
    length_m, width_m, height_m = map(float, size_m)
    links = {"token": _token(sample, instance), "sample_token": sample, "instance_token": instance}
    return (
        links
        | _pose(center_m, yaw_rad)
        | {"size": [width_m, length_m, height_m], "attribute_tokens": attributes}
    )


def _save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=90)


def _write_tables(tables, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, records in tables.items():
        (folder / f"{name}.json").write_text(json.dumps(records))


def _write_map(lanes, root, city):
    """Write center lines as runs of straight paths. A lane without a polygon is a connector in a junction."""
    layers = {
        name: [] for name in ("node", "polygon", "lane", "lane_connector", "road_segment", "ped_crossing")
    }
    layers |= {"version": "1.3", "arcline_path_3": {}, "connectivity": {}}

    def polygon(token, points_m):
        nodes = [{"token": f"{token}-{i}", "x": x, "y": y} for i, (x, y) in enumerate(points_m.tolist())]
        layers["node"] += nodes
        layers["polygon"].append(
            {"token": token, "exterior_node_tokens": [n["token"] for n in nodes], "holes": []}
        )
        return token

    starts_m = np.array([lane["polyline"][0] for lane in lanes.values()])
    tokens = np.array(list(lanes))
    for token, lane in lanes.items():
        line_m = lane["polyline"]
        corners_m = np.vstack([line_m[:-1:3], line_m[-1:]])
        layers["arcline_path_3"][token] = [
            {"start_pose": [x, y, float(np.arctan2(dy, dx))], "shape": "LSR", "radius": 999.0}
            | {"segment_length": [0.0, float(np.hypot(dx, dy)), 0.0]}
            for (x, y), (dx, dy) in zip(corners_m.tolist(), np.diff(corners_m, axis=0), strict=False)
            if np.hypot(dx, dy) > 0.01
        ]
        outgoing = tokens[np.linalg.norm(starts_m - line_m[-1], axis=1) < 0.2].tolist()
        layers["connectivity"][token] = {"incoming": [], "outgoing": outgoing}
        if "polygon" in lane:
            dashes = [{"node_token": f"{token}-0", "segment_type": "DOUBLE_DASHED_WHITE"}]
            sides = {"left_lane_divider_segments": dashes, "right_lane_divider_segments": []}
            layers["lane"].append({"token": token, "polygon_token": polygon(token, lane["polygon"]), **sides})
        else:
            layers["lane_connector"].append({"token": token, "polygon_token": ""})
            around_m = line_m[len(line_m) // 2] + np.array([[-3, -3], [3, -3], [3, 3], [-3, 3]])
            layers["road_segment"].append(
                {"polygon_token": polygon(token, around_m), "is_intersection": True}
            )
    path = root / "maps" / "expansion" / f"{city}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(layers))
