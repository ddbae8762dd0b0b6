"""The app's VLM: one model in memory, which gives one answer at a time, or an endpoint."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any, TypeVar

from pydantic import SecretStr

from drivecap.errors import describe
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Vlm, load_vlm
from drivecap.progress import watched_by
from drivecap.searching.asking.answer import Answer

Result = TypeVar("Result")

# A request to an endpoint cannot be interrupted, so one that hangs keeps its thread until it times out.
_MOST_REMOTE_ANSWERS = 32


class Chat:
    """The app's VLM, which works on a thread of its own."""

    def __init__(self, api_key: SecretStr) -> None:
        self._api_key, self._pool = api_key, ThreadPoolExecutor(1)
        self._remote_pool = ThreadPoolExecutor(_MOST_REMOTE_ANSWERS)
        self._loaded: dict[VlmSettings, Vlm] = {}
        self._clients: dict[VlmSettings, Vlm] = {}
        self.progress: tuple[str, float | None] = ("", None)  # of the work that `in_turn` does

    async def lines(self, answering: Callable[[], Answer], is_remote: bool = False) -> AsyncIterator[str]:
        """Yield JSON lines with `text` or `error`, the last with the details. A reader's leaving stops it.

        An answer that `is_remote` comes from an endpoint, and waits for no other.
        """
        loop, abandoned = asyncio.get_running_loop(), Event()
        said: asyncio.Queue[dict[str, Any] | None] = asyncio.Queue()

        def work() -> None:
            try:
                for piece in (answer := answering()).pieces:
                    if abandoned.is_set():
                        return
                    loop.call_soon_threadsafe(said.put_nowait, {"text": piece})
                loop.call_soon_threadsafe(said.put_nowait, {"text": ""} | answer.details())
            except Exception as error:
                loop.call_soon_threadsafe(said.put_nowait, {"error": describe(error)})
            loop.call_soon_threadsafe(said.put_nowait, None)

        waiting = (self._remote_pool if is_remote else self._pool).submit(work)
        try:
            while line := await said.get():
                yield json.dumps(line) + "\n"
        finally:
            abandoned.set()
            waiting.cancel()

    def in_turn(self, work: Callable[[], Result]) -> Result:
        """Do other `work` that calls `model`."""

        def watched() -> Result:
            self.progress = ("Loading the models", None)
            with watched_by(lambda step, share: setattr(self, "progress", (step, share))):
                return work()

        return self._pool.submit(watched).result()

    def model(self, settings: VlmSettings) -> Vlm:
        """Return the VLM for these settings. A local one takes the place of the one loaded before."""
        kept = self._clients if settings.endpoint.url else self._loaded
        if settings not in kept:
            if kept is self._loaded:
                kept.clear()
            kept[settings] = load_vlm(settings, self._api_key)
        return kept[settings]
