"""Routes for what the player shows: footage, road users, the view from above and the explained plan."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field

from drivecap.app.birdseye import birdseye
from drivecap.app.state import NamedRecording, Shared
from drivecap.errors import InputError, NotFoundError
from drivecap.explanation.plans import NoPlanError
from drivecap.explanation.reviewed import rejection_filter
from drivecap.library.cache import Cache
from drivecap.library.perceived_tracks import perceived_scene
from drivecap.maneuvers.language.sentences import noun
from drivecap.rendering.thumbnails import jpeg_url
from drivecap.reports.export.road_users import boxes_of, road_users_between, with_boxes
from drivecap.scene import EGO, STEP_S
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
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
    track_ids: Annotated[tuple[str, ...], Query(max_length=100)] = (),
) -> Response:
    """Return a small picture of that time. The front camera's marks the road users of `track_ids`."""
    playback = Playback(state.store, recording, camera)
    actors = set(track_ids) - {EGO} if playback.camera == FRONT else ()
    boxes_at = partial(boxes_of, state.store, recording, actors) if actors else None
    picture = playback.thumbnail(state.searcher.database, time_s, boxes_at)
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
    """Return each road user's edges in the front camera or the drawn view, by tick, for one part."""
    rows = with_boxes(
        road_users_between(state.store, recording, part * PART_S, (part + 1) * PART_S, as_shown=True)
    )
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
def from_above(part: Part, recording: NamedRecording, state: Shared) -> dict[str, Any]:
    """Return the tracks and the map of one part of a log."""
    return birdseye(
        perceived_scene(recording, Cache(state.store.library)), part * PART_S, (part + 1) * PART_S
    )


@router.get("/explanation")
def explanation(recording: NamedRecording, state: Shared, time_s: float) -> dict[str, str]:
    """Return a log's `action` and `justification`, what they come `by`, and an `overlay` picture.

    A time without a plan, such as the log's last second, gets only a `note` that says why.
    """
    event_filter = rejection_filter(state.searcher.contents().notes.of(recording.id).labels, recording.id)
    scene = perceived_scene(recording, Cache(state.store.library))
    try:
        answer = state.explainer.of_scene(scene, time_s, event_filter=event_filter)
    except NoPlanError as error:
        if scene.ego is None or not 0 <= time_s < scene.duration_s + 1:
            raise InputError(error.cause) from error
        return {"action": "", "justification": "", "note": error.cause}
    return answer.as_json() | {"overlay": jpeg_url(answer.overlay, 640)}
