"""The library's sources as rows for people to browse."""

from collections.abc import Callable
from typing import Literal

from pydantic import BaseModel

from drivecap.library.contents import Contents
from drivecap.library.recordings import RENDERED, Recording
from drivecap.library.schemas import EVENTS, LOGS_PATH, PROGRESS_PATH
from drivecap.library.tags import TAGS_PATH
from drivecap.library.uploads import upload_folder
from drivecap.searching.index.cameras import shown_camera

Order = Literal["name", "date", "length", "events", "risk"]

_VIDEOS = {"fixed": "Fixed camera", "vehicle": "Dashcam"}


class ListedSource(BaseModel):
    """One log or video of the library. `events` is None until detection has run on it."""

    id: str
    name: str
    type: str
    origin: str
    duration_s: float
    folder: str
    is_upload: bool
    clock_time: str | None
    clock_guess: str | None
    tags: dict[str, str]
    events: int | None
    risk: float | None = None  # the highest of its events
    camera: str = ""  # its main one

    @property
    def words(self) -> str:
        """All that it can be found by."""
        return " ".join([self.name, self.folder, self.type, self.clock_time or "", *self.tags.values()])


def listed_sources(contents: Contents) -> list[ListedSource]:
    """Return the sources by name, without what `page_of` adds for the few that are shown."""
    store, detections = contents.store, contents.store.progress(EVENTS.name)

    def described(recording: Recording) -> ListedSource:
        detection = detections.get(recording.id)
        folder, upload = recording.source.path.parent, upload_folder(recording.source.path, store.library)
        return ListedSource(
            id=recording.id,
            name=recording.log_id,
            type=_type_of(recording, detection.details.get("mount", "") if detection else ""),
            origin=recording.origin,
            duration_s=recording.duration_s,
            folder=str(upload.parent if folder == upload else folder),
            is_upload=upload is not None,
            clock_time=recording.start_time or None,
            clock_guess=recording.clock_guess or None,
            tags=contents.tags[recording.id],
            events=0 if detection else None,
        )

    def gather() -> list[ListedSource]:
        return sorted(map(described, contents.recordings.values()), key=lambda each: each.name)

    return store.remembered("listed sources", [LOGS_PATH, PROGRESS_PATH, TAGS_PATH], gather)


def page_of(sources: list[ListedSource], contents: Contents, order: Order, part: slice) -> list[ListedSource]:
    """Return a part of the sources, with their cameras and their events' numbers. The most come first."""
    # Each label makes the page ask for the library with no sources.
    if not sources[part]:
        return []
    risks = contents.standing_events.groupby("recording_id")["risk"]
    counts, highest = risks.size().to_dict(), risks.max().to_dict()
    keys: dict[Order, Callable[[ListedSource], float | str]] = {
        "date": lambda each: each.clock_time or "",
        "length": lambda each: each.duration_s,
        "events": lambda each: counts.get(each.id, 0),
        "risk": lambda each: highest.get(each.id, 0),
    }
    ordered = sorted(sources, key=keys[order], reverse=True) if order in keys else sources
    return [
        each.model_copy(
            update={
                "events": counts.get(each.id, each.events),
                "risk": highest.get(each.id),
                "camera": shown_camera(contents.store, contents.recordings[each.id]),
            }
        )
        for each in ordered[part]
    ]


def _type_of(recording: Recording, mount: str) -> str:
    if recording.source.is_video:
        return _VIDEOS.get(mount, "Video")
    return "Log" if recording.origin == RENDERED else "Log with video"
