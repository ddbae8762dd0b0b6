"""Putting the captioning pipeline's texts into the index."""

import pandas as pd

from drivecap.captions.settings import BEST_FIRST
from drivecap.clips.logs import Scenes
from drivecap.index.catalog import Database, source_id


def index_captions(database: Database, scenes: Scenes, clips: pd.DataFrame, captions: pd.DataFrame) -> None:
    """Each clip's best caption that has not failed its check, unless its source has changed since."""
    # One that invents a maneuver would make a search for it find the wrong clip.
    sound = captions[captions["verdict"] != "failed"]
    best = sound.sort_values("variant", key=lambda names: names.map(BEST_FIRST.index), kind="stable")
    best = clips.merge(best.drop_duplicates("clip_id")[["clip_id", "text"]], on="clip_id")
    fingerprints = scenes.logs.set_index("log_id")["fingerprint"]
    with database() as sql:
        for log_id, own in best.groupby("log_id"):
            own_id = source_id(database.library, scenes.sources[log_id].path)
            query = "SELECT 1 FROM sources WHERE id = ? AND fingerprint = ?"
            if sql.execute(query, [own_id, fingerprints[log_id]]).fetchone():
                sql.execute("DELETE FROM captions WHERE source_id = ?", [own_id])
                rows = [(own_id, clip.start_s, clip.end_s, clip.text) for clip in own.itertuples()]
                sql.executemany("INSERT INTO captions VALUES (NULL, ?, ?, ?, ?)", rows)
