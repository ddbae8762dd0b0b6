"""What the player draws on a source's picture: its road users, and its lines and zones."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from drivecap.app.jobs import BackgroundJob
from drivecap.app.source_routes import Part
from drivecap.app.state import NamedRecording, Shared
from drivecap.config import Settings
from drivecap.maneuvers.language.sentences import noun
from drivecap.perception.zones import read_zones, write_zones, zones_file
from drivecap.reports.export.road_users import road_users_between, with_boxes
from drivecap.scene import STEP_S
from drivecap.scene.perception import EDGES
from drivecap.scene.tracks import ROAD_USERS
from drivecap.searching.index.previews import PART_S

router = APIRouter(prefix="/api/sources/{source_id}")


class Shape(Settings):
    """A line or a zone, with its points in shares of the picture."""

    name: str = Field(min_length=1, max_length=80)
    points: list[tuple[float, float]] = Field(max_length=100)
    is_zone: bool
    direction_names: dict[str, str] | None = Field(
        default=None, max_length=2, description="A line's, by direction. If left out, it keeps those it has."
    )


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


@router.get("/zones", response_model_exclude_none=True)
def zones(recording: NamedRecording) -> list[Shape]:
    """List a fixed camera's lines and zones."""
    places = read_zones(zones_file(recording.source))
    return [
        Shape(
            name=each.name,
            points=each.points.tolist(),
            is_zone=each.is_zone,
            direction_names=dict(each.direction_names) or None,
        )
        for each in places
    ]


@router.put("/zones", status_code=202)
def replace_zones(body: list[Shape], recording: NamedRecording, state: Shared) -> BackgroundJob:
    """Write the video's own file of lines and zones, beside it, and find its events again."""
    state.store.library.check_writable()
    names = {each.name.strip(): each.direction_names for each in body if each.direction_names is not None}
    write_zones(recording.source, [(each.name, each.points, each.is_zone) for each in body], names)
    return state.jobs.start("source", recording.id, recording.log_id)
