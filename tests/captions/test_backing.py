"""Every statement of a checked caption rests on the facts or on the frames."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.captions import repair
from drivecap.captions.backing import is_backed
from drivecap.captions.check import check_caption
from drivecap.maneuvers.lane_count import lanes_of_the_ego
from drivecap.maneuvers.language.facts import ClipFacts, Fact, RoadUser
from drivecap.maneuvers.language.scenery import CHOICES
from drivecap.maneuvers.language.sentences import fact_sentences
from drivecap.sources.sample.drives import draw_drive
from drivecap.sources.sample.world import build_world

STREET = ClipFacts(
    road_users=(
        RoadUser("1", "BUS", "red", prominence=0.4),
        RoadUser("2", "REGULAR_VEHICLE", prominence=0.1),
    ),
    scenery=("town", "day", "overcast"),
    lanes=3,
)


def shows(thing):
    return thing in ("trees", "brick buildings", "advertisement")


def test_the_facts_are_told_without_a_model():
    assert fact_sentences(STREET) == [
        "The view has a red bus and a car.",
        "The scene is a street in a town by day, under an overcast sky.",
        "The ego car has 3 lanes in its direction.",
    ]


def test_an_actor_and_one_who_is_hardly_seen_are_not_listed():
    cut_in = Fact("cut_in", "left", "BUS", "A", track_id="1", color="red")
    far = RoadUser("3", "PEDESTRIAN")
    known = ClipFacts((cut_in,), road_users=(*STREET.road_users, far))
    assert fact_sentences(known) == ["A red bus cuts in from the left.", "The view also has a car."]


@pytest.mark.parametrize(
    ("sentence", "verdict"),
    [
        ("There are trees and brick buildings.", "passed"),
        ("The road is lined with trees, under a gray sky.", "passed"),
        ("There is a red bus with an advertisement.", "passed"),
        ("There are palms.", "unverified"),
        ("There are no trees.", "unverified"),
        ("There are trees on the left.", "unverified"),
        ("There are trees on Oxford Street.", "unverified"),
        ('A sign says "trees".', "unverified"),
        ("There are several cars.", "unverified"),
        ("The car is parked.", "unverified"),
        ("It is a four-lane road.", "unverified"),
        ("There are trees in the rain.", "unverified"),
        ("There are no visible vehicles.", "wrong_road_user"),
        ("The road is empty.", "wrong_road_user"),
        ("A pedestrian stands by the trees.", "wrong_road_user"),
        ("There is a blue bus.", "wrong_road_user"),
        ("It is a two-lane road.", "wrong_scene"),
        ("The trees are seen at night.", "wrong_scene"),
        ("The sky is blue.", "wrong_scene"),
    ],
)
def test_a_sentence_passes_only_if_all_of_it_is_backed(sentence, verdict):
    problems = check_caption(sentence, STREET).problems
    assert (
        " ".join(problems) or ("passed" if is_backed(sentence, STREET, shows) else "unverified")
    ) == verdict
    assert repair.backed_sentences(sentence, STREET, shows) == [sentence] * (verdict == "passed")


def test_nothing_is_said_of_road_users_that_are_unknown():
    unknown = ClipFacts(scenery=("day",))
    draft = "There is a bus. There are no cars. There are trees. There are trees."
    assert check_caption("There is a bus. There are no cars.", unknown).problems == ()
    assert repair.backed_sentences(draft, unknown, shows) == ["There are trees."]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["REGULAR_VEHICLE", "BUS", "TRUCK", "PEDESTRIAN", "BICYCLIST", "LARGE_VEHICLE"]),
            st.sampled_from(["", "gray", "orange"]),
            st.sampled_from([0, 0.2]),
        ),
        max_size=9,
    ),
    st.tuples(*(st.sampled_from(["", *(each.name for each in choice)]) for choice in CHOICES)),
    st.sampled_from([None, 1, 4]),
)
def test_the_facts_own_sentences_always_pass(users, scenery, lanes):
    users = tuple(
        RoadUser(str(n), category, color, "", size) for n, (category, color, size) in enumerate(users)
    )
    known = ClipFacts((), ego_speed_mps=3, road_users=users, lanes=lanes, scenery=scenery)
    text = repair.checked(known, [])
    assert check_caption(text, known).problems == () and is_backed(text, known, lambda thing: False)


@pytest.mark.parametrize("index", range(4))
def test_lanes_are_counted_from_the_map_alone(index):
    drive = draw_drive(3, index)
    scene, _ = build_world(drive)
    assert lanes_of_the_ego(scene, [0.5, 5, 9.5]) == drive.lanes_left + drive.lanes_right + 1
    assert lanes_of_the_ego(replace(scene, lanes=None), [5]) is None
