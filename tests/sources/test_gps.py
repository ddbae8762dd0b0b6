"""Satellite fixes as poses, and the GPS tracks of videos."""

import struct
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from drivecap.captions.clips.windows import camera_view
from drivecap.errors import InputError
from drivecap.files import digest
from drivecap.library.checksums import checksum
from drivecap.maneuvers import DetectionSettings, detect, examine
from drivecap.scene.tracks import clock
from drivecap.sources import find_one_scene, find_sources
from drivecap.sources.parts.gps import Fixes, Projection, poses_from_fixes
from drivecap.sources.video.gpmf import read_gpmf
from drivecap.sources.video.sidecars import read_sidecar
from tests.fixes import EVENTS, START_S, assert_events, degrees, gpx, nmea, receive, scene_of, town_drive
from tests.running import drivecap
from tests.videos import write_dated_video as video

SETTINGS = DetectionSettings()
RECEIVERS = [{}, {"jumps": 2}, {"jumps": 2, "doppler": True}]


def rows_of(fixes, rows):
    return Fixes(*(values if values is None else values[rows] for values in vars(fixes).values()))


@given(st.floats(-75, 75), st.floats(-180, 180), st.floats(0, 360))
def test_a_step_along_a_bearing_goes_along_its_heading(latitude, longitude, bearing):
    to_longitude, to_latitude, _ = Geod(ellps="WGS84").fwd(longitude, latitude, bearing, 100)
    places = np.array([latitude, to_latitude]), np.array([longitude, to_longitude])
    projection = Projection.around(*places)
    step_m = np.diff(projection.to_meters(*places) @ (1, 1j))[0]
    assert abs(step_m - 100 * np.exp(1j * projection.heading_rad(*places, np.full(2, bearing))[0])) < 0.12


@pytest.mark.parametrize("receiver", RECEIVERS, ids=str)
def test_a_town_drive_keeps_its_events_and_gains_none(receiver):
    for seed in range(3):
        assert_events(detect(scene_of(receive(*town_drive(), seed, **receiver)), SETTINGS))


@pytest.mark.parametrize("receiver", [*RECEIVERS, {"white_m": 1}, {"white_m": 3}], ids=str)
def test_noise_alone_makes_no_event(receiver):
    time_s = clock(200)
    for seed, speed_mps in enumerate((0, 4, 30)):
        assert detect(scene_of(receive(time_s, speed_mps * time_s + 0j, seed, **receiver)), SETTINGS).empty


def test_noise_on_real_paths_makes_no_false_braking_stop_or_turn(shared_data):
    kinds = ["hard_braking", "stop", "turn"]
    turns = 0
    for seed, source in enumerate(find_sources(shared_data / "av2")):
        scene = replace(source.read(), tracks=None, lanes=None)
        true = detect(scene, SETTINGS)
        path_m = (scene.ego.center_m[0, :, :2] - scene.ego.center_m[0, 0, :2]) @ (1, 1j)
        for receiver in RECEIVERS:
            found = detect(scene_of(receive(scene.ego.time_s, path_m, seed, **receiver)), SETTINGS)
            for event in found[found["kind"].isin(kinds)].itertuples():
                assert ((true["kind"] == event.kind) & ((true["time_s"] - event.time_s).abs() < 2.5)).any()
                turns += event.kind == "turn"
    assert turns >= 6


def test_what_poor_or_lost_fixes_hide_is_unknown():
    poor = examine(scene_of(receive(*town_drive(), white_m=5)), SETTINGS)
    assert poor.events.empty
    assert all("GPS" in poor.unknown_kinds[kind] for kind, *_ in EVENTS)
    tunnel = examine(scene_of(rows_of(receive(*town_drive(), doppler=True), np.r_[:38, 48:61])), SETTINGS)
    assert_events(tunnel.events, EVENTS[:3])
    (gap,) = (stretch for stretch in tunnel.unknown_stretches if "turn" in stretch.kinds)
    assert (gap.start_s, gap.end_s) == (37.1, 48.0)


