"""Random sentences about motion, from the patterns of `wordings.toml`."""

import random
import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from drivecap.retrieval.motion.labels import SIDES

PATTERNS = Path(__file__).with_suffix(".toml")
ANY_WORD = "gizmo"
_INNERMOST = re.compile(r"\(([^()]*)\)")
_NAME = re.compile(r"\b[A-Z]+\b")
_SHARE_WITHOUT_MOTION, _SHARE_WITH_PLACE, _SHARE_WITH_ANY_WORD = 0.15, 0.25, 0.2


class Sentence(NamedTuple):
    """A sentence, and what a window must show to fit it."""

    text: str
    motions: list[str]  # any of these
    sides: tuple[str, ...]
    actor: str  # its noun, if it names one


def draw_sentences(count: int, seed: int) -> list[Sentence]:
    """Draw sentences. A motion comes the more often, the more patterns it has."""
    tables, rng = tomllib.loads(PATTERNS.read_text("utf-8")), random.Random(seed)
    lines = [(key.split(), line) for key, text in tables["motions"].items() for line in text.splitlines()]
    pools = [[each for each in lines if bool(each[0]) == tells] for tells in (True, False)]
    sentences = []
    for _ in range(count):
        motions, text = rng.choice(pools[rng.random() < _SHARE_WITHOUT_MOTION])
        text += " PLACE" * (rng.random() < _SHARE_WITH_PLACE)
        text = _expanded(text, tables["parts"], rng)
        side, other = rng.sample(SIDES, 2)
        names = set(_NAME.findall(text))
        actors = {name: rng.choice(nouns.split("|")) for name, nouns in tables["actors"].items()}
        actor = next((noun for name, noun in actors.items() if name in names), "")
        words = actors | {"SIDE": side, "OTHER": other}
        said = [words.get(word, word) for word in text.split()]
        if len(said) > 2 and rng.random() < _SHARE_WITH_ANY_WORD:
            said.insert(rng.randint(2, len(said)), ANY_WORD)
        text = " ".join(said)
        sentences.append(Sentence(text, motions, (side,) if names & {"SIDE", "OTHER"} else SIDES, actor))
    return sentences


def _expanded(text: str, parts: dict[str, str], rng: random.Random) -> str:
    """Make every choice, and put in every part."""
    while True:
        text, choices = _INNERMOST.subn(lambda match: rng.choice(match[1].split("|")), text)
        if not choices:
            if parts.keys().isdisjoint(_NAME.findall(text)):
                return text
            text = _NAME.sub(lambda match: parts.get(match[0], match[0]), text)
