"""What always holds of the reading of a text."""

import json
import re
import sys

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks import reading as benchmark
from drivecap.errors import InputError
from drivecap.searching.parser.parse import MAX_QUERY_CHARACTERS, Reading, parse_form, parse_text
from drivecap.searching.query.normal_form import normal_query
from tests.searching.forms import QUERIES

LOGIC = "not|no|without|then|after|yesterday|Monday|cut-in|overtaking|brakes|swerves|u-turn|illegal"
NUMBERS = "17 m|23 s|37 km/h|41|TTC 19 s"
OTHERS = (
    "a car|buses|ego|a pedestrian|while|or|and|with|left|ahead of|between|for|turns|following|near|at night|"
    "red|giraffe|,|-|is|by|(|)|it|that|hard|in a junction|parked|lane change|under|from"
)
TEXTS = st.lists(st.sampled_from(f"{LOGIC}|{NUMBERS}|{OTHERS}".split("|")), max_size=8, unique=True).map(
    " ".join
)


def read(text):
    """Return the reading, or None once the refusal has proved to offer a query that works."""
    try:
        return parse_text(text)
    except InputError as refusal:
        if named := re.match(r"The \w+ in '(.*)' cannot be read.* that works is: (.*)", refusal.message):
            assert named[1] in text and not parse_text(named[2]).not_understood
        return None


@settings(max_examples=1000)
@given(TEXTS)
def test_no_number_is_lost_no_logic_is_pictured_and_a_reading_reads_back(text):
    if not (reading := read(text)):
        return
    printed = json.loads(json.dumps(reading.as_json()))
    assert parse_form(printed).query == reading.query
    assert not re.search(rf"\d|\b(?:{LOGIC})\b", printed["appearance"])
    assert "giraffe" not in text or "giraffe" in json.dumps(printed)
    told = " ".join([reading.sentence, *reading.not_understood])
    for number, unit in re.findall(r"(\d+) (m|s|km/h)\b", text):
        ranges = re.findall(rf"(?:([\d.]+) to )?([\d.]+) {unit}\b(?!/)", told)
        assert any(float(low or high) <= int(number) <= float(high) for low, high in ranges), told
    again = parse_text(reading.sentence)
    assert (again.query, again.not_understood) == (reading.query, ())


@settings(max_examples=300)
@given(
    st.text(max_size=30) | st.lists(st.text('"()<>.-1 aé\0', max_size=4) | TEXTS, max_size=3).map(" ".join)
)
def test_any_text_is_read_or_refused(text):
    reading = read(text)
    assert reading is None or reading.sentence


@settings(max_examples=300)
@given(QUERIES)
def test_each_typed_form_has_a_reading_of_its_own(query):
    sentence = Reading(query).sentence
    assume(len(sentence) <= MAX_QUERY_CHARACTERS)
    assert parse_text(sentence).query == normal_query(query)


@pytest.mark.parametrize(
    ("text", "column", "bounds"),
    [
        ("a truck cuts in at over 72 km/h", "actor_speed_mps", {"min": 20}),
        ("we overtake a truck at over 72 km/h", "ego_speed_mps", {"min": 20}),
        ("cut-in with lateral velocity above 0.5 m/s", "actor_lateral_speed_mps", {"min": 0.5}),
        ("lead vehicle decelerates harder than 4 m/s2", "peak_deceleration_mps2", {"min": 4}),
        ("cyclist overtaken by ego with less than 1.5 m clearance", "gap_m", {"max": 1.5}),
        ("THW < 2", "headway_s", {"max": 2}),
    ],
)
def test_a_number_goes_to_its_own_subject(text, column, bounds):
    (event,) = (each for each in parse_text(text).query.conditions() if each.type == "event")
    assert event.model_dump(exclude_none=True)["where"] == {column: bounds}


@given(
    st.sampled_from(["pedestrian", "motorcycle", "overtakes", "intersection", "swerving"]), st.integers(1, 5)
)
def test_a_corrected_spelling_shows_in_the_reading(word, at):
    typed = word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    reading, meant = (parse_text(f"a truck {each}") for each in (typed, word))
    assert reading.query == meant.query and (typed == word or f'"{typed}" as "{word}"' in reading.sentence)


@pytest.mark.parametrize("words", ["a car between ", "a bus near ", "cut-in or ", "left ", "a red "])
def test_the_work_is_linear_in_the_text(words):
    def calls(times):
        counted = []
        sys.setprofile(lambda *_: counted.append(None))
        try:
            read(words * times + "a car")
        finally:
            sys.setprofile(None)
        return len(counted)

    calls(1)
    assert calls(32) < 2.6 * calls(16)


def test_the_queries_that_are_not_set_aside_are_mostly_read_as_meant():
    cases = map(json.loads, benchmark.QUERIES_PATH.read_text("utf-8").splitlines())
    outcomes = [benchmark.outcome(it["text"], it["forms"]) for it in cases]
    assert outcomes.count("right") > 0.93 * len(outcomes)


def test_the_benchmark_tells_a_wrong_side_number_or_subject_from_the_right_one():
    texts = (
        "a bus cuts in from the left under 9 m",
        "a bus cuts in from the right under 9 m",
        "a bus cuts in from the left under 8 m",
        "a car cuts in from the left under 9 m",
    )
    meant = [parse_text(texts[0]).query.as_json()]
    assert [benchmark.outcome(each, meant) for each in texts] == ["right", *["misread"] * 3]
