"""Routes for the traffic study of a source's camera."""

from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import HTMLResponse, Response

from drivecap.app.guard import POLICY_HEADER, REPORT_POLICY
from drivecap.app.state import NamedRecording, Shared
from drivecap.reports.traffic.counts import QUARTER_HOUR_S, check_interval, count_table
from drivecap.reports.traffic.reviewed import reviewed_study
from drivecap.reports.traffic.study import Study
from drivecap.reports.traffic.summary import StudySummary, summarize
from drivecap.tables import for_spreadsheets

router = APIRouter(prefix="/api/sources/{source_id}")


def _interval(every_s: float = QUARTER_HOUR_S) -> float:
    check_interval(every_s)
    return every_s


def _study(recording: NamedRecording, state: Shared) -> Study:
    return reviewed_study(state.searcher.contents(), recording, state.parameters.detection)


Interval = Annotated[float, Depends(_interval)]
CameraStudy = Annotated[Study, Depends(_study)]


@router.get("/study")
def summary(every_s: Interval, study: CameraStudy) -> StudySummary:
    """Count the movements by category and interval, in all of the camera's consecutive files."""
    return summarize(study, every_s)


@router.get("/study.csv", response_class=Response)
def counts(every_s: Interval, study: CameraStudy) -> Response:
    """Return the counts as `drivecap traffic` writes them."""
    return Response(for_spreadsheets(count_table(study, every_s)).to_csv(index=False), media_type="text/csv")


@router.get("/study.html", response_class=HTMLResponse)
def page(every_s: Interval, study: CameraStudy) -> HTMLResponse:
    """Return the whole study as a page that needs no other file."""
    from drivecap.reports.pages.traffic_page import render_traffic  # Matplotlib is slow to import.

    return HTMLResponse(render_traffic([study], every_s), headers={POLICY_HEADER: REPORT_POLICY})
