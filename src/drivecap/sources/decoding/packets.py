"""Decoding video that comes without a container, as one timed packet for each frame."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import TYPE_CHECKING, cast

from drivecap.sources.decoding.frames import StampOrder, TimedFrame

if TYPE_CHECKING:
    from av import Packet, VideoCodecContext

# Each decoder, and the words by which recorders name its format or their encoder.
_CODECS = {"h264": r"[hx]\.?264|avc", "hevc": r"[hx]\.?265|hevc", "vp9": "vp9", "libdav1d": "av1"}
# The units that a decoder needs before any frame: H.264's SPS and PPS, and H.265's VPS, SPS and PPS.
_PARAMETER_SETS = {"h264": rb"[\x07\x27\x47\x67\x08\x28\x48\x68]", "hevc": rb"[\x40\x42\x44]"}


def codec_named(words: str) -> str | None:
    """Return the decoder for a format such as `h264` or `hevc_nvenc`, or None if it is no known video."""
    return next((codec for codec, names in _CODECS.items() if re.search(names, words)), None)


def parameter_sets(codec: str, content: bytes) -> bytes:
    """Return the parameter sets in a packet. Some encoders send them only once, and not at each key frame."""
    if codec not in _PARAMETER_SETS:
        return b""
    units = content.split(b"\0\0\1")[1:]
    return b"".join(b"\0\0\1" + unit for unit in units if re.match(_PARAMETER_SETS[codec], unit))


def decode_packets(codec: str, sets: bytes, packets: Iterable[tuple[float, bytes]]) -> Iterator[TimedFrame]:
    """Yield the frames from the first key frame on, in the order of display."""
    import av

    context = cast("VideoCodecContext", av.CodecContext.create(codec, "r"))
    context.extradata = sets or None
    order = StampOrder()
    # H.264's decoder itself waits for a whole picture, also in a stream that has no key frames.
    is_whole = codec == "h264"
    for packet in chain(_whole_packets(packets), [None]):
        if packet is not None:
            order.note(packet)
        with suppress(av.FFmpegError):
            for frame in context.decode(packet):
                is_whole = is_whole or frame.key_frame
                if is_whole and (stamp_us := order.stamp(frame)) is not None:
                    yield stamp_us / 1e6, frame


def _whole_packets(packets: Iterable[tuple[float, bytes]]) -> Iterator["Packet"]:
    """Yield a packet for each frame. Parts that have the same time are slices of one."""
    from av import Packet

    for time_s, parts in groupby(packets, key=lambda packet: packet[0]):
        if content := b"".join(part for _, part in parts):  # An empty packet would end the stream.
            packet = Packet(len(content))
            packet.update(content)
            packet.pts = round(time_s * 1e6)
            yield packet
