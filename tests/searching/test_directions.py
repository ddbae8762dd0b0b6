"""The reading of the ways over a line."""

import pytest

from drivecap.errors import InputError
from drivecap.searching.parser.parse import Vocabulary, parse_form, parse_text

VOCABULARY = Vocabulary(places={"gate": False}, direction_names=("Northbound", "in"))


@pytest.mark.parametrize(
    ("text", "direction", "side"),
    [
        ("left to right", "left_to_right", None),
        ("vehicles crossing left to right", "left_to_right", None),
        ("cars going right to left across gate", "right_to_left", None),
        ("cars cross the line from the left to the right", "left_to_right", None),
        ("gate crossings from the right", "right_to_left", None),
        ("a bus crosses gate to the left", "right_to_left", None),
        ("a bus crosses gate leftward", "right_to_left", None),
        ("a car coming towards the camera crosses the line", "toward_camera", None),
        ("trucks crossing gate away from the camera", "away_from_camera", None),
        ("northbound buses", "Northbound", None),
        ("cars crossing gate going in", "in", None),
        ("cars crossing gate in the rain", None, None),
        ('a bus crosses the line "gate" from its left', None, "left"),
    ],
)
def test_a_direction_is_read_and_reads_back(text, direction, side):
    reading = parse_text(text, VOCABULARY)
    (event,) = (each for each in reading.query.conditions() if each.type == "event")
    assert (event.kinds, event.direction, event.side) == (("line_crossing",), direction, side)
    assert not reading.not_understood and parse_text(reading.sentence).query == reading.query


@pytest.mark.parametrize(
    "text",
    ["a pedestrian crosses left to right", "a car driving toward the camera", "a car going in a junction"],
)
def test_a_librarys_lines_leave_other_words_as_they_are(text):
    assert parse_text(text, VOCABULARY).query == parse_text(text).query


def test_the_typed_form_takes_a_direction_in_words_and_only_for_a_line():
    event = {"type": "event", "kinds": ["line_crossing"], "direction": "Toward the camera"}
    assert parse_form({"find": event}).query.find.direction == "toward_camera"
    with pytest.raises(InputError, match="needs `kinds"):
        parse_form({"find": event | {"kinds": ["cut_in"]}})
