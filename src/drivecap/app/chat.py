"""The app's VLM: one model in memory, and one answer at a time."""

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


class Chat:
    """The app's VLM, which works on a thread of its own."""

    def __init__(self, api_key: SecretStr) -> None:
        self._api_key, self._pool = api_key, ThreadPoolExecutor(1)
        self._loaded: dict[VlmSettings, Vlm] = {}
        self.progress: tuple[str, float | None] = ("", None)  # of the work that `in_turn` does

    async def lines(self, answering: Callable[[], Answer]) -> AsyncIterator[str]:
        """Yield JSON lines with `text` or `error`, the last with the details. A reader's leaving stops it."""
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

        waiting = self._pool.submit(work)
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
        """Return the VLM for these settings, in place of the one that was loaded before."""
        if settings not in self._loaded:
            self._loaded.clear()
            self._loaded[settings] = load_vlm(settings, self._api_key)
        return self._loaded[settings]
