"""Rewordings of a caption: for mirrored or reversed frames, as a hard negative, or masked."""

import re

from drivecap.maneuvers.language.mentions import Mention, find_mentions
from drivecap.maneuvers.language.reader.lexicon import kind_named

# Not the "right" of "right of way" or "right ahead", nor the "left" of "has left the lane".
_SIDE_WORD = re.compile(
    r"\b(?:(?<!all )right(?![- ](?:of[- ]way|now|away|ahead|after|before|behind|next to|in front|angle))"
    r"|(?<!has )(?<!have )(?<!had )left(?! (?:the|its|our|behind)\b))(?=(?:most|wards?)?\b)",
    re.IGNORECASE,
)
_CHANGE_SIDE_BACKWARD = ("lane_change", "turn", "pedestrian_crossing")


def mirrored(text: str) -> str:
    """Swap "left" and "right" wherever they name a side."""

    def swap(match: re.Match[str]) -> str:
        other = "right" if match[0].lower() == "left" else "left"
        return other.upper() if match[0].isupper() else other.capitalize() if match[0].istitle() else other

    return _SIDE_WORD.sub(swap, text)


def hard_negatives(text: str) -> list[str]:
    """Return up to two captions that differ in one fact of the first maneuver: its side, or in and out."""
    mention = next((mention for mention in find_mentions(text) if not mention.negated), None)
    if mention is None:
        return []
    start, end = mention.span[0], mention.reach
    edits = (mirrored(text[start:end]), _reversed(text[start:end], mention))
    return [text[:start] + words + text[end:] for words in edits if words != text[start:end]]


def played_backward(text: str) -> str | None:
    """Return the caption of a clip in reverse, or None unless its one maneuver has an opposite."""
    mentions = find_mentions(text)
    if len(mentions) != 1 or mentions[0].negated or not mentions[0].side:
        return None
    start, end = mentions[0].span[0], mentions[0].reach
    words = text[start:end]
    edited = mirrored(words) if mentions[0].kind in _CHANGE_SIDE_BACKWARD else _reversed(words, mentions[0])
    return None if edited == words else text[:start] + edited + text[end:]


def masked(text: str) -> str:
    """Return the caption without the words that name maneuvers or sides."""
    for mention in reversed(find_mentions(text)):
        text = f"{text[: mention.span[0]]}appears{text[mention.span[1] :]}"
    text = re.sub(
        r"(?i) (?:(?:from|to|into|on) )?(?:the )?(?:left|right)\b(?:-hand)?(?: lane| side)?", "", text
    )
    return " ".join(text.split())


def _reversed(words: str, mention: Mention) -> str:
    kind = kind_named(mention.kind)
    if kind.opposite is None:
        return words
    verb, particle, opposite = kind.opposite
    preposition, other = ("from", "to") if kind.comes_from else ("to", "from")
    edited, count = re.subn(rf"(?i)^({verb}\w*[- ]){particle}\b", rf"\1{opposite}", words)
    return re.sub(rf"\b{preposition}(?= the (?:left|right))", other, edited, count=1) if count else words
