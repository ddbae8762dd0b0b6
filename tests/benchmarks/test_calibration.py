import numpy as np

from benchmarks.calibration import CROSSINGS, SAFE, filmed, outcomes
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.maneuvers.roadside.near_misses import NO_METERS, OVERLAP
from drivecap.searching.event_sentence import sentence
from tests.perception.streets import drive, found, street, unknown


def test_speeds_and_post_encroachment_times_meet_their_targets_and_safe_traffic_has_no_conflict():
    conflicts, ticks = outcomes(0, 1, (*CROSSINGS, *SAFE))
    is_safe = conflicts["family"].isin(SAFE)
    assert (conflicts["found"] == ~is_safe).all() and (conflicts.loc[~is_safe, "error_s"] <= 0.3).all()
    assert ticks.groupby(["scene", "track_id"])["speed_error"].mean().abs().quantile(0.8) < 0.05


def test_hard_braking_behind_another_has_its_time_to_collision_risk_and_sentence():
    scene, _, ttc_s = filmed("rear_end", np.random.default_rng(0))
    (event,) = examine(scene, DetectionSettings()).events.query("kind == 'incident'").to_dict("records")
    assert abs(event["min_ttc_s"] - ttc_s) < 0.3 and event["risk"] > 0.72 and event["track_id"] == "second"
    assert sentence(event, {}).startswith("A car is on a collision course with a vehicle")


def test_tracks_that_run_through_each_other_are_unknown():
    scene = street(one=drive(-10 + 22j, 10 + 22j), other=drive(12j, 32j))
    assert found(scene, "incident") == []
    assert {each.reason for each in unknown(scene, "incident")} == {NO_METERS, OVERLAP}


def test_a_drawn_crossing_is_tracked_and_measured():
    conflicts, ticks = outcomes(2028, 1, ("crossing",), is_rendered=True)
    assert (conflicts["error_s"] <= 0.3).all() and abs(ticks["speed_error"].mean()) < 0.05
