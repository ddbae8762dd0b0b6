"""Asking the VLM only what it has not been asked before, and keeping each answer as it comes."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from pydantic import SecretStr
from tqdm import tqdm

from drivecap.files import digest, read_json, write_json
from drivecap.library import Library
from drivecap.models.device import best_device
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Answer, Request, Vlm, load_vlm
from drivecap.pace import paced


class Answers:
    """Answers are filed by the request's content alone, so no change of source, name or split loses one."""

    def __init__(self, settings: VlmSettings, library: Library, api_key: SecretStr | None = None) -> None:
        self.settings, self._library, self._api_key, self._key = settings, library, api_key, settings.key()

    @cached_property
    def vlm(self) -> Vlm:
        return load_vlm(self.settings, self._api_key)

    def gather(self, requests: Iterable[Request], label: str) -> None:
        missing = list({r.key: r for r in requests if not self._file(r).exists()}.values())
        if not missing:
            return
        place = "endpoint" if self.settings.endpoint.url else best_device().type
        work = f"{label}: {len(missing):,} requests to {self.settings.model}"
        with paced(self._library, work, len(missing), (self._key, place), 6.0 if place == "cpu" else 1.0):
            answers = self.vlm.answers(missing)
            for request, answer in tqdm(answers, label, len(missing), unit="caption", smoothing=0):
                write_json(self._file(request), asdict(answer))

    def __getitem__(self, request: Request) -> Answer:
        return Answer(**read_json(self._file(request)))

    def _file(self, request: Request) -> Path:
        name = digest(self._key, request.key)
        return self._library.root / "04_feature" / "answers" / name[:2] / f"{name}.json"
