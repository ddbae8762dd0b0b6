"""Bags as recorders and localizers really leave them: bad poses, other frames, unsteady clocks and parts."""

import sqlite3
import struct
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from pyproj import Transformer
from rosbags.rosbag2.storage_mcap import zstd
from scipy.spatial.transform import Rotation

from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, detect, examine
from drivecap.maneuvers.unknowns import NO_POSES
from drivecap.scene import SE3
from drivecap.scene.scene import FRONT
from drivecap.sources import RosSettings, find_one_scene, find_sources
from tests import bags
from tests.bags import START_NS, write_messages
from tests.fixes import EVENTS, assert_events, degrees, town_drive
from tests.sources.test_bags import shade

ODOMETRY = "nav_msgs/msg/Odometry"
TIME_S, PATH_M = town_drive()
HEADING_RAD = 0.4 + np.interp(TIME_S, [40, 44], [0, np.pi / 2])
TOWN = SE3(
    Rotation.from_euler("z", HEADING_RAD[:, None]).as_matrix(), np.c_[PATH_M.real, PATH_M.imag, 0 * TIME_S]
)
NED = SE3(np.array([[0.0, 1, 0], [1, 0, 0], [0, 0, -1]]), np.zeros(3))
FRD = SE3(np.diag([1.0, -1, -1]), np.zeros(3))
SYDNEY = (-33.9, 151.2)


def odometry(poses=TOWN, frame="odom", child="base_link", stamps_s=TIME_S):
    quaternions = Rotation.from_matrix(poses.rotation).as_quat()
    messages = []
    for time_s, stamp_s, position, quaternion in zip(
        TIME_S, stamps_s, poses.translation_m, quaternions, strict=True
    ):
        pose = {"position": bags.xyz(position), "orientation": bags.xyz(quaternion)}
        values = {"header": bags.header(stamp_s, frame), "child_frame_id": child, "pose": {"pose": pose}}
        messages.append((time_s, "/odom", ODOMETRY, values))
    return messages


def fixes(path_m=PATH_M):
    return [
        (
            time_s,
            "/fix",
            "sensor_msgs/msg/NavSatFix",
            {"header": bags.header(time_s, "gps"), "latitude": north, "longitude": east},
        )
        for time_s, north, east in zip(TIME_S, *degrees(path_m), strict=True)
    ]


def sightings(frame, place_m, stamps_s=TIME_S):
    """A car that is seen twice a second, at one of these places."""
    return [
        (
            TIME_S[row],
            "/objects",
            bags.DETECTIONS,
            {
                "header": bags.header(stamps_s[row], frame),
                "detections": [{"id": "1", "bbox": {"center": {"position": bags.xyz(place_m[row])}}}],
            },
        )
        for row in range(0, len(TIME_S), 5)
    ]


def read(tmp_path, messages, name="a.mcap", **options):
    return find_one_scene(write_messages(tmp_path / name, messages, **options))


def assert_town(scene, expected=EVENTS):
    assert_events(detect(replace(scene, tracks=None), DetectionSettings()), expected)


def unknown_s(scene):
    stretches = examine(scene, DetectionSettings()).unknown_stretches
    return [(each.start_s, each.end_s) for each in stretches if each.reason == NO_POSES]


@pytest.mark.parametrize(
    "case",
    [
        "odom_null_while_lost",
        "odom_ned",
        "odom_ecef_south",
        "odom_lat_lon",
        "split_no_metadata",
        "split_last_cut",
        "zstd_no_metadata",
        "sim_before_clock",
        "fix_status_unset",
    ],
)
def test_odd_drives(shared_data, caplog, case):
    sources = find_sources(shared_data / "odd_drives" / case)
    assert len(sources) == 1 + (case == "zstd_no_metadata")
    for scene in (source.read() for source in sources):
        assert_town(scene, [("turn", "right", 12), ("stop", "", 25.8), ("pull_away", "", 31.2)])
        assert (scene.clock_start_s, scene.duration_s) == (1_750_000_000, 40)
        assert unknown_s(scene) == ([(17, 19)] if case == "odom_null_while_lost" else [])
    assert ("drive_2.mcap" in caplog.text) == (case == "split_last_cut")


