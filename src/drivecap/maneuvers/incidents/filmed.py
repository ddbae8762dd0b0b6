"""Crashes and near misses in a dashcam's footage. It never shows for certain that there was contact."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from drivecap.maneuvers.conflicts import deceleration_mps2
from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event, side_name
from drivecap.maneuvers.looming import looming_ttc_s
from drivecap.maneuvers.series import runs
from drivecap.scene import EGO
from drivecap.scene.perception import (
    EDGES,
    FOUR_WHEELED_CATEGORIES,
    NEAR_HEIGHT,
    Perception,
    Surge,
    is_in_front,
)

# Evidence is in natural logarithms of odds.
_ENOUGH_EVIDENCE = 3.0
_SIGN, _FOLLOWING = 0.5, 1.0
# Glare at night gives stronger surges than any crash.
_STRONGEST_SURGE = 8.0
# A pothole shakes the picture by a third of this.
_IMPACT_JOLT = 0.025
_BEFORE_S, _AFTER_S = 1.5, 0.5
_NEAR_BEFORE_S = 0.7
# A category that is less sure than this does not name the actor.
_SURE_OF_THE_ACTOR = 0.5
_WHOLE_HEIGHT = 0.9
_MOVED_WITHIN_S = 2.5
_STOPS_WITHIN_S = 4.0
_CREEPING_MPS = 0.3
# One who was this tall in front so long before has not arrived, but is being followed.
_EARLIER_S = 2.5
_EARLIER_HEIGHT_SHARE = 0.7
_CROSSING_WIDTHS = 0.08
# A box's width over its height, for a car seen from an end and from the side.
_END_ON, _BROADSIDE = 1.9, 2.6
_SPIN_WITHIN_S = 3.0
_IN_LANE_M = 1.5
_SAME_INCIDENT_S = 3.0


def filmed_incidents(drive: Drive, perception: Perception, swerves: Sequence[Event]) -> Iterator[Event]:
    """Yield each intrusion into the car's path, each narrow escape, and each spin in front of it."""
    perception = perception.without_bars()
    boxes = perception.boxes[perception.boxes["time_s"].between(drive.time_s[0], drive.time_s[-1])]
    tracks = [track for _, track in boxes.groupby("track_id", sort=False)]
    found = [
        *(_escape(drive, track, swerves) for track in tracks),
        *(_intrusion(drive, surge, tracks) for surge in perception.surges),
        *(_spin(drive, track, perception.aspect) for track in tracks),
    ]
    kept: list[Event] = []
    for event in filter(None, found):
        if all(abs(event.time_s - each.time_s) > _SAME_INCIDENT_S for each in kept):
            kept.append(event)
    yield from kept


def _intrusion(drive: Drive, surge: Surge, tracks: Sequence[pd.DataFrame]) -> Event | None:
    """Add up the evidence at a surge, so that no single weak cue hides an incident."""
    time_s = surge.time_s
    before_mps = _speeds_mps(drive, time_s - _MOVED_WITHIN_S, time_s)
    # Whoever crosses before a waiting car is in no danger from it.
    if not (drive.time_s[0] <= time_s <= drive.time_s[-1] and np.mean(before_mps > _CREEPING_MPS) >= 0.5):
        return None
    arrived, is_following = _arrivals(tracks, time_s)
    is_jolted = surge.jolt >= _IMPACT_JOLT
    reaction = _stopping(drive, time_s)
    signs = bool(arrived) + is_jolted + bool(reaction)
    looks = 2 * np.log(min(surge.strength, _STRONGEST_SURGE)) + logit(np.clip(surge.closeness, 0.02, 0.98))
    # Shadows, wipers and glare change the looks, and give no other sign.
    if not signs or looks + _SIGN * signs - _FOLLOWING * is_following < _ENOUGH_EVIDENCE:
        return None
    actor, ttc_s = _actor(arrived, time_s, drive.settings.danger.ttc_s)
    conflict = "ahead" if actor is not None else "jolt" if is_jolted else "surge"
    return _event(drive, actor, time_s, {"min_ttc_s": ttc_s, "conflict": conflict, "reaction": reaction})


def _arrivals(tracks: Sequence[pd.DataFrame], time_s: float) -> tuple[list[pd.DataFrame], bool]:
    """Return who has just come close in front, the nearest first, and whether one was there all along."""
    heights = [_height_in_front(track, time_s - _NEAR_BEFORE_S, time_s + _AFTER_S) for track in tracks]
    near = [tracks[place] for place in np.argsort(heights)[::-1] if heights[place] >= NEAR_HEIGHT]
    earlier_s = time_s - _EARLIER_S
    is_following = bool(near) and any(
        _height_in_front(track, earlier_s - 0.5, earlier_s) > _EARLIER_HEIGHT_SHARE * max(heights)
        for track in tracks
    )
    return [] if is_following else near, is_following