def test_stale_rows_and_speeds_in_another_unit_do_no_harm():
    fixes = receive(*town_drive(), doppler=True)
    assert_events(detect(scene_of(replace(fixes, speed_mps=fixes.speed_mps * 3.6)), SETTINGS))
    repeated = replace(rows_of(fixes, np.arange(601) // 10), time_s=clock(60))
    assert_events(detect(scene_of(repeated), SETTINGS))


def test_turns_at_a_crawl_are_unknown():
    time_s = clock(60)
    crawl = examine(
        scene_of(receive(time_s, 20 * np.exp(0.08j * time_s), white_m=0.1, drift_m=0.3)), SETTINGS
    )
    assert crawl.events.empty
    assert "GPS" in crawl.unknown_kinds["turn"]


def test_a_sentence_with_a_wrong_checksum_is_no_fix(tmp_path):
    (tmp_path / "a.nmea").write_text(nmea(receive(*town_drive(), doppler=True)).replace(",N,", ",S,", 1))
    fixes = read_sidecar(tmp_path / "a.nmea").fixes
    assert np.isnan(fixes.latitude_deg).tolist() == [True] + [False] * 60
    np.testing.assert_allclose(fixes.time_s - START_S, np.arange(61), atol=1e-3)


def test_survey_grade_fixes_are_kept_as_they_are():
    time_s, position_m = town_drive()
    places = degrees(position_m)
    poses = poses_from_fixes(Fixes(time_s, *places))
    np.testing.assert_array_equal(poses.translation_m[:, :2], Projection.around(*places).to_meters(*places))


def test_detect_finds_a_videos_events_by_the_file_beside_it(tmp_path):
    fixes = receive(*town_drive(), doppler=True)
    named_s = datetime(2025, 3, 2, 9, 0, 0, tzinfo=UTC).timestamp()
    files = {
        "a.mp4": ("A.GPX", gpx(fixes)),
        "b.MOV": ("b.NMEA", nmea(fixes, no_fix=range(5))),
        "20250302_090000_NF.mp4": ("20250302_090000_N.gps", nmea(rows_of(fixes, np.r_[6:61]), (), named_s)),
    }
    for name, (sidecar, text) in files.items():
        video(tmp_path / name)
        (tmp_path / sidecar).write_text(text)
    assert drivecap("detect", tmp_path, "--out", tmp_path / "e.csv").exit_code == 0
    events = pd.read_csv(tmp_path / "e.csv")
    for name in files:
        assert_events(events[events["log_id"] == name])


@pytest.mark.parametrize("zone_h", [0, -7])
def test_a_longer_track_is_aligned_by_the_creation_time(tmp_path, caplog, zone_h):
    (tmp_path / "a.gpx").write_text(gpx(receive(*town_drive())))
    scene = find_one_scene(video(tmp_path / "a.mp4", 30, START_S + 20 + 3600 * zone_h))
    assert_events(detect(scene, SETTINGS), EVENTS[2:], late_s=-20)
    assert f"taken as UTC{zone_h:+d}" in caplog.text


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.gpx", lambda fixes: gpx(fixes), "does not say where in the track it lies"),
        ("a.gpx", lambda fixes: gpx(fixes)[:500], "not readable GPX"),
        ("a.gpx", lambda fixes: '<gpx><trkpt lat="1" lon="2"/></gpx>', "no track points with times"),
        ("a.nmea", lambda fixes: nmea(fixes, no_fix=range(61)), "no GPS fix"),
        ("a.nmea", lambda fixes: "$GSENSORD,0.2,0.0,-0.1", "no RMC or GGA sentence"),
        ("a.gps", lambda fixes: nmea(rows_of(fixes, [0] * 9)), "blanked"),
    ],
)
def test_a_track_that_cannot_be_used_is_named_and_leaves_a_plain_video(tmp_path, caplog, name, text, cause):
    plain = find_one_scene(video(tmp_path / "a.mp4", 8))
    (tmp_path / name).write_text(text(receive(*town_drive(), doppler=True)))
    assert find_one_scene(tmp_path) == plain
    assert f"without {name}: " in caplog.text
    assert cause in caplog.text


