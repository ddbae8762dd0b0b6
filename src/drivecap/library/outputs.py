"""The one guard for the places where a user tells a command to write.

It refuses a library's own files, a log's files, the command's inputs, and tables that look like inputs.
Any other existing file may be replaced. A path counts both as it is typed and as its links resolve, and
names are compared without regard to case, as many disks do.
"""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from drivecap.errors import InputError, stop_if_disk_is_full
from drivecap.files import LIBRARY_MARK, check_folder
from drivecap.maneuvers import KINDS
from drivecap.sources.discovery import find_sources, used_patterns
from drivecap.sources.labels import LABEL_COLUMNS
from drivecap.sources.plain.columns import ANY_PLACE, PLACES, TIME_COLUMN
from drivecap.sources.s3.bucket import is_remote
from drivecap.sources.tabular.arrow import column_names
from drivecap.sources.tabular.delimited import possible_headers
from drivecap.sources.tabular.headers import Columns, find_columns, name_key
from drivecap.sources.tabular.tables import TABLE_SUFFIXES

# What a library keeps in its top folder: its layers, the index, MLflow's store, databases and hidden files.
_LIBRARY_ENTRY = re.compile(
    rf"0\d_[a-z_]+|index|mlflow|tags\.parquet|.*\.db(-\w+)?|\..*|{re.escape(LIBRARY_MARK)}"
)
_REPORTS = "08_reporting"
_REPORT = "report.html"

_LOG = {"log_id": (*LABEL_COLUMNS["log_id"], "video", "input_video")}
# For each kind of input table: the groups of columns from each of which it needs one. Readers in the layers
# above this one cannot be imported, so their names are repeated here.
_INPUT_TABLES: dict[str, tuple[Columns, ...]] = {
    "labels": (_LOG, {"kind": (*LABEL_COLUMNS["kind"], *KINDS)}),
    "reference captions": (_LOG, {"caption": ("text", "reference", "description")}),
    "actions and justifications": (_LOG, {"action": ("answer_1action",)}),
    "poses, tracks or a plan": ({**TIME_COLUMN, "timestep": ()}, {name: ANY_PLACE[name] for name in PLACES}),
    "a camera's calibration": ({"fx_px": ()},),
    "a gallery's tiles": ({"aerial": ("satellite", "tile", "aerial_image")},),
    "a benchmark's queries": (
        {"query": ("text", "description", "name")},
        {"source": ("video", "log_id", "file", "folder", "class")},
    ),
}


def check_output_file(
    path: Path, inputs: Iterable[Path] = (), is_earlier_output: Callable[[Path], bool] = lambda _: False
) -> None:
    """Raise an InputError unless a command may write the file `path`.

    `inputs` are the files that the command depends on; they are looked at only if `path` exists.
    `is_earlier_output` tells whether the same command wrote an existing file, which it may then replace even
    in a log's folder.
    """
    with writing_to(path):
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the name of a file.")
        check_folder(path.parent)
        is_rerun = path.is_file() and is_earlier_output(path)
        replaces_other_file = path.exists() and not is_rerun
        for folder, rest in _folders_above(path):
            _refuse_in_library(path, folder, rest, replaces_other_file)
            if not is_rerun:
                _refuse_in_log(path, folder, rest, replaces_other_file)
        if path.exists():
            _refuse_input(path, inputs)
        if replaces_other_file and (content := _input_table_kind(path)):
            raise InputError(f"{path} holds {content}, which drivecap reads; write elsewhere, or delete it.")


