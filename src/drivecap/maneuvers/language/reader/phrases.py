"""The notation of the lexicon's phrases, and the search for the longest one at a place in a text.

Commas part phrases, and spaces part a phrase's words. Articles between two words are skipped.

| `a|b` | Either word | `[a]` | A word that may be left out |
| `cut*` | Any form of a verb | `car+` | A noun or its plural |
| `<a`, `^a` | Only after that word, or never | `>a`, `!a` | Only before that word, or never |
| `GO` | A set of words | `...` | Up to six other words |
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

ARTICLES = frozenset({"a", "an", "the"})
_LONGEST_GAP = 6
_IRREGULAR = {
    forms.split()[0]: forms.split()[1:]
    for forms in [
        "begin began beginning",
        "blow blew blown",
        "catch caught",
        "come came",
        "creep crept",
        "do does did done",
        "drive drove driven",
        "fall fell",
        "get got",
        "give gave given",
        "go goes went gone",
        "keep kept",
        "lead led",
        "leave left",
        "make made",
        "overtake overtook overtaken",
        "ride rode ridden",
        "run ran",
        "slide slid",
        "stand stood",
        "strike struck",
        "take took taken",
        "travel travelled travelling",
        "undertake undertook undertaken",
        "occur occurred occurring",
        "speed sped",
        "stick stuck",
    ]
}


class Meaning(NamedTuple):
    """What a phrase stands for. With `said_of`, it does so only after the `ego` or an `other` road user."""

    type: str
    value: str
    said_of: str = ""


class Match(NamedTuple):
    """A phrase in a list of words. `gap` has the places of the words that stand for its `...`."""

    meaning: Meaning
    end: int
    gap: range = range(0)


class _Phrase(NamedTuple):
    slots: tuple[frozenset[str], ...]  # an empty one is the gap
    context: dict[str, frozenset[str]]
    meaning: Meaning


class Phrases:
    """Phrases by their first words. Those that ask for a neighbor come first, and the rest in order."""

    def __init__(self, sets: Mapping[str, str]) -> None:
        self._sets = tuple(sets.items())
        self._starting: dict[str, list[_Phrase]] = defaultdict(list)
        self.words: set[str] = set()

    def add(self, phrases: str, meaning: Meaning) -> None:
        """Add phrases that are written in the notation."""
        for phrase in filter(None, map(str.split, phrases.split(","))):
            marked = [each for each in phrase if each[0] in "<^>!" and each[1:2].isalnum()]
            context = {each[0]: _forms(each[1:], self._sets) for each in marked}
            choices = [
                [(_forms(each.strip("[]"), self._sets),), *([()] if each[0] == "[" else [])]
                for each in phrase
                if each not in marked
            ]
            for chosen in product(*choices):
                slots = sum(chosen, ())
                for word in slots[0]:
                    starting = self._starting[word]
                    starting.insert(
                        0 if context.keys() & {*"<>"} else len(starting), _Phrase(slots, context, meaning)
                    )
            self.words.update(*(each[0][0] for each in choices))

    def matches(self, words: Sequence[str], at: int, after: str = "") -> Iterator[Match]:
        """Yield the phrases that begin at a place, `after` the `ego` or an `other` road user."""
        for slots, context, meaning in self._starting.get(words[at], ()) if at < len(words) else ():
            for end, gap in (
                _ends(slots[1:], words, at + 1) if meaning.said_of in ("", after) or not after else ()
            ):
                behind = words[max(at - 1 - (words[at - 1] in ARTICLES), 0) : at]
                near = {"<": behind, "^": behind, ">": words[end : end + 1], "!": words[end : end + 1]}
                if all(those.isdisjoint(near[mark]) == (mark in "^!") for mark, those in context.items()):
                    yield Match(meaning, end, gap)

    def match(self, words: Sequence[str], at: int) -> Match | None:
        """Return the longest phrase that begins at a place."""
        return max(self.matches(words, at), key=lambda each: each.end, default=None)


def _ends(slots: Sequence[frozenset[str]], words: Sequence[str], at: int) -> Iterator[tuple[int, range]]:
    """Yield where these slots end, and their gap, if they fit the words from a place on."""
    for place, slot in enumerate(slots):
        if not slot:
            for stop in range(at + 1, at + _LONGEST_GAP + 1):
                for end, _ in _ends(slots[place + 1 :], words, stop):
                    yield end, range(at, stop)
                    return
            return
        at += at < len(words) and words[at] in ARTICLES and words[at] not in slot
        if at >= len(words) or words[at] not in slot:
            return
        at += 1
    yield at, range(0)


@cache
def _forms(slot: str, sets: tuple[tuple[str, str], ...]) -> frozenset[str]:
    forms: set[str] = set()
    for word in slot.split("|"):
        stem, mark = (word[:-1], word[-1]) if len(word) > 1 and word[-1] in "*+" else (word, "")
        if word in dict(sets):
            forms |= _forms(dict(sets)[word], sets)
        elif mark:
            forms |= {stem, re.sub(r"(?<=[^aeiou])y$|(?<=[sxz])$|(?<=[cs]h)$", _to_e, stem, count=1) + "s"}
        elif word != "...":
            forms.add("," if word == "COMMA" else word)
        if mark == "*":
            doubled = (
                stem + stem[-1]
                if re.fullmatch("[^aeiou]+[aeiou][^aeiouwxy]", stem)
                else stem.removesuffix("e")
            )
            forms |= {
                f"{doubled}ing",
                re.sub("(?<=[^aeiou])y$", "i", doubled) + "ed",
                *_IRREGULAR.get(stem, ()),
            }
    return frozenset(forms)


def _to_e(ending: re.Match[str]) -> str:
    return "ie" if ending[0] else "e"
