"""The user's table of tags, such as each source's vehicle and driver."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from threading import Lock

import pandas as pd

from drivecap.errors import InputError
from drivecap.files import atomic
from drivecap.library.recordings import Recording
from drivecap.library.schemas import LOGS_PATH
from drivecap.library.store import Store
from drivecap.slots import reading
from drivecap.sources.tabular.headers import snake_case
from drivecap.sources.tabular.tables import read_table
from drivecap.tables import checked_parquet

TAGS_PATH = "tags.parquet"
FOLDER = "folder"  # Every source has this tag.
_SOURCE = {"source": ("log_id", "file", "file_name", "video", "log", "path", FOLDER)}
_SETTING = Lock()

Tags = dict[str, str]


def read_tags(path: Path) -> pd.DataFrame:
    """Read a table with a `source` and a column for each tag. An empty cell gives no tag."""
    cells = read_table(path, _SOURCE, ["source"], typed=True)
    rows = pd.DataFrame({name: cells.text(name) for name in cells.cells})
    if len(rows.columns) < 2:
        raise InputError(f"{path.name} has no tags; add a column such as vehicle or driver.")
    if FOLDER in rows:
        raise InputError(f"{path.name} has a column {FOLDER}, which is a tag of every source; rename it.")
    cells.refuse((rows["source"] == "") & (rows != "").any(axis=1), "source", "but the row has tags")
    keys = rows["source"].map(_key)
    for name in rows.columns.drop("source"):
        given = rows[name].where(rows[name] != "")
        # "Van 7" and "van 7" are one group.
        rows[name] = (
            given.groupby(given.str.casefold()).transform("first").fillna("") if given.count() else ""
        )
        first = rows[name].where(given.notna()).groupby(keys).transform("first")
        cells.refuse(
            given.notna() & (rows[name] != first), name, "but an earlier row gives that source another"
        )
    return rows[rows["source"] != ""]


def save_tags(store: Store, rows: pd.DataFrame) -> None:
    """Make this the library's table of tags. It holds for the sources that come later too."""
    store.library.check_writable()
    with atomic(store.library.root / TAGS_PATH) as scratch:
        rows.to_parquet(scratch, index=False, write_page_checksum=True)


def set_tag(store: Store, recording_ids: Iterable[str], name: str, value: str) -> None:
    """Give some recordings a tag, or with an empty `value` take back the one that they were given so."""
    name, value = snake_case(name), value.strip()
    if name in ("", "source", FOLDER):
        raise InputError(f"A tag cannot be called '{name}'; use a name such as vehicle or driver.")
    # An id stays through a move or a new name, and fits no other source.
    keys = [store.recording(each).first_id for each in recording_ids]
    with _SETTING:
        rows = _stored(store)
        added = pd.DataFrame({"source": sorted(set(keys) - set(rows["source"]))})
        rows = pd.concat([rows, added.assign(**{name: ""})], ignore_index=True).astype("str").fillna("")
        known = {each.casefold(): each for each in rows.loc[~rows["source"].isin(keys), name]}
        rows.loc[rows["source"].isin(keys), name] = known.get(value.casefold(), value)
        save_tags(store, rows)


def tags_by_recording(store: Store) -> dict[str, Tags]:
    """Return each recording's tags by its id. Of several rows, the one that names it most closely counts."""

    def gather() -> dict[str, Tags]:
        table = _Table(_stored(store))
        return {each.id: table.tags_of(each) for each in store.recordings().values()}

    return store.remembered("tags", [LOGS_PATH, TAGS_PATH], gather)


def unused_rows(store: Store) -> list[str]:
    """Return the `source` of each row that fits no recording."""
    table = _Table(rows := _stored(store))
    used = {key for each in store.recordings().values() for key in table.keys_of(each)}
    return [name for name in rows["source"] if _key(name) not in used]


def check_tag(name: str, tags: Mapping[str, Tags], others: Iterable[str] = (FOLDER,)) -> None:
    """Refuse the name of a tag that no source has."""
    known = list(dict.fromkeys([*others, *(each for its in tags.values() for each in its)]))
    if name not in known:
        raise InputError(
            f"Sources go by {', '.join(known)}, and not by '{name}'; `drivecap tags FILE` gives them tags."
        )


def in_words(tags: Tags) -> str:
    """Return tags on one line."""
    return "; ".join(f"{name}={value}" for name, value in tags.items())


def _stored(store: Store) -> pd.DataFrame:
    if not (path := store.library.root / TAGS_PATH).exists():
        return pd.DataFrame({"source": []})
    with reading(path, "run `drivecap tags FILE` again"):
        return checked_parquet(path)


def _key(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./").strip("/").casefold()


class _Table:
    """The rows by the name that they give, so that a long table costs no more than a short one."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._tags: dict[str, Tags] = {}
        for row in rows.to_dict("records"):
            its = self._tags.setdefault(_key(row.pop("source")), {})
            its |= {str(name): value for name, value in row.items() if value}
        self._patterns = [key for key in self._tags if "*" in key or "?" in key]

    def tags_of(self, recording: Recording) -> Tags:
        return {name: value for key in self.keys_of(recording) for name, value in self._tags[key].items()}

    def keys_of(self, recording: Recording) -> list[str]:
        """Return the rows that fit, from the widest folder through the patterns to its own name."""
        if not self._tags:
            return []
        at = recording.locations[0]
        path = PurePosixPath(_key((at.path / at.member).as_posix()))
        folders = [name for folder in reversed(path.parents) for name in _endings(folder)]
        own = [
            *_endings(path.parent / path.stem),
            *_endings(path),
            _key(recording.log_id),
            recording.first_id,
        ]
        patterns = [key for key in self._patterns if any(fnmatchcase(name, key) for name in own)]
        return [key for key in (*folders, *patterns, *own) if key in self._tags]


def _endings(path: PurePosixPath) -> list[str]:
    return ["/".join(path.parts[-count:]) for count in range(1, len(path.parts) + 1)]
