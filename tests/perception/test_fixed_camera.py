from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.maneuvers import KINDS, DetectionSettings, examine
from drivecap.maneuvers.roadside.ground import ground_of
from drivecap.reports.export.tracks import counts_over_time, track_table
from drivecap.scene.perception import Place
from tests.perception.streets import drive, found, pole, street, unknown

AWAY = (2 + 10j, 2 + 45j)
TOWARD = (-1.5 + 45j, -1.5 + 10j)
TWO_WAY = {
    **{f"away{n}": drive(*AWAY, start_s=2 * n) for n in range(3)},
    **{f"toward{n}": drive(*TOWARD, start_s=2 * n) for n in range(3)},
}
LEFT_TURN = drive(2 + 10j, *(-4 + 20j + 6 * np.exp(1j * np.linspace(0, np.pi / 2, 9))), -14 + 26j)


def states(scene, track_id):
    rows = track_table(scene).query("track_id == @track_id")
    return rows["state"][rows["state"] != rows["state"].shift()].tolist()


@settings(max_examples=10)
@given(st.floats(16, 28), st.floats(8, 11), st.booleans())
def test_a_turn_and_a_wrong_way_are_found_from_any_pole_and_in_a_mirror(tilt_deg, height_m, mirror):
    ghost = drive(*AWAY[::-1], start_s=12)
    scene = street(
        pole(tilt_deg, height_m), noise=0.02, mirror=mirror, **TWO_WAY, turner=LEFT_TURN, ghost=ghost
    )
    assert found(scene, "wrong_way") == [("wrong_way", "ghost", "")]
    assert found(scene, "vehicle_turn") == [("vehicle_turn", "turner", "right" if mirror else "left")]


def test_two_way_traffic_and_a_change_of_lane_are_no_event():
    scene = street(**TWO_WAY, changer=drive(5.5 + 10j, 5.5 + 18j, 2 + 32j, 2 + 45j, start_s=8), noise=0.03)
    assert (found(scene), unknown(scene, "wrong_way")) == ([], [])
    of_drives = dict.fromkeys(set(KINDS) - {"incident"}, "the camera is fixed")
    assert examine(scene, DetectionSettings()).unknown_kinds == of_drives
    assert np.degrees(ground_of(scene.perception.boxes, 9 / 16).tilt_rad) == pytest.approx(25, abs=8)


def test_with_one_vehicle_each_way_in_a_lane_nobody_can_tell_which_is_wrong():
    scene = street(one=drive(*AWAY), other=drive(*AWAY[::-1], start_s=10))
    assert (found(scene), len(unknown(scene, "wrong_way"))) == ([], 2)


def test_vehicles_that_wait_in_a_row_are_a_queue_and_a_row_that_never_moves_is_unknown():
    def row(count):
        return {
            f"car{n}": drive(2 + 8j, 2 + (30 - 6 * n) * 1j, 2 + 45j, start_s=n, waits={1: 12})
            for n in range(count)
        }

    (queue,) = examine(street(**row(3)), DetectionSettings()).events.query("kind == 'queue'").itertuples()
    assert (queue.start_s, queue.end_s) == pytest.approx((4, 15), abs=1.1)
    assert found(street(**row(2)), "queue") == []
    at_the_curb = street(**{f"car{n}": drive(6 + (30 - 6 * n) * 1j, waits={0: 12}) for n in range(3)})
    assert (found(at_the_curb), len(unknown(at_the_curb, "queue"))) == ([], 1)


def test_each_track_has_its_direction_and_state():
    passers = {f"away{n}": drive(*AWAY, start_s=6 * n) for n in range(5)}
    scene = street(
        **passers,
        curb=drive(5 + 22j, waits={0: 30}),
        glimpsed=drive(-6 + 22j, waits={0: 8}),
        waiter=drive(-1.5 + 40j, -1.5 + 25j, -1.5 + 10j, waits={1: 10}),
        leaver=drive(-5 + 30j, -5 + 15j, waits={0: 200}),
        walker=drive(-6 + 17j, 6 + 17j, speed_mps=1.4),
        noise=0.01,
    )
    assert [states(scene, name) for name in ("away0", "curb", "glimpsed", "waiter", "leaver")] == [
        ["moving"],
        ["parked"],
        ["standing"],
        ["moving", "waiting", "moving"],
        ["parked", "moving"],
    ]
    usual = track_table(scene).groupby("track_id")["direction"].agg(lambda each: each.mode()[0])
    assert usual[["away0", "waiter", "walker", "curb"]].tolist() == ["up", "down", "right", ""]


