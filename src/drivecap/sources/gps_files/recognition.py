"""Recognizing GPS tracks, also those that cannot be read, so that none is passed over in silence."""

import logging
import re
from functools import lru_cache
from itertools import islice
from pathlib import Path

from drivecap.sources.decoding.container import opened
from drivecap.sources.gps_files.subtitles import has_place
from drivecap.sources.gps_files.tables import NO_TRACK_COLUMNS, is_gps_table

_log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv")
_READ_SUFFIXES = (".gpx", ".nmea", ".nma", ".gps")
_UNREAD_SUFFIXES = (".kml", ".kmz", ".fit", ".tcx", ".igc", ".ubx", ".vbo", ".plt")
_TEXT_SUFFIXES = (".txt", ".log", ".dat", ".json", ".vtt", ".ass", ".xml", *TABLE_SUFFIXES)
_SENTENCE = re.compile(r"\$G[A-Z](RMC|GGA),")
_END_BYTES = 1 << 15
# Dashcams on Novatek's chips put a block of this name after each second of pictures.
_VIDEO_OPENING_BYTES = 8 << 20


def holds_gps(path: Path) -> bool:
    """Return whether a file with a sidecar's suffix is a track. Subtitles and tables often are not."""
    if path.suffix.lower() not in (".srt", *TABLE_SUFFIXES):
        return True
    try:
        stat = path.stat()
    except OSError:
        return False
    return _holds_gps(path, stat.st_size, stat.st_mtime_ns)


def why_unread(path: Path, is_beside_video: bool) -> str | None:
    """Return what to do about a file that no video uses, or None if it does not look like a GPS track."""
    suffix = path.suffix.lower()
    convert = "it looks like a GPS track in a form that is not read; save it as GPX under its video's name"
    if suffix in _UNREAD_SUFFIXES:
        return convert
    # Datasets hold thousands of tables and texts, which need not be opened.
    is_suspect = is_beside_video or "gps" in f"{path.parent.name}/{path.name}".lower()
    is_text = is_suspect and suffix in (".srt", *_TEXT_SUFFIXES) and path.is_file()
    if suffix in _READ_SUFFIXES and is_beside_video:
        return None  # The videos share it, or else say why they do not.
    if suffix in _READ_SUFFIXES or (is_text and suffix in (".srt", *TABLE_SUFFIXES) and holds_gps(path)):
        return "it looks like a GPS track, but no video uses it; put it beside its video, under the same name"
    if not is_text or suffix == ".srt":
        return None
    text = _ends(path)
    if _SENTENCE.search(text):
        return "it looks like a GPS track in NMEA; to read it, give it its video's name and end that in .nmea"
    if any(name in text for name in NO_TRACK_COLUMNS):
        return None
    if suffix == ".json":  # Labels are full of pairs of numbers.
        return convert if re.search(r'"lat(itude)?"', text) else None
    # A track has a place on many of its lines, and a matrix has more long numbers than that.
    lines = text.splitlines()[:200]
    places = sum(has_place(line[:500]) and len(re.findall(r"\.\d{4}", line)) <= 4 for line in lines)
    return convert if places > max(2, len(lines) / 6) else None


def report_embedded_track(path: Path) -> None:
    """Warn if a video that got no GPS track seems to hold one in a form that is not read."""
    with opened(path) as container:
        handlers = " ".join(stream.metadata.get("handler_name", "") for stream in container.streams.data)
        subtitles = container.streams.subtitles
        packets = islice(container.demux(subtitles), 120) if subtitles else ()
        in_subtitles = any(has_place(bytes(packet)[:2000].decode("latin-1")) for packet in packets)
    with path.open("rb") as file:
        in_blocks = b"freeGPS " in file.read(_VIDEO_OPENING_BYTES)
    if in_subtitles:
        _log.warning("%s has GPS in its subtitles, which is read once they are saved beside it as SRT.", path)
    elif in_blocks or re.search("(?i)gps|camm|CameraMetadataMotion|DJI.?meta", handlers):
        _log.warning("%s seems to hold a GPS track that is not read; save it beside the video as GPX.", path)


@lru_cache(maxsize=4096)
def _holds_gps(path: Path, _size: int, _modified_ns: int) -> bool:
    if path.suffix.lower() in TABLE_SUFFIXES:
        return is_gps_table(path)
    text = _ends(path)
    return has_place(text) or bool(re.search(r"GPS ?\(|G[A-Z]RMC,|\[latitude", text))


def _ends(path: Path) -> str:
    """Return a file's start, middle and end, since a receiver may be slow to get a fix."""
    try:
        size = path.stat().st_size
        with path.open("rb") as file:
            content = file.read(_END_BYTES)
            for start in (size // 2, size - _END_BYTES):
                file.seek(max(start, file.tell()))
                content += file.read(_END_BYTES)
    except OSError:
        return ""
    # This serves for UTF-16 and for Windows-1252's degree sign too.
    return content.replace(b"\0", b"").replace("°".encode(), b"\xb0").decode("latin-1")
