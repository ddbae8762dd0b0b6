"""The direction in which a search's example pictures and moments point."""

from collections.abc import Mapping
from sqlite3 import Row

import numpy as np

from drivecap.library.recordings import Recording
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.typical import unit
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.results import Example, Search


def example_vector(
    index: PictureIndex, model: Row, search: Search, recordings: Mapping[str, Recording]
) -> np.ndarray | None:
    """Return the unit vector to look up for a search's examples, or None if none of them has a vector."""

    def frames_of(example: Example) -> np.ndarray:
        camera = example.camera or shown_camera(index.store, recordings[example.recording_id])
        return index.read(model, lambda table: table.vectors_of(*example[:3], camera))

    examples = [index.encoder_of(model).pictures(search.pictures)] if search.pictures else []
    examples += filter(len, map(frames_of, search.like))
    return unit(np.concatenate(examples).mean(axis=0)) if examples else None
