"""Asking the VLM only what it has not been asked before, and keeping each answer as it comes."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from pydantic import SecretStr
from tqdm import tqdm

from drivecap.errors import InputError
from drivecap.files import digest, read_json, write_json
from drivecap.library.folder import Library
from drivecap.library.pace import paced
from drivecap.models.device import best_device
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Answer, Request, load_vlm
from drivecap.parallel import Lazy, map_logs


class Answers:
    """Answers are filed by the request's content alone, so no change of source, name or split loses one."""

    def __init__(self, settings: VlmSettings, library: Library, api_key: SecretStr | None = None) -> None:
        self.settings, self._library, self._key = settings, library, settings.key()
        self._folder = library.root / "04_feature" / "answers"
        self.vlm = Lazy(partial(load_vlm, settings, api_key if settings.endpoint.url else None))

    def gather(self, requests: Iterable[Request], label: str) -> None:
        for left_by_a_kill in list(self._folder.glob("batches/[!.]*.json")):
            self._file_away(left_by_a_kill)
        missing = self._missing(requests)
        if not missing:
            return
        place = "endpoint" if self.settings.endpoint.url else best_device().type
        work = f"{label}: {len(missing):,} requests to {self.settings.model}"
        with paced(self._library, work, len(missing), (self._key, place), 6.0 if place == "cpu" else 1.0):
            if self.settings.endpoint.url:
                # There is no model to spread, and the endpoint's limit on requests must hold.
                answers = self.vlm.value.answers(missing)
                for request, answer in tqdm(answers, label, len(missing), unit="caption", smoothing=0):
                    write_json(self._file(request), asdict(answer))
                return
            size = self.settings.batch_size
            batches = [missing[start : start + size] for start in range(0, len(missing), size)]
            for _, outcome in map_logs(self._answer, batches, label, with_model=True, unit="batch"):
                if outcome.error:
                    raise InputError(f"{label} failed: {outcome.error.rstrip('.')}.")

    def _missing(self, requests: Iterable[Request]) -> list[Request]:
        return list({r.key: r for r in requests if not self._file(r).exists()}.values())

    def _answer(self, batch: list[Request]) -> None:
        """A batch is kept whole or not at all. Rounding depends on which requests go together, so a run that
        was cut short must go on with the batches that it would have had.
        """
        whole = self._folder / "batches" / f"{digest([self._file(request).name for request in batch])}.json"
        # A worker may have died after it had the answers.
        if self._missing(batch) and not whole.exists():
            write_json(
                whole, {self._file(r).stem: asdict(answer) for r, answer in self.vlm.value.answers(batch)}
            )
        if whole.exists():
            self._file_away(whole)

    def _file_away(self, batch: Path) -> None:
        for name, answer in read_json(batch).items():
            if not self._named(name).exists():
                write_json(self._named(name), answer)
        batch.unlink()

    def __getitem__(self, request: Request) -> Answer:
        return Answer(**read_json(self._file(request)))

    def _file(self, request: Request) -> Path:
        return self._named(digest(self._key, request.key))

    def _named(self, name: str) -> Path:
        return self._folder / name[:2] / f"{name}.json"
