"""The facts of a source that is in no library, kept in a scratch one."""

from pathlib import Path

from drivecap.captions.clips.windows import camera_view
from drivecap.library.contents import contents_of
from drivecap.library.ingest import ingest_stretch
from drivecap.library.opening import open_or_start
from drivecap.library.perceived_tracks import perceived_rows
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.scene import Scene
from drivecap.scene.gaps import FilmedOnly
from drivecap.scene.scene import FRONT
from drivecap.searching.asking.answer import Subject
from drivecap.searching.facts.matches import Facts
from drivecap.sources import Source


def subject_of(
    source: Source,
    scene: Scene,
    stretch_s: tuple[float, float],
    camera: str,
    detection: DetectionSettings,
    scratch: Path,
) -> Subject:
    """Return a stretch of a scene as the subject of questions, while the folder `scratch` lasts."""
    store = Store(open_or_start(scratch))
    recording = ingest_stretch(source, scene, stretch_s, detection, store)
    footage = camera_view(scene, camera)[0]
    is_front = footage is scene.footage.get(FRONT, footage)
    filmed = FilmedOnly(footage, scene.duration_s)
    return Subject(
        Facts(contents_of(store)), recording, stretch_s, perceived_rows(scene), lambda: filmed, is_front
    )
