"""What the index keeps of a source apart from its vectors."""

import re
from dataclasses import dataclass
from typing import Any

from drivecap.clips.logs import origin_of
from drivecap.clips.windows import camera_view
from drivecap.errors import InputError
from drivecap.index.catalog import EVENT_FIELDS
from drivecap.library import notes
from drivecap.maneuvers import DetectionSettings, detect, unknown_kinds
from drivecap.sources import Source


@dataclass(frozen=True)
class Reading:
    origin: str
    duration_s: float
    unknown_kinds: list[str]
    footage_id: str
    events: list[tuple[Any, ...]]  # of EVENT_FIELDS


def read_source(source: Source, camera: str, detection: DetectionSettings) -> Reading:
    if not source.path.exists():
        raise InputError("it is not there; bring it back, or take it out with `drivecap index --remove`")
    if re.search("[\udc80-\udcff]", str(source.path)):
        raise InputError("its name holds bytes that are not text; rename it")
    scene = source.read()
    camera_view(scene, camera)
    events = detect(scene, detection)[list(EVENT_FIELDS)].astype(object)
    return Reading(
        origin_of(scene),
        scene.duration_s,
        sorted(unknown_kinds(scene)),
        notes.footage_id(source, scene),
        list(events.where(events.notna(), None).itertuples(index=False, name=None)),
    )
