"""The stretches in which GPS fixes are too poor to show the ego's events."""

import numpy as np

from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.series import runs
from drivecap.scene import STEP_S, Scene

_TOO_POOR = "the GPS fixes are too noisy or too far apart"
# Above the first noise in the speed, smoothing can hide such an event. Above the second, noise can feign one.
_MAX_SPEED_ERROR_MPS = {
    ("hard_braking",): (1.0, 4.0),
    ("stop", "pull_away"): (1.2, 2.3),
    ("turn",): (2.0, 3.0),
}
# At a crawl, noise can swing the direction of travel as far as a turn does.
_TURN_SPEED_PER_NOISE = 7.0
_SURE_MPS = 4.5
_LONG_CRAWL_S = 8.0


def within_gps_limits(findings: Findings, scene: Scene) -> Findings:
    """Return the findings less what the scene's GPS cannot tell, which is listed as unknown instead."""
    if scene.poses is None or scene.ego is None or scene.poses.speed_error_mps is None:
        return findings
    time_s = scene.ego.time_s
    has_fix = scene.ego.valid[0]
    error_mps = np.interp(time_s, scene.poses.time_s, scene.poses.speed_error_mps)
    speed_mps = np.linalg.norm(scene.ego.velocity_mps[0], axis=1)
    steady_course_mps = np.minimum(_TURN_SPEED_PER_NOISE * error_mps, _SURE_MPS)
    events = findings.events.reset_index(drop=True)
    unknown = dict(findings.unknown_kinds)
    stretches = list(findings.unknown_stretches)
    for kinds, (hiding_mps, feigning_mps) in _MAX_SPEED_ERROR_MPS.items():
        is_poor = error_mps > hiding_mps
        if "turn" in kinds:
            for start, stop in runs((speed_mps > 0.3) & (speed_mps < steady_course_mps)):
                is_poor[start:stop] |= (stop - start) * STEP_S > _LONG_CRAWL_S
        for row in events[events["kind"].isin(kinds)].itertuples():
            ticks = slice(scene.ego.tick(row.start_s), scene.ego.tick(row.end_s) + 1)
            is_feigned = error_mps[ticks].max() > feigning_mps
            if row.kind == "turn":
                usual_mps = np.average(speed_mps[ticks], weights=speed_mps[ticks] + 1e-9)
                is_feigned |= usual_mps < steady_course_mps[ticks].max()
            is_poor[ticks] = is_feigned
            if is_feigned:
                events = events.drop(row.Index)
        if is_poor[has_fix].all():
            unknown = dict.fromkeys(kinds, _TOO_POOR) | unknown
        else:
            spans_s = (time_s[[start, stop - 1]].round(1).tolist() for start, stop in runs(is_poor & has_fix))
            stretches += [UnknownStretch(start_s, end_s, kinds, _TOO_POOR) for start_s, end_s in spans_s]
    stretches.sort(key=lambda stretch: stretch.start_s)
    return Findings(events.reset_index(drop=True), unknown, tuple(stretches))
