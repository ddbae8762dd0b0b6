"""What a fixed camera saw of the traffic, gathered a window at a time so that memory stays flat."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.library.perceived_tracks import perceived_rows
from drivecap.library.standalone import SourceResult, map_series
from drivecap.library.video_series import VideoSeries
from drivecap.maneuvers import EVENT_COLUMNS, DetectionSettings, examine
from drivecap.maneuvers.roadside.movements import along_main_flows, between_lines
from drivecap.maneuvers.roadside.street import MOVING, WAITING
from drivecap.perception.settings import PerceptionSettings
from drivecap.scene import STEP_S, Scene
from drivecap.scene.perception import EDGES, Perception, Place
from drivecap.sources import RosSettings
from drivecap.tables import joined

CLIP_REACH_S = 3.0
NOT_FIXED = "the camera moves, or does not show a road"
# From a window's events and boxes, in the times of its series, to the events that people have let stand.
Review = Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame]

_WINDOW_S = 300.0
# The rules see this much on either side of a window.
_CONTEXT_S = 60.0
_HEAT_CELLS = (72, 128)
_PATH_POINTS = 12
_DRAWN_PER_WINDOW = 200
_TIMES = ["time_s", "start_s", "end_s"]
_CROSSING_COLUMNS = {name: EVENT_COLUMNS[name] for name in ("track_id", "category", "time_s", "marking")}
_PATH_COLUMNS = {"track_id": "str", "category": "str"} | dict.fromkeys(
    ("time_s", *EDGES, "x_m", "y_m"), "float64"
)
_SPEED_COLUMNS = {"track_id": "str", "sum": "float64", "count": "int64"}


@dataclass(frozen=True)
class Study:
    """The traffic before one camera. Times are those of its series, and a road user has one id throughout."""

    series: VideoSeries
    places: tuple[Place, ...]
    aspect: float
    movements: pd.DataFrame  # MOVEMENT_COLUMNS, and the mean `speed_mps` of each road user while it moves
    paths: pd.DataFrame  # a few boxes and positions along the way of each track, or of a sample of them
    heat_s: np.ndarray  # the time for which road users moved or waited in each cell of the picture
    queues: pd.DataFrame
    conflicts: pd.DataFrame
    conflict_boxes: dict[tuple[str, float], pd.DataFrame]  # by a conflict's `track_id` and `time_s`
    unjudged: list[tuple[float, float, str]]  # the start, end and cause of each stretch
    unknown: dict[str, str]  # why queues or incidents may be missing, by kind
    corrections: int = 0  # the crossings, queues and conflicts that people have rejected or added

    @property
    def lines(self) -> list[Place]:
        """The user's lines. Without any, the movements are proposed flows."""
        return [place for place in self.places if not place.is_zone]

    def judged_s(self, edges_s: np.ndarray) -> np.ndarray:
        """Return how much of the time between each two rising edges could be judged."""
        judged_s, reached_s = np.diff(edges_s), 0.0
        for start_s, end_s, _ in sorted(self.unjudged):
            if end_s > reached_s:
                judged_s = judged_s - np.diff(edges_s.clip(max(start_s, reached_s), end_s))
                reached_s = end_s
        return judged_s.clip(0)


def study_sources(
    path: str | Path, detection: DetectionSettings, perception: PerceptionSettings, ros: RosSettings | None
) -> Generator[SourceResult[Study], None, None]:
    """Yield for each source at or under `path` the study of its camera, which consecutive files share."""
    return map_series(partial(study_series, settings=detection), path, perception, ros)


def each_once(studies: Iterable[tuple[str, Study]]) -> Iterator[Study]:
    """Yield each camera's study once, given every source's name and study."""
    return (study for name, study in studies if name == study.series.name)


def study_series(
    series: VideoSeries,
    settings: DetectionSettings,
    window_s: float = _WINDOW_S,
    review: Review | None = None,
) -> Study:
    """Return the study of a camera's footage, or raise an InputError if the camera is never fixed."""
    survey = _Survey(settings.model_copy(update={"viewpoint": None}), review)
    for start_s in np.arange(0, series.duration_s, window_s).tolist():
        end_s, origin_s = min(start_s + window_s, series.duration_s), max(start_s - _CONTEXT_S, 0)
        survey.add(
            series.window(origin_s, min(end_s + _CONTEXT_S, series.duration_s)), origin_s, start_s, end_s
        )
    return survey.study(series)


