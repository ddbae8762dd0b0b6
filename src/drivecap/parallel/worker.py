"""The code that runs in each of a cluster's actors."""

import logging
import os
import pickle
import socket
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

from drivecap import __version__
from drivecap.errors import InputError
from drivecap.parallel.work import Outcome, attempt


class Reply(NamedTuple):
    """What a worker sends back. The run logs the `records` again, where the user sees them."""

    outcome: Outcome[Any]
    records: list[logging.LogRecord]
    was_restarted: bool


class Worker:
    """A Ray actor that does one item at a time. After a death, Ray builds it again from its arguments."""

    def __init__(self, version: str, probe: Path, folder: Path, has_gpus: bool) -> None:
        """Set up a worker. `probe` is a new file in the library, and `folder` is where the run started."""
        import ray

        if not has_gpus:
            # Ray leaves all of a node's GPUs visible to an actor that asks for none.
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._version = version
        self._probe = probe
        self._was_restarted = ray.get_runtime_context().was_current_actor_reconstructed
        self._packed = b""
        self._work: Any = None
        self._records = SimpleQueue[logging.LogRecord]()
        logging.getLogger("drivecap").addHandler(QueueHandler(self._records))
        logging.getLogger("drivecap").setLevel(logging.INFO)
        # Users' rules and models may be named from there.
        if folder.is_dir():
            os.chdir(folder)

    def start(self) -> Reply:
        """Check that this node has the run's version of drivecap, and sees the library."""
        if self._version != __version__:
            raise InputError(f"{_node()} has drivecap {__version__}, but this run uses {self._version}.")
        _require(self._probe, self._probe.parent)
        return Reply(Outcome(), [], self._was_restarted)

    def attempt(self, packed_work: bytes, item: Any, shared: list[Path]) -> Reply:
        """Do the pickled work on one item, after checking that this node sees the `shared` paths.

        The work is kept until other work comes, and so is the model that it has loaded.
        """
        if self._was_restarted:
            self.start()  # It may be on another node now.
        for path in shared:
            _require(path, path)
        if packed_work != self._packed:
            self._work = pickle.loads(packed_work)
            self._packed = packed_work
        outcome = attempt(self._work, item)
        records = [self._records.get() for _ in range(self._records.qsize())]
        return Reply(outcome, records, self._was_restarted)


def _node() -> str:
    return f"The Ray node {socket.gethostname()}"


def _require(path: Path, shown: Path) -> None:
    """Stop the run if this node does not see `path`. Otherwise each log would be blamed in turn."""
    if not path.exists():
        raise InputError(f"{_node()} does not share {shown}; mount it at that path on every node.")
