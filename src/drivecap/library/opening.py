"""The way into a library, and the only user of its migrations."""

import os
from collections.abc import Sequence
from pathlib import Path

from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK
from drivecap.library import migrations
from drivecap.library.folder import FORMAT_VERSION, Library
from drivecap.library.migrations.rereading import outdate_misread
from drivecap.library.registration import Candidates, recognize
from drivecap.library.store import Store
from drivecap.sources import Source


def open_or_start(root: Path) -> Library:
    """Open the library at `root`, or start one there. One of an earlier format is migrated first."""
    library = Library(Path(os.path.abspath(root.expanduser())))  # noqa: PTH100 - links keep their names
    try:
        if not (library.root / LIBRARY_MARK).exists():
            library.start()
        version = library.format_version()
    except OSError as error:
        raise InputError(f"{library.root} cannot be used as a library: {error.strerror}.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"The library {library.root} has format {version}; upgrade drivecap to open it.")
    if version < FORMAT_VERSION:
        migrations.migrate(library)
    return library


def open_existing(root: Path) -> Library:
    """Open the library at `root`, and refuse to start one."""
    if not (root.expanduser() / LIBRARY_MARK).exists():
        raise InputError(f"There is no library at {root}; make one with `drivecap index PATH`.")
    return open_or_start(root)


def recognized(sources: Sequence[Source], store: Store, run_source: str | None = None) -> Candidates:
    """Return the recordings that the sources would be, after the migrations that had to wait for them."""

    def candidates() -> Candidates:
        return recognize(sources, migrations.resume(list(store.recordings().values()), sources), run_source)

    found = candidates()
    return candidates() if outdate_misread(store, found.recordings) else found
