"""Routes for the library's statistics: as figures, as charts, and as a page to save."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response

from drivecap.app.state import Shared
from drivecap.config import Settings
from drivecap.library.tags import FOLDER
from drivecap.reports.stats.bars import charts
from drivecap.reports.stats.summary import statistics
from drivecap.reports.stats.tables import headline, tables
from drivecap.searching.filters import Filters
from drivecap.searching.suggestions import kind_names

router = APIRouter(prefix="/api/stats")

Texts = Annotated[list[str], Query(default_factory=list)]


class Footage(Settings):
    """The footage to count, and the tag, `folder` or `source` to compare it by."""

    filters: Filters = Filters()
    by: str = FOLDER


def _footage(sources: Texts, tags: Texts, since: str | None = None, until: str | None = None) -> Filters:
    return Filters.parse({"sources": sources, "tags": tags, "since": since, "until": until})


@router.get("")
def stats(
    state: Shared, footage: Annotated[Filters, Depends(_footage)], by: str | None = None
) -> dict[str, Any]:
    """Return the `figures` of `drivecap stats`, and its `headline` and `tables` as text."""
    figures = statistics(state.searcher.facts(), footage, by=by)
    texts = {title: rows.astype(str).to_dict("split", index=False) for title, rows in tables(figures).items()}
    return {"figures": figures, "headline": headline(figures), "tables": texts}


@router.post("/charts")
def stats_charts(body: Footage, state: Shared) -> dict[str, Any]:
    """Return the `headline`, the `caveats`, and `charts` in which each bar has its search."""
    facts = state.searcher.facts()
    figures = statistics(facts, body.filters, by=body.by)
    made = charts(figures, kind_names(facts.contents), body.by.replace("_", " "))
    return {"headline": headline(figures), "caveats": figures.caveats, "charts": made}


@router.get("/page", response_class=Response)
def stats_page(
    state: Shared, footage: Annotated[Filters, Depends(_footage)], by: str | None = None
) -> Response:
    """Return the statistics as a page with plots, to be saved. For one source it is the trip report."""
    from drivecap.reports.pages.stats_page import render_stats

    page = render_stats(state.searcher.facts(), footage, by=by)
    headers = {"Content-Disposition": 'attachment; filename="statistics.html"'}
    return Response(page, media_type="text/html", headers=headers)


@router.post("/page", response_class=Response)
def filtered_stats_page(body: Footage, state: Shared) -> Response:
    """Return that page for any choice of footage."""
    return stats_page(state, body.filters, body.by)
