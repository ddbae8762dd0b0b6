"""Finding the logs and videos in a bucket, and which of their files drivecap reads."""

import re
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial

from drivecap.errors import NotFoundError
from drivecap.progress import progress_bar
from drivecap.sources.discovery import used_patterns
from drivecap.sources.formats import file_reader, folder_reader
from drivecap.sources.reader import Reader
from drivecap.sources.s3.bucket import Bucket, Listing, RemoteFile


@dataclass(frozen=True)
class RemoteLog:
    """A folder or file in a bucket that a reader claims, and which of its files to copy."""

    place: str
    files: dict[str, RemoteFile]  # by their path in the log, which is empty if the log is one file
    reader: Reader

    @property
    def name(self) -> str:
        """The name of the log's folder or file."""
        return self.place.rpartition("/")[2]


def find_logs(bucket: Bucket, roots: Sequence[str], cameras: Sequence[str]) -> list[RemoteLog]:
    """Return the logs at or under `roots`, with the pictures of `cameras`.

    If no camera is wanted, videos are left out too.
    """
    logs = []
    places = list(roots)
    while places:
        with ThreadPoolExecutor(bucket.connections) as pool:
            pending = pool.map(partial(_look_at, bucket, cameras), places)
            results = list(progress_bar(pending, "Listing", len(places), unit="folder", delay=2, leave=False))
        logs += [log for found, _ in results for log in found]
        places = [place for _, below in results for place in below]
    return sorted(logs, key=lambda log: log.place)


def _look_at(bucket: Bucket, cameras: Sequence[str], place: str) -> tuple[list[RemoteLog], list[str]]:
    """Return the logs at `place`, and the folders to look at next."""
    listing = bucket.listing(place)
    names = {*listing.files, *(f"{name}/" for name in listing.folders)}
    if reader := folder_reader(names):
        files = dict(_matching(bucket, place, listing, used_patterns(names, cameras) or ()))
        return [RemoteLog(place, files, reader)], []
    logs = []
    for file in listing.files.values():
        reader = file_reader(file.place.rpartition("/")[2])
        if reader and (cameras or not reader.is_video):
            logs.append(RemoteLog(file.place, {"": file}, reader))
    return logs, [f"{place}/{name}" for name in listing.folders]


def _matching(
    bucket: Bucket, place: str, top: Listing, patterns: Iterable[str]
) -> Iterator[tuple[str, RemoteFile]]:
    """Yield the files under `place` that match a pattern, each with its path from there.

    Only the folders that the patterns name are listed, since a log's others hold thousands of files.
    """

    @cache
    def listing_of(prefix: str) -> Listing:
        if not prefix:
            return top
        try:
            return bucket.listing(f"{place}/{prefix}".removesuffix("/"))
        except NotFoundError:
            return Listing()

    def subfolders(prefix: str, wanted: str) -> list[str]:
        if prefix and not re.search(r"[*?[]", wanted):
            return [wanted]  # Without a wildcard, the request for the parent can be saved.
        return [name for name in listing_of(prefix).folders if fnmatchcase(name, wanted)]

    for pattern in patterns:
        *folders, wanted = pattern.split("/")
        prefixes = [""]
        for folder in folders:
            prefixes = [f"{prefix}{name}/" for prefix in prefixes for name in subfolders(prefix, folder)]
        for prefix in prefixes:
            for name, file in listing_of(prefix).files.items():
                if fnmatchcase(name, wanted):
                    yield prefix + name, file
