"""ROS 1 bags, ROS 2 bags and MCAP files."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import drivecap as api
from drivecap.errors import InputError
from drivecap.library.cache import Cache
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from drivecap.library.tracks import stored_tracks
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import FRONT_CAMERA, SE3, Poses, Scene, Tracks
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.scene import FRONT
from drivecap.sources import RosSettings, find_one_scene, find_sources
from tests import bags
from tests.bags import write_bag, write_messages
from tests.fixes import assert_events, receive, town_drive
from tests.ingesting import ingested
from tests.logs import write_monday
from tests.maneuvers.built import moved
from tests.running import drivecap
from tests.sources.readers import BRAKING, STEADY, straight_drive

TILTED = SE3(Rotation.from_euler("zyx", [2.0, 0.1, 3.0]).as_matrix(), np.array([1.0, -0.4, 1.5]))
FAR = SE3(Rotation.from_euler("z", 1.0).as_matrix(), np.array([80_000.0, -3000.0, 0.0]))


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log") / "monday"
    write_monday(folder)
    return replace(moved(find_one_scene(folder), 0.7, 300 - 50j), lanes=None)


def events_of(path, **choices):
    return detect(find_one_scene(path, RosSettings(**choices)), DetectionSettings())


def assert_same_drive(scene, drive):
    np.testing.assert_allclose(scene.ego.center_m, drive.ego.center_m, atol=0.03)
    np.testing.assert_allclose(scene.tracks.center_m, drive.tracks.center_m, atol=1e-4)
    np.testing.assert_allclose(scene.tracks.heading_rad, drive.tracks.heading_rad, atol=1e-6)
    np.testing.assert_allclose(scene.tracks.size_m, drive.tracks.size_m)
    assert scene.tracks.categories.tolist() == drive.tracks.categories.tolist()
    assert scene.tracks.valid.all()


def test_detect_reads_every_container(tmp_path):
    for name in ("one.bag", "two.mcap", "three.db3", "four"):
        write_bag(straight_drive("x", BRAKING), tmp_path / "in" / name)
    shutil.copy(tmp_path / "in/three.db3", tmp_path / "in/#5 at 100%?.DB3")
    assert drivecap("detect", tmp_path / "in", "--out", tmp_path / "e.csv").exit_code == 0
    stops = pd.read_csv(tmp_path / "e.csv").query("kind == 'stop'")
    assert sorted(stops["log_id"]) == ["#5 at 100%?.DB3", "four", "one.bag", "three.db3", "two.mcap"]
    np.testing.assert_allclose(stops["time_s"], 6.5, atol=0.2)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("a.db3", bags.TRACKED),
        ("a.mcap", "autoware_perception_msgs/msg/PredictedObjects"),
        ("a.db3", "autoware_auto_perception_msgs/msg/TrackedObjects"),
        ("a.db3", "autoware_auto_perception_msgs/msg/PredictedObjects"),
        ("a.bag", bags.DETECTIONS),
    ],
)
def test_objects_of_each_type(drive, tmp_path, name, kind):
    scene = find_one_scene(
        write_messages(tmp_path / name, [*bags.odometry(drive), *bags.objects(drive, kind)])
    )
    assert_same_drive(scene, drive)
    assert scene.tracks.ids.tolist() == ["007" if kind == bags.DETECTIONS else bags.uuid_of("007")]
    assert scene.clock_start_s == bags.START_NS / 1e9


def test_objects_in_a_sensors_frame_and_odometry_of_a_tilted_imu(drive, tmp_path):
    messages = [
        *bags.odometry(drive, child="imu", mount=TILTED),
        bags.link(0, "base_link", "imu", TILTED, "/tf_static"),
        bags.link(0, "/imu", "/lidar", TILTED, "/tf_static"),
        *bags.objects(
            drive,
            frame="lidar",
            frame_SE3_city=lambda time_s: drive.poses.at(time_s).compose(TILTED).compose(TILTED).inverse(),
        ),
    ]
    assert_same_drive(find_one_scene(write_messages(tmp_path / "a.db3", messages)), drive)


def test_the_ego_from_transforms_and_objects_in_the_map_above_them(drive, tmp_path):
    messages = [*bags.objects(drive, frame_SE3_city=lambda _: FAR)]
    for time_s in drive.ego.time_s:
        messages.append(bags.link(time_s, "map", "odom", FAR))
        messages.append(bags.link(time_s, "odom", "base_link", drive.poses.at(time_s)))
    assert_same_drive(find_one_scene(write_messages(tmp_path / "a.db3", messages)), drive)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"frame_id": "radar"}}, "no transform connects the frame 'radar'"),
        ({"detections": [{"id": ""}]}, "have no ids"),
        ({"detections": [{"id": "1", "results": [{"hypothesis": {"class_id": "2"}}]}]}, "are numbers"),
    ],
)
def test_objects_that_cannot_be_used_are_unknown(drive, tmp_path, caplog, change, cause):
    objects = [(*start, values | change) for *start, values in bags.objects(drive, bags.DETECTIONS)]
    assert (
        find_one_scene(write_messages(tmp_path / "a.db3", [*bags.odometry(drive), *objects])).tracks is None
    )
    assert cause in caplog.text


def test_definitions_in_idl(tmp_path):
    structs = {
        "sensor_msgs/msg/CompressedImage": "std_msgs::msg::Header header; string format; "
        "sequence<uint8> data;",
        "std_msgs/msg/Header": "builtin_interfaces::msg::Time stamp; string frame_id;",
        "builtin_interfaces/msg/Time": '@verbatim (language="comment", text="A" "\\n" "B") '
        "int32 sec; uint32 nanosec;",
    }
    definition = ""
    for name, fields in structs.items():
        package, _, struct = name.split("/")
        definition += f'{"=" * 80}\nIDL: {name}\n// generated\n\n#include "other.idl"\n\n'
        definition += f"module {package} {{ module msg {{ struct {struct} {{ {fields} }}; }}; }};\n\n"
    path = write_messages(tmp_path / "a", [bags.jpeg(time_s, shade(1)) for time_s in (0, 2)])
    with closing(sqlite3.connect(path / "a.db3")) as database, database:
        change = "UPDATE message_definitions SET encoding = 'ros2idl', encoded_message_definition = ?"
        database.execute(change, [definition])
    assert find_one_scene(path).duration_s == 2


def test_an_unknown_class_is_named(drive, tmp_path, caplog):
    tracks = replace(drive.tracks, categories=np.array(["Lastwagen"], dtype=object))
    find_one_scene(write_bag(replace(drive, tracks=tracks), tmp_path / "a.db3"))
    assert "not known and make no event: LASTWAGEN" in caplog.text


def test_the_ego_from_fixes(tmp_path):
    fixes = receive(*town_drive())
    messages = []
    for time_s, latitude, longitude in zip(
        fixes.time_s, fixes.latitude_deg, fixes.longitude_deg, strict=True
    ):
        is_lost = time_s in (4, 5)
        values = {"latitude": latitude + is_lost, "longitude": longitude, "status": {"status": -is_lost}}
        values["header"] = bags.header(time_s, "gps")
        messages.append((time_s, "/fix", "sensor_msgs/msg/NavSatFix", values))
    assert_events(events_of(write_messages(tmp_path / "a.bag", messages)))


@pytest.mark.parametrize("has_orientation", [True, False])
def test_odometry_at_one_hertz(tmp_path, has_orientation):
    time_s, position_m = town_drive()
    heading_rad = (0.4 + np.interp(time_s, [40, 44], [0, np.pi / 2])) * has_orientation
    poses = Poses(time_s, yaw_quaternion(heading_rad), np.c_[position_m.real, position_m.imag, 0 * time_s])
    messages = list(bags.odometry(Scene("x", 60, poses, Tracks.of_ego(poses, time_s, 0))))
    assert_events(events_of(write_messages(tmp_path / "a.db3", messages[::10])))


@pytest.fixture
def tied(tmp_path):
    steady = bags.odometry(straight_drive("x", STEADY), "/wheels")
    return write_messages(
        tmp_path / "in/a.db3", [*steady, *bags.odometry(straight_drive("x", BRAKING), "/ekf")]
    )


def test_a_parameter_settles_a_tie(tied, tmp_path):
    command = ("detect", tied, "--out", tmp_path / "e.csv")
    result = drivecap(*command)
    assert result.exit_code != 0
    assert (
        "/ekf and /wheels could each give the ego's motion; choose one, as in --params ros.ego_topic=/ekf"
        in result.stderr
    )
    assert "ros.ego_topic is /typo, but only" in drivecap(*command, "--params", "ros.ego_topic=/typo").stderr
    assert drivecap(*command, "--params", "ros.ego_topic=/ekf").exit_code == 0
    assert pd.read_csv(tmp_path / "e.csv")["kind"].tolist() == ["hard_braking", "stop"]
    assert api.read(tied, {"ros.ego_topic": "wheels"}).poses.translation_m[-1, 0] == pytest.approx(150)


def test_a_library_keeps_the_choice_and_serves_no_other(tied, tmp_path):
    library = open_or_start(tmp_path / "library")
    for topic, speed_mps in (("/wheels", 15), ("/ekf", 0), ("/wheels", 15)):
        ingested(find_sources(tied, RosSettings(ego_topic=topic)), library)
        (recording,) = Store(library).recordings().values()
        assert (recording.log_id, recording.first_name) == ("a.db3", "a.db3")
        assert stored_tracks(recording, Cache(library))["speed_mps"].iloc[-1] == pytest.approx(speed_mps)
        assert recording.scene().ego.velocity_mps[0, -1, 0] == pytest.approx(speed_mps)


def shade(time_s):
    return Image.new("RGB", (32, 24), (round(20 * time_s), 0, 0))


@pytest.mark.parametrize("name", ["a.bag", "a.mcap", "a.db3"])
def test_pictures_are_found_by_their_stamps_in_a_slow_replay(drive, tmp_path, name):
    pictures = [bags.jpeg(time_s, shade(time_s), "/cam0") for time_s in np.r_[0:3:0.2, 5:12:0.2]]
    backward = SE3(np.diag([-1.0, -1, 1]), np.zeros(3)).compose(FRONT_CAMERA.ego_SE3_camera)
    messages = [
        *bags.odometry(drive),
        *pictures,
        *bags.calibration(FRONT_CAMERA, "/cam0"),
        bags.jpeg(0, shade(0), "/cam1"),
        *bags.calibration(replace(FRONT_CAMERA, ego_SE3_camera=backward), "/cam1"),
    ]
    scene = find_one_scene(
        write_messages(tmp_path / name, messages, lambda at_s: round((500 + 3 * at_s) * 1e9))
    )
    assert list(scene.footage) == list(scene.cameras) == [FRONT, "cam1"]
    camera = scene.cameras[FRONT]
    assert replace(camera, ego_SE3_camera=None) == replace(FRONT_CAMERA, ego_SE3_camera=None)
    np.testing.assert_allclose(
        camera.ego_SE3_camera.rotation, FRONT_CAMERA.ego_SE3_camera.rotation, atol=1e-9
    )
    first, in_gap, last = scene.footage[FRONT].frames([0.45, 4.0, 11.05], 16)
    assert in_gap is None
    for (time_s, picture), wanted_s in ((first, 0.4), (last, 11.0)):
        assert (time_s, picture.size) == (pytest.approx(wanted_s), (16, 12))
        assert picture.getpixel((5, 5))[0] == pytest.approx(20 * wanted_s, abs=2)


def test_a_tie_of_cameras_is_named_and_costs_no_events(drive, tmp_path, caplog):
    pictures = [bags.jpeg(0, shade(0), "/left"), bags.jpeg(0, shade(5), "/right")]
    path = write_messages(tmp_path / "a.db3", [*bags.odometry(drive), *pictures])
    assert list(find_one_scene(path).footage) == ["left", "right"]
    assert "--params ros.camera_topic=/left/image_raw/compressed" in caplog.text
    chosen = find_one_scene(path, RosSettings(camera_topic="/right/image_raw/compressed"))
    assert next(chosen.footage[FRONT].frames([0], 32))[1].getpixel((0, 0))[0] == pytest.approx(100, abs=2)


@pytest.mark.parametrize(
    ("encoding", "rows", "color"),
    [
        ("rgb8", [[200, 100, 50] * 2] * 2, (200, 100, 50)),
        ("bgra8", [[50, 100, 200, 255] * 2] * 2, (200, 100, 50)),
        ("mono16", [[0, 100] * 2] * 2, (100, 100, 100)),
        ("bayer_rggb8", [[200, 100], [100, 50]], (200, 100, 50)),
        ("bayer_bggr16", [[0, 50, 0, 100], [0, 100, 0, 200]], (200, 100, 50)),
        ("yuv422", [[90, 81, 240, 81]] * 2, (255, 0, 0)),
    ],
)
def test_raw_pictures_with_padded_rows_and_no_ego(tmp_path, encoding, rows, color):
    data = np.pad(np.tile(rows, (6, 10)), ((0, 0), (0, 7)))
    values = {"width": 20, "height": 12, "encoding": encoding, "step": data.shape[1], "data": data}
    messages = [
        (time_s, topic, "sensor_msgs/msg/Image", values | {"header": bags.header(time_s, "x")} | change)
        for time_s in (0, 1)
        for topic, change in (("/image", {}), ("/range/image", {"encoding": "32FC1"}))
    ]
    scene = find_one_scene(write_messages(tmp_path / "a.db3", messages))
    assert (scene.poses, scene.duration_s, list(scene.footage)) == (None, 1, [FRONT])
    picture = next(scene.footage[FRONT].frames([0.6], 100))[1]
    np.testing.assert_allclose(np.asarray(picture), np.broadcast_to(color, (12, 20, 3)), atol=3)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("a.bag", "rosbag reindex"), ("a.mcap", "mcap recover"), ("a.db3", "not a readable bag")],
)
def test_damage_is_named(tmp_path, name, cause):
    path = write_bag(straight_drive("x", STEADY[:20]), tmp_path / name)
    content = np.frombuffer(path.read_bytes(), np.uint8)
    path.write_bytes(content[: len(content) // 2].tobytes())
    with pytest.raises(InputError, match=cause):
        find_one_scene(path)
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(15):
        path.write_bytes(np.where(rng.random(len(content)) < 0.001, 255, content).astype(np.uint8).tobytes())
        try:
            find_one_scene(path)
        except InputError:
            refused += 1
    assert refused


def test_real_bags(shared_data):
    scenes = {source.log_id: source.read() for source in find_sources(shared_data / "bags")}
    assert [round(scene.duration_s) for scene in scenes.values()] == [53, 0, 395, 61]
    turns = detect(scenes["autoware_bag_ego_trajectory.db3"], DetectionSettings())
    assert turns["side"].tolist() == ["left", "right", "left"]
    # The robot's wheels and its receiver are independent witnesses of how far it drove.
    path = shared_data / "bags/robot_localization_test1.bag"
    by_wheels_m, by_fixes_m = (
        np.linalg.norm(np.diff(scene.ego.center_m[0, ::100], axis=0), axis=1).sum()
        for scene in (scenes[path.name], find_one_scene(path, RosSettings(ego_topic="/fix")))
    )
    assert by_fixes_m == pytest.approx(by_wheels_m, rel=0.1)
