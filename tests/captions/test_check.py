import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivecap.captions import repair
from drivecap.captions.check import check_caption
from drivecap.captions.edits import hard_negatives, masked, mirrored
from drivecap.maneuvers import KINDS
from drivecap.maneuvers.language.facts import ClipFacts, Fact
from drivecap.maneuvers.language.mentions import find_mentions
from drivecap.maneuvers.language.sentences import rules_caption

CUT_IN = Fact("cut_in", "left", "BOX_TRUCK", "A", distance_m=20, color="red")
LANE_CHANGE = Fact("lane_change", "right")
EGO_KINDS = {"lane_change", "turn", "hard_braking", "stop", "pull_away", "swerve"}
SIDELESS = {"hard_braking", "stop", "pull_away", "lead_braking", "tailgating"}


def problems(text, *events, unknown=()):
    return set(check_caption(text, ClipFacts(events, frozenset(unknown), 10.0)).problems)


@st.composite
def facts(draw):
    events = []
    for number, kind in enumerate(
        draw(st.lists(st.sampled_from([*KINDS, "near_miss"]), min_size=1, max_size=4))
    ):
        category = {"pedestrian_crossing": "PEDESTRIAN", "cyclist_pass": "BICYCLIST"}.get(kind) or draw(
            st.sampled_from(["REGULAR_VEHICLE", "BUS", "TRUCK", "MOTORCYCLIST", "LARGE_VEHICLE"])
        )
        side = "" if kind in SIDELESS else draw(st.sampled_from(["left", "right"]))
        letter = "" if kind in EGO_KINDS else "ABCD"[number]
        color = draw(st.sampled_from(["", "orange", "gray"])) if letter else ""
        events.append(Fact(kind, side, category, letter, distance_m=draw(st.floats(0, 50)), color=color))
    return ClipFacts(tuple(events), ego_speed_mps=10.0)


@given(facts())
def test_the_fact_sentences_pass_and_their_hard_negatives_do_not(known):
    text = rules_caption(known)
    assert check_caption(text, known).problems == ()
    assert all(check_caption(negative, known).problems for negative in hard_negatives(text))


@given(facts())
def test_mirroring_swaps_every_side_and_masking_hides_every_maneuver(known):
    text = rules_caption(known)
    swapped = {"left": "right", "right": "left", "": ""}
    assert [m.side for m in find_mentions(mirrored(text))] == [swapped[m.side] for m in find_mentions(text)]
    assert mirrored(mirrored(text)) == text
    assert find_mentions(masked(text)) == []


@given(st.text(max_size=200), facts())
def test_a_checked_caption_passes_whatever_the_model_wrote(draft, known):
    further = repair.backed_sentences(draft, known, lambda thing: True)
    assert check_caption(repair.checked(known, further), known).problems == ()


@pytest.mark.parametrize(
    "text",
    [
        "A red truck cuts in from the left. The road is wet.",
        "A large red lorry merges into our lane from the left-hand side.",
        "Ahead of the ego car, a truck moves from the left lane into the ego car's lane.",
        "There is a cut-in by a red truck from the left.",
        "A truck behind a white car cuts in from the left to the right.",
        "A truck cuts in from the left. The road turns right, past a bus stop and a pedestrian crossing.",
    ],
)
def test_true_captions_pass_in_other_words(text):
    assert problems(text, CUT_IN) == set()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A red truck drives ahead.", {"omitted"}),
        ("A red truck cuts out to the left.", {"omitted", "invented"}),
        ("A red truck does not cut in from the left.", {"omitted", "negated"}),
        ("A red truck cuts in from the right.", {"wrong_side"}),
        ("A red truck cuts in.", {"no_side"}),
        ("A red sedan cuts in from the left.", {"wrong_actor"}),
        ("The ego car cuts in from the left.", {"wrong_actor"}),
        ("A blue truck cuts in from the left.", {"wrong_color"}),
        ("It is sunny. A truck cuts in from the left.", {"late_lead"}),
        ("A truck cuts in from the left. It merges ahead of us.", {"repeated"}),
        ("A truck cuts in from the left. We switch lanes.", {"invented"}),
        ("A truck cuts in from the left. A van overtakes us.", {"invented"}),
        ("A truck cuts in from the left. There are no lane changes.", {"negated"}),
        ("A truck cuts in from the left. It is in a pink box.", {"marks"}),
        ("Truck A cuts in from the left.", {"marks"}),
        ("A truck cuts in from the left. The road is dry. The road is dry.", {"loop"}),
        ("A truck cuts in from the left. The road is", {"cut_off"}),
    ],
)
def test_each_fault_is_named(text, expected):
    assert problems(text, CUT_IN) == expected


def test_order_counts():
    first, second = "A truck cuts in from the left.", "The car changes lanes to the right."
    assert problems(f"{first} {second}", CUT_IN, LANE_CHANGE) == set()
    assert problems(f"{second} {first}", CUT_IN, LANE_CHANGE) == {"out_of_order"}


def test_an_unknown_kind_is_not_an_absent_one():
    text = "A white van merges into the left lane."
    assert problems(text) == {"invented"}
    assert problems(text, unknown=KINDS) == set()
    assert problems("No vehicle cuts in.", unknown=KINDS) == {"negated"}
    assert rules_caption(ClipFacts(unknown_kinds=frozenset(KINDS))) is None


def test_mirroring_leaves_other_meanings_alone():
    assert mirrored("Left of the right-hand lane, the leftmost car goes RIGHT.") == (
        "Right of the left-hand lane, the rightmost car goes LEFT."
    )
    same = "An upright, bright sign gives right of way right ahead; a van has left the lane."
    assert mirrored(same) == same


def test_a_hard_negative_changes_one_fact():
    assert hard_negatives("A bus cuts in from the left, 9 m ahead. Trees stand on the left.") == [
        "A bus cuts in from the right, 9 m ahead. Trees stand on the left.",
        "A bus cuts out to the left, 9 m ahead. Trees stand on the left.",
    ]
    assert hard_negatives("Trees stand on the left.") == []


def test_concise_keeps_the_maneuver_and_what_else_fits():
    further = ["There are tall and very old brick buildings.", "Trees grow."]
    known = ClipFacts((CUT_IN,))
    assert repair.concise(known, further, lambda text: len(text.split()) <= 13) == (
        "A red truck cuts in from the left, 20 m ahead. Trees grow."
    )
    assert (
        repair.concise(known, further, lambda text: len(text.split()) <= 8)
        == "A red truck cuts in from the left."
    )
