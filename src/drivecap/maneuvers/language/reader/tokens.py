"""The words, numbers, signs and quotes of a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_SIGNS = str.maketrans("\u2019\u201c\u201d\u2013\u2011\u2212_[]", '\'""--- ()')
_SAME = {"\u2264": "<=", "\u2265": ">=", "\u2192": "->", "=>": "->", "..": "-", "s^2": "s2", "s\u00b2": "s2"}
_SAME |= {"n't": "not", "'re": "are", "'m": "am", "'d": "would", "'ve": "have", "'ll": "will"}
_TOKEN = re.compile(
    # Examples in parentheses are skipped, and so is a reading's note on spelling.
    r"""(?P<skipped>\((?:e\.g\.|such as|like|read ")[^()]{0,999}\)|'s\b)|"[^"]*"|n't\b|'(?:re|m|d|ve|ll)\b"""
    r"|s(?:\^?2|\u00b2)(?!\d)|m(?:ps|s)2|(?:(?<![\w.])-)?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"|(?<=\d) ?-(?= ?\d)|[^\W\d_]+?(?=n't\b)|[^\W\d_]+|[<>]=?|[-=]>|\.\.|[\u2264\u2265\u2192~+&/@(),;:?!]"
    # A full stop within a sentence only shortens a word.
    r"|(?-i:\.(?=\s*$|\s+[A-Z]))",
    re.IGNORECASE,
)
_CONTRACTED = re.compile("(is|was|are|were|does|did|do|has|have)e?nt|dosent")


class Token(NamedTuple):
    """One word in lower case, with its place in the text."""

    word: str
    start: int
    end: int


def tokens_of(text: str) -> Iterator[Token]:
    """Yield the tokens of a text. Hyphens and underscores part words as spaces do."""
    for match in _TOKEN.finditer(text.translate(_SIGNS)):
        word = match[0].strip().lower()
        if contracted := _CONTRACTED.fullmatch(word):
            yield from (Token(each, *match.span()) for each in (contracted[1] or "does", "not"))
        elif not match["skipped"]:
            yield Token(_SAME.get(word, word), *match.span())
