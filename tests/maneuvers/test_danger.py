"""The measures of a conflict, the incidents that they give, and the scale of risk."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import conflicts
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.maneuvers.conflicts import Outlines, clearance_m, time_to_collision_s
from drivecap.maneuvers.language.incidents import incident_sentence
from drivecap.maneuvers.risk import HARSH, INCIDENT
from tests.maneuvers.built import T, found, noisy, scene
from tests.maneuvers.cases import SHOWN

CARS = st.builds(
    lambda place, turn_rad, speed_mps: Outlines(
        np.array([place]), np.exp([1j * turn_rad]), speed_mps * np.exp([1j * turn_rad]), 4.5, 1.8
    ),
    st.complex_numbers(max_magnitude=15),
    st.floats(-3.2, 3.2),
    st.floats(0, 20),
)


def incident(built):
    (event,) = detect(built, DetectionSettings()).query("kind == 'incident'").to_dict("records")
    return event


@given(CARS, CARS)
def test_two_outlines_first_overlap_at_their_time_to_collision(one, other):
    times_s = np.arange(0, 5, 0.005)
    later = (each._replace(center_m=each.center_m + each.velocity_mps * times_s) for each in (one, other))
    gaps_m = clearance_m(*later)
    (ttc_s,) = time_to_collision_s(one, other)
    assert (gaps_m[times_s < ttc_s] > -1e-6).all()
    if ttc_s < 4.9:
        assert gaps_m[np.searchsorted(times_s, ttc_s)] < 0.25


def test_built_conflicts_are_told_from_their_twins():
    assert conflicts.f1(conflicts.outcomes(seed=2, pairs=5)) >= 0.95


def test_a_near_crossing_has_its_post_encroachment_time():
    # At 10 m/s, each takes about 0.33 s from the spot until it is clear of the other's path.
    event = incident(scene(None, 10 * (T - 7), a=10j * (T - 7.95)))
    assert (event["conflict"], event["side"], event["contact"]) == ("crossing", "right", False)
    assert event["pet_s"] == pytest.approx(0.3, abs=0.11)
    assert event["relative_speed_mps"] == pytest.approx(np.hypot(10, 10), abs=0.1)
    assert event["actor_lateral_speed_mps"] == pytest.approx(10, abs=0.1)


def test_only_a_crash_is_said_to_have_contact():
    random = np.random.default_rng(0)
    crash, miss = (incident(family(random, True)) for family in (conflicts.rear_end, conflicts.standing_car))
    assert "contact" in incident_sentence(crash) and "contact" not in incident_sentence(miss)
    assert incident_sentence(miss).endswith("s from collision; the ego car brakes hard.")
    assert crash["risk"] == 1 > miss["risk"] >= INCIDENT and 5.5 < miss["peak_deceleration_mps2"] < 8.5


def test_incidents_rank_above_harsh_events_and_those_above_routine_ones():
    risks = {kind: detect(each.scene, DetectionSettings())["risk"].max() for kind, each in SHOWN.items()}
    assert [kind for kind, risk in risks.items() if risk >= INCIDENT] == ["incident"]
    assert min(risks["swerve"], risks["hard_braking"]) >= HARSH > max(risks["overtake"], risks["stop"])


@pytest.mark.parametrize("sigma_m", [0.1, 0.3, 1])
def test_noisy_positions_give_no_swerve(sigma_m):
    assert not any(found(noisy(scene(None, 15 * T), seed, sigma_m), "swerve") for seed in range(20))
