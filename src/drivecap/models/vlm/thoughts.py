"""The removal of a reasoning model's thoughts from its reply, where no server has done it."""

import re
from collections.abc import Iterable, Iterator

_WORD = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPEN = rf"<{_WORD}>|\[{_WORD}\]|◁{_WORD}▷|<\|begin_of_thought\|>|<\|channel>"
_CLOSE = rf"</{_WORD}>|\[/{_WORD}\]|◁/{_WORD}▷|<\|end_of_thought\|>|<channel\|>"
_FLAGS = re.DOTALL | re.IGNORECASE

TAG = re.compile(f"{_OPEN}|{_CLOSE}", _FLAGS)
_THOUGHT = re.compile(rf"(?:{_OPEN}).*?(?:{_CLOSE}|\Z)", _FLAGS)
# Some chat templates write the opening tag themselves, so the reply has only the closing one.
_UNOPENED_THOUGHT = re.compile(rf"\A.*(?:{_CLOSE})", _FLAGS)
_OPENED_BY_TEMPLATE = re.compile(rf"<({_WORD})>\s*\Z", _FLAGS)
_AROUND_ANSWER = re.compile(r"</?answer>|<\|(?:begin|end)_of_(?:box|solution)\|>", _FLAGS)
_START_OF_TAG = re.compile(r"[<\[◁][\w/|:]*\Z")


def without_thoughts(reply: str) -> str:
    """Return a reply without its thoughts, whether those are whole, never opened or never closed."""
    return _AROUND_ANSWER.sub("", _UNOPENED_THOUGHT.sub("", _THOUGHT.sub("", reply))).strip()


def has_unopened_thought(reply: str) -> bool:
    """Tell whether a reply begins with a thought that only its closing tag gives away."""
    return bool(_UNOPENED_THOUGHT.match(_THOUGHT.sub("", reply)))


def answer_pieces(pieces: Iterable[str]) -> Iterator[str]:
    """Yield the answer in a streamed reply as it grows. Each of its thoughts must have an opening tag."""
    reply = ""
    shown = 0
    for piece in pieces:
        reply += piece
        if new := without_thoughts(_START_OF_TAG.sub("", reply))[shown:]:
            shown += len(new)
            yield new
    if rest := without_thoughts(reply)[shown:]:
        yield rest


def with_thought_closed(prompt: str) -> str:
    """Close the thought that a chat template has opened, so that the model answers at once."""
    return _OPENED_BY_TEMPLATE.sub(r"\g<0>\n</\1>\n\n", prompt)
