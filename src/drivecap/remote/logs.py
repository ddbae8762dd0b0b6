"""Finding the logs and videos in a bucket, and which of their files drivecap reads."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache, partial

from tqdm import tqdm

from drivecap.errors import NotFoundError
from drivecap.remote.bucket import Bucket, Listing, RemoteFile
from drivecap.sources.discovery import used_patterns
from drivecap.sources.video.file import is_video


@dataclass(frozen=True)
class RemoteLog:
    place: str
    files: dict[str, RemoteFile]  # by their path in the log; a lone video's is empty

    @property
    def name(self) -> str:
        return self.place.rpartition("/")[2]


def find_logs(bucket: Bucket, roots: Sequence[str], cameras: Sequence[str]) -> list[RemoteLog]:
    """Those at or under `roots`, with the pictures of `cameras`. With no camera, videos are left out too."""
    logs, places = [], list(roots)
    while places:
        with ThreadPoolExecutor(bucket.connections) as pool:
            coming = pool.map(partial(_look_at, bucket, cameras), places)
            looks = list(tqdm(coming, "Listing", len(places), unit="folder", delay=2, leave=False))
        logs += [log for found, _ in looks for log in found]
        places = [place for _, below in looks for place in below]
    return sorted(logs, key=lambda log: log.place)


def _look_at(bucket: Bucket, cameras: Sequence[str], place: str) -> tuple[list[RemoteLog], list[str]]:
    """The logs here, and the folders to look at next."""
    listing = bucket.listing(place)
    patterns = used_patterns({*listing.files, *(f"{name}/" for name in listing.folders)}, cameras)
    if patterns is not None:
        return [RemoteLog(place, dict(_matching(bucket, place, listing, patterns)))], []
    lone = (RemoteLog(file.place, {"": file}) for file in listing.files.values())
    return [log for log in lone if cameras and is_video(log.name)], [f"{place}/{n}" for n in listing.folders]


def _matching(
    bucket: Bucket, place: str, top: Listing, patterns: Iterable[str]
) -> Iterable[tuple[str, RemoteFile]]:
    """Only the patterns' own folders are listed: a log's others hold thousands of files."""

    @cache
    def files_in(folder: str) -> dict[str, RemoteFile]:
        if folder.partition("/")[0] in top.folders:
            with suppress(NotFoundError):
                return bucket.listing(f"{place}/{folder}").files
        return {} if folder else top.files

    for pattern in patterns:
        folder, slash, wanted = pattern.rpartition("/")
        for name, file in files_in(folder).items():
            if fnmatchcase(name, wanted):
                yield folder + slash + name, file