def test_one_who_is_half_hidden_for_a_while_has_not_moved():
    scene = street(car=drive(2 + 20j, waits={0: 10}))
    boxes = scene.perception.boxes
    boxes["left"] += (boxes["right"] - boxes["left"]) * 0.6 * np.sin(boxes["time_s"] / 10 * np.pi) ** 2
    assert states(scene, "car") == ["standing"]


def test_lines_give_crossings_with_their_side_and_zones_give_dwell_times():
    line = Place("stop line", np.array([[0.3, 0.5], [0.7, 0.5]]), False)
    beside = Place("elsewhere", np.array([[0.8, 0.5], [1.0, 0.5]]), False)
    zone = Place("box", np.array([[0.5, 0.3], [0.8, 0.3], [0.8, 0.45], [0.5, 0.45]]), True)
    away = drive(2 + 10j, 2 + 26j, 2 + 45j, waits={1: 20})
    scene = street(places=(line, beside, zone), away=away, toward=drive(*TOWARD), noise=0.02)
    events = examine(scene, DetectionSettings()).events.set_index(["kind", "track_id"]).sort_index()
    assert events[["marking", "side"]].to_numpy().tolist() == [
        ["stop line", "right"],
        ["stop line", "left"],
        ["box", ""],
    ]
    # The middle of the picture is the ground 19.3 m away, which the car's rear reaches after 11.5 m.
    assert events.loc[("line_crossing", "away"), "time_s"] == pytest.approx(11.5 / 6, abs=0.2)
    visit = events.loc[("zone_visit", "away")]
    # The zone reaches from 21.3 to 29.8 m.
    assert visit["end_s"] - visit["start_s"] == pytest.approx(20 + 8.5 / 6, abs=0.3)


@pytest.mark.parametrize("order", [1, -1])
def test_a_crossings_direction_follows_the_picture_however_the_line_is_drawn(order):
    level, upright, slanted = np.array(
        [[[0.3, 0.5], [0.7, 0.5]], [[0.7, 0.3], [0.7, 0.9]], [[0.6, 0.45], [0.9, 0.7]]]
    )
    lines = (
        Place("level", level[::order], False),
        Place("upright", upright[::order], False),
        Place("named", slanted[::order], False, (("left_to_right", "east"),)),
    )
    scene = street(places=lines, away=drive(*AWAY), toward=drive(*TOWARD), east=drive(-9 + 17j, 12 + 17j))
    events = examine(scene, DetectionSettings()).events.query("kind == 'line_crossing'")
    assert set(events[["track_id", "marking", "direction", "direction_name"]].itertuples(False, None)) == {
        ("away", "level", "away_from_camera", ""),
        ("toward", "level", "toward_camera", ""),
        ("east", "upright", "left_to_right", ""),
        ("east", "named", "left_to_right", "east"),
    }
    assert events.set_index("marking").loc["upright", "side"] == ("right" if order > 0 else "left")


def test_counts_name_each_road_user_once_and_keep_empty_stretches():
    ways = {"a": drive(*AWAY), "b": drive(*AWAY, start_s=8), "walker": drive(-3 + 17j, 3 + 17j, start_s=31)}
    counts = counts_over_time(track_table(street(**ways)), 35, 10).set_index("category")
    assert counts.loc["REGULAR_VEHICLE", ["arrived", "present"]].T.to_numpy().tolist() == [
        [2, 0, 0, 0],
        [2, 1, 0, 0],
    ]
    assert counts.loc["PEDESTRIAN", "arrived"].tolist() == [0, 0, 0, 1]
    assert counts["end_s"].max() == 35


@pytest.mark.parametrize("ticks", [1, 3, 30])
def test_a_box_whose_foot_jumps_over_a_line_crosses_none(ticks):
    scene = street(car=drive(2 + 24j, waits={0: 10}))
    boxes = scene.perception.boxes
    foot = boxes["bottom"].iat[0]
    boxes.loc[40 : 39 + ticks, "bottom"] += 0.04
    line = Place("line", np.array([[0, foot + 0.02], [1, foot + 0.02]]), False)
    assert found(replace(scene, perception=replace(scene.perception, places=(line,)))) == []


def test_one_who_is_seen_in_part_of_a_bend_turns_and_one_who_goes_straight_on_does_not():
    time_s, place = LEFT_TURN
    late = (time_s[:30] + 20, place[:30])
    scene = street(turner=LEFT_TURN, late=late, straight=drive(*AWAY, start_s=10))
    assert [track for _, track, _ in found(scene, "vehicle_turn")] == ["turner", "late"]
