"""The output and messages of `drivecap tracks`, kept apart so that `--help` need not import pandas."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from drivecap.cli.table_file import check_table_file, write_table_file
from drivecap.cli.tally import Tally, say
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import staged
from drivecap.library.outputs import check_output_file, source_files, writing_to
from drivecap.library.standalone import map_scenes
from drivecap.maneuvers import DetectionSettings
from drivecap.parameters import Parameters
from drivecap.reports.export.tracks import (
    COUNT_COLUMNS,
    CROSSED,
    TRACK_FILE_COLUMNS,
    count_columns,
    counts_over_time,
    crossings_by_way,
    is_track_video,
    track_table,
    write_track_video,
)
from drivecap.scene import Scene
from drivecap.sources import find_sources
from drivecap.sources.s3.bucket import is_remote


class TrackFiles(NamedTuple):
    """The files that the command is to write."""

    table: Path
    video: Path | None
    counts: Path | None


class _Tracked(NamedTuple):
    rows: pd.DataFrame
    duration_s: float
    unseen_s: Counter[str]  # for each reason, how long road users may have been missed
    crossings: dict[str, pd.DataFrame]


def tracks_to_files(path: str, files: TrackFiles, every_s: float, parameters: Parameters) -> bool:
    """Write the road users of every log that can be read, and return whether all of them could."""
    _check_files(path, files, parameters)
    tally = Tally(files.table)
    counts = []
    road_users = 0

    def tables(found: Iterable[tuple[str, _Tracked]]) -> Iterator[pd.DataFrame]:
        nonlocal road_users
        for log_id, (rows, duration_s, unseen_s, crossings) in found:
            for reason, seconds in unseen_s.items():
                say(f"In {log_id} for {seconds:,.0f} s, {reason}, so road users may be missing.")
            road_users += rows["track_id"].nunique()
            if files.counts:
                counts.append(counts_over_time(rows, duration_s, every_s, crossings))
            yield rows

    work = partial(_tracked, files, parameters.detection)
    with closing(map_scenes(work, path, parameters.perception, parameters.ros, "Listing")) as results:
        write_table_file(files.table, tables(tally.successes(results)), TRACK_FILE_COLUMNS)
    if files.counts:
        columns = count_columns(counts)
        write_table_file(files.counts, (each.reindex(columns=list(columns)) for each in counts), columns)
    tally.say_done(counted(road_users, "road user"))
    return tally.is_complete


def _check_files(path: str, files: TrackFiles, parameters: Parameters) -> None:
    check_table_file(files.table, "tracks", TRACK_FILE_COLUMNS, path, parameters.input_files())
    if files.counts:
        if files.counts.resolve() == files.table.resolve():
            raise InputError("--counts and --out name the same file.")
        check_table_file(files.counts, "counts", COUNT_COLUMNS, path, parameters.input_files(), CROSSED)
    if files.video:
        if files.video.suffix.lower() != ".mp4":
            raise InputError(f"The video {files.video} must end in .mp4.")
        if is_remote(path):
            raise InputError("--video needs the footage on this machine; run `drivecap download` first.")
        check_output_file(files.video, chain(parameters.input_files(), source_files(path)), is_track_video)
        # --video is easily taken for the input.
        if files.video.exists() and not is_track_video(files.video):
            raise InputError(f"{files.video} exists, and --video would write over it; name a new file.")
        if (count := len(find_sources(Path(path), parameters.ros))) > 1:
            raise InputError(f"--video draws one log or video, and {path} holds {count:,}.")


def _tracked(files: TrackFiles, settings: DetectionSettings, scene: Scene) -> _Tracked:
    rows = track_table(scene)
    crossings = crossings_by_way(scene, settings) if files.counts else {}
    if files.video:
        with writing_to(files.video), staged(files.video) as scratch:
            write_track_video(scratch, scene, rows)
    unseen_s = Counter[str]()
    for spot in scene.perception.blind_spots if scene.perception else ():
        # No crossing counts while the camera pans.
        if spot.part == "tracks" or (crossings and spot.part == "ego"):
            unseen_s[spot.reason] += max(round(spot.end_s - spot.start_s), 1)
    return _Tracked(rows, scene.duration_s, unseen_s, crossings)
