"""Where MLflow keeps runs: in the library, or on the server that the user names."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests
from filelock import FileLock

from drivecap.errors import InputError
from drivecap.files import LIBRARY_MARK, atomic
from drivecap.library.folder import Library

# MLflow puts the store in use into MLFLOW_TRACKING_URI, where it would pass for the user's choice.
_library_uris: set[str] = set()


def tracking_place(library: Library, configured: str | None = None) -> tuple[str, str | None]:
    """Return the tracking URI, and the folder for artifacts unless a server chooses that.

    The library's own store is created, or updated after a move, as needed.
    """
    uri = configured or os.environ.get("MLFLOW_TRACKING_URI")
    artifacts = str(library.root / "mlflow")
    if uri and uri not in _library_uris and not _names_store_of(library, uri):
        if urlsplit(uri).scheme not in ("http", "https", "databricks") and uri != "databricks":
            return uri, artifacts
        _check_server(uri)
        return uri, None
    with FileLock(library.root / ".mlflow.lock"):
        if not library.tracking_file.exists():
            _create(library.tracking_file)
        _follow_move(library.tracking_file, Path(artifacts))
    _library_uris.add(library.tracking_uri)
    return library.tracking_uri, artifacts


def _names_store_of(library: Library, uri: str) -> bool:
    """Return whether `uri` is the library's own store, as when it was exported for `mlflow ui`."""
    path = uri.removeprefix("sqlite:///")
    return path != uri and Path(path).resolve() == library.tracking_file.resolve()


def _check_server(uri: str) -> None:
    """Refuse a server that does not answer. MLflow would try for minutes, and end in a traceback."""
    if uri.startswith("http"):
        try:
            requests.get(f"{uri.rstrip('/')}/health", timeout=10)
        except requests.exceptions.SSLError:
            pass  # it is there, and MLflow has its own settings for certificates
        except requests.RequestException:
            place = urlsplit(uri).netloc.rpartition("@")[2]
            raise InputError(
                f"The MLflow server {place} does not answer; start it, or unset MLFLOW_TRACKING_URI."
            ) from None


def _create(path: Path) -> None:
    """Create a store atomically, since MLflow cannot open one whose many set-up steps were cut short."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with atomic(path) as scratch:
        store = SqlAlchemyStore(f"sqlite:///{scratch.as_posix()}", str(path.parent / "mlflow"))
        # Windows cannot rename a file that is open.
        store.engine.dispose()


def _follow_move(path: Path, artifacts: Path) -> None:
    """Point the experiments and runs of a moved or copied library at its own `artifacts` folder.

    MLflow stores absolute paths, and would go on writing to the library's old place. As of 3.19 it has no
    supported way around that, so this edits two columns of its tables:

    - No call changes a stored location. `mlflow db move-resources` retargets experiments only, between
      workspaces, and leaves their runs as they are.
    - A relative location is made absolute when the experiment is created.
    - `mlflow-artifacts:` locations work only through an HTTP server, and the server needs another option.
    - A scheme of our own would need a plugin wherever `mlflow ui` runs, and could not reach existing runs.
    """
    with closing(sqlite3.connect(path, timeout=60)) as store, store:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE '%/mlflow'"
        for (old,) in store.execute(query).fetchall():
            if _is_another_librarys(Path(unquote(old.removeprefix("file://"))), artifacts):
                for name, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    store.execute(
                        f"UPDATE {name} SET {column} = :new || substr({column}, length(:old) + 1) "
                        f"WHERE substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                        {"old": old, "new": artifacts.as_uri()},
                    )


def _is_another_librarys(stored: Path, artifacts: Path) -> bool:
    """Tell a library's former artifact folder from its present one, and from one that the user chose."""
    if not stored.is_absolute() or stored == artifacts:
        return False
    try:
        return stored.with_name(LIBRARY_MARK).exists() or not stored.exists()
    except PermissionError:
        return True  # The library was copied from a place that this user cannot enter.
