"""A picture of each event: from above where there are measured tracks, and else a frame of the footage."""

from collections.abc import Iterator

import pandas as pd
from PIL import Image

from drivecap.rendering.birdseye import SIZE_PX, draw_event
from drivecap.rendering.tracks import with_boxes
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT


def event_pictures(scene: Scene, events: pd.DataFrame) -> Iterator[Image.Image]:
    """Yield a picture for each row of `events`, which are in order of time."""
    if not (perception := scene.perception):
        yield from (draw_event(scene, event) for event in events.to_dict("records"))
        return
    frames = scene.footage[FRONT].frames(events["time_s"].tolist(), max(SIZE_PX))
    for event, frame in zip(events.to_dict("records"), frames, strict=True):
        if frame:
            boxes = perception.boxes_at(frame[0])
            yield with_boxes(frame[1], boxes[boxes["track_id"] == event["track_id"]], perception.places)
        else:
            yield draw_event(scene, event) if scene.ego else Image.new("RGB", SIZE_PX)
