"""Routes to describe, question and label one source."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from drivecap.app.state import NamedRecording, Shared
from drivecap.config import Settings
from drivecap.errors import InputError
from drivecap.library import notes
from drivecap.library.cache import Cache
from drivecap.library.contents import Contents
from drivecap.library.perceived_tracks import mount_of, perceived_tracks
from drivecap.library.reviews import ACCEPTED, ADDED, SAME_EVENT_S
from drivecap.library.speed_profile import SpeedProfile, speed_profile
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.roadside.zones import LINE_CROSSING, ZONE_VISIT
from drivecap.scene.scene import FRONT
from drivecap.searching.asking import answering
from drivecap.searching.asking.answer import Subject
from drivecap.searching.asking.frames import stretch_within
from drivecap.searching.asking.questions import MAX_QUESTION_CHARACTERS
from drivecap.searching.index.previews import PART_S, Playback
from drivecap.searching.moments import KnownEvent, events_between

router = APIRouter(prefix="/api/sources/{source_id}")


Text = Annotated[str, Field(max_length=4 * MAX_QUESTION_CHARACTERS)]
Seconds = Annotated[float, Field(ge=0, lt=1e9)]


class EventPlace(BaseModel):
    """A zone, or one way over a line, as a label names it."""

    name: str
    side: str = ""
    words: str


class SourceDetail(BaseModel):
    """All that the player needs to know of a source."""

    id: str
    name: str
    origin: str
    duration_s: float
    start_time: str  # ISO 8601, or empty if unknown
    clock_guess: str  # what that was guessed from, unless it is sure
    speed: SpeedProfile
    is_log: bool
    is_fixed_camera: bool
    unknown_kinds: list[str]
    unknown_reasons: dict[str, str]  # for each of those kinds
    unknown_stretches: list[UnknownStretch]
    events: list[KnownEvent]
    places: dict[str, list[EventPlace]]  # for each kind that needs one
    plays_as_it_is: bool  # if not, play the parts of its preview
    part_s: float
    camera: str  # its main one
    cameras: list[str]  # all that can be played
    filmed_s: list[tuple[float, float]]  # the stretches between its long gaps
    others_filmed_s: dict[str, list[tuple[float, float]]]  # the same for each other camera


class Question(Settings):
    """A question about a stretch of a source."""

    question: str = Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)
    start_s: float | None = None
    end_s: float | None = None
    earlier: list[tuple[Text, Text]] = Field(default=[], description="The questions and answers so far")
    event: tuple[Text, float] | None = Field(default=None, description="The chosen event's track and time")
    vlm: str | None = None
    camera: str | None = None


@router.get("")
def detail(recording: NamedRecording, state: Shared) -> SourceDetail:
    """Describe a source, with its events."""
    contents = state.searcher.contents()
    playback = Playback(state.store, recording)
    cameras = playback.cameras()
    return SourceDetail(
        id=recording.id,
        name=recording.log_id,
        origin=recording.origin,
        duration_s=recording.duration_s,
        start_time=recording.start_time,
        clock_guess=recording.clock_guess,
        speed=speed_profile(state.store, recording),
        is_log=not recording.source.is_video or recording.scene().ego is not None,
        is_fixed_camera=mount_of(recording, Cache(state.store.library)) == "fixed",
        unknown_kinds=sorted(contents.unknown_kinds(recording.id)),
        unknown_reasons=contents.unknown_kinds(recording.id),
        unknown_stretches=contents.unknown_stretches(recording.id),
        events=events(recording, state),
        places=_places(contents, recording.id),
        plays_as_it_is=playback.playable_file() is not None,
        part_s=PART_S,
        camera=playback.camera,
        cameras=cameras,
        filmed_s=playback.filmed_stretches(),
        others_filmed_s={
            name: Playback(state.store, recording, name).filmed_stretches()
            for name in cameras
            if name != playback.camera
        },
    )


@router.get("/speed")
def speed(recording: NamedRecording, state: Shared, start_s: Seconds, end_s: Seconds) -> SpeedProfile:
    """Return the ego's speed in a stretch, which is finer than that in a long source's detail."""
    return speed_profile(state.store, recording, start_s, end_s)


def _places(contents: Contents, recording_id: str) -> dict[str, list[EventPlace]]:
    ways = [
        EventPlace(name=line, side=side, words=f"{line}, {way.words}")
        for line, its in contents.ways(recording_id).items()
        for side, way in its.items()
    ]
    places = contents.detection_details(recording_id).get("places", ())
    zones = [EventPlace(name=name, words=name) for name, is_zone in places if is_zone]
    return {LINE_CROSSING.name: ways, ZONE_VISIT.name: zones}


@router.get("/events")
def events(recording: NamedRecording, state: Shared) -> list[KnownEvent]:
    """List a source's events, rejected ones included."""
    return events_between(
        state.searcher.contents().of(recording.id), recording.id, 0, recording.duration_s + 1
    )


@router.post("/ask", response_class=StreamingResponse)
def ask(body: Question, recording: NamedRecording, state: Shared) -> StreamingResponse:
    """Stream the answer as JSON lines with `text` or `error`. The last adds `value`, `by` and `moments`."""
    vlm = state.parameters.models.vlm(body.vlm or state.parameters.ask.vlm)
    settings = state.parameters.ask.for_model(vlm)
    playback = Playback(state.store, recording, body.camera)
    subject = Subject(
        state.searcher.facts(),
        recording,
        stretch_within(recording.duration_s, body.start_s, body.end_s),
        perceived_tracks(recording, Cache(state.store.library)),
        playback.footage,
        playback.camera == FRONT,
        body.event,
        state.parameters.captioning.appearance_encoder,
    )
    model = partial(state.chat.model, vlm)
    answer = partial(answering.ask, subject, body.question, body.earlier, model, settings)
    lines = state.chat.lines(answer, is_remote=bool(vlm.endpoint.url))
    return StreamingResponse(lines, media_type="application/x-ndjson")


@router.post("/labels")
def label(body: notes.Label, recording: NamedRecording, state: Shared) -> list[KnownEvent]:
    """Accept, reject or add an event, and return the source's events."""
    contents = state.searcher.contents()
    if body.kind not in contents.of(recording.id).kinds and body.kind not in contents.kinds:
        raise InputError(f"'{body.kind}' is not a kind of event.")
    if body.verdict == ADDED:
        alike = [event for event in events(recording, state) if event.kind == body.kind]
        # One with no neighbor can still become a verdict on an event that a later detector finds there.
        if all(abs(event.time_s - body.time_s) > SAME_EVENT_S for event in alike):
            body = body.model_copy(update={"verdict": ACCEPTED})
    notes.add_label(state.store, recording.id, body)
    return events(recording, state)


@router.delete("/labels/{label_id}")
def unlabel(
    label_id: Annotated[int, Field(ge=0, lt=2**62)], recording: NamedRecording, state: Shared
) -> list[KnownEvent]:
    """Delete a label, and return the source's events."""
    notes.remove_label(state.store, recording.id, label_id)
    return events(recording, state)
