"""What runs in each of a cluster's actors."""

import logging
import os
import pickle
import socket
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from drivecap import __version__
from drivecap.errors import InputError
from drivecap.parallel.work import Outcome, attempt

# The records are logged again by the run, where the user sees them.
Reply = tuple[Outcome[Any], list[logging.LogRecord]]


class Worker:
    def __init__(self) -> None:
        self._packed, self._records = b"", SimpleQueue[logging.LogRecord]()
        self._work: Any = None
        logging.getLogger("drivecap").addHandler(QueueHandler(self._records))
        logging.getLogger("drivecap").setLevel(logging.INFO)

    def start(self, version: str, probe: Path, folder: Path) -> Reply:
        """`probe` is a new file in the library, and `folder` the one that the run was started in."""
        if version != __version__:
            raise InputError(f"{_node()} has drivecap {__version__}, and this is {version}.")
        _require(probe, probe.parent)
        # Users' rules and models may be named from there.
        if folder.is_dir():
            os.chdir(folder)
        return Outcome(), []

    def attempt(self, packed_work: bytes, item: Any, shared: list[Path]) -> Reply:
        """The work is kept until other work comes, and so is the model that it has loaded."""
        for path in shared:
            _require(path, path)
        if packed_work != self._packed:
            self._packed, self._work = packed_work, pickle.loads(packed_work)
        outcome = attempt(self._work, item)
        return outcome, [self._records.get() for _ in range(self._records.qsize())]


def _node() -> str:
    return f"The Ray node {socket.gethostname()}"


def _require(path: Path, shown: Path) -> None:
    """Or the node would fail one log after another, and they would get the blame."""
    if not path.exists():
        raise InputError(f"{_node()} does not share {shown}; mount it at that path on every node.")
