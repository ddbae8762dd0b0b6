"""Ground points, and the positions, speeds and lengths that they give."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.maneuvers.states.table import state_parts, what_is_lacking
from drivecap.perception.zones import fit_ground, read_calibration, read_ground, write_zones, zones_file
from drivecap.reports.export.tracks import track_table
from drivecap.scene.perception import out_of_content
from drivecap.sources import Source
from tests.perception.streets import drive, pole, street

CORNERS = (-5 + 14j, 5 + 14j, 5 + 30j, -5 + 30j)


def pixel(place):
    return pole().project(pole().ego_SE3_camera.inverse().apply(np.array([[place.real, place.imag, 0]])))[0]


def meters(place):
    return {"meters": [place.real, place.imag]}


def degrees(place):
    return {"Lat": 51.5 + place.imag / 111_258, "Lon": -0.1 + place.real / 69_441}


def entries(seen=CORNERS, stated=None, form=meters, **more):
    points = zip("ABCDEF", seen, stated or seen, strict=False)
    return {
        "size": [1280, 720],
        "ground": {n: {"at": pixel(at).tolist()} | form(on) for n, at, on in points},
    } | more


def by_distances(count):
    pairs = combinations(zip("ABCD", CORNERS, strict=True), 2)
    return entries(
        form=lambda _: {}, distances=[[a, b, abs(one - other)] for (a, one), (b, other) in pairs][:count]
    )


@pytest.fixture
def read(tmp_path):
    def calibration(content):
        (tmp_path / "zones.yml").write_text(json.dumps(content))
        return read_calibration(tmp_path / "zones.yml")

    return calibration


def calibrated(scene, calibration, **changes):
    return replace(scene, perception=replace(scene.perception, calibration=calibration, **changes))


@pytest.mark.parametrize(
    ("content", "stated"),
    [
        (entries(), lambda place: place),
        (entries(stated=[each.conjugate() + 5e6j for each in CORNERS]), lambda place: place.conj() + 5e6j),
        (entries(form=degrees), lambda place: place - CORNERS[0]),
        (by_distances(5), lambda place: place - CORNERS[0]),
    ],
    ids=["meters", "mirrored grid", "degrees", "distances"],
)
def test_each_form_gives_centers_and_speeds(content, stated, read):
    time_s, place = way = drive(2 + 12j, 2 + 36.3j, speed_mps=9)
    calibration = read(content)
    rows = track_table(calibrated(street(car=way), calibration)).dropna(subset="x_m")
    assert len(rows) > 20 and np.allclose(rows["speed_mps"], 9, rtol=0.03)
    assert (
        np.abs(rows["x_m"] + 1j * rows["y_m"] - stated(np.interp(rows["time_s"], time_s, place))).max() < 0.3
    )
    assert "no error to measure" in calibration.report(9 / 16) and "9 m high" in calibration.report(9 / 16)


def test_a_fifth_point_or_a_sixth_distance_gives_the_error(read):
    assert 0.1 < read(entries((*CORNERS, 20j), (*CORNERS, 0.4 + 20j))).error_m < 0.4
    assert read(by_distances(6)).error_m < 0.01


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (entries(CORNERS[:3]), "four points or more"),
        (entries((*CORNERS[:3], 14j)), "one line in the picture"),
        (entries(stated=(*CORNERS[:3], 14j)), "one line on the ground"),
        (entries((*CORNERS[:3], CORNERS[0])), "'A' and 'D' are the same"),
        (entries(stated=[CORNERS[each] for each in (0, 1, 3, 2)]), "crossed order"),
        (entries((*CORNERS, 20j), (*CORNERS, 4 + 22j)), "miss a plane"),
        (entries(stated=CORNERS[::-1], form=degrees), "mirror"),
        (entries([20j + each / 100 for each in CORNERS]), "too close together"),
        (entries() | {"size": ""}, "state the picture's size"),
        (entries(form=lambda _: {}), "give every ground point"),
        (by_distances(4), "leave the ground's shape open"),
        (by_distances(5) | {"distances": [["A", "Z", 3]]}, "'Z', which is no ground point"),
    ],
)
def test_points_that_define_no_plane_are_refused(content, cause, read):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_far_and_cut_boxes_are_unknown_and_so_is_all_without_ground_points(read):
    scene = street(far=drive(2 + 90j, 2 + 130j), across=drive(-20 + 20j, 20 + 20j))
    assert track_table(scene)[["x_m", "y_m", "speed_mps"]].isna().all(axis=None)
    assert {"meters", "speeds"} <= what_is_lacking(
        calibrated(scene, None, boxes=scene.perception.boxes[:0])
    ).keys()
    scene = calibrated(scene, read(entries()))
    rows = track_table(scene)
    is_out = (rows["track_id"] == "far") | (rows["left"] == 0) | (rows["right"] == 1)
    assert rows.loc[is_out, "x_m"].isna().all() and rows.loc[~is_out, "x_m"].notna().mean() > 0.9
    states = pd.concat(state_parts(scene))
    assert set(states.loc[states["is_scaled"], "track_id"]) == {"across"}
    assert np.allclose(states["speed_mps"].dropna(), 6, rtol=0.05)


def test_black_bars_change_nothing(read):
    content = entries() | {"size": [2560, 720]}
    scene, bars = street(car=drive(2 + 12j, 2 + 35j)), (0, 0, 0.5, 1)
    boxes = out_of_content(scene.perception.boxes, bars)
    rows = track_table(calibrated(scene, read(content), boxes=boxes, content=bars, aspect=9 / 32))
    assert rows["speed_mps"].median() == pytest.approx(6, rel=0.02)


@pytest.mark.parametrize(("head_m", "length_m"), [(32, 16.4), (22, np.nan)], ids=["whole", "cut by the edge"])
def test_a_queue_has_its_length(head_m, length_m, read):
    ways = {
        f"car{n}": drive(2 + 8j, 2 + (head_m - 6 * n) * 1j, 2 + 45j, start_s=n, waits={1: 12})
        for n in range(3)
    }
    events = examine(calibrated(street(**ways), read(entries())), DetectionSettings()).events
    (queue,) = events.query("kind == 'queue'").itertuples()
    assert (queue.distance_m, queue.risk) == pytest.approx((length_m, 0.05), rel=0.05, nan_ok=True)


@pytest.mark.parametrize("content", [entries(form=degrees), by_distances(6)], ids=["degrees", "distances"])
def test_drawing_keeps_the_ground_points_of_a_shared_file(content, read, tmp_path):
    read(content)
    (tmp_path / "north.mp4").touch()
    north = Source("north.mp4", tmp_path / "north.mp4", "video")
    for shapes in ([("drawn", [[0, 0], [1, 1]], False)], []):
        write_zones(north, shapes)
        assert zones_file(north).name == "north.zones.yml"
        assert read_ground(zones_file(north)) == read_ground(tmp_path / "zones.yml") != {}


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_place_in_the_users_coordinates_is_found_in_the_picture(is_mirrored, read, tmp_path):
    read(entries(stated=[(each.conjugate() if is_mirrored else each) + 0.25 + 0.25j for each in CORNERS]))
    calibration = fit_ground(read_ground(tmp_path / "zones.yml"))
    place = 2.75 + (19.25j if is_mirrored else 19.75j)
    stated = np.array([3 + (-19j if is_mirrored else 20j)])
    assert calibration.in_picture(stated)[0] == pytest.approx(complex(*pixel(place) / (1280, 720)), abs=1e-3)
