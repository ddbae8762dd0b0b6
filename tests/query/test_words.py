import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.language.facts import Fact
from drivecap.language.sentences import phrase
from drivecap.maneuvers import EGO_KINDS, KINDS
from drivecap.query.words import named_event

SIDELESS = {"hard_braking", "stop", "pull_away", "lead_braking", "tailgating"}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_found_by_its_name_and_by_its_sentence(kind):
    actor = {"pedestrian_crossing": "pedestrian", "cyclist_pass": "cyclist"}.get(kind, "truck")
    side = "" if kind in SIDELESS else "left"
    assert named_event(kind).kinds == named_event(kind.replace("_", " ").title()).kinds == {kind}
    named = named_event(phrase(Fact(kind, side), f"a {actor}"))
    assert (named.kinds, named.side, named.coverage) == ({kind}, side, 1)
    assert named.nouns == (set() if kind in EGO_KINDS else {actor})


@pytest.mark.parametrize(
    ("text", "kind", "side", "nouns"),
    [
        ("truck cuts in from the left", "cut_in", "left", {"truck"}),
        ("RIGHT CUT-IN", "cut_in", "right", set()),
        ("a red SUV merges in front of us", "cut_in", "", {"car"}),
        ("bus cutting in from the right", "cut_in", "right", {"bus"}),
        ("vehicle leaves our lane", "cut_out", "", set()),
        ("left lane change", "lane_change", "left", set()),
        ("car from the right lane cuts into the left", "cut_in", "right", {"car"}),
        ("left turn", "turn", "left", set()),
        ("a hard stop", "hard_braking", "", set()),
        ("ego brakes hard", "hard_braking", "", set()),
        ("the car ahead brakes", "lead_braking", "", {"car"}),
        ("overtaken by a bus", "overtaken", "", {"bus"}),
        ("people crossing the street", "pedestrian_crossing", "", {"pedestrian"}),
    ],
)
def test_queries_as_people_type_them(text, kind, side, nouns):
    named = named_event(text)
    assert (named.kinds, named.side, named.nouns, named.coverage) == ({kind}, side, nouns, 1)


@pytest.mark.parametrize(
    "text", ["a bus stop", "stop sign", "zebra crossing", "a red bus", "nobody cuts in", ""]
)
def test_other_queries_name_no_event(text):
    assert named_event(text) is None


def test_words_about_the_scene_lessen_what_the_event_accounts_for():
    assert named_event("pedestrians crossing at night").coverage == pytest.approx(2 / 3)


def test_two_other_road_users_are_no_event_of_the_ego():
    assert named_event("a car passing a bus").coverage < 0.7


def test_a_users_own_kind_is_found_by_its_name():
    assert named_event("tailgating on the left", {"tailgating": ""}).kinds == {"tailgating"}


@given(
    st.lists(
        st.sampled_from(["cuts", "in", "left", "car", "turn", "no", "by", "-", "'", "é", "."]) | st.text()
    )
)
def test_any_text_can_be_read(words):
    named = named_event(" ".join(words))
    assert named is None or (named.kinds <= set(KINDS) and 0 <= named.coverage <= 1)
