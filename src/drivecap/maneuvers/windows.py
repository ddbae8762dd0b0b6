"""The examination of a whole drive: a short one at once, and a long one a window at a time."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from drivecap.maneuvers.context import ContextCutter
from drivecap.maneuvers.detector import examine_window
from drivecap.maneuvers.events import event_table
from drivecap.maneuvers.findings import Findings
from drivecap.maneuvers.gps_limits import within_gps_limits
from drivecap.maneuvers.roadside.detector import examine_street
from drivecap.maneuvers.rules import BUILT_IN, KINDS
from drivecap.maneuvers.seams import SLACK_S, Window, join_windows
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.maneuvers.unknowns import NO_POSES, with_dropouts
from drivecap.maneuvers.user_rules import user_rules, user_wordings
from drivecap.scene import EGO, Scene
from drivecap.scene.viewpoint import seen_from
from drivecap.scene.world import WORLD_COLUMNS, time_and_place

_WINDOW_S = 60.0
# A scene is examined at once up to this many ticks, and this many tracks times ticks.
_MOST_TICKS_AT_ONCE = 36_001
_MOST_CELLS_AT_ONCE = 1_000_000


def examine(scene: Scene, settings: DetectionSettings) -> Findings:
    """Return the scene's events, and the kinds and stretches that are unknown in it."""
    return with_time_and_place(_examine(scene, settings), scene, settings)


def with_time_and_place(findings: Findings, scene: Scene, settings: DetectionSettings) -> Findings:
    """Return findings whose events have their clock time and position in a scene."""
    # The route is the recording car's.
    route = scene.route if settings.viewpoint in (None, EGO) else None
    if not (len(findings.events) and (scene.wall_clock or route)):
        return findings
    columns = time_and_place(scene.wall_clock, route, findings.events["time_s"].to_numpy())
    return replace(findings, events=findings.events.assign(**columns).astype(WORLD_COLUMNS))


def _examine(scene: Scene, settings: DetectionSettings) -> Findings:
    if scene.perception and scene.perception.mount == "fixed":
        unknown = examine_window(replace(scene, ego=None, poses=None), settings).unknown_kinds
        unknown = {kind: reason for kind, reason in unknown.items() if kind != "incident"}
        return replace(examine_street(scene.log_id, scene.perception, settings), unknown_kinds=unknown)
    if scene.ego is None or is_short(scene):
        scene = scene.in_memory
        findings = examine_window(scene, settings)
        findings = findings if settings.viewpoint else within_gps_limits(findings, scene)
    else:
        end_s = round(float(scene.ego.time_s[-1]), 2)
        findings = examine_in_windows(scene, settings, np.append(np.arange(0, end_s, _WINDOW_S), end_s))
    kinds = [*BUILT_IN.values(), *(kind for rule in user_rules(settings) for kind in rule.kinds)]
    # Road users leave a picture together whenever the car turns.
    return findings if scene.perception else with_dropouts(findings, scene.tracks, kinds)


def examine_during(scene: Scene, settings: DetectionSettings, start_s: float, end_s: float) -> Findings:
    """Return findings that hold for a stretch, without examining the rest of a long drive."""
    if scene.ego is None or is_short(scene):
        return examine(scene, settings)
    seams_s = np.arange(start_s + _WINDOW_S, end_s, _WINDOW_S)
    return examine_in_windows(scene, settings, np.array([start_s, *seams_s, end_s]))


def is_short(scene: Scene) -> bool:
    """Tell whether the rules can look at all of the scene at once."""
    ticks = 0 if scene.ego is None else len(scene.ego.time_s)
    # A brief log gains nothing from windows, however crowded it is.
    is_brief = scene.duration_s <= 1.5 * _WINDOW_S
    return is_brief or (
        ticks <= _MOST_TICKS_AT_ONCE and ticks * len(scene.tracks or ()) <= _MOST_CELLS_AT_ONCE
    )


def examine_in_windows(scene: Scene, settings: DetectionSettings, edges_s: np.ndarray) -> Findings:
    """Examine the stretches between these rising times one by one, each with its context, and join them."""
    scene = seen_from(scene, settings.viewpoint)
    settings = settings.model_copy(update={"viewpoint": None})
    ego = scene.ego
    if ego is None:
        return examine_window(scene, settings)
    context = ContextCutter(scene, ego, settings)
    spans_s = list(itertools.pairwise(edges_s.tolist()))
    # Where the ego is absent, as a viewpoint mostly is, there is nothing to examine.
    examined_s = [span_s for span_s in spans_s if ego.present(*span_s)[0]] or spans_s[:1]
    found = {
        (start_s, end_s): examine_window(
            context.around(start_s, end_s), settings, (start_s - SLACK_S, end_s + SLACK_S)
        )
        for start_s, end_s in examined_s
    }
    kinds = dict.fromkeys([*KINDS, *user_wordings(settings)], NO_POSES)
    absent = Findings(event_table([]), kinds)
    findings = join_windows([Window(*span_s, found.get(span_s, absent)) for span_s in spans_s])
    return within_gps_limits(findings, scene)


def detect(scene: Scene, settings: DetectionSettings) -> pd.DataFrame:
    """Return the scene's events in order of time, with the columns of EVENT_COLUMNS."""
    return examine(scene, settings).events


def unknown_kinds(scene: Scene, settings: DetectionSettings | None = None) -> dict[str, str]:
    """Return the kinds that cannot be told anywhere in the scene, each with the reason.

    With `settings`, this includes the kinds of the user's rules.
    """
    return examine(scene, settings or DetectionSettings()).unknown_kinds
