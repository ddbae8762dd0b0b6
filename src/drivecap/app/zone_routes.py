"""Routes for a fixed camera's lines and zones."""

from fastapi import APIRouter
from pydantic import Field

from drivecap.app.jobs import BackgroundJob
from drivecap.app.state import NamedRecording, Shared
from drivecap.config import Settings
from drivecap.perception.zones import read_zones, write_zones, zones_file

router = APIRouter(prefix="/api/sources/{source_id}")


class Shape(Settings):
    """A line or a zone, with its points in shares of the picture."""

    name: str = Field(min_length=1, max_length=80)
    points: list[tuple[float, float]] = Field(max_length=100)
    is_zone: bool
    direction_names: dict[str, str] | None = Field(
        default=None, max_length=2, description="A line's, by direction. If left out, it keeps those it has."
    )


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
