"""The manual's first log gives its one event however it is saved, or a message that names the cause."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.evaluation.detection import score_detection
from drivecap.evaluation.inputs import read_references
from drivecap.explanation.plans import read_front_camera, read_plan
from drivecap.sources import find_one_scene, write_plain_log
from drivecap.sources.labels import read_labels
from tests.logs import write_monday
from tests.running import drivecap

CUT_IN = [["cut_in", "007", "left", 5.5]]


@pytest.fixture
def log(tmp_path):
    return write_monday(tmp_path / "monday")


def rewrite(log, change, names=("poses", "tracks"), **options):
    for name in names:
        rows = pd.read_csv(log / f"{name}.csv", dtype={"track_id": str})
        change(rows).to_csv(log / f"{name}.csv", index=False, **options)


def events(log):
    out = log.parent / "events.csv"
    result = drivecap("detect", log, "--out", out)
    assert result.exit_code == 0, result.output
    rows = pd.read_csv(out, dtype={"track_id": str}, keep_default_na=False)
    return rows[["kind", "track_id", "side", "time_s"]].to_numpy().tolist()


def refusal(log):
    result = drivecap("detect", log, "--out", log.parent / "events.csv")
    assert result.exit_code == 1
    return result.output


def dated(pattern, start="2024-05-23 14:00"):
    def change(rows):
        stamps = pd.Timestamp(start) + pd.to_timedelta(rows.pop("time_s"), unit="s").dt.round("ms")
        return rows.assign(time=stamps.dt.strftime(pattern))

    return change


@pytest.mark.parametrize(
    "change",
    [
        dated("%d.%m.%Y %H:%M:%S,%f", "2024-02-01 23:59:55"),
        dated("%Y-%m-%d %H:%M:%S.%f UTC"),
        dated("%m/%d/%Y %I:%M:%S.%f %p", "2024-05-12 23:59:55"),
        dated("%d/%m/%Y %H:%M:%S.%f", "2024-02-01 12:00"),
        dated("%a, %d %b %Y %H:%M:%S.%f GMT+2"),
        dated("%H:%M:%S.%f", "2024-05-23 23:59:55"),
        lambda rows: rows.assign(time=45435.5 + rows.pop("time_s") / 86_400),
        lambda rows: rows.assign(
            **{"Time [min]": rows.pop("time_s") / 60, "X (ft)": rows.pop("x_m") / 0.3048}
        ),
        lambda rows: rows.rename(columns={"x_m": "Easting", "y_m": "Northing"}),
        lambda rows: rows.rename(columns={"track_id": "vehicle_id"}).assign(id=rows.index),
        lambda rows: rows.assign(vehicle_id="van 12").rename(columns={"track_id": "id"}),
        lambda rows: rows.assign(gps_time_ms=7, tx_m=0).rename(columns={"x_m": "x"}),
        lambda rows: rows.assign(category="vehicle.construction"),
        lambda rows: pd.concat([rows, pd.DataFrame([{"time_s": "Total", "x_m": rows["x_m"].sum()}])]),
        lambda rows: pd.concat(
            [pd.DataFrame([{"time_s": "s", "x": "[mm]", "y_m": "m"}]), rows.assign(x=1000 * rows.pop("x_m"))]
        ),
    ],
)
def test_other_ways_of_writing_give_the_same_event(log, change):
    rewrite(log, change)
    assert events(log) == CUT_IN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings_and_a_markdown_fence(log, encoding):
    rewrite(log, lambda rows: rows.assign(track_id="Göteborg ½", **{"Pitch (°)": 2}), sep="\t")
    for path in log.glob("*.csv"):
        path.write_text(f"```csv\n{path.read_text('utf-8')}```", encoding)
    scene = find_one_scene(log)
    assert (list(scene.tracks.ids), scene.duration_s) == (["Göteborg ½"], 11.8)
    assert scene.poses.at(1.0).rotation[2, 0] == pytest.approx(-np.sin(np.radians(2)))


def test_units_of_angles_and_sizes(log):
    rewrite(
        log, lambda rows: rows.assign(**{"Yaw (°)": 0.3, "length_mm": 5200, "widthCm": 210, "Height [ft]": 5})
    )
    scene = find_one_scene(log)
    np.testing.assert_allclose([scene.ego.heading_rad, scene.tracks.heading_rad], np.radians(0.3))
    np.testing.assert_allclose(scene.tracks.size_m, [[5.2, 2.1, 1.524]])


def test_units_in_the_other_tables(tmp_path):
    def saved(text, suffix="csv"):
        (tmp_path / f"table.{suffix}").write_text(text, "utf-8")
        return tmp_path / f"table.{suffix}"

    camera = read_front_camera(saved("width,height,fx,x_mm,z (cm),Pitch (°)\n640,480,500,1200,150,3\n"))
    np.testing.assert_allclose(camera.ego_SE3_camera.translation_m, [1.2, 0, 1.5])
    assert camera.ego_SE3_camera.rotation[2, 2] == pytest.approx(-np.sin(np.radians(3)))
    points = [
        {"t_ms": 0, "x_cm": 0, "y": 0, "speed_kmh": 36},
        {"t_ms": 2000, "x_cm": 2000, "y": 0, "speed_kmh": 36},
    ]
    for path in (saved(pd.DataFrame(points).to_csv(index=False)), saved(json.dumps(points), "json")):
        plan = read_plan(path)
        assert (plan.time_s[1], plan.points_m[1, 0], plan.speed_mps[1]) == pytest.approx((2, 20, 10))
    assert read_references(saved("log,Start (ms),caption\na,2500,A car.\n"))["start_s"].item() == 2.5
    assert read_labels(saved("log,kind,Time (min)\na,cut_in,1.5\n"))["time_s"][0] == 90
    assert read_labels(saved("log,kind,time\na,cut_in,1:05.5\n"))["time_s"][0] == 65.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(**{"Length (cubits)": 9}), "'cubits' is not a unit"),
        (lambda rows: rows.assign(**{"Pitch (%)": 1}), "'percent' is not a unit"),
        (dated("%d/%m/%Y %H:%M:%S.%f", "2024-02-01 23:59:55"), "the day or the month could come first"),
        (dated("%Y-%m-%d %H:%M:%S.%f CST"), "not a time such as"),
        (dated("%M:%S.%f"), "lacks its hours"),
        (lambda rows: rows.assign(x_m=1000 * rows["x_m"]), "move at 15,000 m/s"),
        (lambda rows: rows.assign(time_s=1000 * rows["time_s"]), "as in time_ms"),
        (lambda rows: rows.assign(pitch=2), "usual pitch of 115 degrees"),
        (lambda rows: rows.drop(columns="track_id", errors="ignore").assign(id=rows.index), "another id"),
    ],
)
def test_what_is_ambiguous_or_absurd_is_refused(log, change, message):
    rewrite(log, change)
    assert message in refusal(log)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("tracks", lambda rows: rows.assign(length_cubits=9), "'cubits' is not a unit"),
        ("tracks", lambda rows: rows.assign(length=14.8), "usual car is 14.8 m long"),
        ("tracks", lambda rows: pd.concat([rows, rows.assign(track_id=8, category="LKW", y_m=9)]), "'LKW'"),
        ("poses", lambda rows: rows.assign(y_m=900 * (rows.index == 55)), "line 57: the car jumps 900 m"),
    ],
)
def test_what_is_doubtful_is_named(log, caplog, name, change, message):
    rewrite(log, change, [name])
    find_one_scene(log)
    assert message in caplog.text


def test_other_columns_and_known_objects_need_no_message(log, caplog):
    rewrite(log, lambda rows: rows.assign(yaw_rate=1, x_velocity=2, length_std=3, lat_accel=4, bearing=77))
    rewrite(
        log, lambda rows: pd.concat([rows, rows.assign(track_id=8, category="BOLLARD", x_m=9)]), ["tracks"]
    )
    assert find_one_scene(log).tracks.categories.tolist() == ["REGULAR_VEHICLE", "BOLLARD"]
    assert not caplog.text


@settings(max_examples=30)
@given(
    st.datetimes(pd.Timestamp("2001-01-01"), pd.Timestamp("2060-01-01")),
    st.sampled_from(["%d.%m.%Y ", "%Y/%m/%d ", "%d %B %Y, ", "%b %d, %Y ", "%d-%b-%y ", "%Y%m%dT"]),
    st.sampled_from(["%H:%M:%S.%f", "%I:%M:%S.%f %p"]),
    st.sampled_from([("", 0), ("Z", 0), (" CEST", 2), (" -0330", -3.5), (" UTC+05:30", 5.5)]),
)
def test_any_spelling_of_an_instant(tmp_path_factory, instant, date, time, zone):
    folder = tmp_path_factory.mktemp("log")
    (folder / "poses.csv").write_text(f"time;x;y\n{instant.strftime(date + time)}{zone[0]};0;0\n")
    expected_s = pd.Timestamp(instant, tz="UTC").timestamp() - 3600 * zone[1]
    assert find_one_scene(folder).clock_start_s == pytest.approx(expected_s, abs=1e-5, rel=0)


def test_labels_with_a_start_and_an_end_are_timed(tmp_path):
    (path := tmp_path / "labels.csv").write_text(
        "log_id,kind,start_s,end_s\na,cut_in,10,30\nb,cut_in,10,12\n"
    )
    found = pd.DataFrame({"log_id": ["a", "b"], "kind": "cut_in", "time_s": [11.0, 20.0]})
    scores = score_detection(found, read_labels(path), ["a", "b"], {}).set_index("kind")
    assert scores.loc["cut_in", ["found", "false", "missed"]].tolist() == [1, 1, 1]
    path.write_text("log_id,kind,start_s,end_s\na,cut_in,10,3\n")
    with pytest.raises(InputError, match=r"line 2: end_s.*before the start"):
        read_labels(path)


def test_driving_before_the_first_track_row_is_kept(tmp_path):
    (log := tmp_path / "log").mkdir()
    time_s = np.arange(601) / 10
    x_m = np.cumsum(np.interp(time_s, [10, 12], [20, 8])) / 10
    poses = pd.DataFrame({"time_s": 500 + time_s, "x_m": x_m, "y_m": 0})
    poses.to_csv(log / "poses.csv", index=False)
    poses.assign(track_id="a", y_m=8)[400:].to_csv(log / "tracks.csv", index=False)
    ((kind, _, _, braking_s),) = events(log)
    assert kind == "hard_braking" and 10 <= braking_s <= 12
    write_plain_log(find_one_scene(log), tmp_path / "copy")
    assert find_one_scene(tmp_path / "copy").tracks_from_s == find_one_scene(log).tracks_from_s == 40


def test_a_long_question_is_refused_before_a_model_is_loaded(log):
    result = drivecap("ask", log, "why? " * 500, "--params", f"models.vlms.smolvlm2.model={log}")
    assert result.exit_code == 1 and "2,000 characters" in result.output


def test_a_table_with_other_units_is_not_overwritten(log, tmp_path):
    (plan := tmp_path / "plan.csv").write_text("Time (min),X (ft),Y (ft)\n0,0,0\n")
    assert "which drivecap reads" in drivecap("detect", log, "--out", plan).output
