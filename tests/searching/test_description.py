"""Readings are plain English, and state every condition."""

import pytest

from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.searching.filters import Filters
from drivecap.searching.parser.parse import parse_text
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import All, At, InEvent, Is, Not, Query, Range

OWN = {
    "close_call": "",
    "swerve": "{actor} swerves and brakes[ on the {side}]",
    "door": "{actor}'s door opens",
    "squeeze": "the ego car squeezes past {actor}",
}


def event(*kinds, **details):
    return InEvent(kinds=kinds, **details)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (event("Cut-In", side="left"), "cuts in from the left"),
        (event("cut_in", during=True), "cuts in at any stage"),
        (event("lead_braking", side="left"), 'is involved in a "lead_braking" event on the left'),
        (event("overtake", side="right"), "is overtaken by the ego car on the right"),
        (event("cut_in", marking="solid_white"), 'cuts in over the marking "solid_white"'),
        (event("line_crossing", marking="Gate_1"), 'crosses the line "Gate_1"'),
        (
            event("cut_in", in_junction=False, visible=True, where={"gap_m": Range(max=5)}),
            "cuts in outside junctions in view of the camera with a gap of at most 5 m",
        ),
        (
            event("cut_in", "cut_out", side="left", in_junction=True),
            "cuts in from the left in a junction or cuts out to the left in a junction",
        ),
        (event(side="left"), "is involved in an event on the left"),
        (event("close_call"), 'is involved in a "close_call" event'),
        (event("swerve", side="left"), "swerves and brakes on the left"),
        (event("door"), 'is involved in a "door" event'),
        (event("squeeze"), 'is involved in a "squeeze" event'),
        (Not(condition=event("pedestrian_crossing", during=True)), "does not walk across the ego car's path"),
        (Not(condition=event("tailgating")), "is not tailgated by the ego car at its defining moment"),
        (Not(condition=event("cut_in", "cut_out", during=True)), "is not one that (cuts in or cuts out)"),
        (Not(condition=event("swerve", during=True)), "is not one that (swerves and brakes)"),
        (Not(condition=At(place="junction", approaching=True)), "is not approaching a junction"),
    ],
)
def test_a_condition_is_said_in_full(condition, words):
    assert describe_query(Query(find=All(of=(Is(any_of=("truck",)), condition))), OWN) == f"A truck {words}."


@pytest.mark.parametrize("kind", [*KINDS, *ROADSIDE])
def test_every_kind_has_words_of_its_own_that_state_the_side(kind):
    words = describe_query(Query(find=event(kind, side="left")))
    assert words.count("left") == 1 and not {*"{}[]"} & {*words}


@pytest.mark.parametrize(
    ("text", "filters", "sentence"),
    [
        ("", {"kinds": ["stop"]}, "The ego car comes to a stop."),
        ("hard braking", {"kinds": ["hard_braking"]}, "The ego car brakes hard."),
        ("a truck cuts in from the left", {"kinds": ["cut_in"]}, "A truck cuts in from the left."),
        ("", {"categories": ["truck"]}, "A truck."),
        ("", {"max_distance_m": 5}, "A road user within 5 m of the ego car."),
        ("", {"min_speed_mps": 10}, "The ego car has a speed of at least 10 m/s."),
        (
            "a parked bus",
            {"max_speed_mps": 5},
            "A bus is parked while the ego car has a speed of at most 5 m/s.",
        ),
        ("hard braking", {"categories": ["cyclist"]}, "The ego car brakes hard while there is a cyclist."),
        ("cut-ins", {"max_distance_m": 9}, "Someone cuts in with a distance of at most 9 m."),
        ("cut-ins", {"categories": ["truck"]}, "A truck cuts in."),
        (
            "cut-ins from the left",
            {"kinds": ["cut_in"], "max_distance_m": 9},
            "Someone cuts in from the left with a distance of at most 9 m.",
        ),
        (
            "cut-ins from the left",
            {"kinds": ["cut_in"], "side": "right"},
            "Someone cuts in from the left and meanwhile cuts in from the right.",
        ),
    ],
)
def test_what_the_words_and_a_filter_both_ask_for_is_said_once(text, filters, sentence):
    assert describe_query(Filters.parse(filters).applied_to(parse_text(text).query)) == sentence
