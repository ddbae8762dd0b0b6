"""A cursor over a query's words, which keeps account of those that the grammar does not take."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TypeVar

Value = TypeVar("Value")

_ONES = "zero one two three four five six seven eight nine ten eleven twelve"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety hundred"
NUMBER_WORDS = {
    **{name: number for number, name in enumerate(_ONES.split())},
    **{name: 10 * number for number, name in enumerate(_TENS.split(), 2)},
    "fifteen": 15,
}
_SIGNS = str.maketrans(
    {
        "\u2019": "'",
        "\u201c": '"',
        "\u201d": '"',
        "\u2013": "-",
        "\u2011": "-",
        "\u2264": "<",
        "\u2265": ">",
        "_": " ",
    }
)
_EXAMPLES = r"\((?:e\.g\.|such as|like)[^()]*\)"
_KEPT_HYPHEN = rf"\b(?:{'|'.join(NUMBER_WORDS)})-(?=[a-z])|(?<=\d)-|-(?=\d)"
_PUNCTUATION = r"(?<!\d)[.,]|[.,](?!\d)|[;:!?()\-]"


@dataclass(frozen=True)
class Vocabulary:
    """A library's own words: the wordings of users' kinds, and whether each place is a zone."""

    wordings: Mapping[str, str] = field(default_factory=dict)
    places: Mapping[str, bool] = field(default_factory=dict)


@dataclass(frozen=True)
class Mark:
    """A place in the text, with what had been set aside until then."""

    at: int
    aside: tuple[tuple[str, str], ...]


class Scanner:
    """A query's text in lower case and without punctuation, at the same positions as it was typed."""

    def __init__(self, typed: str, vocabulary: Vocabulary) -> None:
        self.typed = typed
        self.vocabulary = vocabulary
        text = "".join(each.lower() if len(each.lower()) == 1 else each for each in typed).translate(_SIGNS)
        marks = rf"(?P<kept>{_KEPT_HYPHEN})|{_EXAMPLES}|{_PUNCTUATION}"
        self.text = re.sub(marks, lambda match: match["kept"] or " " * len(match[0]), text)
        # A noun is found only where it stands alone, so one that a wording makes possessive is set free.
        for owned in re.findall(r"\{actor\}'s (\w+)", " ".join(vocabulary.wordings.values()).lower()):
            self.text = self.text.replace(f"'s {owned}", f" s {owned}")
        self.at = 0
        # Each is "appearance" or "not_understood", and words as they were typed.
        self.aside: tuple[tuple[str, str], ...] = ()

    @property
    def is_done(self) -> bool:
        """Whether no word is left."""
        return not self.text[self.at :].strip()

    def peek(self, pattern: str) -> re.Match[str] | None:
        """Match whole words here. A space in the pattern stands for any run of spaces."""
        return _compiled(pattern).match(self.text, self.at)

    def take(self, pattern: str) -> re.Match[str] | None:
        """Match as `peek` does, and move past the match."""
        if match := self.peek(pattern):
            self.at = match.end()
        return match

    def choose(self, table: Iterable[tuple[str, Value]]) -> tuple[re.Match[str], Value] | None:
        """Take the longest of the patterns that match here, and return it with its value."""
        found = ((match, value) for pattern, value in table if (match := self.peek(pattern)))
        if best := max(found, key=lambda each: each[0].end(), default=None):
            self.at = best[0].end()
        return best

    def word(self) -> str:
        """Take the next word, or all that stands in quotes."""
        match = self.take(r'"[^"]*"|\S+')
        return match[0].strip() if match else ""

    def mark(self) -> Mark:
        """Return this place, to come back to."""
        return Mark(self.at, self.aside)

    def back_to(self, mark: Mark) -> None:
        """Undo all that was read since a mark."""
        self.at, self.aside = mark.at, mark.aside

    def typed_since(self, at: int) -> str:
        """Return the words from a position to here, as they were typed."""
        return self.typed[at : self.at].strip(" \t\n,.;:!?")

    def set_aside(self, what: str, words: str) -> None:
        """Note words that are left to the pictures, or not understood."""
        self.aside += ((what, words),)


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> re.Pattern[str]:
    spaced = pattern.replace(" ?", r"\s*").replace(" ", r"\s+")
    return re.compile(rf"\s*(?:{spaced})(?:(?<![\w'])|(?![\w'-]))")
