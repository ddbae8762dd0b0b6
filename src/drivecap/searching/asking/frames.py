"""The stretch that a question is about, and the frames of it that a VLM is shown."""

from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.models.vlm import Request
from drivecap.scene import Footage
from drivecap.scene.camera import filmed_stretches

_FRAME_SIDE_PX = 768


def stretch_within(duration_s: float, start_s: float | None, end_s: float | None) -> tuple[float, float]:
    """Return the stretch that was asked for, which is all of the footage by default."""
    start_s = start_s or 0.0
    end_s = duration_s if end_s is None else end_s
    if not 0 <= start_s < duration_s:
        raise InputError(f"The start must lie within the footage, which lasts {duration_s:.1f} s.")
    if not start_s < end_s:
        raise InputError("The end must come after the start.")
    return start_s, min(end_s, duration_s)


def frames_request(
    footage: Footage, stretch: tuple[float, float], count: int, folder: Path, question: str, max_tokens: int
) -> tuple[Request, list[float]]:
    """Return a request with frames from all over the stretch, saved in `folder`, and their times."""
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
    preamble = "These are frames of one traffic video, in order."
    return Request(preamble, paths, question, max_tokens, labels=labels), list(frames)
