"""The Python API as read-only tools of the Model Context Protocol. Assistants read the tools' docstrings."""

import json
from typing import Annotated, Any

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError, UnexpectedToolError
from mcp.types import ToolAnnotations
from pydantic import Field
from pydantic_core import to_jsonable_python

from drivecap import __version__
from drivecap.api import OpenLibrary
from drivecap.errors import InputError
from drivecap.maneuvers.language.things import THINGS
from drivecap.rendering.thumbnails import jpeg
from drivecap.searching.filters import Filters
from drivecap.searching.query.form import Query
from drivecap.searching.results import Sort

MOST_CHARACTERS = 40_000
_FRAME_SIDE_PX = 768
_INSTRUCTIONS = """A library of driving video and logs. The ego is the recording car. Units are meters and \
seconds from a source's start. A measure that is left out is unknown, and one with evidence 'video' is an \
estimate. Check each search's reading and pass on its caveats: what could not be judged may still happen."""

Offset = Annotated[int, Field(ge=0, description="How many to skip, for the next page.")]


class _Server(MCPServer):
    async def call_tool(self, name: str, arguments: dict[str, Any], *rest: Any, **options: Any) -> Any:
        """Call a tool, and tell the assistant of its mistakes, which the SDK would ignore or hide."""
        for tool in await self.list_tools():
            known = tool.input_schema["properties"]
            if tool.name == name and (unknown := sorted(arguments.keys() - known)):
                raise ToolError(f"{name} has no argument '{unknown[0]}'. It takes {list(known)}.")
        try:
            return await super().call_tool(name, arguments, *rest, **options)
        except UnexpectedToolError as error:
            if isinstance(error.__cause__, InputError):
                raise ToolError(error.__cause__.message) from None
            raise


def create_server(library: OpenLibrary) -> MCPServer:
    """Return a server with the tools of one library."""
    server = _Server("drivecap", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    server.middleware[:] = [each for each in server.middleware if "Telemetry" not in type(each).__name__]
    hints = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    tool = server.tool(annotations=hints, structured_output=False)

    @tool
    def search(
        query: str | dict[str, Any] = "",
        filters: Filters | None = None,
        k: Annotated[int, Field(ge=1, le=50)] = 10,
        sort: Sort | None = None,
        similar: bool = False,
    ) -> str:
        """Find moments by words, such as "a truck cuts in closer than 20 m", or by a form (see query_form).

        `total` counts all exact matches, and `similar` adds near misses. With no query, sort="risk" gives the
        riskiest events, and sort="unusual" the rarest moments, each with `why`. The names in filters.sources
        may hold * and ?, and the filters' speeds are the ego's. Words may name a time or a place, such as
        "last week", "on Monday between 7 and 9" or "within 500 m of 51.5, -0.12". sort="time" gives the
        earliest first. A tag is written as "vehicle=van7", and `since` and `until` are dates.
        """
        found = library.search(query, k, sort=sort, similar=similar, **dict(filters or Filters()))
        return _text(found.summary() | {"moments": [each.model_dump(exclude={"path"}) for each in found]})

    @tool
    def query_form() -> str:
        """Get the JSON schema of a typed query, with the things and the kinds of event that it may name."""
        return json.dumps(
            {"schema": Query.model_json_schema(), "things": [*THINGS], "kinds": library.kinds()}
        )

    @tool
    def list_sources(offset: Offset = 0) -> str:
        """List the library's logs and videos."""
        shown = ["log_id", "format", "duration_s", "origin", "start_time", "clock_guess", "tags"]
        logs = library.logs().filter(shown).rename(columns={"log_id": "source"})
        return _text({"total": len(logs), "sources": logs.iloc[offset:].to_dict("records")})

    @tool
    def source_events(source: str, offset: Offset = 0) -> str:
        """Read a source's events in order of time, with the kinds and stretches that cannot be told in it."""
        known = library.source(source)
        return _text(known | {"total": len(known["events"]), "events": known["events"][offset:]})

    @tool
    def statistics(
        sources: tuple[str, ...] = (), by: str | None = None, filters: Filters | None = None
    ) -> str:
        """Get hours, kilometers, and the events' counts, rates and measures, `by` folder, source or a tag.

        Only the filters on sources, tags, times and places apply.
        """
        limits = (filters or Filters()).model_dump(exclude_defaults=True)
        return _text(library.statistics(by, **{"sources": sources} | limits))

    @tool
    def frames(
        source: str,
        times_s: Annotated[list[float], Field(min_length=1, max_length=6)],
        camera: str | None = None,
    ) -> list[str | Image]:
        """See a source at some times, such as a moment's time_s. A `drawn` picture shows only its tracks."""
        shown: list[str | Image] = []
        for time_s in times_s:
            picture = library.frame(source, time_s, camera, _FRAME_SIDE_PX)
            label = _text({"time_s": time_s} | {name: picture.info[name] for name in ("camera", "drawn")})
            shown += [label, Image(data=jpeg(picture, _FRAME_SIDE_PX), format="jpeg")]
        return shown

    return server


def _text(value: Any) -> str:
    """Return JSON whose lists are cut as short as it takes to fit an assistant's context."""
    plain = to_jsonable_python(value, inf_nan_mode="null")
    for most in (200, 100, 50, 30, 20, 10, 5, 2):
        if len(text := json.dumps(_cut(plain, most), ensure_ascii=False)) <= MOST_CHARACTERS:
            return text
    raise InputError("The answer is too long; ask for less.")


def _cut(value: Any, most: int) -> Any:
    if isinstance(value, dict):
        return {name: _cut(each, most) for name, each in value.items() if each is not None}
    if isinstance(value, list):
        rest = [f"{len(value) - most} more after these {most}"] if len(value) > most else []
        return [*(_cut(each, most) for each in value[:most]), *rest]
    return round(value, 4) if isinstance(value, float) else value
