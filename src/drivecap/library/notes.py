"""What people add: verdicts on events, events of their own, and collections. No run changes these."""

import hashlib
from typing import Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from drivecap.errors import InputError, NotFoundError
from drivecap.files import digest
from drivecap.index.catalog import NOTES, SAME_EVENT_S, Database
from drivecap.index.sources import indexed_source
from drivecap.library.folder import Library
from drivecap.scene import Scene
from drivecap.sources import Source
from drivecap.tables import table

_TELLING_BYTES = 2**20
LABEL_COLUMNS = {
    **dict.fromkeys(("footage", "file_name", "verdict", "kind", "side", "track_id"), "str"),
    "time_s": "float64",
}


class Label(BaseModel):
    """Accepting an event that the detector did not find adds it."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    verdict: Literal["accepted", "rejected"]
    kind: str = Field(min_length=1, max_length=80)
    side: Literal["left", "right", ""] = ""
    track_id: str = Field(default="", max_length=200)
    category: str = Field(default="", max_length=80)
    time_s: float = Field(ge=0)


def add_label(database: Database, source_id: str, label: Label) -> None:
    """It replaces an earlier label on the same event."""
    held = indexed_source(database, source_id)
    if label.time_s > held.duration_s + 0.05:
        raise InputError(f"{held.name} ends at {held.duration_s:.1f} s, before {label.time_s:g} s.")
    values = label.model_dump() | {"footage": held.footage_id, "file_name": held.source.path.name}
    with database() as sql:
        sql.execute(
            "DELETE FROM labels WHERE footage = :footage AND kind = :kind AND side = :side "
            f"AND track_id = :track_id AND abs(time_s - :time_s) <= {SAME_EVENT_S}",
            values,
        )
        sql.execute(f"INSERT INTO labels ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)


def remove_label(database: Database, source_id: str, label_id: int) -> None:
    footage = indexed_source(database, source_id).footage_id
    with database() as sql:
        if not sql.execute("DELETE FROM labels WHERE id = ? AND footage = ?", [label_id, footage]).rowcount:
            raise NotFoundError("There is no such label.")


def read_labels(library: Library) -> pd.DataFrame:
    if not (library.root / NOTES).exists():
        return table([], LABEL_COLUMNS)
    with Database(library)() as sql:
        return table(map(dict, sql.execute("SELECT * FROM labels ORDER BY id")), LABEL_COLUMNS)


def save_moment(database: Database, collection: str, source_id: str, start_s: float, end_s: float) -> None:
    held = indexed_source(database, source_id)
    if not 0 <= start_s < min(end_s, held.duration_s):
        raise InputError(
            f"A moment must start before it ends, within the {held.duration_s:.1f} s of {held.name}."
        )
    with database() as sql:
        values = [collection, held.footage_id, round(start_s, 2), round(min(end_s, held.duration_s), 2)]
        sql.execute("INSERT OR IGNORE INTO saved_moments VALUES (NULL, ?, ?, ?, ?)", values)


def unsave_moment(database: Database, saved_id: int) -> None:
    with database() as sql:
        if not sql.execute("DELETE FROM saved_moments WHERE id = ?", [saved_id]).rowcount:
            raise NotFoundError("There is no such saved moment.")


def collection_sizes(database: Database) -> dict[str, int]:
    with database() as sql:
        saved = "saved_moments m JOIN sources USING (footage)"
        query = f"SELECT collection, count(DISTINCT m.id) FROM {saved} GROUP BY 1"
        return dict(map(tuple, sql.execute(query)))


def footage_id(source: Source, scene: Scene) -> str:
    """Tells a recording from all others, wherever it lies, also once it has grown or its boxes are mended."""
    if scene.poses is not None:
        return digest(source.path.name, scene.poses.translation_m[[0, -1], :2].round().astype(int).tolist())
    with source.path.open("rb") as file:
        return hashlib.sha256(file.read(_TELLING_BYTES)).hexdigest()[:24]
