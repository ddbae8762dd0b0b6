"""What the app's routes share."""

from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Annotated

from fastapi import Depends, Request

from drivecap.app.chat import Chat
from drivecap.app.jobs import Jobs
from drivecap.app.staging import Staging
from drivecap.explanation.explainer import Explainer
from drivecap.library.recordings import Recording
from drivecap.library.store import Store
from drivecap.parameters import Parameters
from drivecap.searching.engine import Searcher


@dataclass(frozen=True)
class State:
    """The library, the models and the running jobs of one server."""

    parameters: Parameters
    searcher: Searcher
    chat: Chat
    jobs: Jobs
    staging: Staging
    explainer: Explainer
    scratch: TemporaryDirectory[str] = field(default_factory=TemporaryDirectory)  # for a read-only library

    @property
    def store(self) -> Store:
        """The library's tables."""
        return self.searcher.store


async def _state(request: Request) -> State:
    return request.app.state.shared


Shared = Annotated[State, Depends(_state)]


def _recording(source_id: str, state: Shared) -> Recording:
    """Look a source up by its id, never by a path, so that only the library's own files can be reached."""
    return state.store.recording(source_id)


NamedRecording = Annotated[Recording, Depends(_recording)]
