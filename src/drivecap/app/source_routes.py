"""One source: watching it, asking about it and labelling it."""

from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field

from drivecap import asking
from drivecap.app.birdseye import birdseye
from drivecap.app.state import Held, Shared
from drivecap.clips.logs import RENDERED
from drivecap.config.settings import Settings
from drivecap.errors import InputError, NotFoundError
from drivecap.index import previews as media
from drivecap.library import notes
from drivecap.query.event_signal import known_kinds
from drivecap.query.moments import KnownEvent, events_between
from drivecap.rendering.thumbnails import jpeg_url

router = APIRouter(prefix="/api/sources/{source_id}")

Text = Annotated[str, Field(max_length=4 * asking.MAX_QUESTION_CHARACTERS)]
Part = Annotated[int, Field(ge=0, lt=10**6)]


class SourceDetail(BaseModel):
    id: str
    name: str
    origin: str
    duration_s: float
    is_log: bool
    unknown_kinds: list[str]
    events: list[KnownEvent]
    plays_as_it_is: bool  # if not, play the parts of its preview
    part_s: float


class Question(Settings):
    question: str = Field(min_length=1, max_length=asking.MAX_QUESTION_CHARACTERS)
    start_s: float | None = None
    end_s: float | None = None
    earlier: list[tuple[Text, Text]] = Field(default=[], description="The questions and answers so far")
    vlm: str | None = None


@router.get("")
def detail(held: Held, state: Shared) -> SourceDetail:
    return SourceDetail(
        id=held.id,
        name=held.name,
        origin=held.origin,
        duration_s=held.duration_s,
        is_log=not held.source.is_video,
        unknown_kinds=list(held.unknown_kinds),
        events=events(held, state),
        plays_as_it_is=media.plays_as_it_is(held),
        part_s=media.PART_S,
    )


@router.get("/events")
def events(held: Held, state: Shared) -> list[KnownEvent]:
    with state.database() as sql:
        return events_between(sql, held.id, 0, held.duration_s + 1)


@router.get("/thumbnail", response_class=Response)
def thumbnail(held: Held, state: Shared, time_s: Annotated[float, Field(ge=0, lt=1e9)] = 0) -> Response:
    picture = media.thumbnail(state.database, held, time_s)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=60"})


@router.get("/video", response_class=FileResponse)
def video(held: Held) -> FileResponse:
    if not media.plays_as_it_is(held):
        raise NotFoundError(f"Browsers cannot play {held.name} as it is; use its preview.")
    return FileResponse(held.source.path, media_type="video/mp4", headers={"Cache-Control": "no-cache"})


@router.get("/preview/{part}", response_class=FileResponse)
def preview(part: Part, held: Held, state: Shared) -> FileResponse:
    """The footage from `part` times `part_s` on, converted to H.264."""
    path = media.preview(state.database.library, held, part)
    return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "no-cache"})


@router.get("/birdseye/{part}")
def from_above(part: Part, held: Held) -> dict[str, Any]:
    return birdseye(held.scene(), part * media.PART_S, (part + 1) * media.PART_S)


@router.get("/explanation")
def explanation(held: Held, state: Shared, time_s: float) -> dict[str, str]:
    """A log's `action` and `justification` then, what they come `by`, and the `overlay` as a data URL."""
    answer = state.explainer.of_scene(held.scene(), time_s)
    return answer.as_json() | {"overlay": jpeg_url(answer.overlay, 640)}


@router.post("/ask", response_class=StreamingResponse)
def ask(body: Question, held: Held, state: Shared) -> StreamingResponse:
    """The answer as it is written: JSON lines, each with `text` or `error`."""
    stretch, footage = asking.stretch_within(held.duration_s, body.start_s, body.end_s), held.footage()
    with state.database() as sql:
        facts = [
            (e.time_s, e.sentence) for e in events_between(sql, held.id, *stretch) if e.verdict != "rejected"
        ]
    settings, is_rendered = state.parameters.ask, held.origin == RENDERED
    lines = state.chat.lines(
        state.parameters.models.vlm(body.vlm or settings.vlm),
        lambda vlm: asking.ask(
            vlm, footage, stretch, facts, is_rendered, body.earlier, body.question, settings
        ),
    )
    return StreamingResponse(lines, media_type="application/x-ndjson")


@router.post("/labels")
def label(body: notes.Label, held: Held, state: Shared) -> list[KnownEvent]:
    """Accept, reject or add an event. Returns the source's events."""
    with state.database() as sql:
        if body.kind not in known_kinds(sql):
            raise InputError(f"'{body.kind}' is not a kind of event.")
    notes.add_label(state.database, held.id, body)
    return events(held, state)


@router.delete("/labels/{label_id}")
def unlabel(label_id: Annotated[int, Field(ge=0, lt=2**62)], held: Held, state: Shared) -> list[KnownEvent]:
    notes.remove_label(state.database, held.id, label_id)
    return events(held, state)