def test_a_track_changes_the_videos_identity_but_not_its_times_or_camera(tmp_path):
    path = video(tmp_path / "a.mp4")
    (source,) = find_sources(path)
    plain = source.read()
    assert source.fingerprint() == digest([("a.mp4", path.stat().st_size, path.stat().st_mtime_ns)])
    (tmp_path / "a.gpx").write_text(gpx(receive(*town_drive())))
    assert source.files() == [tmp_path / "a.gpx", path]
    scene = source.read()
    assert replace(scene, poses=None, ego=None, wall_clock=None, route=None) == plain
    assert camera_view(scene, "ring_side_left") == camera_view(plain, "ring_side_left")
    before = checksum(source)
    for file in source.files():
        file.rename(file.with_stem("b"))
    assert checksum(*find_sources(tmp_path)) == before


@pytest.mark.parametrize(
    ("name", "place_deg", "speed_mps"),
    [("blackvue_real-anonymized.gps", (52, 0), 24.8), ("mivue_real-anonymized.NMEA", (-23, 150), 1.33)],
)
def test_real_dashcam_files(shared_data, tmp_path, caplog, name, place_deg, speed_mps):
    path = shared_data / "gps_formats" / name
    fixes = read_sidecar(path).fixes
    assert (fixes.latitude_deg[0], fixes.longitude_deg[0]) == place_deg
    assert fixes.speed_mps[3] == pytest.approx(speed_mps, abs=0.01)
    assert set(np.diff(fixes.time_s)) == {1}
    (tmp_path / f"a{path.suffix}").write_bytes(path.read_bytes())
    assert find_one_scene(video(tmp_path / "a.mp4", 7)).poses is None
    assert "blanked" in caplog.text


def test_a_real_gopro_clip_on_foot(shared_data):
    scene = find_one_scene(shared_data / "gps_formats/gopro_hero7.mp4")
    assert scene.ego.valid[0, :105].all()
    assert 1 < np.median(np.linalg.norm(scene.ego.velocity_mps[0], axis=1)) < 2
    assert detect(scene, SETTINGS).empty


def gps9_payload(satellite_s, fix=3):
    def item(key, kind, value):
        return struct.pack(">4scBH", key, kind, 1, len(value)) + value + bytes(-len(value) % 4)

    scale = item(b"SCAL", b"l", struct.pack(">9i", 10**7, 10**7, 1000, 1000, 100, 1, 1000, 100, 1))
    row = struct.pack(">7i2H", 481_000_000, -119_000_000, 0, 12_500, 0, 9000, 1000 * satellite_s, 150, fix)
    return item(
        b"DEVC",
        b"\0",
        item(b"STRM", b"\0", item(b"STNM", b"c", b"GPS") + scale + item(b"GPS9", b"?", 2 * row)),
    )


def test_newer_gopro_rows_and_a_time_lapse():
    fixes = read_gpmf([(0, 1, gps9_payload(0, fix=0)), (1, 1, gps9_payload(1))])
    assert np.isnan(fixes.latitude_deg[:2]).all()
    assert [values[3] for values in list(vars(fixes).values())[:4]] == [1.5, 48.1, -11.9, 12.5]
    with pytest.raises(InputError, match="speed at which it was filmed"):
        read_gpmf([(second, 1, gps9_payload(10 * second)) for second in range(5)])


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 255)), max_size=30), st.integers(0, 2))
def test_damaged_tracks_raise_only_input_errors(tmp_path_factory, damage, kind):
    fixes = rows_of(receive(*town_drive(), doppler=True), np.r_[:8])
    unchecked = "\n".join(line.partition("*")[0] for line in nmea(fixes).splitlines())
    content = bytearray([gpx(fixes).encode(), unchecked.encode(), gps9_payload(0)][kind])
    for place, value in damage:
        content[place % len(content)] = value
    path = tmp_path_factory.getbasetemp() / ["a.gpx", "a.nmea", "a.bin"][kind]
    path.write_bytes(content)
    with suppress(InputError):
        if read := read_gpmf([(0, 1, bytes(content))]) if kind == 2 else read_sidecar(path).fixes:
            assert np.isfinite(poses_from_fixes(read).translation_m).all()
