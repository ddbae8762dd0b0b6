"""A kind that has only a name, needs and a wording is captioned, checked and found by a search."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import drivecap
from drivecap.captions import repair
from drivecap.captions.check import check_caption
from drivecap.captions.prompts import told_to
from drivecap.maneuvers import KINDS
from drivecap.maneuvers.language.facts import ClipFacts, Fact
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.sentences import rules_caption
from drivecap.searching.parser.parse import parse_text
from tests.searching.test_parser import kinds_in

FOLLOWS = "the ego car follows {actor} closely[ on the {side}]"
TAILGATING = Fact("tailgating", "left", "BUS", "A", color="red", wording=FOLLOWS)
WORDINGS = [
    FOLLOWS,
    "the ego car tailgates {actor}",
    "the ego car stops behind {actor}",
    "the ego car exceeds 50 km/h (the limit)",
    "The ego car reverses",
    "{actor} swerves to the {side}",
    "{actor} brakes and then swerves[ and turns {side}]",
    "{actor} does not yield[ from the {side}]",
    "{actor} comes to a stop",
    "{actor} brakes",
    "{actor}'s door opens",
    "there is no gap before {actor}",
    "{actor} fährt zu dicht auf",
]


def clip(*events):
    return ClipFacts(events, ego_speed_mps=10.0)


@pytest.mark.parametrize("wording", WORDINGS)
@pytest.mark.parametrize("side", ["", "left"])
def test_a_wording_passes_its_own_check_beside_built_in_kinds(wording, side):
    fact = replace(TAILGATING, side=side, wording=wording)
    facts = clip(Fact("hard_braking"), fact, Fact("stop"), fact, Fact("cut_in", "right", letter="B"), fact)
    assert check_caption(rules_caption(facts), facts).problems == ()
    assert check_caption("The road is wet.", clip(fact)).problems == ("omitted",)


@pytest.mark.parametrize("wording", WORDINGS)
def test_a_search_finds_a_kind_by_its_sentence_and_by_its_name(wording):
    for text in (rules_caption(clip(replace(TAILGATING, wording=wording))), "Tailgating"):
        query = parse_text(text, Vocabulary({"tailgating": wording})).query
        assert (kinds_in(text, Vocabulary({"tailgating": wording})), query.appearance) == ({"tailgating"}, "")


def test_sentences_and_prompts_use_the_wording():
    assert rules_caption(clip(TAILGATING)) == "The ego car follows a red bus closely on the left."
    assert told_to("default", clip(TAILGATING)) == "What happens: tailgating by the ego car."
    assert "the ego car follows bus A closely on the left" in told_to("enriched", clip(TAILGATING))
    assert rules_caption(clip(Fact("weave", wording="{actor} weaves"))) == "The ego car weaves."


@pytest.mark.parametrize(
    ("text", "problems"),
    [
        ("We are following a red bus closely on the left.", ()),
        ("The ego car follows a red bus closely on the right.", ("wrong_side",)),
        ("The ego car follows a cyclist closely on the left.", ("wrong_actor",)),
        ("The ego car follows a blue bus closely on the left.", ("wrong_color",)),
        ("The ego car does not follow a red bus closely on the left.", ("omitted", "negated")),
        ("A truck follows a red bus closely on the left.", ("omitted",)),
    ],
)
def test_the_check_holds_a_users_kind_to_its_details(text, problems):
    assert check_caption(text, clip(TAILGATING)).problems == problems


def test_a_search_reads_the_side_and_the_actor_of_a_users_kind():
    reading = parse_text("following a bus closely on the left", Vocabulary({"tailgating": FOLLOWS}))
    assert reading.sentence == 'A bus is involved in a "tailgating" event on the left.'
    assert kinds_in("the ego car comes to a stop", Vocabulary({"halt": "{actor} comes to a stop"})) == {
        "stop"
    }


def test_a_users_wording_of_a_built_in_name_is_used():
    facts = clip(Fact("cut_in", letter="A", distance_m=9, wording="{actor} barges in"))
    assert rules_caption(facts) == "A car barges in."
    assert check_caption("A car barges in.", facts).problems == ()
    assert kinds_in("a car barges in", Vocabulary(facts.wordings)) == {"cut_in"}


def test_a_users_event_is_stated_once():
    facts = clip(Fact("near_miss", letter="A"))
    draft = "A car is involved in a near miss. There are trees."
    assert repair.backed_sentences(draft, facts, lambda thing: True) == ["There are trees."]


def test_the_built_in_kinds_keep_their_order_and_their_prompt():
    assert " ".join(KINDS[:15]) == (
        "lane_change cut_in cut_out turn hard_braking stop pull_away lead_braking turn_in turn_out "
        "oncoming_turn overtake overtaken pedestrian_crossing cyclist_pass"
    )
    assert told_to("default", clip(*map(Fact, KINDS[:15]))) == (
        "What happens: cut-in, cut-out, cyclist pass by the ego car, hard braking by the ego car, "
        "lane change by the ego car, lead braking, oncoming turn, overtake by the ego car, overtaken, "
        "pedestrian crossing, pull away by the ego car, stop by the ego car, turn by the ego car, turn-in, "
        "turn-out."
    )


NEW_KIND = '''
from collections.abc import Iterator

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.scene.tracks import VEHICLES


@finds(Kind("close_call", needs=["tracks"], wording="{actor} comes very close"))
def close_calls(drive: Drive) -> Iterator[Event]:
    """Find vehicles whose center comes within 4 m of the ego's."""
    for met in drive.meetings(VEHICLES):
        nearest = int(met.distance_m.argmin())
        if met.distance_m[nearest] < 4 and met.in_leg(nearest):
            yield met.event("close_call", nearest, nearest, nearest)
'''
USE_OF_NEW_KIND = """
from dataclasses import replace
from drivecap.captions.check import check_caption
from drivecap.maneuvers.language.facts import ClipFacts, Fact
from drivecap.maneuvers.language.sentences import rules_caption
from drivecap.maneuvers import unknown_kinds
from tests.searching.test_parser import kinds_in
from tests.maneuvers.built import found
from tests.maneuvers.cases import SHOWN

scene = SHOWN["overtake"].scene
assert found(scene, "close_call") == [("close_call", "a", "")]
assert "close_call" in unknown_kinds(replace(scene, tracks=None))
facts = ClipFacts((Fact("close_call", letter="A"),))
assert rules_caption(facts) == "A car comes very close."
assert check_caption("A car comes very close.", facts).problems == ()
assert check_caption("A car comes very close.", ClipFacts()).problems == ("invented",)
assert kinds_in("close call") == kinds_in("a bus coming very close") == {"close_call"}
"""


def test_a_new_built_in_kind_is_one_file_and_its_registration(tmp_path):
    package = Path(drivecap.__file__).parent
    shutil.copytree(package, tmp_path / "drivecap", ignore=shutil.ignore_patterns("__pycache__"))
    rules = tmp_path / "drivecap" / "maneuvers" / "rules"
    (rules / "close_call.py").write_text(NEW_KIND)
    registry = (rules / "__init__.py").read_text()
    registry = registry.replace("rules import across,", "rules import close_call, across,")
    (rules / "__init__.py").write_text(
        registry.replace(")\nBUILT_IN", "close_call.close_calls,\n)\nBUILT_IN")
    )
    paths = os.pathsep.join([str(tmp_path), str(Path(__file__).parents[2])])
    subprocess.run(
        [sys.executable, "-c", USE_OF_NEW_KIND], env=os.environ | {"PYTHONPATH": paths}, check=True
    )
