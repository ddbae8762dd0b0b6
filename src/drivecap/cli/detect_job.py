"""The output and messages of `drivecap detect`, kept apart so that `--help` need not import pandas."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from drivecap.counting import counted
from drivecap.detecting import Detection, UnknownNotes, detect_sources
from drivecap.errors import InputError
from drivecap.maneuvers import EVENT_COLUMNS, DetectionSettings
from drivecap.maneuvers.output import write_events
from drivecap.outputs import check_output_file, check_output_folder, source_files, table_of, writing_to
from drivecap.sources import RosSettings


def detect_to_file(
    path: str,
    out: Path,
    settings: DetectionSettings,
    pictures: Path | None,
    inputs: Iterable[Path],
    ros: RosSettings,
) -> bool:
    """Write the events of every log that can be read, and return whether all of them could."""
    _check_outputs(path, out, pictures, inputs)
    tally = _Tally()
    with closing(detect_sources(path, settings, pictures, ros)) as detections:
        # A mistyped path shows here, before a folder is made for the output.
        first = next(detections)
        with writing_to(out):
            count = write_events(out, tally.tables(chain([first], detections), out))
    for note in tally.unknown.sentences():
        _say(note)
    skipped = f"; skipped {counted(tally.skipped, 'log')}" if tally.skipped else ""
    _say(f"Wrote {counted(count, 'event')} from {counted(tally.read, 'log')} to {out}{skipped}.")
    return tally.is_complete


def _check_outputs(path: str, out: Path, pictures: Path | None, inputs: Iterable[Path]) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"The events file {out} must end in .csv or .parquet.")
    is_events_table = table_of(EVENT_COLUMNS)

    def all_inputs() -> Iterator[Path]:
        yield from inputs
        # A dataset can have millions of files, and none of them is a table of events.
        if not is_events_table(out):
            yield from source_files(path)

    check_output_file(out, all_inputs(), is_events_table)
    if pictures:
        check_output_folder(pictures)


class _Tally:
    """Counts the logs that were read and skipped, and gathers what is unknown in them."""

    def __init__(self) -> None:
        self.read = 0
        self.skipped = 0
        self.is_complete = True
        self.unknown = UnknownNotes()

    def tables(self, detections: Iterable[Detection], out: Path) -> Iterator[pd.DataFrame]:
        """Yield each log's events, and name each failure as it comes."""
        for detection in detections:
            if detection.findings is None:
                self.is_complete = False
                # The logs that could not be copied were named when that happened.
                if detection.log_id is not None:
                    self.skipped += 1
                    _say(f"Skipped {detection.location}: {str(detection.error).rstrip('.')}.")
                continue
            self.read += 1
            self.unknown.add(detection)
            yield detection.findings.events
        if not self.read:
            raise InputError(f"No log could be used, so {out} was not written.")


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
