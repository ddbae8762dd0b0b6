"""Recognizing a video by its name or by its first bytes, without decoding it."""

import re
from collections.abc import Iterator
from pathlib import Path

VIDEO_SUFFIXES = frozenset(
    {
        *(".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".f4v"),
        *(".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".ogv", ".mxf", ".dav", ".dv"),
        *(".mpg", ".mpeg", ".vob", ".ts", ".mts", ".m2ts", ".m2t"),
        *(".h264", ".264", ".h265", ".265", ".hevc", ".m2v", ".mjpeg", ".mjpg", ".ivf", ".y4m"),
    }
)
# How each container begins. Sound files and photos use MP4's layout too, under brands of their own.
_OPENINGS = {
    ".mp4": rb".{4}(ftyp(?!M4[ABP] |hei[cxms]|mif1|msf1|avi[fs]|crx )|moov|mdat|styp|moof)",
    ".mkv": rb"\x1a\x45\xdf\xa3",
    ".avi": rb"RIFF.{4}AVI ",
    ".wmv": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    ".flv": rb"FLV\x01",
    ".dav": rb"DHAV|DAHUA",
    ".mpg": rb"\x00\x00\x01\xba|IMKH",
    ".ts": rb"(G[\x00-\x1f\x40-\x5f].[\x10-\x3f].{184}){4}",
    ".m2ts": rb"(.{4}G[\x00-\x1f\x40-\x5f].[\x10-\x3f].{184}){4}",
    ".h264": rb"\x00\x00\x00\x01(\x09.\x00\x00|[\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4])",
    ".hevc": rb"\x00\x00\x00\x01[\x40\x46]\x01",
}
_OPENING_BYTES = 1024
_MOST_BOXES = 1_000_000


def is_video(name: str) -> bool:
    """Return whether a file's name has a video's suffix and is not hidden."""
    return not name.startswith(".") and Path(name).suffix.lower() in VIDEO_SUFFIXES


def suffix_by_content(path: Path) -> str | None:
    """Return the usual suffix for the video that a file begins like, or None if it begins like no video."""
    try:
        if not path.is_file():  # Opening a named pipe would wait for ever.
            return None
        with path.open("rb") as file:
            opening = file.read(_OPENING_BYTES)
    except OSError:
        return None
    return next((suffix for suffix, start in _OPENINGS.items() if re.match(start, opening, re.DOTALL)), None)


def is_unfinished_mp4(path: Path) -> bool:
    """Return whether a file begins as an MP4 does but lacks a whole index, which a recorder writes last."""
    if suffix_by_content(path) != ".mp4":
        return False
    return not any(kind in (b"moov", b"moof") and is_whole for kind, is_whole in _boxes(path))


def is_cut_mp4(path: Path) -> bool:
    """Return whether a file is an MP4 that ends in the middle of its pictures."""
    if suffix_by_content(path) != ".mp4":
        return False
    return any(kind in (b"mdat", b"moof") and not is_whole for kind, is_whole in _boxes(path))


def _boxes(path: Path) -> Iterator[tuple[bytes, bool]]:
    """Yield the type of each top-level box of an MP4, and whether all of that box is there."""
    file_size = path.stat().st_size
    position = 0
    with path.open("rb") as file:
        for _ in range(_MOST_BOXES):
            file.seek(position)
            header = file.read(16)
            size = int.from_bytes(header[:4])
            if size == 1:  # A box of over 4 GB gives its size after its type.
                size = int.from_bytes(header[8:])
            yield header[4:8], position + size <= file_size
            position += size
            if size < 8 or position >= file_size:  # A size of 0 stands for the rest of the file.
                return
