import json

import pytest

from drivecap.errors import InputError
from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.maneuvers.language.facts import Fact
from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.sentences import phrase
from drivecap.searching.parser.parse import parse_file, parse_text
from drivecap.searching.query.form import Query
from tests.running import drivecap

CUT_IN = {"type": "event", "kinds": ["cut_in"]}


def form(text, vocabulary=None):
    reading = parse_text(text, vocabulary)
    assert reading.not_understood == ()
    return reading.query.as_json()


def kinds_in(text, vocabulary=None):
    return {
        kind
        for each in parse_text(text, vocabulary).query.conditions()
        for kind in getattr(each, "kinds", ())
    }


@pytest.mark.parametrize("kind", [*KINDS, *ROADSIDE])
def test_a_kind_is_read_from_its_name(kind):
    assert kinds_in(kind) == kinds_in(kind.replace("_", " ").title()) == {kind}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_is_read_from_its_own_sentence(kind):
    actor = {"pedestrian_crossing": "a pedestrian", "cyclist_pass": "a cyclist"}.get(kind, "a truck")
    side = "" if kind in ("hard_braking", "stop", "pull_away", "lead_braking", "tailgating") else "left"
    query = Query.parse(form(phrase(Fact(kind, side), actor)))
    (event,) = (each for each in query.conditions() if each.type == "event")
    assert (event.kinds, event.side or "", query.appearance) == ((kind,), side, "")


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("cut-ins closer than 20 m", "Someone cuts in with a distance of at most 20 m."),
        ("CUT-IN not from the left", "Someone cuts in, but not from the left."),
        ("a car cuts me off from the left", "A car cuts in from the left."),
        ("a bus cuts in to the left", "A bus cuts in from the right."),
        ("cut-ins except by trucks", "Someone cuts in and is not a truck."),
        ("cyclist <10m from us", "A cyclist within 10 m of the ego car."),
        ("vehicle changing lanes to the right", "A vehicle or the ego car is changing lanes to the right."),
        ("a truck brakes hard", "A truck has a deceleration of at least 3 m/s\u00b2."),
        ("a car that does not turn or move", "A car is not turning and stands still."),
        ("ego stopped for more than 5 s", "The ego car stands still for at least 5 s."),
        (
            "no pedestrians on a wet road",
            'There are no pedestrians, in frames that look like "on a wet road".',
        ),
        (
            "a bus turns while a cyclist is on its right",
            "A bus is turning and has a cyclist to the right of it within about 10 m.",
        ),
        (
            "a bus that does not have a car behind it",
            "A bus does not have a car behind and in the same lane as it within about 50 m.",
        ),
        ("more than 2 buses", "There are at least 3 buses."),
        ("a white van at night", 'A white van, in frames that look like "at night".'),
        ("a bus stop", 'Frames that look like "a bus stop".'),
        ("Fu\u00dfg\u00e4nger in der Nacht", 'Frames that look like "Fu\u00dfg\u00e4nger in der Nacht".'),
        ('"a road with no markings"', 'Frames that look like "a road with no markings".'),
        (
            "a dog near a stopped bus in a junction",
            "A dog within about 10 m of (a bus that stands still and is in a junction).",
        ),
        (
            "a car behind a bus turns left",
            "A car is behind a bus, within about 50 m and is turning to the left.",
        ),
        ("the lead car slows down", "A car brakes in front."),
        ("Which trucks did we overtake?", "A truck is overtaken by the ego car."),
        (
            "we got passed by a bus at 50 mph",
            "A bus overtakes the ego car with an ego speed of 42.5 to 57.5 mph.",
        ),
        ("left lorry cutin >80kph", "A truck cuts in from the left with an actor speed of at least 80 km/h."),
        ("ped xing left turn", "A pedestrian walks across the ego car's path while the ego car turns left."),
        ("a van cuts in and we swerve", "A van cuts in, then within 10 s the ego car swerves."),
        ("cyclists not riding in a bike lane", "A cyclist is not in a bike lane."),
        (
            "lane chnage to teh left",
            'The ego car changes lanes to the left. (Read "chnage" as "change" and "teh" as "the".)',
        ),
        ("apart from cars, vehicles", "A vehicle or the ego car is not a car."),
        ("a bush beside a cart", 'Frames that look like "a bush beside a cart".'),
    ],
)
def test_words_are_read_as(text, sentence):
    reading = parse_text(text)
    assert (reading.sentence, reading.not_understood) == (sentence, ())


