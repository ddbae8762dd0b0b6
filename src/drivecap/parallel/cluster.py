"""Work on a Ray cluster.

The nodes share the library and the sources, so only paths and tables travel between them.
"""

import logging
import pickle
import socket
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field

from drivecap import __version__
from drivecap.config import Settings
from drivecap.errors import InputError, describe
from drivecap.files import PARTIAL, remove_partial_files
from drivecap.parallel.work import MAX_DEATHS, Item, Outcome, Result, worker_died
from drivecap.parallel.worker import Reply, Worker

_log = logging.getLogger(__name__)

_MAX_CORES_PER_MODEL = 8
# After this long without a finished call, idle workers give up their cores.
_STALL_S = 60


class RaySettings(Settings):
    """The Ray cluster to use. Without an `address`, work stays on this machine."""

    address: str | None = Field(default=None, pattern=r"^(auto|[^/\s]+:\d{1,5})$")
    gpus_per_model: int = Field(default=1, ge=0)


class Cluster:
    """A Ray cluster, which is joined when there is first work for it, and keeps its workers between calls.

    Ray restarts a worker that dies and gives it its item again, until the worker has died `MAX_DEATHS` times.
    """

    def __init__(self, settings: RaySettings, library_root: Path) -> None:
        self._settings = settings
        self._library_root = library_root
        self._cleanup = ExitStack()
        self._holds_models = False
        self._has_lost_workers = False
        self._probe = library_root / f"{PARTIAL}{uuid.uuid4().hex}"
        self._needs: dict[str, int] = {}
        self._idle: list[Any] = []
        # For each call in flight: its actor, and its item's number, or None while the actor starts.
        self._busy: dict[Any, tuple[Any, int | None]] = {}

    def outcomes(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        path_of: Callable[[Item], Path] | None,
        with_model: bool,
    ) -> Generator[Outcome[Result], None, None]:
        """Yield the outcome of `work` on each item, in order. `map_logs` describes the arguments."""
        packed = pickle.dumps(work)
        self._size_workers(with_model)
        waiting = deque(range(len(items)))
        done: dict[int, Outcome[Result]] = {}
        max_workers = max(1, self._capacity())
        for wanted in range(len(items)):
            while wanted not in done:
                while waiting and self._idle:
                    actor = self._idle.pop()
                    next_up = waiting.popleft()
                    shared = [path] if path_of and (path := path_of(items[next_up])).exists() else []
                    self._busy[actor.attempt.remote(packed, items[next_up], shared)] = actor, next_up
                starting = sum(number is None for _, number in self._busy.values())
                for _ in range(min(len(waiting) - starting, max_workers - len(self._busy))):
                    self._start_worker()
                number, outcome = self._receive(self._next_finished())
                if number is not None:
                    done[number] = outcome
            yield done.pop(wanted)

    def close(self) -> None:
        """Stop the workers, leave the cluster, and delete the unfinished files of workers that died."""
        self._cleanup.close()
        if self._has_lost_workers:
            remove_partial_files(self._library_root)

    def release_models(self) -> None:
        """Stop the workers if they hold models, since a later stage such as training may need their GPUs."""
        if self._holds_models:
            self._stop_workers()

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
        self._cleanup.callback(self._stop_workers)
        return ray

    def _next_finished(self) -> Any:
        while not (finished := self._ray.wait(list(self._busy), timeout=_STALL_S)[0]):
            # After a node has left, Ray can restart its workers only where others make room.
            self._stop_idle_workers()
            if not self._capacity() or all(number is None for _, number in self._busy.values()):
                _log.warning("Waiting for the Ray cluster to have room for a worker with %s.", self._needs)
        return finished[0]

    def _receive(self, call: Any) -> tuple[int | None, Outcome[Any]]:
        """Return a finished call's item number and outcome, and free its worker for the next item."""
        actor, number = self._busy[call]
        try:
            reply = self._ray.get(call)
        except self._ray.exceptions.RayTaskError as error:
            self._stop_workers()
            raise InputError(describe(error.cause)) from error
        except self._ray.exceptions.RayError as error:
            if number is None:
                cause = describe(error)[-300:]
                raise InputError(
                    f"Ray's workers cannot start; check that every node has drivecap ({cause})."
                ) from error
            is_memory = isinstance(error, self._ray.exceptions.OutOfMemoryError)
            reply = Reply(worker_died("for lack of memory" if is_memory else ""), [], was_restarted=True)
        del self._busy[call]
        for record in reply.records:
            logging.getLogger(record.name).handle(record)
        if reply.was_restarted:
            _log.warning("A Ray worker died, and its work was started again.")
            self._has_lost_workers = True
            # Ray counts deaths over an actor's life, so these would be held against its next item.
            self._ray.kill(actor)
        else:
            self._idle.append(actor)
        return number, reply.outcome

    def _nodes(self) -> list[dict[str, float]]:
        return [node["Resources"] for node in self._ray.nodes() if node["Alive"]]

    def _capacity(self) -> int:
        """Return how many workers of the present size fit on the cluster's nodes."""
        needs = self._needs.items()
        return int(sum(min(node.get(name, 0) // amount for name, amount in needs) for node in self._nodes()))

    def _size_workers(self, with_model: bool) -> None:
        """Choose the resources of each worker, and stop the workers that do not suit the coming work."""
        nodes = self._nodes()
        needs = _model_needs(nodes, self._settings.gpus_per_model) if with_model else {"CPU": 1}
        # Actors of another size would keep the new ones from starting, and busy ones serve an abandoned call.
        if needs != self._needs or any(number is not None for _, number in self._busy.values()):
            self._stop_workers()
        self._needs = needs
        self._holds_models = with_model

    def _start_worker(self) -> None:
        # The limit is on restarts, not on retries: Ray also spends a retry whenever it cannot reach an actor,
        # so a node that leaves would use them up before Ray knows that it has gone.
        remote = self._ray.remote(
            num_cpus=self._needs["CPU"],
            num_gpus=self._needs.get("GPU", 0),
            max_restarts=MAX_DEATHS - 1,
            max_task_retries=-1,
        )
        actor = remote(Worker).remote(__version__, self._probe, Path.cwd(), "GPU" in self._needs)
        self._busy[actor.start.remote()] = actor, None

    def _stop_idle_workers(self) -> None:
        while self._idle:
            self._ray.kill(self._idle.pop())

    def _stop_workers(self) -> None:
        self._idle += [actor for actor, _ in self._busy.values()]
        self._busy.clear()
        self._stop_idle_workers()


def _model_needs(nodes: Sequence[dict[str, float]], gpus: int) -> dict[str, int]:
    """Return the resources of a worker that holds a model.

    It gets its GPUs with their share of the cores or, where there are no GPUs, the cores of a node.
    """
    max_gpus = max(node.get("GPU", 0) for node in nodes)
    if not (gpus and max_gpus):
        return {"CPU": max(1, min(_MAX_CORES_PER_MODEL, int(max(node.get("CPU", 0) for node in nodes))))}
    if gpus > max_gpus:
        raise InputError(f"ray.gpus_per_model is {gpus}, and no node has more than {max_gpus:.0f}.")
    cores = min(node.get("CPU", 0) // (node["GPU"] // gpus) for node in nodes if node.get("GPU", 0) >= gpus)
    return {"CPU": max(1, min(_MAX_CORES_PER_MODEL, int(cores))), "GPU": gpus}
