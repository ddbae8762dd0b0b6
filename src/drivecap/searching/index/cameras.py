"""Which of a recording's cameras the index holds, and which one is shown when nothing names another."""

from collections.abc import Mapping
from typing import Any

from drivecap.library.recordings import Recording
from drivecap.library.schemas import INDEX_TABLE
from drivecap.library.store import Store
from drivecap.scene.scene import FRONT

# What the indexer notes for a recording: `camera` is its `clips.camera`, `cameras` its `index.cameras`, and
# `footage` lists its cameras that have pictures, if that had to be looked up.
Choices = Mapping[str, Any]


def scene_camera(typed: str) -> str:
    """Return the name under which scenes have the camera that a user typed. `front` is short for one."""
    return FRONT if typed == "front" else typed


def has_regions(recording: Recording, regions: str) -> bool:
    """Return whether parts of a recording's frames are embedded under this value of `index.regions`."""
    return regions == "all" or (regions == "videos" and recording.source.is_video)


def needs_footage_list(recording: Recording, choices: Choices) -> bool:
    """Return whether the cameras to index depend on which ones the recording has."""
    return recording.source.is_video or choices.get("cameras") is not None


def indexed_cameras(recording: Recording, choices: Choices) -> list[str]:
    """Return the cameras that are to be searchable. A log may lack them, and its indexing then fails."""
    is_video = recording.source.is_video
    footage = choices.get("footage")
    wanted = choices.get("cameras")
    if not (footage and needs_footage_list(recording, choices)):
        return [FRONT if is_video else choices.get("camera", FRONT)]
    if wanted in (None, "all"):
        return list(footage)
    return [name for name in wanted if name in footage] or list(footage if is_video else wanted[:1])


def main_camera(recording: Recording, choices: Choices) -> str:
    """Return the recording's `clips.camera` if that is indexed, and otherwise the first camera that is."""
    cameras = indexed_cameras(recording, choices)
    return next((name for name in (choices.get("camera"), FRONT) if name in cameras), cameras[0])


def shown_camera(store: Store, recording: Recording) -> str:
    """Return the camera that shows a recording's events, and any moment that no picture matched."""
    indexed = store.progress(INDEX_TABLE).get(recording.id)
    return main_camera(recording, indexed.details if indexed else {})
