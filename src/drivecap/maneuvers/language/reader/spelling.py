"""Words that the lexicon lacks: their likeliest right spelling, and whether a picture can show them."""

import gzip
import json
import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from drivecap.maneuvers.language.reader.lexicon import APART, SLIPS, phrases_of
from drivecap.maneuvers.language.reader.phrases import ARTICLES, Phrases
from drivecap.maneuvers.language.reader.quantities import NUMBER_WORDS, VAGUE_COUNTS
from drivecap.maneuvers.language.reader.tokens import Token

# `python -m benchmarks visible-words` makes it.
VISIBLE_WORDS_PATH = Path(__file__).with_name("visible_words.json.gz")
_ABBREVIATION = r"\b[A-Z]{2,4}[a-z]?\b"
_AROUND = 4
_SHORTEST_FOR_TWO_SLIPS = 7
# A word is no slip if it, or its stem, has this count in the dictionary, whose rarest have 50.
_COMMON = 300


def corrected(text: str, tokens: list[Token], own: Phrases, corrections: dict[str, str]) -> list[Token]:
    """Return a text's tokens with their spelling mended, and note each change in `corrections`."""
    tables = (own, phrases_of(), *map(phrases_of, APART))
    known = {*NUMBER_WORDS, *VAGUE_COUNTS}.union(*(each.words for each in tables))
    words = [token.word for token in tokens]
    strangers = {word for word in words if word.isalpha() and (word not in known or word in SLIPS)}
    strangers -= {each.lower() for each in re.findall(_ABBREVIATION, "" if text.isupper() else text)}
    options = {word: [SLIPS[word]] if word in SLIPS else _spellings(word, known) for word in strangers}
    slips = {
        word for word in strangers if len(word) > 3 and known.intersection(" ".join(options[word]).split())
    }
    if sum(word in strangers - slips and word not in _english() for word in words) > max(1, len(words) / 3):
        return [Token('"', 0, len(text))]  # Another language goes to the pictures, as a quote does.
    mended: list[Token] = []
    for at, token in enumerate(tokens):
        word, before, after = token.word, words[max(at - _AROUND, 0) : at], words[at + 1 : at + _AROUND]
        fits = {each: _fit(tables, before, [*each.split(), *after]) for each in options.get(word, ())}
        # The word that completes the longest phrase is the likeliest, and nothing less outdoes a real one.
        meant = max(fits, key=fits.__getitem__, default=word)
        whole = mended[-1].word + word if mended and len(mended[-1].word) > 1 else ""
        if meant != word and (
            word in SLIPS or fits[meant] > 1 + (visibility(word) == "seen") or not _is_common(word)
        ):
            corrections[word] = words[at] = meant
            mended += [token._replace(word=each) for each in meant.split()]
        elif len(whole) > _AROUND + 1 and whole in known and _is_loose(tables, before, [word, *after]):
            corrections[f"{mended[-1].word} {word}"] = whole
            mended[-1] = Token(whole, mended[-1].start, token.end)
        else:
            mended.append(token)
    return mended


def visibility(word: str) -> str:
    """Return whether pictures show what a word is about: `never`, `seen`, `unseen`, or nothing if unsure."""
    return next((name for name in ("never", "seen", "unseen") if word in _words()[name]), "")


def _spellings(word: str, known: Collection[str]) -> list[str]:
    """Return the nearest `known` words or pairs of them, or else the nearest common words."""
    english = _english()
    if len(word) < 3 or not word.isascii():
        return []
    most = 2 if len(word) >= _SHORTEST_FOR_TWO_SLIPS and word not in english else 1
    found = process.extract_iter(word, known, scorer=OSA.distance, score_cutoff=most)
    near: dict[str, float] = {
        each: slips for each, slips, _ in found if len(each + word) > 6 or {*each} == {*word}
    }
    if word not in english and len(word) > _AROUND:
        halves = ((word[:at], word[at:]) for at in range(2, len(word) - 1))
        near |= {f"{first} {second}": 1 for first, second in halves if first in known and second in known}
        near = {each: 1.5 for each in english.candidates(word) or () if english[each] > _COMMON} | near
    nearest = [each for each in sorted(near) if near[each] == min(near.values())]
    return sorted(nearest, key=lambda it: (it[0] != word[0], not {*word} <= {*it}, -len(it), -english[it]))


def _is_common(word: str) -> bool:
    stem = re.sub(r"(?:(?<=(.))\1)?(?:ing|ed|ers?|s)$", "", word)
    return bool(visibility(word)) or (
        word in _english() and max(_english()[each] for each in (word, stem, f"{stem}e")) > _COMMON
    )


def _fit(tables: Sequence[Phrases], before: list[str], rest: list[str]) -> int:
    """Return the length of the longest phrase that has the first of the `rest`."""
    starts = ((table, start) for table in tables for start in range(len(before) + 1))
    spans = ((start, each.end) for table, start in starts for each in table.matches(before + rest, start))
    return max(
        (len({*(before + rest)[start:end]} - ARTICLES) for start, end in spans if end > len(before)),
        default=0,
    )


def _is_loose(tables: Sequence[Phrases], before: list[str], rest: list[str]) -> bool:
    """Tell whether two words that would make one, as "over take" would, are in no phrase."""
    return max(_fit(tables, before, rest), _fit(tables, before[:-1], before[-1:] + rest)) < 2


@cache
def _english() -> SpellChecker:
    return SpellChecker(distance=1)


@cache
def _words() -> dict[str, set[str]]:
    lists = json.loads(gzip.decompress(VISIBLE_WORDS_PATH.read_bytes()))
    return {name: set(words) for name, words in lists.items()}
