"""A conversation with a VLM about a stretch of footage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.index.settings import AskSettings
from drivecap.language.sentences import noun, plural
from drivecap.models.vlm import Request, Vlm
from drivecap.scene import EGO, Footage
from drivecap.scene.camera import filmed_stretches

MAX_QUESTION_CHARACTERS = 2000
_FRAME_SIDE_PX = 768
# Older turns are dropped, so that a long talk cannot outgrow the model.
_TURNS_KEPT = 8
_MOST_EVENTS_TOLD = 100


def check_question(question: str) -> None:
    """Refuse a question that is empty or too long."""
    if not question.strip():
        raise InputError("The question is empty.")
    if len(question) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question must have 1 to {MAX_QUESTION_CHARACTERS:,} characters.")


def stretch_within(duration_s: float, start_s: float | None, end_s: float | None) -> tuple[float, float]:
    """Return the stretch that was asked for, which is all of the footage by default."""
    start_s = start_s or 0.0
    end_s = duration_s if end_s is None else end_s
    if not 0 <= start_s < duration_s:
        raise InputError(f"The start must lie within the footage, which lasts {duration_s:.1f} s.")
    if not start_s < end_s:
        raise InputError("The end must come after the start.")
    return start_s, min(end_s, duration_s)


def road_users_told(tracks: pd.DataFrame, stretch: tuple[float, float]) -> str:
    """Return a sentence that counts the road users who were tracked in a stretch of footage, if any were."""
    seen = tracks[tracks["time_s"].between(*stretch) & (tracks["track_id"] != EGO)].drop_duplicates(
        "track_id"
    )
    counts = [
        f"{count} {name if count == 1 else plural(name)}"
        for name, count in Counter(map(noun, seen["category"])).most_common()
    ]
    return f"A tracker counted about {', '.join(counts)}." if counts else ""


def frames_request(
    footage: Footage, stretch: tuple[float, float], count: int, folder: Path, question: str, max_tokens: int
) -> Request:
    """Return a request with timed frames from all over the stretch, which are saved in `folder`."""
    starts_s, ends_s = np.array(filmed_stretches(footage, *stretch) or [stretch]).T
    filmed_s = np.cumsum(ends_s - starts_s)
    elapsed_s = (np.arange(count) + 0.5) / count * filmed_s[-1]
    part = np.searchsorted(filmed_s, elapsed_s)
    times_s = starts_s[part] + (elapsed_s - np.append(0, filmed_s)[part])
    frames = dict(filter(None, footage.frames(times_s.tolist(), _FRAME_SIDE_PX)))
    if not frames:
        raise InputError(f"There is no frame between {stretch[0]:.1f} and {stretch[1]:.1f} s.")
    paths = tuple(folder / f"{number}.jpg" for number in range(len(frames)))
    for path, picture in zip(paths, frames.values(), strict=True):
        picture.save(path, quality=90)
    labels = tuple(f"Frame at {time_s:.1f} s:" for time_s in frames)
    return Request(
        "These are frames of one traffic video, in order.", paths, question, max_tokens, labels=labels
    )


def ask(
    vlm: Vlm,
    footage: Footage,
    stretch: tuple[float, float],
    events: Sequence[tuple[float, str]],
    is_rendered: bool,
    earlier: Sequence[tuple[str, str]],
    question: str,
    settings: AskSettings,
    road_users: str = "",
) -> Iterator[str]:
    """Yield the answer in pieces. `events` are times with sentences, and `earlier` the exchanges so far."""
    check_question(question)
    facts = ["The frames are drawings; their colors and weather mean nothing."] if is_rendered else []
    facts += [road_users] if road_users else []
    if len(events) > _MOST_EVENTS_TOLD:
        facts.append(f"There are {len(events):,} events in all, of which {_MOST_EVENTS_TOLD} are told here.")
        events = [events[index * len(events) // _MOST_EVENTS_TOLD] for index in range(_MOST_EVENTS_TOLD)]
    if events:
        told = (f"{sentence.rstrip('.')}, at {time_s:.1f} s." for time_s, sentence in events)
        facts.append(f"What happens: {' '.join(told)}")
    texts = [*(text for exchange in earlier[-_TURNS_KEPT:] for text in exchange), question]
    texts[0] = "\n".join([*facts, texts[0]])
    with TemporaryDirectory() as folder:
        request = frames_request(
            footage, stretch, settings.frames, Path(folder), texts[-1], settings.max_tokens
        )
        yield from vlm.stream(replace(request, earlier=tuple(zip(texts[:-1:2], texts[1::2], strict=True))))
