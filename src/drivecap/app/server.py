"""The FastAPI application and its error handlers."""

from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import SecretStr

from drivecap import __version__
from drivecap.app import (
    library_routes,
    locate_routes,
    map_routes,
    picture_routes,
    search_routes,
    source_routes,
    stats_routes,
    study_routes,
    upload_routes,
    zone_routes,
)
from drivecap.app.chat import Chat
from drivecap.app.guard import Guard
from drivecap.app.jobs import Jobs
from drivecap.app.refusals import in_plain_words
from drivecap.app.staging import Staging
from drivecap.app.state import State
from drivecap.errors import InputError, NotFoundError, stop_with_one_sentence
from drivecap.explanation.explainer import Explainer
from drivecap.files import remove_abandoned_in_library
from drivecap.library.folder import Library
from drivecap.parameters import Parameters
from drivecap.reports.pages.maps import tile_server
from drivecap.reports.pages.templates import template


def create_app(
    library: Library, parameters: Parameters, api_key: SecretStr, token: str | None = None
) -> FastAPI:
    """Return the app for one library. With a `token`, every request must carry it."""
    remove_abandoned_in_library(library.root)
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(title="drivecap", version=__version__, docs_url=None, redoc_url=None)
    searcher = parameters.searcher(library, api_key)
    explainer = Explainer(library.root, parameters.explanation, parameters.detection)
    jobs = Jobs(searcher, parameters)
    staging = Staging(searcher.store, jobs, parameters)
    app.state.shared = State(parameters, searcher, Chat(api_key), jobs, staging, explainer)
    for routes in (
        library_routes,
        locate_routes,
        map_routes,
        picture_routes,
        search_routes,
        source_routes,
        stats_routes,
        study_routes,
        upload_routes,
        zone_routes,
    ):
        app.include_router(routes.router)
    page = template("index.html", "drivecap.app", "templates").render()
    app.add_api_route("/", lambda: HTMLResponse(page), include_in_schema=False)
    app.mount("/", StaticFiles(directory=Path(__file__).with_name("static")))
    app.add_middleware(
        Guard,
        token=token,
        max_upload_mb=parameters.app.max_upload_mb,
        tile_server=tile_server(parameters.app.tiles),
    )

    @app.exception_handler(InputError)
    async def mistake(_: Request, error: InputError) -> JSONResponse:
        return _refusal(error.message, 404 if isinstance(error, NotFoundError) else 400)

    @app.exception_handler(OSError)
    async def fault_of_the_disk(request: Request, error: OSError) -> JSONResponse:
        try:
            stop_with_one_sentence(error)
        except InputError as explained:
            return await mistake(request, explained)
        raise error

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        return _refusal(in_plain_words(error.errors()[0]), 422)

    return app


def _refusal(sentence: str, status: int) -> JSONResponse:
    # The sentence may quote half of a surrogate pair, which UTF-8 cannot hold.
    return JSONResponse({"detail": sentence.encode(errors="replace").decode()}, status)
