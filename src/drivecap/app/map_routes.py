"""The route that lays moments out on a map."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from drivecap.app.state import Shared
from drivecap.config import Settings
from drivecap.reports.pages.maps import Map, Pin, map_of
from drivecap.reports.stats.comparison import group_names
from drivecap.searching.coverage import Coverage
from drivecap.searching.engine import MAX_RESULTS
from drivecap.searching.filters import Filters
from drivecap.searching.query.form import Query

router = APIRouter(prefix="/api")


class Place(BaseModel):
    """Where a moment is, and the `label` of its pin."""

    source_id: str
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    label: str = Field(default="", max_length=3)


class MapRequest(Settings):
    """The places to show with their routes, as far as the filters cover those, colored `by` a tag."""

    places: list[Place] = Field(min_length=1, max_length=MAX_RESULTS)
    filters: Filters = Filters()
    by: str | None = None
    width: int = Field(default=1200, ge=100, le=8000)
    height: int = Field(default=640, ge=100, le=8000)


@router.post("/map")
def lay_out(body: MapRequest, state: Shared) -> Map | None:
    """Return the routes, and a pin for each place, in pixels."""
    contents = state.searcher.contents()
    ids = [state.store.recording(each.source_id).id for each in body.places]
    groups = group_names(contents, ids, body.by)
    filters = body.filters.model_copy(update={"sources": tuple(groups)})
    spans = Coverage(contents, filters, filters.applied_to(Query())).spans
    pins = [Pin(it.latitude, it.longitude, groups[it.source_id], "", 0, it.label) for it in body.places]
    return map_of(contents, spans, groups, pins, state.parameters.app.tiles, (body.width, body.height))