def _actor(
    arrived: Sequence[pd.DataFrame], time_s: float, most_s: float
) -> tuple[pd.DataFrame | None, float]:
    """Return who can be named as the actor, with its time to collision."""
    for track in arrived:
        ttc_s = looming_ttc_s(track).loc[time_s - _BEFORE_S : time_s + _AFTER_S].min()
        # So near, the detector takes much for a vehicle, so one must be seen to loom.
        # So must a box of the picture's whole height.
        fills = _height_in_front(track, time_s - _NEAR_BEFORE_S, time_s + _AFTER_S) >= _WHOLE_HEIGHT
        is_credible = ttc_s <= most_s or not (fills or track["category"].iat[0] in FOUR_WHEELED_CATEGORIES)
        if is_credible and track["confidence"].iat[0] >= _SURE_OF_THE_ACTOR:
            # One who rushes in from the side hardly grows, so a longer time would mislead.
            return track, ttc_s if ttc_s <= most_s else np.nan
    return None, np.nan


def _escape(drive: Drive, track: pd.DataFrame, swerves: Sequence[Event]) -> Event | None:
    """Find a road user who looms in the way until the car swerves."""
    for swerve in swerves:
        ttcs_s = looming_ttc_s(track).loc[swerve.span_s[0] - _BEFORE_S : swerve.time_s]
        if ttcs_s.min() <= drive.settings.danger.ttc_s:
            measures = {"min_ttc_s": ttcs_s.min(), "conflict": "ahead", "reaction": "swerves"}
            return _event(drive, track, ttcs_s.idxmin(), measures, may_cross=False)
    return None


def _spin(drive: Drive, track: pd.DataFrame, aspect: float) -> Event | None:
    """Find a car that shows its end, its side and an end again, and ends in the lane as the ego stops."""
    if track["category"].iat[0] != "REGULAR_VEHICLE":
        return None
    whole = track[(track["left"] > 0.01) & (track["right"] < 0.99) & (track["bottom"] < 0.99)]
    shapes = (whole["right"] - whole["left"]) / (whole["bottom"] - whole["top"]) / aspect
    times_s = whole["time_s"].to_numpy()
    for start, stop in runs((shapes > _END_ON).to_numpy()):
        if start < 10 or stop + 10 > len(whole) or times_s[stop] - times_s[start] > 2 * _SPIN_WITHIN_S:
            continue
        after = whole[whole["time_s"].between(times_s[stop], times_s[stop] + _SPIN_WITHIN_S)]
        drives = (
            _speeds_mps(drive, times_s[start] - 5, times_s[start]).max()
            >= 2 * drive.settings.speeds.moving_mps
        )
        is_in_lane = after["left_m"].abs().median() < _IN_LANE_M
        reaction = _stopping(drive, times_s[stop])
        if shapes.iloc[start:stop].quantile(0.7) >= _BROADSIDE and drives and is_in_lane and reaction:
            return _event(drive, track, times_s[stop], {"conflict": "spinning", "reaction": reaction})
    return None


def _event(
    drive: Drive, track: pd.DataFrame | None, time_s: float, measures: dict[str, Any], may_cross: bool = True
) -> Event:
    span_s = max(time_s - _BEFORE_S, drive.time_s[0]), min(time_s + _BEFORE_S, drive.time_s[-1])
    tracks = drive.scene.tracks
    if track is None or tracks is None or track["track_id"].iat[0] not in tracks.ids:
        return Event("incident", time_s, EGO, "", *span_s, "", measures)
    seen = track[track["time_s"].between(time_s - _BEFORE_S, time_s + _AFTER_S)]
    middles = ((seen["left"] + seen["right"]) / 2).to_numpy()
    side = ""
    if (
        may_cross
        and abs(moved := middles[-1] - middles[0]) >= _CROSSING_WIDTHS
        and moved * (middles[0] - 0.5) < 0
    ):
        side = side_name(moved)
        measures = measures | ({"conflict": "crossing"} if measures["conflict"] == "ahead" else {})
    # Its track may end just before the peak.
    at_s = float(np.clip(time_s, *seen["time_s"].iloc[[0, -1]]))
    return Event("incident", at_s, track["track_id"].iat[0], side, *span_s, "", measures)


def _height_in_front(track: pd.DataFrame, start_s: float, end_s: float) -> float:
    times_s = track["time_s"].to_numpy()
    if times_s[0] > end_s or times_s[-1] < start_s:
        return 0.0
    edges = track[EDGES].to_numpy()[(times_s >= start_s) & (times_s <= end_s)]
    return float((edges[:, 3] - edges[:, 1])[is_in_front(edges)].max(initial=0))


def _speeds_mps(drive: Drive, start_s: float, end_s: float) -> np.ndarray:
    return drive.ego.speed_mps[(drive.time_s >= start_s) & (drive.time_s <= end_s + 0.1)]


def _stopping(drive: Drive, time_s: float) -> str:
    """Return how the ego stops soon after a time, or nothing if it drives on."""
    if _speeds_mps(drive, time_s, time_s + _STOPS_WITHIN_S).min() >= drive.settings.speeds.stopped_mps:
        return ""
    is_near = np.abs(drive.time_s - time_s) <= _STOPS_WITHIN_S
    is_sharp = deceleration_mps2(drive.ego)[is_near].max() >= drive.settings.danger.evasive_mps2
    return "stops_sharply" if is_sharp else "stops"
