"""The output and messages of `drivecap detect`, kept apart so that `--help` need not import pandas."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import pandas as pd

from drivecap.cli.table_file import check_table_file, write_table_file
from drivecap.cli.tally import Tally, say
from drivecap.counting import counted
from drivecap.library.outputs import check_output_folder
from drivecap.library.standalone import detect_sources
from drivecap.maneuvers import EVENT_COLUMNS, DetectionSettings, Findings
from drivecap.maneuvers.unknown_notes import UnknownNotes
from drivecap.parameters import Parameters


def detect_to_file(
    path: str, out: Path, settings: DetectionSettings, pictures: Path | None, parameters: Parameters
) -> bool:
    """Write the events of every log that can be read, and return whether all of them could."""
    check_table_file(out, "events", EVENT_COLUMNS, path, parameters.input_files())
    if pictures:
        check_output_folder(pictures)
    tally = Tally(out)
    unknown = UnknownNotes()

    def tables(found: Iterable[tuple[str, Findings]]) -> Iterator[pd.DataFrame]:
        for log_id, findings in found:
            unknown.add(log_id, findings)
            yield findings.events

    with closing(
        detect_sources(path, settings, parameters.perception, pictures, parameters.ros)
    ) as detections:
        count = write_table_file(out, tables(tally.successes(detections)), EVENT_COLUMNS)
    for note in unknown.sentences():
        say(note)
    tally.say_done(counted(count, "event"))
    return tally.is_complete
