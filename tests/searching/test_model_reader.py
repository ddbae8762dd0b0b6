"""What `search.reader` takes from a model, and what it refuses."""

import json

import pytest

from drivecap.errors import InputError
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.models.settings import VlmSettings
from drivecap.searching.parser import llm
from drivecap.searching.parser.llm_numbers import check_numbers
from drivecap.searching.parser.parse import Reading, parse_form, parse_text
from drivecap.searching.query.form import Query
from drivecap.searching.results import Results


def cut_in(**where):
    return {"find": {"type": "event", "kinds": ["cut_in"], "where": where}}


def cars(**count):
    return {"find": {"type": "anyone", "who": {"type": "is", "any_of": ["car"]}, "count": count}}


def speed(**bounds):
    return {"find": {"type": "measure", "of": "speed_mps", **bounds}}


@pytest.fixture
def read(server):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    reader = llm.reader(VlmSettings(model="m", endpoint={"url": url}), None)

    def answered(text, query, unknown=()):
        server.answer = f"```json\n{json.dumps({'query': query, 'not_understood': unknown})}\n``` {{Done}}"
        return reader(text, Vocabulary())

    return answered


def test_a_models_reading_is_used_with_a_caveat(read):
    reading = read("ein Auto schert frech ein", cut_in(), "frech")
    assert (reading.query, reading.not_understood) == (Query.parse(cut_in()), ("frech",))
    assert "language model" in list(Results([], reading, 0, {}).caveats())[-1]
    assert not list(Results([], read("a cut-in", {}), 0, {}).caveats())


@pytest.mark.parametrize(
    ("text", "query", "unknown", "why"),
    [
        *(("ein Auto schert ein", parse_text(each).query.as_json(), [], "copies") for each in llm._EXAMPLES),
        ("ein Auto schert ein", cut_in(), ["hard braking"], "does not say"),
        ("ein Auto schert ein", cut_in(distance_m={"max": 23}), [], "has the number 23"),
        ("an illegal lane change", cut_in(), [], "leaves out an event"),
    ],
)
def test_a_wrong_form_gives_a_warning_and_the_grammars_reading(read, caplog, text, query, unknown, why):
    assert read(text, query, unknown) == parse_text(text)
    assert why in caplog.text


@pytest.mark.parametrize(("again", "is_used"), [("cyclist", True), ("cone", False)])
def test_a_term_of_an_example_counts_only_if_it_returns_after_other_examples(
    read, server, caplog, again, is_used
):
    def answer(_body):
        if len(server.seen) == 2:
            server.answer = json.dumps({"query": {"find": {"type": "is", "any_of": [again]}}})
        return 200

    server.rule = answer
    reading = read("ein Radfahrer", {"find": {"type": "is", "any_of": ["cyclist"]}})
    assert (reading.query.find is not None, "copies 'cyclist'" in caplog.text) == (is_used, not is_used)


def test_the_examples_are_read_in_full_and_the_two_sets_share_no_term():
    first, second = ([parse_text(text) for text in each] for each in (llm._EXAMPLES, llm._OTHER_EXAMPLES))
    assert all(each.query.find and not each.not_understood for each in first + second)
    assert not llm._terms(*(each.query for each in first)) & llm._terms(*(each.query for each in second))


@pytest.mark.parametrize(
    ("text", "query", "unknown"),
    [
        ("schert näher als 12,5 m ein", cut_in(distance_m={"max": 12.5}), ()),
        ("barges in under 60ft", cut_in(distance_m={"max": 18.3}), ()),
        ("barges in under 1,000 ft", cut_in(distance_m={"max": 305}), ()),
        ("barges in within twenty-five meters", cut_in(distance_m={"max": 25}), ()),
        ("barges in about 20 m away", cut_in(distance_m={"min": 17, "max": 23}), ()),
        ("zooms at 36 to 72 km/h", speed(min=10, max=20), ()),
        ("mehr als 3 Autos", cars(min=4), ()),
        ("keine Autos", cars(max=0), ()),
        ("one of them barges in", cut_in(), ()),
        ("bus 42 barges in", cut_in() | {"appearance": "bus 42"}, ()),
        ("barges in with 5 m of load", cut_in(), ("5 m of load",)),
    ],
)
def test_numbers_may_be_converted_or_set_aside_but_not_changed(text, query, unknown):
    check_numbers(Reading(parse_form(query).query, text, unknown), Query())
    with pytest.raises(InputError, match="leaves out the number 99"):
        check_numbers(Reading(parse_form(query).query, f"{text} for 99 s", unknown), Query())


@pytest.mark.parametrize(
    ("text", "query", "why"),
    [
        ("barges in under 12 m", cut_in(), "leaves out the number 12"),
        ("barges in under 12 m", {"appearance": "barges in under 12 m"}, "leaves out the number 12"),
        ("barges in under 12 m", cut_in(distance_m={"max": 20}), "has the number 20"),
        ("barges in under 12 m", cut_in(headway_s={"max": 12}), "has the number 12"),
        ("zooms over 50 km/h", speed(min=50), "has the number 50"),
        ("three cars", cars(min=7), "has the number 7"),
    ],
)
def test_numbers_that_are_dropped_invented_or_unconverted_are_refused(text, query, why):
    with pytest.raises(InputError, match=why):
        check_numbers(Reading(parse_form(query).query, text), Query())
