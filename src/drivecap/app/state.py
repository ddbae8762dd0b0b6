"""What the app's routes share."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from drivecap.app.chat import Chat
from drivecap.app.jobs import Jobs
from drivecap.explanation.explainer import Explainer
from drivecap.index.catalog import Database
from drivecap.index.sources import IndexedSource, indexed_source
from drivecap.parameters import Parameters
from drivecap.query.engine import Searcher


@dataclass(frozen=True)
class State:
    parameters: Parameters
    searcher: Searcher
    chat: Chat
    jobs: Jobs
    explainer: Explainer

    @property
    def database(self) -> Database:
        return self.searcher.database


async def _state(request: Request) -> State:
    return request.app.state.shared


Shared = Annotated[State, Depends(_state)]


def _held(source_id: str, state: Shared) -> IndexedSource:
    """Routes name a source by its id, never by a path, so only the library's own files can be reached."""
    return indexed_source(state.database, source_id)


Held = Annotated[IndexedSource, Depends(_held)]
