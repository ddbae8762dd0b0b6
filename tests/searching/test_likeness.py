"""Deciding whether footage shows a description."""

import json

import numpy as np
import pytest

from drivecap import api
from drivecap.searching.index.typical import unit
from drivecap.searching.parser.parse import parse_text
from drivecap.searching.query.picturing import picturing
from drivecap.searching.ranking.likeness import BANK, Likeness, log_odds
from drivecap.searching.ranking.second_opinion import SecondOpinion
from tests.running import drivecap, search
from tests.videos import write_road


@pytest.mark.parametrize(
    ("text", "sentence", "is_left_to_the_facts"),
    [
        ("a blue lorry waiting beside a bus shelter", "a blue lorry beside a bus shelter", False),
        ("a yellow minibus driving through an intersection", "a yellow minibus at an intersection", False),
        ("a cyclist beside a red bus", "a cyclist next to a red bus", False),
        ("logging truck", "a logging truck", False),
        ("high retaining walls", "high retaining walls", False),
        ("two men in blue walking in the road", "men in blue on the road", True),
        ("a white van cuts in at night", "a white van at night", True),
        ("a bus within 5 m of a cyclist", "a bus", True),
        ("a bus with no cyclist nearby", "a bus", True),
        ("a bus, then a truck", "a bus", True),
    ],
)
def test_pictures_get_only_what_they_can_show(text, sentence, is_left_to_the_facts):
    pictured = picturing(parse_text(text).query)
    assert (pictured.sentence, pictured.rest is not None) == (sentence, is_left_to_the_facts)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.1, 0.3)])
def test_the_verdict_does_not_depend_on_an_encoders_scale(scale, offset):
    random, words = np.random.default_rng(0), {}

    def embed(texts):
        bags = [sum(words.setdefault(it, random.normal(size=512)) for it in each.split()) for each in texts]
        return np.column_stack([scale * unit(np.array(bags)), np.full(len(texts), offset)])

    bank = embed(BANK)
    pictures = np.column_stack([embed(["a red bus", "a blue bus", "a road"])[:, :-1], np.ones(3)])

    def fits(sentence, parts=()):
        evidence = Likeness(sentence, parts, embed, bank).evidence(pictures, np.ones(3, bool), np.arange(3))
        return (log_odds(evidence) >= 0).tolist()

    assert fits("a red bus")[0] and not fits("a red bus")[2]
    assert not any(fits("helicopter"))
    assert not any(fits("a red bus near helicopter", ["a red bus", "helicopter"]))


@pytest.fixture
def root(library, colors, tmp_path):
    write_road(tmp_path / "a.mp4", green=(2, 5), red=(7, 9))
    assert drivecap("index", tmp_path / "a.mp4", "--library", library.root).exit_code == 0
    return library.root


def test_words_their_reading_and_their_typed_form_find_the_same(root, tmp_path):
    read = json.loads(drivecap("query", "green buses", "--json").stdout)
    (tmp_path / "query.json").write_text(json.dumps(read["query"]))
    found = search(root, "green buses")
    assert found and found == search(root, read["reading"]) == search(
        root, "--query", tmp_path / "query.json"
    )


def test_one_wrong_estimate_does_not_empty_the_result(root):
    (moment,) = search(root, "a green truck")  # The detector takes it for a bus.
    assert 2 <= moment["time_s"] <= 5 and moment["why"] == ["Looks like it"]
    assert search(root, "a green truck cuts in") == []


def test_a_vlm_settles_a_doubtful_description_once(root, monkeypatch):
    class Doubter:
        asked = 0

        def option_scores(self, picture, choices):
            self.asked += 1
            return [np.array([0.0, 20.0])]

    library = api.open_library(root)
    assert library.search("green")
    monkeypatch.setattr("drivecap.searching.ranking.vector_search.SURE", 10)
    monkeypatch.setattr(SecondOpinion, "_vlm", vlm := Doubter())
    assert (library.search("green"), library.search("green"), vlm.asked) == ([], [], 1)
