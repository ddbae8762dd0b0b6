"""Detecting in a video that is one part of a recording, with what its neighbors show around each cut."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import floor
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.library.observations import Observed
from drivecap.maneuvers import KINDS, DetectionSettings, examine, user_wordings
from drivecap.maneuvers.findings import Findings
from drivecap.maneuvers.parts import AROUND_CUT_S, CutFindings, part_findings, share_of, unsure_at_end
from drivecap.maneuvers.roadside.detector import street_kinds
from drivecap.maneuvers.windows import with_time_and_place
from drivecap.scene import EGO, STEP_S, Scene
from drivecap.scene.perception import EDGES
from drivecap.sources import Source
from drivecap.sources.video.motion import gps_across, with_fixes
from drivecap.sources.video.series import neighbors_of

# Clocks count whole seconds, so files that miss each other by less than one follow without a break.
_SEAMLESS_S = 0.95
_SAME_BOX = 0.02


@dataclass(frozen=True)
class Part:
    """One file of a recording, and what was observed in its footage, if anything."""

    path: Path
    duration_s: float
    observed: Observed | None


@dataclass(frozen=True)
class Cut:
    """The place where a recording passes from one file to the next. A file that is not at hand is None."""

    earlier: Part | None
    later: Part | None
    offset_s: float  # the later file's start on the earlier one's clock
    is_at_start: bool  # of the file that is being examined


def cuts_of(source: Source, part_at: Callable[[Path], Part | None]) -> list[Cut]:
    """Return the cuts at a source's two ends. `part_at` returns the part at a path, if it is at hand."""
    return [
        Cut(part_at(path), part_at(source.path), -start_s, is_at_start=True)
        if start_s < 0
        else Cut(part_at(source.path), part_at(path), start_s, is_at_start=False)
        for path, start_s in (neighbors_of(source.path) if source.is_video else {}).items()
    ]


def joined_offset_s(offset_s: float, earlier_duration_s: float) -> float:
    """Return when a file starts on the clock of the one before it, given what their own clocks say."""
    return earlier_duration_s if abs(offset_s - earlier_duration_s) < _SEAMLESS_S else offset_s


def examine_part(scene: Scene, cuts: Sequence[Cut], settings: DetectionSettings) -> Findings:
    """Return the findings of one file. An event at a cut belongs to the file that shows its moment."""
    # A viewpoint's id holds in one file alone.
    if not cuts or settings.viewpoint:
        return examine(scene, settings)
    found = {cut.is_at_start: _examine_cut(scene, cut, settings) for cut in cuts}
    alone = partial(examine, scene, settings)
    findings = part_findings(found.get(True), alone, found.get(False), scene.duration_s)
    seen = scene.perception
    kinds = street_kinds(seen) if seen and seen.mount == "fixed" else {*KINDS, *user_wordings(settings)}
    for is_at_start, its in found.items():
        if its is None:
            findings = unsure_at_end(findings, sorted(kinds), is_at_start, scene.duration_s)
    return with_time_and_place(findings, scene, settings)  # The scene of a cut has no clock.


def _examine_cut(own: Scene, cut: Cut, settings: DetectionSettings) -> CutFindings | None:
    """Examine the time around a cut, unless a file is missing or only one has GPS or tracks."""
    earlier, later = cut.earlier, cut.later
    if not (earlier and later) or bool(earlier.observed) != bool(later.observed):
        return None
    offset_s = joined_offset_s(cut.offset_s, earlier.duration_s)
    origin_s = floor(max(earlier.duration_s - AROUND_CUT_S, 0))
    try:
        gps = gps_across((earlier.path, earlier.duration_s), (later.path, later.duration_s), offset_s)
        offset_s = round(gps[1] if gps else offset_s, 1)
        end_s, start_s = earlier.duration_s - origin_s, offset_s - origin_s
        later_s = min(later.duration_s, AROUND_CUT_S)
        scene = Scene(own.log_id, max(end_s, start_s + later_s), footage=own.footage, is_lone_video=True)
        if gps:
            scene = with_fixes(scene, replace(gps[0], time_s=gps[0].time_s - origin_s))
    except InputError:
        return None
    if earlier.observed and later.observed:
        pieces = [
            *earlier.observed.pieces(earlier.duration_s, (origin_s, earlier.duration_s), -origin_s),
            *later.observed.pieces(later.duration_s, (end_s - start_s, later_s), start_s),
        ]
        scene = (later.observed if cut.is_at_start else earlier.observed).fill_from(scene, pieces)
    own_start_s = start_s if cut.is_at_start else -origin_s
    found = share_of(examine(scene, settings), (end_s, start_s), cut.is_at_start, own_start_s)
    if scene.perception and own.perception:
        # Tracks, states and labels go by the ids of the file itself.
        boxes = scene.perception.boxes
        boxes = boxes.assign(time_s=boxes["time_s"] - own_start_s)
        events = with_own_ids(found.findings.events, boxes, own.perception.boxes)
        found = replace(found, findings=replace(found.findings, events=events))
    return found


def with_own_ids(events: pd.DataFrame, boxes: pd.DataFrame, own_boxes: pd.DataFrame) -> pd.DataFrame:
    """Give each actor of `boxes` the id that it has among `own_boxes`, which are of the same footage."""
    boxes, own_boxes = (
        each[["track_id", *EDGES]].assign(tick=np.rint(each["time_s"] / STEP_S))
        for each in (boxes, own_boxes)
    )
    pairs = boxes[boxes["track_id"].isin(events["track_id"])].merge(
        own_boxes, on="tick", suffixes=("", "_own")
    )
    pairs["apart"] = np.max([(pairs[edge] - pairs[f"{edge}_own"]).abs() for edge in EDGES], axis=0)
    pairs = pairs[pairs["apart"] < _SAME_BOX]

    def own_id(track_id: str, time_s: float) -> str:
        its = pairs[pairs["track_id"] == track_id]
        if its.empty:
            # Only the other file shows it.
            return track_id if track_id == EGO else f"cut-{track_id}"
        return str(its["track_id_own"].iat[((its["tick"] - time_s / STEP_S).abs() + its["apart"]).argmin()])

    return events.assign(track_id=pd.array(list(map(own_id, events["track_id"], events["time_s"])), "str"))
