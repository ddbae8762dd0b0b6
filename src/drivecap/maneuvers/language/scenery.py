"""The choices that describe a scene, with their words and the pictures that an encoder compares."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple


class Option(NamedTuple):
    """One answer to a choice. An option with no `words` is only there to lose against, and is never said."""

    name: str
    words: str
    pattern: str  # for the words with which any text states it
    pictures: tuple[str, ...]  # descriptions of pictures that show it
    lean: float = 0.0  # by how much its cosine is too high, whatever the picture


# Patterns for the nouns and the adjectives of light and weather, in captions and in queries alike.
CONDITION_NOUNS = {
    "day": "day(?: ?time|light)?|midday|noon",
    "dusk": "dusk|dawn|sunset|sunrise|twilight|evening",
    "night": "night(?: ?time)?",
    "sunny": "sunshine",
    "rain": "rain",
    "snow": "snow",
    "fog": "fog|mist",
}
CONDITION_ADJECTIVES = {
    "sunny": "sunny|sunlit",
    "overcast": "overcast|cloudy",
    "rain": "rainy|raining",
    "snow": "snowy|snowing",
    "fog": "foggy|misty",
}


def _words_for(*conditions: str) -> str:
    """Return the pattern for all nouns and adjectives of these kinds of light or weather."""
    lists = (CONDITION_NOUNS, CONDITION_ADJECTIVES)
    return "|".join(words[name] for name in conditions for words in lists if name in words)


# What a query can ask for, in groups of rivals. There, "dark" and "sun" name the light too.
QUERY_CONDITIONS = (
    {
        "at night": f"{_words_for('night')}|dark(?:ness)?",
        "in daylight": f"{_words_for('day', 'sunny')}|sun",
        "at dusk": _words_for("dusk"),
    },
    {
        "in the rain": _words_for("rain"),
        "in the snow": _words_for("snow"),
        "in fog": _words_for("fog"),
        "in dry weather": "dry weather",
    },
)

ROAD = (
    Option(
        "highway",
        "a highway",
        "highway|freeway|motorway|expressway",
        ("a highway", "a motorway with guard rails"),
    ),
    Option(
        "town",
        "a street in a town",
        r"(?:city|urban|town)(?: (?:street|road|area|setting|environment))?|downtown",
        ("a city street", "a street in a town", "a road junction in a city"),
    ),
    Option(
        "residential",
        "a residential street",
        r"(?:residential|suburban)(?: (?:street|road|area|neighbou?rhood))?",
        ("a quiet residential street with houses", "a suburban street"),
    ),
    Option(
        "rural",
        "a country road",
        r"(?:rural|country)(?: (?:road|area|setting))?|countryside",
        ("a country road", "a rural road between fields"),
    ),
    Option(
        "parking",
        "a parking lot",
        r"parking (?:lot|area)|car park",
        ("a parking lot", "a car park in front of a store"),
    ),
    Option("tunnel", "a tunnel", "tunnel", ("a road inside a tunnel", "an underground garage")),
)
LIGHT = (
    Option("day", "by day", _words_for("day"), ("a road in daylight", "a road during the day")),
    Option("dusk", "at dusk", _words_for("dusk"), ("a road at dusk", "a road at sunset")),
    Option("night", "at night", _words_for("night"), ("a road at night", "a dark road with street lights")),
)
WEATHER = (
    Option(
        "sunny",
        "in sunshine",
        rf"{_words_for('sunny')}|(?:clear|blue)(?: blue)? sk(?:y|ies)|sky is (?:clear|blue)",
        ("a road on a sunny day", "a road in sunshine under a blue sky"),
        lean=0.01,
    ),
    Option(
        "overcast",
        "under an overcast sky",
        rf"{_words_for('overcast')}|gr[ae]y sky",
        ("a road on an overcast day", "a road under a gray, cloudy sky"),
    ),
    Option(
        "rain",
        "in the rain",
        rf"{_words_for('rain')}|rain\w+|wet",
        ("a wet road in the rain", "a road on a rainy day"),
    ),
    Option(
        "snow",
        "in the snow",
        rf"{_words_for('snow')}|snow\w+",
        ("a road in the snow", "a road on a snowy day"),
    ),
    Option("fog", "in fog", rf"{_words_for('fog')}|(?:fog|mist)\w+", ("a road in thick fog",)),
)
SURROUNDINGS = (
    Option("trees", "among trees", "", ("a road lined with trees", "a road through green trees and bushes")),
    Option(
        "buildings",
        "among buildings",
        "",
        ("a road lined with buildings", "a street with shops and tall buildings"),
    ),
    Option("open", "", "", ("a road through open land", "bare asphalt", "a road with walls and barriers")),
)
CHOICES = (ROAD, SURROUNDINGS, LIGHT, WEATHER)
# These can both be true of one scene.
_FITTING = (
    {"town", "residential"},
    {"town", "parking"},
    {"overcast", "rain"},
    {"overcast", "snow"},
    {"day", "dusk"},
    {"highway", "rural"},
    {"highway", "town"},
)


def scenery_sentence(scenery: Collection[str]) -> str:
    """Return the sentence that states the chosen options, or nothing if there are none."""
    road, *rest = (
        [each.words for each in choice if each.name in scenery and each.words] for choice in CHOICES
    )
    parts = [words for each in rest for words in each]
    if not (road or parts):
        return ""
    return f"The scene is {' '.join([*(road or ['a road']), ', '.join(parts)]).strip()}."


def stated_options(sentence: str) -> Iterator[tuple[Option, tuple[int, int]]]:
    """Yield each option that a lower-case sentence states, with the span of its words."""
    for option in (each for choice in CHOICES for each in choice if each.pattern):
        for match in re.finditer(rf"(?<!time of )\b(?:{option.pattern})\b", sentence):
            yield option, match.span()


def is_ruled_out(option: Option, scenery: Collection[str]) -> bool:
    """Tell whether another option was chosen in its place, and the two cannot both hold."""
    rivals = (each.name for choice in CHOICES if option in choice for each in choice if each != option)
    return any(name in scenery and {name, option.name} not in _FITTING for name in rivals)
