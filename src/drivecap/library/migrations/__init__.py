"""Bringing a library of format 1 to format 2. No model runs, and a kill at any moment loses nothing.

The new tables are first written aside, from files that stay untouched. The library's new mark then commits
the migration. Each later step is whole or not begun, and is done by whoever opens the library next.
"""

import logging
import shutil

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import force_to_disk, make_folder, read_json, write_json
from drivecap.library.folder import FORMAT_VERSION, MIGRATION_FOLDER, Library
from drivecap.library.migrations.format_1 import Format1
from drivecap.library.migrations.index import convert_index, shift_vectors
from drivecap.library.migrations.recordings import convert_recordings
from drivecap.library.migrations.tables import convert_tables
from drivecap.library.notes import settle_notes
from drivecap.library.notes.format_1 import bind_notes
from drivecap.library.store import Store

_log = logging.getLogger(__name__)

# For each source of the old index: the `recording_id` that it became, its `footage`, its `file_name`, the
# `shift_s` of its times, and the `vector_keys` that still hold.
_SOURCES = "sources.json"


def migrate(library: Library) -> None:
    """Migrate the library, or finish a migration that was cut short."""
    if not library.is_writable:
        raise InputError(
            f"The library {library.root} has an earlier format and is read-only; "
            "open it, or a copy of it, once where it can be written."
        )
    with library.writing(wait=True):
        if library.format_version() < FORMAT_VERSION:
            _log.info("Bringing %s to format %d. This reads each source once.", library.root, FORMAT_VERSION)
            _prepare(library)
            library.write_mark()
        if (library.root / MIGRATION_FOLDER).exists():
            _finish(library)


def _prepare(library: Library) -> None:
    aside = Library(library.root / MIGRATION_FOLDER)
    shutil.rmtree(aside.root, ignore_errors=True)
    old = Format1(library)
    converted = convert_recordings(old)
    convert_tables(old, converted, aside.root)
    sources = {
        source.index_id: {
            "recording_id": each.recording.id,
            "footage": source.footage,
            "file_name": source.path.name,
            "shift_s": each.shift_s,
            "vector_keys": {} if each.is_outdated else source.vector_keys(each.recording.id),
        }
        for each in converted
        for source in each.copies
        if source.index_id
    }
    if outdated := [each.recording.log_id for each in converted if each.is_outdated]:
        _log.warning(
            "This release reads %s otherwise, such as %s. Run `drivecap index` to bring search up to date.",
            counted(len(outdated), "recording"),
            outdated[0],
        )
    write_json(aside.root / _SOURCES, sources)


def _finish(library: Library) -> None:
    aside = library.root / MIGRATION_FOLDER
    if (aside / _SOURCES).exists():
        for path in sorted(aside.glob("0*/*.parquet")):
            make_folder((target := library.root / path.relative_to(aside)).parent)
            path.replace(target)
            force_to_disk(target.parent)
        sources, store = read_json(aside / _SOURCES), Store(library)
        convert_index(library, sources)
        shift_vectors(library, sources.values())
        bind_notes(store, sources.values())
        settle_notes(store)
        for folder in ("02_intermediate/logs", "index/previews"):
            shutil.rmtree(library.root / folder, ignore_errors=True)
    shutil.rmtree(aside)
