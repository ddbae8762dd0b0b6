"""What a search's example pictures and marked moments point to: a direction, and a kind of event."""

from collections.abc import Mapping
from sqlite3 import Row

import numpy as np

from drivecap.library.contents import Contents
from drivecap.library.recordings import Recording
from drivecap.library.reviews import REJECTED
from drivecap.scene.directions import DIRECTION_WORDS
from drivecap.searching.event_sentence import way_of
from drivecap.searching.index.cameras import shown_camera
from drivecap.searching.index.typical import unit
from drivecap.searching.query.form import InEvent, Query
from drivecap.searching.ranking.feedback import Discriminant
from drivecap.searching.ranking.picture_index import PictureIndex
from drivecap.searching.ranking.stored_vectors import StoredFrames
from drivecap.searching.results import Example, Search

# Beside the unit vector of a text. Pictures resemble each other far more than any text, and would drown it.
EXAMPLES_WEIGHT = 0.25
_SAMPLE_ROWS = 2048


def example_vector(
    index: PictureIndex, model: Row, search: Search, recordings: Mapping[str, Recording]
) -> np.ndarray | None:
    """Return the unit vector to look up for a search's examples, or None if none of them has a vector.

    Pictures and one right moment give their mean. Further marks give a discriminant, whose products with
    frames only rank them, and are no cosines between pictures.
    """
    right = list(index.encoder_of(model).pictures(search.pictures)) if search.pictures else []
    wrong: list[np.ndarray] = []
    for example in search.like:
        if len(frames := _frames_of(example, index, model, recordings)):
            (right if example.is_right else wrong).append(frames.mean(axis=0))
    if (wrong or len(search.like) > 1) and (discriminant := _discriminant(index, model)):
        direction = discriminant.direction(np.array(right), np.array(wrong))
        if direction is not None:
            return direction
    return unit(np.mean(right, axis=0)) if right else None


def example_events(search: Search, contents: Contents) -> list[Query]:
    """Return a query for the event that the right moments have in common and no wrong one has, if any."""
    right = [_events_of(each, contents) for each in search.like if each.is_right]
    wrong = {event for each in search.like if not each.is_right for event in _events_of(each, contents)}
    for kind, way in right[0] if right else ():
        if (kind, way) not in wrong and all((kind, way) in events for events in right):
            field = "direction" if way in DIRECTION_WORDS else "side"
            return [Query(find=InEvent.model_validate({"kinds": [kind], field: way}))]
    return []


def _events_of(example: Example, contents: Contents) -> list[tuple[str, str | None]]:
    """Return each event's kind with its direction or side and then without, from the middle outward."""
    events = (each for each in contents.events_between(*example[:3]) if each["verdict"] != REJECTED)
    ordered = sorted(events, key=lambda event: abs(2 * event["time_s"] - example.start_s - example.end_s))
    return [(it["kind"], way) for it in ordered for way in (way_of(it).direction or it["side"] or None, None)]


def _frames_of(
    example: Example, index: PictureIndex, model: Row, recordings: Mapping[str, Recording]
) -> np.ndarray:
    camera = example.camera or shown_camera(index.store, recordings[example.recording_id])
    return index.read(model, lambda table: table.vectors_of(*example[:3], camera))


def _discriminant(index: PictureIndex, model: Row) -> Discriminant | None:
    frames = StoredFrames(index, model)

    def fit() -> Discriminant | None:
        _, sample = frames.sample(_SAMPLE_ROWS)
        return Discriminant(sample) if len(sample) else None

    return index.store.remembered(("discriminant", model["key"]), [], fit, also=frames.entries)
