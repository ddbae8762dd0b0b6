"""The VLM's answers, each asked for once and stored as it comes."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import SecretStr

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import digest, read_json, write_json
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.stages import ANSWERS
from drivecap.models.device import best_device
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Completion, Request, load_vlm
from drivecap.parallel import Lazy, map_logs
from drivecap.progress import paced, progress_bar


class Answers:
    """Answers filed by the request's content alone, so that no change of source or name loses one."""

    def __init__(self, settings: VlmSettings, library: Library, api_key: SecretStr | None = None) -> None:
        self.settings = settings
        self._library = library
        self._key = settings.key()
        self._batches = library.root / ANSWERS.area / "batches"
        self.vlm = Lazy(partial(load_vlm, settings, api_key if settings.endpoint.url else None))

    def gather(self, requests: Iterable[Request], label: str) -> None:
        """Ask the requests that have no stored answer yet."""
        for left_by_a_kill in list(self._batches.glob("[!.]*.json")):
            self._file_away(left_by_a_kill)
        missing = self._missing(requests)
        if not missing:
            return
        place = "endpoint" if self.settings.endpoint.url else best_device().type
        work = f"{label}: {counted(len(missing), 'request')} to {self.settings.model}"
        with paced(
            self._library.paces, work, len(missing), (self._key, place), 6.0 if place == "cpu" else 1.0
        ):
            if self.settings.endpoint.url:
                # There is no model to spread, and the endpoint's limit on requests must hold.
                answers = self.vlm.value.answers(missing)
                for request, answer in progress_bar(
                    answers, label, len(missing), unit="caption", smoothing=0
                ):
                    write_json(self._file(request), asdict(answer))
                return
            size = self.settings.batch_size
            batches = [missing[start : start + size] for start in range(0, len(missing), size)]
            for _, outcome in map_logs(self._answer, batches, label, with_model=True, unit="batch"):
                if outcome.error:
                    raise InputError(f"{label} failed: {outcome.error.rstrip('.')}.")

    def _missing(self, requests: Iterable[Request]) -> list[Request]:
        return list({r.key: r for r in requests if not self._is_answered(r)}.values())

    def _is_answered(self, request: Request) -> bool:
        # An endpoint's empty reply is a failure, while a local model would only give its own again.
        return self._file(request).exists() and not (self.settings.endpoint.url and not self[request].text)

    def _answer(self, batch: list[Request]) -> None:
        """Store a batch's answers whole or not at all.

        Rounding depends on which requests go together, so a resumed run must keep the same batches.
        """
        whole = self._batches / f"{digest([self._file(request).name for request in batch])}.json"
        # A worker may have died after it had the answers.
        if self._missing(batch) and not whole.exists():
            answers = self.vlm.value.answers(batch)
            write_json(whole, {self._file(request).stem: asdict(answer) for request, answer in answers})
        if whole.exists():
            self._file_away(whole)

    def _file_away(self, batch: Path) -> None:
        for key, answer in read_json(batch).items():
            if not (path := Cache(self._library).file_of_key(ANSWERS, key, ".json")).exists():
                write_json(path, answer)
        batch.unlink()

    def __getitem__(self, request: Request) -> Completion:
        return Completion(**read_json(self._file(request)))

    def _file(self, request: Request) -> Path:
        return Cache(self._library).file(ANSWERS, self._key, request.key, suffix=".json")
