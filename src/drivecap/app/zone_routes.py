"""Routes for a fixed camera's lines, zones and ground points."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter
from pydantic import Field

from drivecap.app.jobs import BackgroundJob
from drivecap.app.state import NamedRecording, Shared, State
from drivecap.config import Settings
from drivecap.library.cameras import camera_files
from drivecap.library.recordings import Recording
from drivecap.perception.ground_points import Distance, GroundPoint
from drivecap.perception.zones import read_ground, read_zones, write_ground, write_zones, zones_file
from drivecap.reports.traffic.ground_fit import GroundFit, ground_fit
from drivecap.reports.traffic.passages import Passages, passages
from drivecap.sources import Source

router = APIRouter(prefix="/api/sources/{source_id}")


class Shape(Settings):
    """A line or a zone, with its points in shares of the picture."""

    name: str = Field(min_length=1, max_length=80)
    points: list[tuple[float, float]] = Field(max_length=100)
    is_zone: bool
    direction_names: dict[str, str] | None = Field(
        default=None, max_length=2, description="A line's, by direction. If left out, it keeps those it has."
    )


class Ground(Settings):
    """A zones file's ground points, in shares of the picture. With none, the camera is not calibrated."""

    ground: dict[str, GroundPoint] = Field(default={}, max_length=30)
    distances: list[Distance] = Field(default=[], max_length=100)

    @property
    def entries(self) -> dict[str, Any]:
        """The same as plain data."""
        return self.model_dump(mode="json", exclude_none=True)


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
    """Write the lines and zones beside each of the camera's consecutive files, and detect again."""
    names = {each.name.strip(): each.direction_names for each in body if each.direction_names is not None}
    shapes = [(each.name, each.points, each.is_zone) for each in body]
    return _rewrite(partial(write_zones, shapes=shapes, direction_names=names), recording, state)


@router.get("/passages")
def list_passages(recording: NamedRecording, state: Shared) -> Passages:
    """Tell when road users cross each line and enter each zone, less the events that were rejected."""
    return passages(state.searcher.contents().of(recording.id), recording)


@router.post("/passages", status_code=202)
def count_again(recording: NamedRecording, state: Shared) -> BackgroundJob:
    """Find the events of each of the camera's consecutive files, by the zones file as it is now."""
    return state.jobs.start("camera", recording.id, recording.log_id)


@router.get("/ground", response_model_exclude_none=True)
def ground(recording: NamedRecording) -> Ground:
    """Return a fixed camera's ground points."""
    return Ground(**read_ground(zones_file(recording.source)))


@router.post("/ground/fit")
def fit(body: Ground, recording: NamedRecording) -> GroundFit:
    """Tell how well ground points fit, without saving them."""
    return ground_fit(body.entries, recording)


@router.put("/ground", status_code=202)
def replace_ground(body: Ground, recording: NamedRecording, state: Shared) -> BackgroundJob:
    """Write the ground points beside each of the camera's consecutive files, and detect again."""
    return _rewrite(partial(write_ground, ground=body.entries), recording, state)


def _rewrite(write: Callable[[Source], None], recording: Recording, state: State) -> BackgroundJob:
    state.store.library.check_writable()
    for each in camera_files(recording, state.store):
        write(each.source)
    return count_again(recording, state)
