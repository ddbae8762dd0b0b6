"""The files that came through the app: where they lie, whose they are, and their deletion.

Each upload has a randomly named folder under `01_raw/uploads`, and may hold many sources.
"""

import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from drivecap.errors import InputError
from drivecap.library.folder import UPLOADS, Library
from drivecap.library.store import Store
from drivecap.perception.zones import zones_file
from drivecap.sources import RosSettings, Source, find_sources
from drivecap.sources.discovery import removal_mark
from drivecap.sources.video.shared_track import shared_track

_NAME_DIGITS = 12

Place = tuple[Path, str]  # a source's path and member


def new_upload_folder(library: Library) -> Path:
    """Return the place for an upload."""
    return library.root / UPLOADS / uuid.uuid4().hex[:_NAME_DIGITS]


def upload_folder(path: Path, library: Library) -> Path | None:
    """Return the folder of the upload that is or holds `path`, or None if it did not come through the app."""
    uploads = library.root / UPLOADS
    parts = path.relative_to(uploads).parts if path.is_relative_to(uploads) else ()
    if not parts or ".." in parts:
        return None
    return uploads / parts[0] if parts[1:] or re.fullmatch(f"[0-9a-f]{{{_NAME_DIGITS}}}", parts[0]) else None


def used_files(source: Source) -> set[Path]:
    """Return a source's files, with a video's lines and zones and a GPS track that it shares with others."""
    files = {source.path} if source.path.is_file() else set()
    # Of a damaged source, it is those that can be told.
    with suppress(InputError, OSError):
        files.update(source.files())
        if source.is_video and (zones := zones_file(source)):
            files |= {zones, zones.with_name(f"{zones.name}.bak")}
        if source.is_video and (shared := shared_track(source.path)):
            files.add(shared[0])
    return {Path(os.path.normpath(file)) for file in files}


def check_inside(source: Source, folder: Path) -> None:
    """Refuse a source that would be read from a file outside its upload's folder."""
    for file in source.files():
        if not Path(os.path.normpath(file)).is_relative_to(folder):
            raise InputError(f"it uses {file.name}, which is not part of the upload")


def delete_uploaded(sources: Iterable[Source], store: Store) -> None:
    """Delete the own files of those sources that were uploaded, and an upload's folder with its last."""
    held = [at.source(at.name) for each in store.recordings().values() for at in each.locations]
    sources = list(sources)
    places = set(map(_place, sources))
    for folder in filter(None, {upload_folder(source.path, store.library) for source in sources}):
        # Some of an upload's sources may not be in the library yet.
        inside = [*sources_in(folder), *(each for each in held if each.path.is_relative_to(folder))]
        kept = {_place(each): each for each in inside if _place(each) not in places}
        delete_sources([each for each in sources if each.path.is_relative_to(folder)], kept.values(), folder)


def discard_upload(path: Path, store: Store) -> None:
    """Delete what has not entered the library of the upload that `path` belongs to."""
    if folder := upload_folder(path, store.library):
        held = [at for each in store.recordings().values() for at in each.locations]
        kept = {at.place: at.source(at.name) for at in held if at.path.is_relative_to(folder)}
        delete_sources(
            [each for each in sources_in(folder) if _place(each) not in kept], kept.values(), folder
        )


def sources_in(path: Path, ros: RosSettings | None = None) -> list[Source]:
    """Return the sources at or under a path, which may have none or be gone."""
    with suppress(InputError):
        return find_sources(path, ros)
    return []


def delete_sources(sources: Collection[Source], kept: Collection[Source], folder: Path) -> None:
    """Delete what belongs to `sources` and to none of `kept`, in an upload's folder and nowhere else."""
    # What a link leads to is the user's.
    if folder.is_symlink() or not folder.is_dir():
        return
    if not kept:
        shutil.rmtree(folder)
        return
    if not sources:
        return
    real_folder, kept_paths = folder.resolve(), {each.path for each in kept}
    own: set[Path] = set()
    for source in sources:
        own |= used_files(source)
        if source.path not in kept_paths:
            own.update([source.path, *source.path.rglob("*")])
        elif source.path.is_dir() and source.path.resolve().is_relative_to(real_folder):
            # The tables that it shares with its dataset's other scenes still list it.
            (mark := removal_mark(source.path, source.member)).parent.mkdir(exist_ok=True)
            mark.touch()
    own.difference_update(*map(used_files, kept))
    own = {path for path in own if path.parent.resolve().is_relative_to(real_folder)}
    for path in own:
        if path.is_symlink() or path.is_file():
            path.unlink(missing_ok=True)
    emptied = {each for path in own for each in (path, *path.parents) if folder in each.parents}
    for path in sorted(emptied, reverse=True):
        with suppress(OSError):
            path.rmdir()


def _place(source: Source) -> Place:
    return source.path, source.member