def spoiled(fault):
    """The town drive's path, with a fault that begins at 35 s."""
    during, after = (TIME_S >= 35) & (TIME_S < 38), TIME_S >= 35
    return {
        "null": np.where(during, 0, PATH_M),
        "far away": np.where(during, 9999 + 9999j, PATH_M),
        "jump": PATH_M + after * 400,
        "small jump": PATH_M - after * 2,
        "reset": PATH_M - after * PATH_M[350],
        "frozen": np.where(during, PATH_M[350], PATH_M),
        "stalled": np.cumsum(np.diff(PATH_M, prepend=0) * ~during),
        "too fast": PATH_M + np.clip(TIME_S - 35, 0, 3) * 300,
    }[fault]


def along(path_m):
    return SE3(TOWN.rotation, np.c_[path_m.real, path_m.imag, 0 * TIME_S])


@pytest.mark.parametrize(
    ("fault", "form"),
    [
        *(
            (fault, "odometry")
            for fault in ("null", "far away", "small jump", "reset", "frozen", "stalled", "too fast")
        ),
        *((fault, form) for fault in ("jump", "frozen") for form in ("rare", "fixes", "table")),
        ("reset", "transforms"),
    ],
)
def test_bad_poses_are_unknown_and_no_events(tmp_path, caplog, fault, form):
    poses = along(spoiled(fault))
    if form == "table":
        rows = np.c_[TIME_S, poses.translation_m[:, :2], HEADING_RAD]
        np.savetxt(
            tmp_path / "poses.csv", rows, "%.4f", ",", header="time_s,x_m,y_m,heading_rad", comments=""
        )
        scene = find_one_scene(tmp_path)
    elif form == "transforms":
        scene = read(
            tmp_path, [bags.link(at_s, "odom", "base_link", poses[row]) for row, at_s in enumerate(TIME_S)]
        )
    else:
        messages = fixes(spoiled(fault)) if form == "fixes" else odometry(poses)
        scene = read(tmp_path, messages[:: 5 if form == "rare" else 1])
    assert_town(scene)
    ((start_s, end_s),) = unknown_s(scene)
    assert 32.5 < start_s <= 35.2 and 35 < end_s < 40
    assert "so the poses there are left out" in caplog.text


@pytest.mark.parametrize("at_s", [41, 42, 43, 43.5])
def test_a_small_jump_in_mid_turn_keeps_the_turn(tmp_path, at_s):
    scene = read(tmp_path, odometry(along(PATH_M + 2j * (at_s <= TIME_S))))
    assert_town(scene)
    turn = detect(scene, DetectionSettings()).set_index("kind").loc["turn"]
    assert turn["ego_speed_mps"] == pytest.approx(abs(PATH_M[421] - PATH_M[420]) * 10, rel=0.1)
    assert len(unknown_s(scene)) == 1


@pytest.mark.parametrize("speed", [0.3, 1])
def test_a_reset_of_the_heading_is_no_turn(tmp_path, speed):
    turned_rad = np.pi / 2 * (TIME_S >= 35)
    path_m = speed * np.cumsum(np.exp(1j * turned_rad)) / 2
    scene = read(tmp_path, odometry(SE3(heading(turned_rad).rotation, along(path_m).translation_m)))
    assert detect(scene, DetectionSettings()).empty and len(unknown_s(scene)) == 1


def test_a_fix_that_freezes_for_good_is_no_stop(tmp_path):
    scene = read(tmp_path, odometry(along(np.where(TIME_S > 55, PATH_M[550], PATH_M))))
    assert_town(scene)
    assert unknown_s(scene) == [(55.1, 60)]


def test_a_reset_during_a_standstill_keeps_the_stop_and_the_start(tmp_path):
    assert_town(read(tmp_path, odometry(along(PATH_M - PATH_M[200] * (TIME_S > 20)))))


def test_single_bad_poses_cost_nothing_else(tmp_path):
    path_m = PATH_M.copy()
    path_m[5::37], path_m[20::90] = 0, path_m[20::90] + 30
    scene = read(tmp_path, odometry(along(path_m)))
    assert_town(scene)
    assert not unknown_s(scene)


def test_headings_that_flip_for_a_while_are_unknown(tmp_path):
    rotation = TOWN.rotation.copy()
    rotation[530:560, :, :2] *= -1
    scene = read(tmp_path, odometry(SE3(rotation, TOWN.translation_m)))
    assert_town(scene)
    assert unknown_s(scene) == [(53, 56)]


