import numpy as np
import pytest

from drivecap.explanation import actions
from drivecap.explanation.actions import SENTENCES, Action
from drivecap.explanation.causes import NOT_SHOWN, UNKNOWN, RoadUserAhead, Surroundings, justification
from drivecap.explanation.texts import read_explanation_texts
from drivecap.scene.plan import Plan

TIME_S = np.linspace(0, 3, 31)
WAVE = np.sin(np.pi * TIME_S / 3)


def plan(first_mps, last_mps, heading_rad=0 * TIME_S, lane_lines=()):
    speed_mps = np.linspace(first_mps, last_mps, 31)
    points_m = np.cumsum(0.1 * speed_mps * np.exp(1j * heading_rad))
    return Plan(TIME_S, np.column_stack([points_m.real, points_m.imag, 0 * TIME_S]), speed_mps, lane_lines)


def straight_line(left_m):
    return np.array([[60, left_m, 0], [-5, left_m, 0]])


@pytest.mark.parametrize(
    ("made", "name"),
    [
        (plan(0, 0.2), "stand"),
        (plan(0, 4), "pull_away"),
        (plan(6, 0), "stop"),
        (plan(12, 8), "slow"),
        (plan(8, 12), "speed_up"),
        (plan(12, 12.5), "steady"),
        (plan(5, 5, 0.4 * TIME_S), "turn_left"),
        (plan(25, 25, -0.16 * TIME_S), "steady"),
        (plan(12, 12, -0.15 * WAVE), "lane_right"),
        (plan(12, 12, 0.15 * WAVE, (straight_line(1.8), straight_line(-1.8))), "lane_left"),
        (plan(12, 12, 0.05 * WAVE, (straight_line(1.8), straight_line(-1.8))), "steady"),
    ],
)
def test_a_plans_action(made, name):
    assert Action(actions.along(made), actions.across(made)).name == name


def test_each_sentence_claims_its_own_action_and_no_other():
    assert {name: actions.claims(text) for name, text in SENTENCES.items()} == {
        name: {name} for name in SENTENCES
    }


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        ("The car brakes and turns left", True),
        ("The car slows to a stop", True),
        ("The car turns right", False),
        ("The car accelerates and turns left", False),
        ("The car is not stopping", False),
        ("The car slows and goes straight", False),
        ("The car slows and makes a U-turn", False),
        ("The car brakes and changes lanes", False),
        ("I will will", False),
    ],
)
def test_words_that_contradict_the_plan_or_say_nothing_are_not_allowed(words, allowed):
    assert Action("stop", "turn_left").allows(words) == allowed


@pytest.mark.parametrize(
    ("along", "lead", "events", "words"),
    [
        ("stop", None, (), NOT_SHOWN),
        ("stop", RoadUserAhead(8, 0, 0), (), "is stopped"),
        ("stop", RoadUserAhead(4, 6, 0), (), "following"),
        ("stop", RoadUserAhead(8, 0, 0), (("pedestrian_crossing", RoadUserAhead(6, 0)),), "pedestrian"),
        ("stop", RoadUserAhead(8, 0, 0), (("pedestrian_crossing", RoadUserAhead(20, 0)),), "is stopped"),
        ("slow", RoadUserAhead(12, 4, 0), (("cut_in", RoadUserAhead(12, 4)),), "cutting in"),
        ("slow", RoadUserAhead(25, 0, 0), (("cut_in", RoadUserAhead(20, 9)),), "is stopped"),
        ("slow", None, (("turn_in", RoadUserAhead(45, 2)),), NOT_SHOWN),
        ("slow", RoadUserAhead(15, 6, -2), (), "is braking"),
        ("slow", RoadUserAhead(45, 3, -2), (), NOT_SHOWN),
        ("slow", RoadUserAhead(15, 9, 0), (), NOT_SHOWN),
        ("steady", None, (), "clear"),
        ("steady", None, (("pedestrian_crossing", RoadUserAhead(20, 0)),), NOT_SHOWN),
        ("steady", RoadUserAhead(20, 0, 0), (), NOT_SHOWN),
        ("steady", RoadUserAhead(40, 6, 0), (), "safe distance"),
        ("steady", RoadUserAhead(8, 6, 0), (), "following"),
    ],
)
def test_a_cause_is_given_only_where_the_tracks_show_one(along, lead, events, words):
    assert words in justification(Action(along, ""), Surroundings(6, lead, events, False))
    assert justification(Action(along, ""), None) == UNKNOWN


def test_bddx_annotations_are_read(shared_data):
    texts = read_explanation_texts(shared_data / "formats" / "bddx_annotations.csv")
    assert texts.iloc[1].tolist() == [
        *("06d501fd-a9ffc960.mov", 12, 19),
        *("The car is moving at a steady speed", "because traffic is clear."),
    ]
    assert len(texts) > 500
