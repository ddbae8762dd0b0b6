"""Captions and queries know light and weather by the same words."""

import re

import pytest

from drivecap.maneuvers.language.scenery import QUERY_CONDITIONS, stated_options


@pytest.mark.parametrize(
    ("words", "option", "condition"),
    [
        ("at twilight", "dusk", "at dusk"),
        ("at noon", "day", "in daylight"),
        ("in the mist", "fog", "in fog"),
        ("when it is snowing", "snow", "in the snow"),
    ],
)
def test_captions_and_queries_read_a_word_alike(words, option, condition):
    assert [stated.name for stated, _ in stated_options(words)] == [option]
    patterns = (each for group in QUERY_CONDITIONS for each in group.items())
    assert [name for name, pattern in patterns if re.search(rf"\b(?:{pattern})\b", words)] == [condition]