def earth_centered(place_m):
    latitude, longitude = degrees(place_m[:, :2] @ (1, 1j), SYDNEY)
    return np.column_stack(Transformer.from_crs(4979, 4978).transform(latitude, longitude, 0 * latitude))


BESIDE_M = np.tile([20.0, 4, 0], (len(TIME_S), 1))
ECEF_ROTATION = Rotation.from_euler("ZX", [90 + SYDNEY[1], 90 - SYDNEY[0]], degrees=True).as_matrix()


@pytest.mark.parametrize(
    "form", ["ned", "ned, body up", "body down", "ned by the fixes", "earth", "unnamed earth"]
)
def test_other_frames_are_converted_with_their_objects(tmp_path, form):
    seen_m = TOWN.apply(BESIDE_M)
    earth = SE3(ECEF_ROTATION @ TOWN.rotation, earth_centered(TOWN.translation_m))
    messages = {
        "ned": lambda: (
            odometry(NED.compose(TOWN).compose(FRD), "NED") + sightings("base_link", FRD.apply(BESIDE_M))
        ),
        "ned, body up": lambda: (
            odometry(NED.compose(TOWN), "map_ned") + sightings("map_ned", NED.apply(seen_m))
        ),
        "body down": lambda: odometry(TOWN.compose(FRD), "planned", "imu_frd") + sightings("planned", seen_m),
        "ned by the fixes": lambda: (
            odometry(NED.compose(TOWN).compose(FRD)) + fixes() + sightings("odom", NED.apply(seen_m))
        ),
        "earth": lambda: odometry(earth, "ecef") + sightings("ecef", earth_centered(seen_m)),
        "unnamed earth": lambda: odometry(earth) + sightings("base_link", BESIDE_M),
    }[form]()
    scene = read(tmp_path, messages)
    assert_town(scene)
    np.testing.assert_allclose(
        scene.poses.at(50.0).inverse().apply(scene.tracks.center_m[0, 500]), (20, 4, 0), atol=0.1
    )


@pytest.mark.parametrize("order", [1, -1])
def test_degrees_in_either_order(tmp_path, order):
    poses = SE3(TOWN.rotation, np.column_stack([*degrees(PATH_M)[::order], 0 * TIME_S]))
    assert_town(read(tmp_path, odometry(poses, "gps")))


@pytest.mark.parametrize(
    ("poses", "cause"),
    [
        (SE3(TOWN.rotation, np.column_stack([*degrees(PATH_M), 0 * TIME_S])), "look like longitude"),
        (NED.compose(TOWN), "north-east-down"),
        (SE3(TOWN.rotation, NED.apply(TOWN.translation_m)), "turn left where the positions turn right"),
        (SE3(TOWN.rotation, TOWN.translation_m * 100), "which no road user does"),
    ],
)
def test_a_frame_that_the_bag_does_not_state_is_named(tmp_path, poses, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, odometry(poses))


def heading(heading_rad):
    return SE3(Rotation.from_euler("z", heading_rad[:, None]).as_matrix(), TOWN.translation_m)


@pytest.mark.parametrize(
    ("stated", "frame", "more", "boxes_share_it", "warning"),
    [
        (HEADING_RAD + np.pi / 2, "odom", [], False, "turned by -90 degrees"),
        (HEADING_RAD + np.pi / 2, "odom", [], True, "turned by -90 degrees"),
        (HEADING_RAD + TIME_S / 20, "odom", [], False, "are replaced"),
        (np.pi / 2 - HEADING_RAD, "odom_enu", [], False, "are mirrored"),
        (np.pi / 2 - HEADING_RAD, "odom", fixes(), False, "are mirrored"),
    ],
    ids=["sideways", "sideways with its boxes", "drifting", "compass in a named frame", "compass with fixes"],
)
def test_headings_give_way_to_the_travel(tmp_path, caplog, stated, frame, more, boxes_share_it, warning):
    parked = SE3(np.eye(3), np.array([30.0, 20, 0]))
    seen = (heading(stated) if boxes_share_it else TOWN).inverse().compose(parked)
    scene = read(
        tmp_path, odometry(heading(stated), frame) + sightings("base_link", seen.translation_m)[:10] + more
    )
    assert_town(scene)
    assert warning in caplog.text and not unknown_s(scene)
    np.testing.assert_allclose(np.cos(scene.ego.heading_rad[0] - HEADING_RAD), 1, atol=0.01)
    np.testing.assert_allclose(scene.tracks.center_m[0, :40:5], np.tile((30, 20, 0), (8, 1)), atol=0.2)


