"""Routes for what the player shows: footage, road users, the view from above and the explained plan."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import Field

from drivecap.app.birdseye import birdseye
from drivecap.app.state import NamedRecording, Shared
from drivecap.errors import NotFoundError
from drivecap.explanation.reviewed import rejection_filter
from drivecap.maneuvers.language.sentences import noun
from drivecap.rendering.thumbnails import jpeg_url
from drivecap.reports.export.road_users import road_users_between, with_boxes
from drivecap.scene import STEP_S
from drivecap.scene.perception import EDGES
from drivecap.scene.tracks import ROAD_USERS
from drivecap.searching.index.previews import PART_S, Playback

router = APIRouter(prefix="/api/sources/{source_id}")


Part = Annotated[int, Field(ge=0, lt=10**6)]


@router.get("/thumbnail", response_class=Response)
def thumbnail(
    recording: NamedRecording,
    state: Shared,
    time_s: Annotated[float, Field(ge=0, lt=1e9)] = 0,
    camera: str | None = None,
) -> Response:
    """Return a small picture of that time."""
    picture = Playback(state.store, recording, camera).thumbnail(state.searcher.database, time_s)
    return Response(picture, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=60"})


@router.get("/video", response_class=FileResponse)
def video(recording: NamedRecording, state: Shared) -> FileResponse:
    """Return a video's own file, if browsers can play it."""
    if not (path := Playback(state.store, recording).playable_file()):
        raise NotFoundError(f"Browsers cannot play {recording.log_id} as it is; use its preview.")
    return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "no-cache"})


@router.get("/preview/{part}", response_class=FileResponse)
def preview(part: Part, recording: NamedRecording, state: Shared, camera: str | None = None) -> FileResponse:
    """Return the footage from `part` times `part_s` on, converted to H.264."""
    path = Playback(state.store, recording, camera).preview(part, Path(state.scratch.name))
    return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "no-cache"})


@router.get("/boxes/{part}")
def boxes(part: Part, recording: NamedRecording, state: Shared) -> dict[str, Any]:
    """Return each road user's edges in the front camera, by tick, for one part of a source."""
    rows = with_boxes(road_users_between(state.store, recording, part * PART_S, (part + 1) * PART_S))
    tracks = [
        {
            "id": str(track_id),
            "noun": noun(its["category"].iloc[0]),
            "boxes": dict(zip(its["tick"].tolist(), its[EDGES].round(3).to_numpy().tolist(), strict=True)),
        }
        for track_id, its in rows[rows["category"].isin(ROAD_USERS)].groupby("track_id")
    ]
    return {"step_s": STEP_S, "tracks": tracks}


@router.get("/birdseye/{part}")
def from_above(part: Part, recording: NamedRecording) -> dict[str, Any]:
    """Return the tracks and the map of one part of a log."""
    return birdseye(recording.scene(), part * PART_S, (part + 1) * PART_S)


@router.get("/explanation")
def explanation(recording: NamedRecording, state: Shared, time_s: float) -> dict[str, str]:
    """Return a log's `action` and `justification`, what they come `by`, and an `overlay` picture."""
    event_filter = rejection_filter(state.searcher.contents().notes.of(recording.id).labels, recording.id)
    answer = state.explainer.of_scene(recording.scene(), time_s, event_filter=event_filter)
    return answer.as_json() | {"overlay": jpeg_url(answer.overlay, 640)}
