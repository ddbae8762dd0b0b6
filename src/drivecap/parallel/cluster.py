"""Work on a Ray cluster. Its nodes share the library and the sources, so only paths and tables travel."""

import logging
import pickle
import socket
import uuid
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from drivecap import __version__
from drivecap.config.settings import Settings
from drivecap.errors import InputError, describe
from drivecap.files import PARTIAL, remove_partial_files
from drivecap.parallel.work import DEADLY, MOST_DEATHS, Item, Outcome, Result
from drivecap.parallel.worker import Worker

_log = logging.getLogger(__name__)

_MOST_CORES_PER_MODEL = 8
_PATIENCE_S = 60


class RaySettings(Settings):
    address: str | None = Field(default=None, pattern=r"^(auto|[^/\s]+:\d{1,5})$")
    gpus_per_model: int = Field(default=1, ge=0)


class Cluster:
    """It is joined when there is first work for it. Its actors, and their models, outlive a call."""

    def __init__(self, settings: RaySettings, library_root: Path) -> None:
        self._settings, self._library_root, self._cleanup = settings, library_root, ExitStack()
        self._holds_models = self._has_lost_workers = False
        self._probe = library_root / f"{PARTIAL}{uuid.uuid4().hex}"
        self._needs: dict[str, int] = {}
        self._idle: list[Any] = []
        # By the call that it is busy with: an actor, and its item's number, or None while it starts.
        self._busy: dict[Any, tuple[Any, int | None]] = {}

    def outcomes(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        path_of: Callable[[Item], Path] | None,
        with_model: bool,
    ) -> Generator[Outcome[Result], None, None]:
        ray, packed = self._ray, pickle.dumps(work)
        self._staff(with_model, len(items))
        waiting, deaths, done = deque(range(len(items))), Counter[int | None](), dict[int, Outcome[Result]]()
        for wanted in range(len(items)):
            while wanted not in done:
                while waiting and self._idle:
                    actor, next_up = self._idle.pop(), waiting.popleft()
                    shared = [path] if path_of and (path := path_of(items[next_up])).exists() else []
                    self._busy[actor.attempt.remote(packed, items[next_up], shared)] = actor, next_up
                actor, number = self._busy.pop(call := self._next_finished())
                try:
                    outcome, records = ray.get(call)
                except ray.exceptions.RayTaskError as error:
                    raise InputError(describe(error.cause)) from error
                except ray.exceptions.RayError as error:
                    deaths[number] += 1
                    if number is None and deaths[None] >= MOST_DEATHS * (len(self._busy) + 1):
                        cause = describe(error)[-300:]
                        raise InputError(
                            f"Ray's workers cannot start; is drivecap on each? {cause}"
                        ) from error
                    _log.warning("A Ray worker died; another takes over its work.")
                    self._has_lost_workers = True
                    ray.kill(actor)
                    self._hire()
                    if number is not None and deaths[number] < MOST_DEATHS:
                        waiting.appendleft(number)
                    elif number is not None:
                        done[number] = DEADLY
                    continue
                self._idle.append(actor)
                for record in records:
                    logging.getLogger(record.name).handle(record)
                if number is None:
                    deaths[None] = 0
                else:
                    done[number] = outcome
            yield done.pop(wanted)

    def close(self) -> None:
        self._cleanup.close()
        if self._has_lost_workers:
            remove_partial_files(self._library_root)

    def release_models(self) -> None:
        """What comes next, such as training, may need their GPUs."""
        if self._holds_models:
            self._dismiss()

    @cached_property
    def _ray(self) -> Any:
        address = str(self._settings.address)
        try:
            import ray
        except ImportError as error:
            raise InputError("ray.address needs Ray; install drivecap with its extra, [ray].") from error
        if not ray.is_initialized():
            try:
                if address != "auto":
                    # Ray itself would try for many minutes.
                    host, _, port = address.rpartition(":")
                    socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, OverflowError, RuntimeError, ray.exceptions.RayError) as error:
                raise InputError(
                    f"The Ray cluster {address} cannot be joined ({describe(error)})."
                ) from error
            self._cleanup.callback(ray.shutdown)
        self._probe.touch()
        self._cleanup.callback(self._probe.unlink, missing_ok=True)
        self._cleanup.callback(self._dismiss)
        return ray

    def _next_finished(self) -> Any:
        while not (finished := self._ray.wait(list(self._busy), timeout=_PATIENCE_S)[0]):
            if all(number is None for _, number in self._busy.values()):
                _log.warning("Waiting for the Ray cluster to have room for a worker with %s.", self._needs)
        return finished[0]

    def _staff(self, with_model: bool, most: int) -> None:
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        needs = _model_needs(nodes, self._settings.gpus_per_model) if with_model else {"CPU": 1}
        # Actors of another size would keep the new ones from starting, and busy ones serve an abandoned call.
        if needs != self._needs or any(number is not None for _, number in self._busy.values()):
            self._dismiss()
        self._needs, self._holds_models = needs, with_model
        room = sum(min(node.get(name, 0) // amount for name, amount in needs.items()) for node in nodes)
        for _ in range(min(most, max(1, int(room))) - len(self._idle) - len(self._busy)):
            self._hire()

    def _hire(self) -> None:
        remote = self._ray.remote(num_cpus=self._needs["CPU"], num_gpus=self._needs.get("GPU", 0))
        actor = remote(Worker).remote()
        self._busy[actor.start.remote(__version__, self._probe, Path.cwd())] = actor, None

    def _dismiss(self) -> None:
        for actor in [*self._idle, *(actor for actor, _ in self._busy.values())]:
            self._ray.kill(actor)
        self._idle, self._busy = [], {}


def _model_needs(nodes: Sequence[dict[str, float]], gpus: int) -> dict[str, int]:
    """A model gets its GPUs with their share of the cores or, where there are none, the cores of a node."""
    most_gpus = max(node.get("GPU", 0) for node in nodes)
    if not (gpus and most_gpus):
        return {"CPU": max(1, min(_MOST_CORES_PER_MODEL, int(max(node.get("CPU", 0) for node in nodes))))}
    if gpus > most_gpus:
        raise InputError(f"ray.gpus_per_model is {gpus}, and no node has more than {most_gpus:.0f}.")
    cores = min(node.get("CPU", 0) // (node["GPU"] // gpus) for node in nodes if node.get("GPU", 0) >= gpus)
    return {"CPU": max(1, min(_MOST_CORES_PER_MODEL, int(cores))), "GPU": gpus}
