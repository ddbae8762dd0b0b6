"""Telling which videos the 0.1 release read wrongly, so that what was made from them can be made again."""

from itertools import islice
from pathlib import Path

from drivecap.errors import InputError
from drivecap.sources.decoding.container import opened_stream
from drivecap.sources.decoding.frames import Decoder
from drivecap.sources.decoding.pictures import Orientation, is_hdr
from drivecap.sources.decoding.timing import measure_timing

_OPENING_FRAMES = 32
_VISIBLE_SHIFT_S = 0.05


def reads_differently(path: Path) -> bool:
    """Return whether a video's times or pictures now differ visibly from those that the release gave.

    Further streams do not count, since the release made nothing from them. Nor does a file that cannot be
    read. This passes over the file's packets once, and decodes only its opening.
    """
    try:
        timing = measure_timing(path)
        with opened_stream(path, timing.stream) as (container, stream):
            # The release took the first stream, even if that was a cover picture.
            if stream.index != container.streams.video[0].index or timing.gaps_s:
                return True
            decoder = Decoder(container, stream)
            frames = decoder.timed_frames(timing.start_s)
            if (opening := next(frames, None)) is None:
                return False
            time_s, first = opening
            # The release counted the frames before a bare stream's first key frame into its length.
            if decoder.packets_before_key_frame and first.key_frame:
                return True
            if time_s > _VISIBLE_SHIFT_S or is_hdr(first) or not Orientation.of(first).is_plain_turn:
                return True
            return any(decoder.order.is_mending for _ in islice(frames, _OPENING_FRAMES))
    except InputError:
        return False