@pytest.mark.parametrize(
    ("step_s", "name", "of_recorder"),
    [
        (3600, "a.bag", False),
        (-3, "a.db3", False),
        (-8, "a.mcap", True),
        (-8, "a.db3", True),
        (-8, "a.bag", True),
        (1e8, "a.mcap", True),
    ],
)
def test_a_step_of_the_clock_in_mid_turn(tmp_path, caplog, step_s, name, of_recorder):
    stamps_s = TIME_S + step_s * (TIME_S > 42.05)
    messages = odometry(stamps_s=stamps_s) + sightings("odom", TOWN.apply(BESIDE_M), stamps_s)

    def recorded_ns(time_s):
        return START_NS + round((time_s + step_s * of_recorder * (time_s > 42.05)) * 1e9)

    scene = read(tmp_path, messages, name, recorded_ns=recorded_ns)
    assert_town(scene)
    assert (scene.duration_s, scene.clock_start_s) == pytest.approx((60, START_NS / 1e9 + step_s), abs=0.01)
    np.testing.assert_allclose(scene.tracks.center_m[0, ::5], TOWN.apply(BESIDE_M)[::5], atol=0.05)
    assert f"the clock steps by {step_s:+,.1f} s at 42.1 s" in caplog.text


def test_stray_stamps(tmp_path):
    stamps_s = TIME_S.copy()
    stamps_s[[100, 101, 300]] = -START_NS / 1e9
    stamps_s[[0, 200, 420]] += (-5e8, 1e6, -77)
    scene = read(tmp_path, odometry(stamps_s=stamps_s))
    assert_town(scene)
    assert (scene.duration_s, scene.clock_start_s) == pytest.approx((60, START_NS / 1e9), abs=0.01)


def text(value):
    return struct.pack("<I", len(value)) + value.encode()


def record(kind, *fields):
    return struct.pack("<BQ", kind, len(body := b"".join(fields))) + body


def write_mcap(path, layout):
    """Writes the town drive with an empty profile, beside topics that cannot be decoded."""
    store = bags.types(False)
    channels = [
        ("/odom", ODOMETRY, "ros2msg", store.generate_msgdef(ODOMETRY, ros_version=2)[0], "cdr"),
        ("/notes", "Note", "jsonschema", "{}", "json"),
        ("/vendor", "vendor/msg/Thing", "unknown", "", "cdr"),
        ("/broken", "sensor_msgs/msg/Image", "ros2msg", "not a ] definition", "cdr"),
    ]
    definitions = b""
    for number, (topic, name, language, definition, encoding) in enumerate(channels, 1):
        definitions += record(3, struct.pack("<H", number), *map(text, (name, language, definition)))
        definitions += record(4, struct.pack("<HH", number, number), *map(text, (topic, encoding, "")))
    content, indexes = b"\x89MCAP0\r\n" + record(1, text(""), text("")) + definitions, b""
    messages = odometry()
    for first in [300, 450, 600, 0, 150] if layout == "out of order" else range(0, 601, 150):
        body, times_ns = b"", []
        for time_s, _, _, values in messages[first : first + 150]:
            times_ns.append(at_ns := START_NS + round(time_s * 1e9))
            encoded = bytes(store.serialize_cdr(bags.built(store, ODOMETRY, values), ODOMETRY))
            for number in range(1, 5):
                is_sound = number == 1 and time_s != 5
                body += record(
                    5, struct.pack("<HIQQ", number, 0, at_ns, at_ns), encoded if is_sound else b"{}"
                )
        span, size = struct.pack("<QQ", times_ns[0], times_ns[-1]), struct.pack("<Q", len(body))
        chunk = record(6, span, size, bytes(8), size, body)
        indexes += record(8, span, struct.pack("<QQ", len(content), len(chunk)), bytes(16), size, size)
        content += body if layout == "no chunks" else chunk
    content += record(15, bytes(4))
    counts = b"".join(struct.pack("<HQ", number, 601) for number in range(1, 5))
    statistics = record(11, bytes(42), struct.pack("<I", len(counts)), counts)
    summary = definitions + indexes * (layout != "no chunks") + statistics * (layout != "no statistics")
    path.write_bytes(
        content + summary + record(2, struct.pack("<QQI", len(content), 0, 0)) + b"\x89MCAP0\r\n"
    )
    return path


