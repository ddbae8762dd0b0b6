"""The work of `drivecap detect`, apart from the command so that `--help` need not import it."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from drivecap.config.settings import Settings
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import atomic, check_folder
from drivecap.maneuvers import KINDS, DetectionSettings, detect, rules_fingerprint, unknown_kinds
from drivecap.maneuvers.output import check_destination, write_events
from drivecap.parallel import map_logs
from drivecap.remote.mirror import at_hand
from drivecap.scene import Scene
from drivecap.sources import Source, find_sources


class _Parameters(Settings):
    detection: DetectionSettings = DetectionSettings()


def detection_settings(params: dict[str, Any], viewpoint: str | None = None) -> DetectionSettings:
    settings = _Parameters.parse(params).detection
    rules_fingerprint(settings)  # refuses a bad rule name once, not once a log
    return settings if viewpoint is None else settings.model_copy(update={"viewpoint": viewpoint})


def detect_to_file(source: str, out: Path, settings: DetectionSettings, pictures: Path | None) -> bool:
    """Write the events of every log that can be read. Returns whether all could."""
    check_destination(out)
    if pictures:
        check_folder(pictures)
    with at_hand(source, cameras=()) as (path, uncopied):
        return _detect_to_file(find_sources(path), out, settings, pictures) and not uncopied


def _detect_to_file(
    sources: list[Source], out: Path, settings: DetectionSettings, pictures: Path | None
) -> bool:
    if any(out.resolve().parent == source.path.resolve() for source in sources) and out.exists():
        _refuse_source_file(out)
    failures = 0
    unknown, examples = Counter[str](), dict[str, str]()

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal failures
        for source, outcome in map_logs(partial(_detect_log, settings, pictures), sources, "Detecting"):
            if outcome.value is None:
                failures += 1
                _say(f"Skipped {source.path}: {str(outcome.error).rstrip('.')}.")
                continue
            events, notes = outcome.value
            unknown.update(notes)
            examples.update({note: source.log_id for note in notes if note not in examples})
            yield events
        if failures == len(sources):
            raise InputError(f"No log could be used, so {out} was not written.")

    count = write_events(out, tables())
    for note, logs in unknown.items():
        _say(f"In {examples[note]}{f' and {logs - 1} more' if logs > 1 else ''}, {note}.")
    skipped = f"; skipped {counted(failures, 'log')}" if failures else ""
    _say(f"Wrote {counted(count, 'event')} from {counted(len(sources) - failures, 'log')} to {out}{skipped}.")
    return not failures


def _refuse_source_file(out: Path) -> None:
    """A log's own tables are CSV and Parquet files too; only an earlier events file may be replaced."""
    with out.open("rb") as file:
        is_events = b"min_ttc_s" in (file.readline() if out.suffix.lower() == ".csv" else file.read())
    if not is_events:
        raise InputError(f"{out} is one of the log's own files; write the events elsewhere.")


def _detect_log(
    settings: DetectionSettings, pictures: Path | None, source: Source
) -> tuple[pd.DataFrame, list[str]]:
    scene = source.read()
    events = detect(scene, settings)
    if pictures:
        _draw(scene, events, settings.viewpoint, pictures)
    unknown, notes = unknown_kinds(scene, settings), []
    for reason in dict.fromkeys(unknown.values()):
        kinds = [kind for kind in unknown if unknown[kind] == reason]
        if set(kinds) >= set(KINDS):
            users = ", ".join(kind for kind in kinds if kind not in KINDS)
            kinds = [f"all kinds, including {users}" if users else "all kinds"]
        notes.append(f"{reason}, so these are unknown: {', '.join(kinds)}")
    return events, notes


def _draw(scene: Scene, events: pd.DataFrame, viewpoint: str | None, folder: Path) -> None:
    from drivecap.rendering.birdseye import draw_event

    for event in events.to_dict("records"):
        name = f"{event['time_s']:06.2f}s-{event['kind']}-{event['track_id']}"
        # A log's id is a path under the source folder, but a track's id can hold anything.
        with atomic(folder / scene.log_id / (re.sub(r"[^\w.-]", "_", name)[:120] + ".png")) as scratch:
            draw_event(scene, event, viewpoint).save(scratch, compress_level=3)


def _say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
