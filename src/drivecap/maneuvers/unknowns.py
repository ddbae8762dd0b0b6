"""The stretches of a drive in which some kinds of event cannot be told."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.estimates import blind_stretches
from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.kinds import Kind
from drivecap.maneuvers.rules import cuts
from drivecap.maneuvers.series import runs
from drivecap.scene import STEP_S, Tracks

NO_POSES = "the recording car's poses are missing"
NO_TRACKS_YET = "other road users are not annotated yet"
OFF_THE_MAP = "the ego is off the map"
MAP_ENDS = "a vehicle moves sideways past the end of the map"
FEW_VEHICLES = "too few vehicles show where the lanes are"
TIGHT_BEND = "the ego is in a turn or a tight bend with no map"
NO_MARKINGS = "no lane markings can be seen"
MARKINGS_END = "a vehicle moves sideways beyond the lane markings that can be seen"
DROPOUT = "all tracks stop at once"

# Road users leave the sensors' range one by one, so this many do not vanish together by chance.
_FEWEST_TRACKS = 3
_SHORTEST_DROPOUT_S = 1.5
# A lane is not changed in less time than this, so briefer doubts, and briefer gaps in one, are ignored.
_BRIEF_TICKS = round(1.5 / STEP_S)


def unknown_stretches(drive: Drive, kinds: Collection[Kind]) -> Iterator[UnknownStretch]:
    """Yield the stretches in which some of the kinds cannot be told, though the scene has what they need."""
    ego = drive.ego
    off_map = np.zeros(len(ego.valid), dtype=bool)
    for leg in drive.legs:
        off_map[leg.start : leg.stop] = not leg.mapped
    untracked = drive.time_s < drive.scene.tracks_from_s - STEP_S / 2
    no_lanes = FEW_VEHICLES if drive.scene.tracks is not None else OFF_THE_MAP
    map_ends = MAP_ENDS
    lanes_unsure = drive.lanes_unsure
    if "lanes" in drive.scene.estimated:
        no_lanes = NO_MARKINGS
        map_ends = MARKINGS_END
        # The scene's blind spots say where the markings were not seen.
        off_map = lanes_unsure = np.zeros_like(off_map)
    elif "tracks" in drive.scene.estimated:
        no_lanes = OFF_THE_MAP
    crossing_kinds = [kind for kind in kinds if kind in cuts.CROSSING_KINDS]
    course_kinds = [kind for kind in kinds if "course" in kind.needs]
    turning = drive.turning_unmapped
    causes = (
        (~ego.valid, kinds, NO_POSES),
        (untracked, [kind for kind in kinds if "tracks" in kind.needs], NO_TRACKS_YET),
        (_lasting(off_map), [kind for kind in kinds if "lanes" in kind.needs], OFF_THE_MAP),
        (_lasting(lanes_unsure | turning) & ~turning, course_kinds, no_lanes),
        (turning, course_kinds, TIGHT_BEND),
        (_lasting(cuts.unsure_ticks(drive) & ~untracked), crossing_kinds, no_lanes),
        (cuts.ticks_past_the_map(drive), crossing_kinds, map_ends),
    )
    for unknown, affected, reason in causes:
        names = tuple(dict.fromkeys(kind.name for kind in affected))
        for start, stop in runs(unknown) if names else []:
            end_s = drive.time_s[min(stop, len(unknown) - 1)]
            yield UnknownStretch(round(float(drive.time_s[start]), 2), round(float(end_s), 2), names, reason)
    yield from blind_stretches(drive.scene, kinds, (drive.time_s[0], drive.time_s[-1]))


def with_dropouts(findings: Findings, tracks: Tracks | None, kinds: Iterable[Kind]) -> Findings:
    """Return the findings with the kinds that need tracks unknown wherever those have dropped out."""
    needing = (kind.name for kind in kinds if "tracks" in kind.needs)
    names = tuple(name for name in dict.fromkeys(needing) if name not in findings.unknown_kinds)
    if not (tracks and names):
        return findings
    counts = np.concatenate([piece.valid.sum(axis=0) for piece in tracks.pieces()])
    times_s = np.append(tracks.time_s, tracks.time_s[-1]).round(2)
    dropouts = (
        UnknownStretch(float(times_s[start]), float(times_s[stop]), names, DROPOUT)
        for start, stop in runs(counts == 0)
        if start > 0 and counts[start - 1] >= _FEWEST_TRACKS and (stop - start) * STEP_S > _SHORTEST_DROPOUT_S
    )
    stretches = sorted([*findings.unknown_stretches, *dropouts], key=lambda stretch: stretch.start_s)
    return replace(findings, unknown_stretches=tuple(stretches))


def _lasting(mask: np.ndarray) -> np.ndarray:
    """Return the mask with its brief gaps filled, and then without its brief stretches."""
    mask = mask.copy()
    for value in (False, True):
        for start, stop in runs(mask == value):
            if stop - start < min(_BRIEF_TICKS, len(mask)):
                mask[start:stop] = not value
    return mask
