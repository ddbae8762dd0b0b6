"""The messages of commands that go through many sources with no library."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.standalone import SourceResult

Value = TypeVar("Value")


class Tally:
    """A count of the sources that were read and skipped."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._read = 0
        self._skipped = 0
        self.is_complete = True

    def successes(self, results: Iterator[SourceResult[Value]]) -> Iterator[tuple[str, Value]]:
        """Return each log's name and value, and name each failure as it comes."""
        # A mistyped path shows here, before a folder is made for the output.
        return self._successes(chain([next(results)], results))

    def say_done(self, written: str) -> None:
        """Say what was written, and from how many sources."""
        skipped = f"; skipped {counted(self._skipped, 'source')}" if self._skipped else ""
        say(f"Wrote {written} from {counted(self._read, 'source')} to {self._out}{skipped}.")

    def _successes(self, results: Iterable[SourceResult[Value]]) -> Iterator[tuple[str, Value]]:
        for result in results:
            if result.value is not None:
                self._read += 1
                yield str(result.log_id), result.value
                continue
            self.is_complete = False
            # The logs that could not be copied were named when that happened.
            if result.log_id is not None:
                self._skipped += 1
                say(f"Skipped {result.location}: {str(result.error).rstrip('.')}.")
        if not self._read:
            raise InputError(f"No log or video could be used, so {self._out} was not written.")


def say(message: str) -> None:
    """Write a line to standard error, above any progress bar."""
    tqdm.write(message, file=sys.stderr)