class _Survey:
    """The parts of a study, as they come from consecutive windows."""

    def __init__(self, settings: DetectionSettings, review: Review | None) -> None:
        self._settings, self._review = settings, review
        self._view: tuple[tuple[Place, ...], float] | None = None
        self._parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self._heat_s = np.zeros(_HEAT_CELLS)
        self._conflict_boxes: dict[tuple[str, float], pd.DataFrame] = {}
        self._unjudged: list[tuple[float, float, str]] = []
        self._unknown: dict[str, str] = {}
        self._ids_at_seam: dict[tuple[float, ...], str] = {}

    def add(self, scene: Scene, origin_s: float, start_s: float, end_s: float) -> None:
        """Take in the stretch from `start_s` until `end_s`, of a scene that begins at `origin_s`."""
        if not (seen := scene.perception) or seen.mount != "fixed":
            self._unjudged.append((start_s, end_s, NOT_FIXED))
            self._ids_at_seam = {}
            return
        self._view = seen.places, seen.aspect
        for spot in seen.blind_spots:
            first_s, last_s = max(spot.start_s + origin_s, start_s), min(spot.end_s + origin_s, end_s)
            self._unjudged += [(first_s, last_s, spot.reason)] * (first_s < last_s)
        rows = perceived_rows(scene)
        rows["time_s"] = (rows["time_s"] + origin_s).round(1)
        ids = self._lasting_ids(rows, start_s, end_s)
        findings = examine(scene, self._settings)
        events = findings.events.assign(**(findings.events[_TIMES] + origin_s).round(2))
        if self._review:
            events = self._review(events, rows)
        self._unknown |= findings.unknown_kinds
        for stretch in findings.unknown_stretches:
            if stretch.reason not in {spot.reason for spot in seen.blind_spots}:
                self._unknown |= dict.fromkeys(stretch.kinds, f"at times, {stretch.reason}")

        queues = events.query("kind == 'queue' and start_s < @end_s and end_s > @start_s")
        self._parts["queues"].append(queues.assign(**queues[_TIMES].clip(start_s, end_s)))
        events = events[events["time_s"].between(start_s, end_s, "left")]
        conflicts = events[events["kind"] == "incident"]
        for track_id, time_s in zip(conflicts["track_id"], conflicts["time_s"], strict=True):
            is_near = (rows["track_id"] == track_id) & ((rows["time_s"] - time_s).abs() <= CLIP_REACH_S)
            self._conflict_boxes[track_id, time_s] = rows[is_near]
        self._parts["conflicts"].append(conflicts)
        crossings = events.loc[events["kind"] == "line_crossing", list(_CROSSING_COLUMNS)]
        # An added crossing may have no track.
        lasting = crossings["track_id"].map(lambda each: ids.get(each, each))
        self._parts["crossings"].append(crossings.assign(track_id=lasting))
        rows = rows[rows["time_s"].between(start_s, end_s, "left") & rows["state"].isin([MOVING, WAITING])]
        self._add_tracks(rows.assign(track_id=rows["track_id"].map(ids)), seen, origin_s)

    def study(self, series: VideoSeries) -> Study:
        """Return the study of all that was added."""
        if self._view is None:
            raise InputError(
                f"{NOT_FIXED}, and a traffic study needs a fixed camera. If this one is fixed, set the "
                "parameter perception.mount=fixed"
            )
        places, aspect = self._view
        paths = joined(self._parts["paths"], _PATH_COLUMNS)
        if _has_lines(places):
            movements = between_lines(joined(self._parts["crossings"], _CROSSING_COLUMNS))
        else:
            movements = along_main_flows(paths, aspect)
        speeds = joined(self._parts["speeds"], _SPEED_COLUMNS).groupby("track_id").sum()
        speed_mps = (speeds["sum"] / speeds["count"]).reindex(movements["track_id"]).to_numpy()
        return Study(
            series,
            places,
            aspect,
            movements.assign(speed_mps=speed_mps),
            paths,
            self._heat_s,
            _whole_queues(joined(self._parts["queues"], EVENT_COLUMNS)),
            joined(self._parts["conflicts"], EVENT_COLUMNS),
            self._conflict_boxes,
            self._unjudged,
            {kind: reason for kind, reason in self._unknown.items() if kind in ("queue", "incident")},
        )

    def _lasting_ids(self, rows: pd.DataFrame, start_s: float, end_s: float) -> dict[str, str]:
        """Return the id in the study of each track. At a seam, both windows hold the very same boxes."""

        def boxes_at(time_s: float) -> Iterator[tuple[str, tuple[float, ...]]]:
            at = rows[rows["time_s"] == time_s]
            return zip(at["track_id"], map(tuple, at[EDGES].to_numpy()), strict=True)

        ids = {each: f"{start_s:.0f}-{each}" for each in rows["track_id"].unique()}
        ids |= {each: self._ids_at_seam[box] for each, box in boxes_at(start_s) if box in self._ids_at_seam}
        self._ids_at_seam = {box: ids[each] for each, box in boxes_at(end_s)}
        return ids

    def _add_tracks(self, rows: pd.DataFrame, seen: Perception, origin_s: float) -> None:
        # While the camera pans or zooms, all that stands seems to move.
        for spot in (each for each in seen.blind_spots if each.part == "ego"):
            rows = rows[~(rows["time_s"] - origin_s).between(spot.start_s, spot.end_s)]
        foot = rows["bottom"], (rows["left"] + rows["right"]) / 2
        self._heat_s += STEP_S * np.histogram2d(*foot, _HEAT_CELLS, [(0, 1), (0, 1)])[0]
        rows = rows.loc[rows["state"] == MOVING, [*_PATH_COLUMNS, "speed_mps"]]
        speeds = rows.dropna(subset="speed_mps").groupby("track_id")["speed_mps"].agg(["sum", "count"])
        self._parts["speeds"].append(speeds.reset_index())
        # Flows are found from all paths. With lines, paths are only drawn.
        if _has_lines(seen.places):
            rows = rows[rows["track_id"].isin(rows["track_id"].unique()[:_DRAWN_PER_WINDOW])]
        self._parts["paths"].append(_thinned(rows))


def _has_lines(places: Iterable[Place]) -> bool:
    return any(not place.is_zone for place in places)


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep a few of each track's rows, evenly spread along its way through the picture."""
    ids = rows["track_id"]
    steps = rows[EDGES].groupby(ids).diff().abs().sum(axis=1)
    share = steps.groupby(ids).cumsum() / steps.groupby(ids).transform("sum")
    return rows[np.floor(share * (_PATH_POINTS - 1) + 1e-9).groupby(ids).diff() != 0]


def _whole_queues(queues: pd.DataFrame) -> pd.DataFrame:
    """Join the parts into which the seams have cut a queue."""
    number = (queues["start_s"] != queues["end_s"].shift()).cumsum()
    return queues.groupby(number).agg({"start_s": "min", "end_s": "max", "distance_m": "max"})