@pytest.mark.parametrize("layout", ["no message indexes", "no statistics", "no chunks", "out of order"])
def test_valid_mcap_files_with_foreign_topics(tmp_path, caplog, layout):
    assert_town(find_one_scene(write_mcap(tmp_path / "a.mcap", layout)))
    assert "messages of /broken are left out" in caplog.text and "messages of /odom" in caplog.text
    assert "/notes" not in caplog.text


def test_an_mcap_that_is_cut_short_keeps_its_whole_chunks(tmp_path, caplog):
    content = (path := write_mcap(tmp_path / "a.mcap", "no message indexes")).read_bytes()
    path.write_bytes(content[: len(content) * 7 // 8])
    assert find_one_scene(path).duration_s == 44.9
    assert "a.mcap is read in part: it is cut short" in caplog.text


def test_a_database_with_unknown_definitions_and_packed_messages(tmp_path):
    folder = write_messages(tmp_path / "a", [*odometry(), *fixes()[:3]])
    (folder / "metadata.yaml").write_text("")
    with closing(sqlite3.connect(folder / "a.db3")) as database, database:
        database.create_function("packed", 1, zstd.compress)
        database.execute(
            "UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''"
        )
        database.execute("UPDATE messages SET data = packed(data)")
    assert_town(find_one_scene(folder))


def write_parts(folder, names, messages, overlap_s=0.0):
    """Cuts the town drive in mid-turn and at 55 s."""
    return [
        write_messages(folder / name, [each for each in messages if start_s - overlap_s <= each[0] < end_s])
        for name, start_s, end_s in zip(names, (0, 42, 55), (42, 55, 61), strict=True)
    ]


@pytest.mark.parametrize(
    "names",
    [
        ["run_9.mcap", "run_10.mcap", "run_11.mcap"],
        ["run_2025-06-15-12-00-00_0.bag", "run_2025-06-15-12-00-42_1.bag", "run_2025-06-15-12-00-55_2.bag"],
    ],
)
def test_parts_are_one_drive_and_an_overlap_counts_once(tmp_path, names):
    pictures = [bags.jpeg(time_s, shade(time_s / 5)) for time_s in range(60)]
    parts = write_parts(tmp_path, names, odometry() + pictures, overlap_s=3)
    (source,) = find_sources(tmp_path, RosSettings(ego_topic="/odom"))
    assert source.files() == sorted(parts) and names[0].startswith(f"{source.log_id}_")
    assert_town(scene := source.read())
    assert scene.duration_s == 60
    assert [time_s for time_s, _ in scene.footage[FRONT].frames([40, 41, 42, 43, 58], 8)] == [
        40,
        41,
        42,
        43,
        58,
    ]
    assert find_one_scene(parts[1]).duration_s == pytest.approx(15.9)


@pytest.mark.parametrize("later_s", [0, 600])
def test_numbered_bags_of_other_cars_or_times_stay_apart(tmp_path, later_s):
    write_messages(tmp_path / "car_0.mcap", odometry()[:50])
    write_messages(tmp_path / "car_1.mcap", [(time_s + later_s, *rest) for time_s, *rest in odometry()[:60]])
    assert [source.log_id for source in find_sources(tmp_path)] == ["car_0.mcap", "car_1.mcap"]


@pytest.mark.parametrize("suffix", [".bag", ".db3", ".db3.zstd", ".mcap.zstd"])
def test_a_last_part_that_is_cut_short_is_named(tmp_path, caplog, suffix):
    names = [f"run_{number}{suffix.removesuffix('.zstd')}" for number in range(3)]
    for part in write_parts(tmp_path, names, odometry()):
        content = zstd.compress(part.read_bytes()) if "zstd" in suffix else part.read_bytes()
        part.unlink()
        part.with_suffix(suffix).write_bytes(
            content[: len(content) // 2] if part.stem == "run_2" else content
        )
    assert_town(find_one_scene(tmp_path))
    assert f"run_2{suffix} is left out" in caplog.text