def check_output_folder(path: Path, must_be_empty: bool = False) -> None:
    """Raise an InputError unless a command may make the folder `path` and add files to it."""
    with writing_to(path):
        check_folder(path)
        for folder, rest in _folders_above(path):
            _refuse_in_library(path, folder, rest, replaces_other_file=False)
            _refuse_in_log(path, folder, rest, replaces_other_file=False)
        if must_be_empty and path.exists() and (not path.is_dir() or any(path.iterdir())):
            raise InputError(f"{path} is in use; give a new or empty folder.")


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a failure of the file system within the block into one sentence that names `path`."""
    try:
        yield
    except OSError as error:
        stop_if_disk_is_full(error)
        reason = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(f"{path} cannot be written: {reason.rstrip('.')}.") from error


def table_of(columns: Collection[str], extra: str | None = None) -> Callable[[Path], bool]:
    """Return an `is_earlier_output` for a command that writes a table with these columns.

    An older drivecap wrote fewer columns, so a few may be missing. A table with other columns is the user's,
    unless their names start with `extra`.
    """
    ours = set(map(name_key, columns))

    def is_ours(path: Path) -> bool:
        names = next(_possible_headers(path), ())
        header = {name_key(name) for name in names if not (extra and name.startswith(extra))}
        return header <= ours and len(header) > len(ours) / 2

    return is_ours


def source_files(path: str | Path) -> Iterator[Path]:
    """Yield the files of the logs and videos at or under a local `path`, to pass as `inputs`."""
    # What cannot be found or listed is named when the command reads it.
    with suppress(InputError):
        for source in () if is_remote(str(path)) else find_sources(Path(path)):
            with suppress(OSError):
                yield from source.files()


def _folders_above(path: Path) -> Iterator[tuple[Path, PurePath]]:
    """Yield each folder above `path`, as typed and through its links, with the way from there to `path`."""
    typed = path.absolute()
    if ".." in typed.parts:
        # After a link, .. leads to the parent of the link's target.
        last = len(typed.parts) - typed.parts[::-1].index("..")
        typed = Path(os.path.realpath(Path(*typed.parts[:last])), *typed.parts[last:])
    spellings = (typed, Path(os.path.realpath(typed.parent), typed.name), Path(os.path.realpath(typed)))
    for spelling in dict.fromkeys(spellings):
        for folder in spelling.parents:
            yield folder, spelling.relative_to(folder)


def _refuse_in_library(path: Path, folder: Path, rest: PurePath, replaces_other_file: bool) -> None:
    if not os.path.lexists(folder / LIBRARY_MARK):
        return
    top, *below = (part.casefold() for part in rest.parts)
    if top == _REPORTS:
        is_reserved = below[:1] == [_REPORT] or replaces_other_file
    else:
        is_reserved = bool(_LIBRARY_ENTRY.fullmatch(top))
    if is_reserved:
        raise InputError(f"{path} belongs to the library {folder}; write elsewhere.")


def _refuse_in_log(path: Path, folder: Path, rest: PurePath, replaces_other_file: bool) -> None:
    names = _names_in(folder)
    is_direct = len(rest.parts) == 1
    before = used_patterns(names, ["*"])
    # A reader would take a new subfolder that is named like one of its files for that file.
    after = used_patterns({*names, rest.parts[0]}, ["*"])
    if before is None:
        # The search for sources ends at a log's folder, so a file that makes one hides all that is below.
        if is_direct and after is not None and next(source_files(folder), None):
            raise InputError(f"{path} would make {folder} read as one log; choose another name.")
        return
    top = rest.parts[0].casefold()
    is_read = any(fnmatchcase(top, each.casefold().partition("/")[0]) for each in (*before, *(after or ())))
    if replaces_other_file and (is_read or is_direct):
        raise InputError(f"{path} is one of the log's own files; write elsewhere.")
    if is_read:
        raise InputError(f"{path} would change how the log {folder} is read; write elsewhere.")


def _names_in(folder: Path) -> set[str]:
    """Return the names in a folder as the search for sources sees them: those of subfolders end in /."""
    _, subfolders, files = next(os.walk(folder), ("", [], []))
    return {*files, *(f"{name}/" for name in subfolders if not name.startswith("."))}


def _refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    destination = path.stat()
    for each in inputs:
        with suppress(OSError, ValueError):
            if os.path.samestat(destination, each.stat()):
                link = "" if each.absolute() == path.absolute() else f", as {each}"
                raise InputError(f"{path} is an input of drivecap{link}; write elsewhere.")


def _input_table_kind(path: Path) -> str | None:
    """Return what a table holds, if by its header it is one of those that drivecap reads."""
    for header in _possible_headers(path):
        for content, groups in _INPUT_TABLES.items():
            if all(find_columns(header, columns) for columns in groups):
                return content
    return None


def _possible_headers(path: Path) -> Iterator[list[str]]:
    """Yield each reading of a table's header, since a typed table may have a title and any separator."""
    if not path.is_file() or path.suffix.lower() not in TABLE_SUFFIXES:
        return
    with suppress(InputError):
        if path.suffix.lower() == ".parquet":
            yield column_names(path)
        else:
            yield from (cells for _, _, cells in possible_headers(path))