@pytest.mark.parametrize(
    ("words", "column", "bounds"),
    [
        ("within 20m", "distance_m", {"max": 20}),
        ("< 2,5 metres", "distance_m", {"max": 2.5}),
        ("closer than 100 ft", "distance_m", {"max": 30.48}),
        ("between ten and twenty-five meters", "distance_m", {"min": 10, "max": 25}),
        ("5-20 m ahead", "distance_m", {"min": 5, "max": 20}),
        ("at over 72 km/h", "ego_speed_mps", {"min": 20}),
        ("at 50 mph or less", "ego_speed_mps", {"max": 22.352}),
        ("at no lower than 72 km/h", "ego_speed_mps", {"min": 20}),
        ("with TTC under 1.5 s", "min_ttc_s", {"max": 1.5}),
        ("lasting 3 seconds", "duration_s", {"min": 3}),
    ],
)
def test_numbers_take_the_units_that_people_type(words, column, bounds):
    assert form(f"cut-in {words}") == {"find": CUT_IN | {"where": {column: bounds}}}


def test_an_order_reads_the_same_from_either_end():
    braking = {
        "type": "all",
        "of": [{"type": "is", "any_of": ["ego"]}, {"type": "event", "kinds": ["hard_braking"]}],
    }
    expected = {"find": CUT_IN, "then": [{"find": braking, "within_s": 3}]}
    assert form("a cut-in followed by hard braking within 3 s") == expected
    assert form("a cut-in, then within 3 seconds the ego brakes hard") == expected
    assert form("hard braking within 3 s after a cut-in") == expected
    assert form("a cut-in not followed by hard braking")["then"][0]["absent"]
    assert form("a car stops and then turns left")["then"][0]["same_subject"]


@pytest.mark.parametrize(
    ("text", "what", "word"),
    [
        ("a road without markings", "negation", "without"),
        ("cars that never stop", "negation", "never"),
        ("hard braking, but not in slow traffic", "negation", "not"),
        ("a car closer than 10", "number", "10"),
        ("two umbrellas", "number", "two"),
        ("a cut-in then a rainbow", "order", "then"),
    ],
)
def test_logic_that_cannot_be_read_is_refused_with_a_wording_that_works(text, what, word):
    with pytest.raises(InputError, match=f"The {what} in '[^']*{word}") as refusal:
        parse_text(text)
    assert form(refusal.value.message.partition("The nearest query that works is: ")[2])


def test_what_no_picture_shows_is_named_and_not_left_to_the_pictures():
    assert parse_text("an illegal lane change").not_understood == ("illegal",)
    assert parse_text("driver using a phone").not_understood == ("phone",)
    assert parse_text("a bus in the right lane").not_understood == ("in the right lane",)
    assert parse_text("a bus cuts in front of a cyclist").not_understood
    assert parse_text("a truck reversing").not_understood == ("reversing",)


def test_a_librarys_lines_and_zones_are_known_by_name():
    vocabulary = Vocabulary(places={"Bus lane": True, "north exit": False})
    assert form("a truck crosses the north exit", vocabulary)["find"]["of"][1]["marking"] == "north exit"
    assert kinds_in("a car in the bus lane for 10 s", vocabulary) == {"zone_visit"}
    assert form('a car in the zone "Dock 7"')["find"]["of"][1]["marking"] == "Dock 7"


