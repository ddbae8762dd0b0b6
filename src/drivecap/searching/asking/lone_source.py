"""This module gives the facts of a source that is in no library, by keeping them in a scratch one."""

from pathlib import Path

from drivecap.captions.clips.windows import camera_view
from drivecap.library.contents import contents_of
from drivecap.library.events import detection_details
from drivecap.library.folder import Library
from drivecap.library.jobs import DONE, Progress, StageResult
from drivecap.library.perceived_rows import perceived_rows
from drivecap.library.recordings import Location, Recording, origin_of
from drivecap.library.schemas import EVENTS
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings, user_wordings
from drivecap.maneuvers.windows import examine_during, is_short
from drivecap.scene import Scene
from drivecap.scene.scene import FRONT
from drivecap.searching.asking.answer import Subject
from drivecap.searching.facts.matches import Facts
from drivecap.searching.index.road_users import store_scene_states
from drivecap.sources import Source

# Speeds, and what lasts, need a little of the time around the stretch.
_MARGIN_S = 15.0
_ID = "source"


def subject_of(
    source: Source,
    scene: Scene,
    stretch_s: tuple[float, float],
    camera: str,
    detection: DetectionSettings,
    scratch: Path,
) -> Subject:
    """Return a stretch of a scene as the subject of questions, while the folder `scratch` lasts."""
    name = scene.log_id
    recording = Recording(
        _ID, name, (Location.of(source),), "", _ID, name, scene.duration_s, origin_of(scene)
    )
    store = Store(Library.open(scratch))
    store.save_recordings([recording])
    findings = examine_during(scene, detection.model_copy(update={"viewpoint": None}), *stretch_s)
    details = detection_details(scene, findings) | {"wordings": user_wordings(detection), "recording_id": _ID}
    events = findings.events.assign(log_id=name, picture="", recording_id=_ID)
    store.save(EVENTS, StageResult(events, {_ID: Progress(DONE, _ID, details)}))
    near = scene if is_short(scene) else scene.window(stretch_s[0] - _MARGIN_S, stretch_s[1] + _MARGIN_S)
    store_scene_states(recording, near, store)
    footage = camera_view(scene, camera)[0]
    is_front = footage is scene.footage.get(FRONT, footage)
    return Subject(
        Facts(contents_of(store)), recording, stretch_s, perceived_rows(scene), lambda: footage, is_front
    )
