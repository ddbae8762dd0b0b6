"""The handling of words that the grammar does not have. None is dropped in silence."""

import re
from collections.abc import Callable

from drivecap.errors import InputError
from drivecap.searching.parser import lexicon
from drivecap.searching.parser.scanner import NUMBER_WORDS, Scanner

_ORDER = "then|after(?:wards?)?|before|until|followed by|later|earlier|prior to"
_QUOTES = "Words in double quotes go to the pictures as they are"
_REFUSALS = [
    (lexicon.NEGATIONS, "negation", '"a lane change with no vehicle ahead" or "a cut-in not from the left"'),
    (_ORDER, "order", '"a cut-in then hard braking within 5 s"'),
    (
        rf"\S*\d\S*|{'|'.join(name for name in NUMBER_WORDS if name != 'one')}|one(?! way)|dozens?|twice",
        "number",
        '"a car closer than 20 m", "a bus stopped for 5 s" or "at least 3 pedestrians"',
    ),
]
_FILLER = (
    f"{lexicon.AUXILIARIES}|an?|the|and|that|please|happens?|happening|occurs?|events?|moments?"
    "|scenarios?|present|seen|visible|in (?:the )?(?:scene|video|picture|view|footage)"
)
_SEEN_DOING = (
    "wear(?:s|ing)|carr(?:ies|ying)|hold(?:s|ing)|dressed|sit(?:s|ting)|lying|seen|viewed|covered"
    "|painted|loaded|pushing|using|showing|lit"
)
_ENDS_A_PHRASE = f"while|whilst|when|where|but|{_ORDER}"


def set_aside_words(scanner: Scanner, goes_on: Callable[[], bool], after_a_subject: bool) -> str:
    """Take words until the grammar `goes_on`, and set them aside as appearance or as not understood."""
    if after_a_subject and scanner.take(
        f"(?:(?:{_FILLER})(?: |$))*(?:{_FILLER})(?=\\s*$)|events?|moments?|scenarios?|(?:is "
        "|are )?(?:present|visible)"
    ):
        return ""
    start = scanner.at
    is_of_the_scene = not after_a_subject or scanner.peek(
        f'(?:(?:{lexicon.AUXILIARIES}|that|who|which) )*(?:{lexicon.PREPOSITIONS}|{_SEEN_DOING})|"[^"]*"'
    )
    scanner.word()
    while not (scanner.is_done or scanner.peek(_ENDS_A_PHRASE) or goes_on()):
        scanner.word()
    words = scanner.typed_since(start)
    unquoted = re.sub('"[^"]*"', " ", scanner.text[start : scanner.at])
    # What a sign says is a matter of its looks.
    if not re.search(r"\bsigns?\b", unquoted) or re.search(r"\b(?:without|not)\b", unquoted):
        refuse_logic(unquoted, words)
    is_visible = is_of_the_scene and not _has(lexicon.NOT_VISIBLE, re.sub(r"\bnext to\b", "", unquoted))
    if words:
        scanner.set_aside("appearance" if is_visible else "not_understood", words)
    return words


def refuse_logic(text: str, typed: str) -> None:
    """Refuse words that hold a negation, an order or a number, since a picture's likeness ignores those."""
    for pattern, what, examples in _REFUSALS:
        if _has(pattern, text):
            raise InputError(f"The {what} in '{typed}' cannot be read. Say it as in {examples}. {_QUOTES}.")


def _has(pattern: str, text: str) -> bool:
    return bool(re.search(rf"(?<![\w'-])(?:{pattern})(?![\w'-])", " ".join(text.split())))
