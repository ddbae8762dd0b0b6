"""A text as clauses of words, each with the meaning that the reader's lexicon gives it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from drivecap.maneuvers.language.reader.lexicon import Vocabulary
from drivecap.maneuvers.language.reader.tagging import Tag, tag_text
from drivecap.maneuvers.language.things import EGO, OBJECT, categories_of
from drivecap.retrieval.motion.tokens import CLASSES

NOTHING, UNKNOWN = 0, 1
MOST_WORDS = 16
Word = tuple[str, str]  # its stem, and its meaning or ""

_NARROW = {"BOX_TRUCK": "TRUCK", "TRUCK_CAB": "TRUCK", "SCHOOL_BUS": "BUS", "ARTICULATED_BUS": "BUS"}
_NARROW |= {"WHEELED_RIDER": "BICYCLIST", "LARGE_VEHICLE": "TRUCK"}
_IRREGULAR = {"came": "come", "went": "go", "goes": "go", "going": "go", "ran": "run", "drove": "drive"}
_IRREGULAR |= {"rode": "ride", "took": "take", "overtook": "overtake", "made": "make", "got": "get"}
_SKIPPED = frozenset({"a", "an", "the", "is", "are", "was", "were", "its", "their", "that", "which", "who"})
_SKIPPED |= {"and", "while", "as", "when", ",", "."}
_NAMING = ("paint:", "side:", "quantity:")
_ENDING = re.compile(r"(?<=...)(?:ing|(?<!e)ed|ly|(?<!s)s)$")


def clauses_of(text: str) -> list[list[Word]]:
    """Return the clauses that a text affirms. One with no subject of its own gets that of the one before."""
    clauses: list[list[Word]] = [[]]
    subject: list[Word] = []
    is_denied = False
    for tag in tag_text(text, Vocabulary(), {})[:-1]:
        # "In and out" and "left and right" are not two clauses.
        is_joined = tag.after("and comma") and tag.is_a("thing verb kind link")
        if is_joined or tag.after("while") or tag.type == "order":
            clauses.append([] if tag.is_a("thing order") else list(subject))
            is_denied = False
        is_denied |= tag.after("not no") or tag.value == "nobody"
        if not is_denied and tag.type != "order":
            words = _words(tag)
            if not clauses[-1] and tag.type != "thing":
                clauses[-1] += subject
            elif tag.type == "thing" and not clauses[-1]:
                subject = words[-1:]
            clauses[-1] += words
    return [each for each in clauses if each]


def words_of(text: str) -> list[Word]:
    """Return the words of a text that is one clause."""
    return [word for tag in tag_text(text, Vocabulary(), {})[:-1] for word in _words(tag)]


def numbered(clauses: Sequence[Sequence[Word]], numbers: Mapping[str, int]) -> np.ndarray:
    """Return the (N, MOST_WORDS, 2) numbers of each word's stem and meaning. The last place is empty."""
    rows = np.full((len(clauses), MOST_WORDS, 2), NOTHING)
    for row, clause in zip(rows, clauses, strict=True):
        known = [(numbers.get(stem, UNKNOWN), numbers.get(meaning, NOTHING)) for stem, meaning in clause]
        # A run of unknown words says no more than one does.
        kept = [b for a, b in zip([None, *known], known, strict=False) if not a == b == (UNKNOWN, NOTHING)]
        kept = kept[: MOST_WORDS - 1]
        row[: len(kept)] = np.reshape(kept, (-1, 2))
    return rows


def only_names(clause: Sequence[Word], numbers: Mapping[str, int]) -> bool:
    """Tell whether all the known words of a clause are road users, their colors or their sides."""
    known = (word for word in clause if word[0] in numbers or word[1] in numbers)
    return all(stem[0] == "<" or stem == EGO or meaning.startswith(_NAMING) for stem, meaning in known)


def classes_of(thing: str) -> list[str]:
    """Return those of CLASSES that one of the lexicon's things can be."""
    names = [name for name in thing.split() if name != "?"]
    categories = {_NARROW.get(each, each) for name in names for each in categories_of(name)}
    return [each for each in CLASSES if each in categories or not names or OBJECT in names]


def _words(tag: Tag) -> list[Word]:
    lead = [(_stem(token.word), "") for token in tag.lead if token.word not in _SKIPPED]
    if tag.type == "thing":
        return [*lead, (EGO if tag.value == EGO else f"<{' '.join(classes_of(tag.value))}>", "")]
    meaning = "" if tag.is_a("word unseen quote") else f"{tag.type}:{tag.value}"
    return [*lead, *((_stem(word), meaning) for word in tag.words if word not in _SKIPPED)]


def _stem(word: str) -> str:
    stem = _ENDING.sub("", _IRREGULAR.get(word, word))
    return re.sub(r"(?<=..)e$|(?<=(.))\1$", "", stem)
