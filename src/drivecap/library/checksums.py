"""Digests of a source's content, by which a recording is recognized after a move or as a copy."""

import os
from functools import lru_cache
from pathlib import Path

from drivecap.files import digest, file_digest
from drivecap.sources import Source

_OPENING_BYTES = 4096


def checksum(source: Source) -> str:
    """Return a digest of all of a source's content. Its own name and its files' times do not count.

    For a source that is one file, the digest is followed by the file's size and a digest of its opening.
    If other files go with it, all that comes after a digest of them all and a plus sign.
    """
    files = source.files()
    if not files:
        source.read()  # This names the cause.
    stats = [path.stat() for path in files]
    digests = [_digest(path, stat.st_size, stat.st_mtime_ns) for path, stat in zip(files, stats, strict=True)]
    if source.options:
        return digest(digests, source.member, source.options)
    if source.path in files and not source.member:
        own = files.index(source.path)
        alone = f"{digests[own]}-{stats[own].st_size}-{file_digest(source.path, _OPENING_BYTES)[:8]}"
        # A file that goes with the source, as a video's GPS track does, is renamed with it.
        digests += filter(None, [source.excerpt_digest()])
        return alone if len(digests) == 1 else f"{digest(sorted(digests))}+{alone}"
    names = [Path(os.path.relpath(path, source.path)).as_posix() for path in files]
    return digest(names, digests, source.member)


def has_grown(earlier: str, later: str, path: Path) -> bool:
    """Tell whether the file at `path`, whose checksum is `later`, begins with all of an `earlier` file.

    The files that go with it do not count, so this also holds for a video that gained or lost a GPS track.
    """
    earlier, later = (checksum.rpartition("+")[2] for checksum in (earlier, later))
    if not ("-" in earlier and "-" in later):
        return False
    content, size, opening = earlier.split("-")
    _, later_size, later_opening = later.split("-")
    return (
        opening == later_opening and int(size) <= int(later_size) and file_digest(path, int(size)) == content
    )


@lru_cache(maxsize=256)
def _digest(path: Path, size: int, _modified_ns: int) -> str:
    """The scenes of a dataset share large files, which need to be read only once."""
    return file_digest(path, size)
