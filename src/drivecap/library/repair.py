"""Finding the derived files that are missing or damaged, and clearing the way for them to be made again."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet

from drivecap.counting import counted
from drivecap.errors import DamagedError, InputError
from drivecap.files import read_json, write_json
from drivecap.library import stages
from drivecap.library.folder import SPARES, Library
from drivecap.library.ledger import STALE, Progress
from drivecap.library.notes.placement import PLACEMENTS_PATH
from drivecap.library.recordings import LOG_COLUMNS
from drivecap.library.schemas import LOGS_PATH, PROGRESS_PATH, RUN_TABLES, TABLES
from drivecap.library.spares import restore, spare_of, write_both
from drivecap.library.store import Store
from drivecap.slots import DETAILS, SUSPECT_S, reading
from drivecap.tables import table

_log = logging.getLogger(__name__)

_TABLES = (LOGS_PATH, PROGRESS_PATH, *(each.path for each in TABLES.values()))
# Only pipelines read these, and they can hold far more files than all the rest.
_OF_MODELS = (stages.ANSWERS, stages.PICTURE_FEATURES, stages.TEXT_FEATURES, stages.PLACE_FEATURES)
_OF_RECORDINGS = tuple(
    each for each in (*stages.FOR_EACH_RECORDING, stages.PREVIEWS, stages.VECTORS) if each not in _OF_MODELS
)
_WITH_DETAILS = {each.area for each in (stages.TRACKS, stages.SCANS, stages.OBSERVATIONS)}


@contextmanager
def repaired(
    store: Store, wait: bool = False, has_path: bool = False, for_pipelines: bool = False
) -> Iterator[None]:
    """Hold the right to write to a library, from which all that is damaged has been cleared away.

    What is gone then counts as never made. `has_path` says that the command names sources, which is what it
    takes to go on if the list of recordings is lost with its spare.
    """
    library = store.library

    def recordings_work() -> list[Path]:
        paths = (*_TABLES, *map(spare_of, _TABLES), PLACEMENTS_PATH, *(each.area for each in _OF_RECORDINGS))
        return [library.paces, *(library.root / path for path in paths)]

    def models_work() -> list[Path]:
        paths = (
            *(each.path for each in RUN_TABLES),
            *(each.area for each in (*_OF_MODELS, stages.MODEL_SCORES)),
        )
        trained = (library.root / stages.CHECKPOINTS.area).glob(f"*-{'[0-9a-f]' * 16}/")
        return [*trained, *(library.root / path for path in paths)]

    with library.writing(wait), ExitStack() as checks:
        suspects = checks.enter_context(changed_files(library, "recordings", recordings_work))
        if for_pipelines:
            suspects += checks.enter_context(changed_files(library, "models", models_work))
        if damaged := [path for path in suspects if _lacks_its_files(path, library) or not is_whole(path)]:
            count, first = counted(len(damaged), "file"), library.relative(damaged[0])
            _log.info("Missing or damaged, and made again when needed: %s, such as %s.", count, first)
        for path in damaged:
            _discard(path, library)
        if suspects:
            _restore_tables(store, has_path)
        yield


@contextmanager
def changed_files(library: Library, name: str, places: Callable[[], Iterable[Path]]) -> Iterator[list[Path]]:
    """Yield the files at or under `places` that have come, gone or changed since such a block last finished.

    So a check costs what has changed, and reads all that a killed writer wrote.
    """
    record = library.root / SPARES / f"files-{name}.json"
    before = {}
    with suppress(DamagedError), reading(record):
        before = dict(read_json(record))
    now = _stamps(library, places())
    changed = [path for path in sorted(before | now) if before.get(path) != now.get(path)]
    for path in (each for each in changed if _is_marked(now.get(each, ""))):
        (library.root / path).touch()
    yield [library.root / path for path in changed]
    # What failed to be read meanwhile is left for the next check.
    now = {path: stamp for path, stamp in _stamps(library, places()).items() if not _is_marked(stamp)}
    if now != before:
        write_json(record, now)


def is_whole(path: Path) -> bool:
    """Tell whether a file that drivecap wrote is there, and can be read to its end."""
    with suppress(DamagedError):
        with reading(path):
            path.stat()
            _DECODERS.get(path.suffix, lambda _: None)(path)
        return True
    return False


def _stamps(library: Library, places: Iterable[Path]) -> dict[str, str]:
    """Return the size and the time of each file, by its path inside the library."""
    start, stats = len(str(library.root)) + 1, {}
    folders = []
    for place in places:
        if place.is_dir():
            folders.append(str(place))
        elif place.exists():
            stats[str(place)] = place.stat()
    while folders:
        # The app adds and drops previews at any time.
        with suppress(FileNotFoundError), os.scandir(folders.pop()) as entries:
            for entry in (each for each in entries if not each.name.startswith(".")):
                if entry.is_dir():
                    folders.append(entry.path)
                else:
                    stats[entry.path] = entry.stat()
    return {path[start:]: f"{stat.st_size} {stat.st_mtime_ns}" for path, stat in stats.items()}


def _is_marked(stamp: str) -> bool:
    return stamp.endswith(f" {SUSPECT_S * 10**9}")


def _lacks_its_files(path: Path, library: Library) -> bool:
    """Tell whether a table lacks what its stage always writes beside it, which a first check cannot know."""
    area = "/".join(path.relative_to(library.root).parts[:2])
    if path.name == "boxes.parquet":
        return not all((path.with_suffix("") / name).exists() for name in (DETAILS, "motion.parquet"))
    is_slot = area in _WITH_DETAILS and re.fullmatch(r"[0-9a-f]{16}\.parquet", path.name)
    return bool(is_slot) and not (path.with_suffix("") / DETAILS).exists()


def _discard(path: Path, library: Library) -> None:
    """Delete a file, after the tables that vouch for it."""
    # A slot lies at least in LAYER/STAGE/NAME.
    for folder in path.parents[: max(0, len(path.relative_to(library.root).parts) - 4)]:
        folder.with_name(f"{folder.name}.parquet").unlink(missing_ok=True)
    path.unlink(missing_ok=True)


def _restore_tables(store: Store, has_path: bool) -> None:
    """Bring back each table from its spare. The rows of one that has none are noted as never made."""
    library = store.library
    for path in _TABLES:
        restore(library, path)
    store.forget()
    try:
        store.recordings()
    except DamagedError as error:
        if not has_path:
            raise InputError(
                f"The list of sources in {library.root} is lost; run `drivecap index PATH` with all of them."
            ) from error
        write_both(library, LOGS_PATH, table([], LOG_COLUMNS), LOG_COLUMNS)
    for each in TABLES.values():
        if (entries := store.entries(each.name)) and not (library.root / each.path).exists():
            # The settings that were chosen for a recording stay.
            lost = {
                recording_id: Progress(STALE, "", {"lost": True} | _only(its.details, "settings"))
                for recording_id, its in entries.items()
            }
            store.save_progress(each.name, lost)
    store.withhold_what_is_untrue()


def _only(details: dict[str, Any], name: str) -> dict[str, Any]:
    return {name: details[name]} if name in details else {}


def _decode_table(path: Path) -> None:
    with pyarrow.parquet.ParquetFile(path, page_checksum_verification=True) as file:
        for _ in file.iter_batches(use_threads=False):
            pass


def _decode_picture(path: Path) -> None:
    from PIL import Image

    with Image.open(path) as picture:
        picture.draft("L", (1, 1))
        picture.load()


def _decode_video(path: Path) -> None:
    import av

    with av.open(path) as video:
        if sum(1 for packet in video.demux(video=0) if packet.size) < video.streams.video[0].frames:
            raise EOFError


def _decode_tensors(path: Path) -> None:
    from safetensors import safe_open

    safe_open(path, "numpy").keys()


_DECODERS: dict[str, Callable[[Path], object]] = {
    ".parquet": _decode_table,
    ".json": read_json,
    ".jpg": _decode_picture,
    ".png": _decode_picture,
    ".mp4": _decode_video,
    ".safetensors": _decode_tensors,
    ".npy": np.load,
}
