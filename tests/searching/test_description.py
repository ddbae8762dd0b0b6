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
        (event("cut_in", during=True), "cuts in (at any stage of it)"),
        (event("lead_braking", side="left"), "brakes in front on the left"),
        (event("overtake", side="right"), "is overtaken by the ego while on the right"),
        (event("cut_in", marking="solid_white"), 'cuts in over a "solid white" line'),
        (event("line_crossing", marking="Gate_1"), 'crosses the line "Gate_1"'),
        (
            event("cut_in", in_junction=False, visible=True, where={"gap_m": Range(max=5)}),
            "cuts in outside junctions in view of the camera with a gap of at most 5 m",
        ),
        (
            event("cut_in", "cut_out", side="left", in_junction=True),
            "either cuts in from the left or cuts out to the left, in each case in a junction",
        ),
        (event(side="left"), "is involved in an event on the left"),
        (event("close_call"), "is involved in a close call"),
        (event("swerve", side="left"), "swerves and brakes on the left"),
        (event("door"), "is involved when its door opens"),
        (event("squeeze"), "is involved when the ego squeezes past it"),
        (Not(condition=event("pedestrian_crossing")), "does not cross the road"),
        (Not(condition=event("tailgating")), "is not tailgated by the ego"),
        (Not(condition=event("cut_in", "cut_out")), "is not one that (either cuts in or cuts out)"),
        (Not(condition=event("swerve")), "is not one that swerves and brakes"),
        (Not(condition=At(place="junction", approaching=True)), "does not approach a junction"),
    ],
)
def test_a_condition_is_said_in_full(condition, words):
    assert (
        describe_query(Query(find=All(of=(Is(any_of=("truck",)), condition))), OWN)
        == f"A truck that {words}."
    )


@pytest.mark.parametrize("kind", [*KINDS, *ROADSIDE])
def test_every_kind_has_words_of_its_own_that_state_the_side(kind):
    words = describe_query(Query(find=event(kind, side="left")))
    assert words.count("left") == 1 and "involved" not in words and not {*"_{}[]"} & {*words}


@pytest.mark.parametrize(
    ("text", "filters", "sentence"),
    [
        ("", {"kinds": ["stop"]}, "The ego comes to a stop."),
        ("hard braking", {"kinds": ["hard_braking"]}, "The ego brakes hard."),
        ("a truck cuts in from the left", {"kinds": ["cut_in"]}, "A truck that cuts in from the left."),
        ("cut-ins", {"categories": ["truck"]}, "A truck that cuts in."),
        (
            "cut-ins from the left",
            {"kinds": ["cut_in"], "max_distance_m": 9},
            "A road user that cuts in from the left with a distance of at most 9 m.",
        ),
        (
            "cut-ins from the left",
            {"kinds": ["cut_in"], "side": "right"},
            "A road user that cuts in from the left and cuts in from the right.",
        ),
    ],
)
def test_what_the_words_and_a_filter_both_ask_for_is_said_once(text, filters, sentence):
    assert describe_query(Filters.parse(filters).applied_to(parse_text(text).query)) == sentence