def test_every_refav_prompt_is_read_into_facts_alone(shared_data):
    prompts = (shared_data / "queries/refav_prompts.txt").read_text().splitlines()
    assert [text for text in prompts if list(form(text)) != ["find"]] == []


def test_the_command_needs_no_library_and_prints_a_form_that_a_file_can_hold(tmp_path):
    printed = drivecap("query", "a red bus cuts in at night", "--json").stdout
    assert list(json.loads(printed)) == ["query", "reading", "appearance", "not_understood"]
    assert json.loads(printed)["appearance"] == "red bus at night"
    (path := tmp_path / "query.json").write_text(printed, encoding="utf-16")
    assert parse_file(path).query == parse_text("a red bus cuts in at night").query
    for text, message in (
        ("find: {type: is, any_of: unicorn}", "not a kind of road user"),
        ("a: &a [*a]", "references"),
        ("[]", "must hold"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            parse_file(path)


def test_a_model_on_a_server_reads_only_what_the_grammar_cannot_and_is_checked(server):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    params = f"search.reader=mine,models.vlms.mine.model=m,models.vlms.mine.endpoint.url={url}"

    def read(text, answer):
        server.answer = answer
        return json.loads(drivecap("query", text, "--json", "--params", params).stdout)["query"]

    assert read("ein Auto schert ein", json.dumps({"query": {"find": CUT_IN}})) == {"find": CUT_IN}
    assert read("a cut-out", "") == form("a cut-out") and len(server.seen) == 1
    for wrong in ("import os", json.dumps({"query": {"find": {"type": "event", "kinds": ["dance"]}}})):
        assert read("ein Auto schert ein", wrong) == {"appearance": "ein Auto schert ein"}


@pytest.mark.parametrize("text", ["a queue of cars in front of a coach", "a traffic jam next to a truck"])
def test_what_follows_a_fixed_cameras_event_is_about_its_road_user_and_not_an_ego(text):
    assert [each["type"] for each in form(text)["find"]["of"]] == ["event", "related"]


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("except buses, cut-ins", "cut-ins except by buses"),
        ("except buses and trucks, cut-ins then a stop", "cut-ins except by buses or trucks, then a stop"),
        ("cut-ins by anything but cars", "cut-ins except by cars"),
        ("no pedestrians and no cyclists nearby", "no pedestrians or cyclists nearby"),
        ("a bus and a truck behind us", "a bus behind us while a truck is behind us"),
        ("people crossing ahead of us who aren't on a crosswalk", "people crossing, not on a crosswalk"),
        ("an oncoming car turns left across our path", "a car turns across our path to the right"),
        ("overtakes where we were over 5 m/s faster than it", "overtakes with a relative speed over 5 m/s"),
        ("cut-in with no ego braking within 5 s", "cut-in not followed by ego braking within 5 s"),
        ("cut-in then cut-out, same truck", "a truck cuts in, then the same truck cuts out"),
        ("dogs near us while it's turning", "dogs near us while we turn"),
        ("we swerved and then stopped", "we swerve and then come to a stop"),
        ("someone doing over 90 km/h", "a road user over 90 km/h"),
        ("What turns have we taken?", "turns"),
        ("right turn on cobblestones", 'right turn "on cobblestones"'),
    ],
)
def test_two_wordings_mean_the_same(text, same):
    assert form(text) == form(same)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("double lane change", "double"),
        ("lane changes from the test drive", "test"),
        ("cut-in with a turn indicator", "turn indicator"),
        ("lane change left, overtake, lane change right", "lane change"),
        ("a pedestrian stands near a crosswalk, then steps onto it", "it"),
    ],
)
def test_a_doubtful_reading_names_its_words(text, words):
    reading = parse_text(text)
    assert (reading.not_understood, reading.query.appearance) == ((words,), "")


def test_a_color_after_the_verb_counts_as_one_before_the_noun():
    assert form("a bus that is red") == form("a red bus")
    assert form("trucks which are dark blue and turn left") == form("dark blue trucks turn left")
    assert form("a bus that is red and white") == form("a red and white bus")
