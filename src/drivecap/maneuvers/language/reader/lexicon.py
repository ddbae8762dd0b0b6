"""The phrases that the reader knows: those of `lexicon.toml`, of the built-in kinds, and of a library."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path

from drivecap.maneuvers import BUILT_IN, ROADSIDE, Kind
from drivecap.maneuvers.language.reader.phrases import ARTICLES, Meaning, Phrases
from drivecap.maneuvers.language.reader.tokens import tokens_of
from drivecap.maneuvers.wording import ACTOR, EGO_CAR, SIDE, predicate
from drivecap.models.zero_shot import PAINTS

COLORS = {**{name: name for name in PAINTS}, "grey": "gray", "silver": "gray"}
TABLES: dict[str, dict[str, str]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
SLIPS = {slip: meant for meant, slips in TABLES.pop("slips").items() for slip in slips.split()}
FUSED = {
    (first, second): value
    for value, pairs in TABLES.pop("fused").items()
    for firsts, seconds in map(str.split, pairs.split(","))
    for first in firsts.split("|")
    for second in seconds.split("|")
}
# These tables are looked for by themselves: the ego before all else, a number's words, a question's, and the
# ways over a line.
APART = ("ego", "comparison", "bound", "unit", "asking", "direction")
_SETS = TABLES.pop("sets") | {"COLOR": "|".join([*COLORS, "pink", "purple", "gold"])}


@dataclass(frozen=True)
class Vocabulary:
    """A library's own words: the wordings of users' kinds, whether each place is a zone, and ways' names."""

    wordings: Mapping[str, str] = field(default_factory=dict)
    places: Mapping[str, bool] = field(default_factory=dict)
    direction_names: tuple[str, ...] = ()

    @property
    def has_lines(self) -> bool:
        """Whether any place is a line."""
        return not all(self.places.values())

    def kind(self, name: str) -> Kind:
        """Return the declaration of a kind."""
        return kind_named(name, self.wordings.get(name, ""))


def kind_named(name: str, wording: str = "") -> Kind:
    """Return the declaration of a kind. A wording makes it a user's kind, even under a built-in name."""
    return (not wording and (BUILT_IN.get(name) or ROADSIDE.get(name))) or Kind(name, wording=wording)


@cache
def phrases_of(table: str = "") -> Phrases:
    """Return the phrases of one table that is looked for by itself, or else all the others."""
    phrases = Phrases(_SETS)
    for kind in () if table else (*BUILT_IN.values(), *ROADSIDE.values()):
        phrases.add(kind.synonyms, Meaning("verb", kind.name))
    for name in [table] if table else [name for name in TABLES if name not in APART]:
        for value, written in TABLES[name].items():
            phrases.add(written, Meaning(name, value))
    return phrases


def own_phrases(vocabulary: Vocabulary, has_a_crossing: bool = False) -> Phrases:
    """Return the names of a library's places, and the names and wordings of kinds that have no synonyms.

    For a text that `has_a_crossing`, the ways over a line are among them.
    """
    wordings, places = tuple(vocabulary.wordings.items()), tuple(vocabulary.places.items())
    return _own_phrases(wordings, places, vocabulary.direction_names, has_a_crossing)


@lru_cache(maxsize=64)
def _own_phrases(
    wordings: tuple[tuple[str, str], ...],
    places: tuple[tuple[str, bool], ...],
    direction_names: tuple[str, ...],
    has_a_crossing: bool,
) -> Phrases:
    phrases = Phrases(_SETS)
    for name in filter(_literal, direction_names):
        words, meaning = _literal(name), Meaning("direction", name)
        # A name such as "in" keeps its usual meaning, except in "crosses the gate going in".
        if not phrases_of().words.issuperset(words.split()):
            phrases.add(f"[GO] {words}", meaning)
        elif has_a_crossing:
            phrases.add(f"GO {words} !a|an|the|direction, [in] direction {words}", meaning)
    if has_a_crossing or not all(is_zone for _, is_zone in places):
        # Elsewhere, "going left" changes lanes.
        phrases.add("GO [from] left to right", Meaning("side", "left"))
        phrases.add("GO [from] right to left", Meaning("side", "right"))
    for direction, written in TABLES["direction"].items() if has_a_crossing else ():
        phrases.add(written, Meaning("direction", direction))
    for name, is_zone in places:
        what = "zone" if is_zone else "line"
        phrases.add(_literal(name) and f"[{what}] {_literal(name)} [{what}]", Meaning(what, name))
    for kind in (
        kind for kind in (*(kind_named(*each) for each in wordings), *BUILT_IN.values()) if not kind.synonyms
    ):
        phrases.add(_literal(kind.name) and f"{_literal(kind.name)}+", Meaning("verb", kind.name))
        meaning = Meaning("verb", kind.name, "ego" if kind.by_ego else "other" if kind.by_actor else "")
        for kept in (r"\1", ""):
            words = re.sub(r"\[([^\]]*)\]", kept, predicate(kind.wording)).strip().removesuffix(ACTOR)
            slots = {ACTOR: "...", SIDE: "left|right|side"}
            written = " ".join(slots.get(each) or _literal(each) for each in re.split(r"(\{\w+\})", words))
            # Its verb may have any form.
            phrases.add(re.sub(r"^(\w{2,}?)(e?)s\b", r"\1*|\1\2*|\1\2s", written), meaning)
    return phrases


def _literal(text: str) -> str:
    """Return a user's words as the reader sees them."""
    text = re.sub(rf"(?i)\b(?:{EGO_CAR}|our|my|we|us|me)\b", "ego", text)
    words = [each.word for each in tokens_of(text) if not re.search(r"[^\w/()]", each.word)]
    return " ".join(words[len(words) > 1 and words[0] in ARTICLES :])
