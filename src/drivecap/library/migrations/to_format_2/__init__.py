"""The step from format 1, which had one store for the latest run and another for search, to format 2.

The new tables are first written aside, from files that stay untouched. The library's new mark then commits
the migration. Each later step is whole or not begun, and is done by whoever opens the library next.
"""

import logging
import shutil

from drivecap.counting import counted
from drivecap.files import force_to_disk, make_folder, read_json, write_json
from drivecap.library.folder import Library
from drivecap.library.migrations.to_format_2.format_1 import Format1
from drivecap.library.migrations.to_format_2.index import convert_index, shift_vectors
from drivecap.library.migrations.to_format_2.recordings import convert_recordings
from drivecap.library.migrations.to_format_2.tables import convert_tables
from drivecap.library.notes import settle_notes
from drivecap.library.notes.format_1 import bind_notes
from drivecap.library.store import Store

_log = logging.getLogger(__name__)

# For each source of the old index: the `recording_id` that it became, its `footage`, its `file_name`, the
# `shift_s` of its times, and the `vector_keys` that still hold.
_SOURCES = "sources.json"
# This folder exists only while the step is under way.
_ASIDE = ".migration"


def run(library: Library) -> None:
    """Migrate a library of format 1, or finish a migration that was cut short."""
    if library.format_version() < 2:
        _log.info("Bringing %s to format 2. This reads each source once.", library.root)
        _prepare(library)
        library.write_mark(2)
    if (library.root / _ASIDE).exists():
        _finish(library)


def _prepare(library: Library) -> None:
    aside = Library(library.root / _ASIDE)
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
    aside = library.root / _ASIDE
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
