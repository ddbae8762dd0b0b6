"""A lane change in or near a tight bend is found, or else is called unknown."""

import random

import numpy as np
import pytest

from drivecap.maneuvers import DetectionSettings, examine
from tests.maneuvers.built import WIDTH_M, Lane, T, ease, graph, scene

_STATIONS_M = np.arange(-60, 200, 0.5)


def outcome(radius_m, angle_deg, past_middle_m, leftward, has_map):
    """Drive at 8 m/s in traffic through a left bend at 56 m, and move over by `leftward` lanes."""
    half_m = radius_m * np.radians(angle_deg) / 2
    heading_rad = (_STATIONS_M - 56).clip(-half_m, half_m) / radius_m
    center = np.cumsum(np.exp(1j * heading_rad)) / 2

    def at(along_m, lane):
        left = 1j * np.exp(1j * np.interp(along_m, _STATIONS_M, heading_rad))
        return np.interp(along_m, _STATIONS_M, center) + lane * WIDTH_M * left

    lines = [at(_STATIONS_M, lane) for lane in (-1, 0, 1)]
    lanes = graph([Lane(line[start : start + 41]) for line in lines for start in range(0, 480, 40)])
    along_m = 8 * T
    ego = at(along_m, leftward * ease(along_m, 56 + past_middle_m, 28))
    others = {"a": at(along_m + 18, 0), "b": at(along_m - 16, 1), "c": at(along_m + 25, -1)}
    findings = examine(scene(lanes if has_map else None, ego, **others), DetectionSettings())
    if (findings.events["kind"] == "lane_change").any():
        return "found"
    if "lane_change" in findings.unknown_kinds:
        return findings.unknown_kinds["lane_change"]
    time_s = (56 + past_middle_m) / 8
    stretches = [one for one in findings.unknown_stretches if "lane_change" in one.kinds]
    return next((one.reason for one in stretches if one.start_s <= time_s <= one.end_s), "absent")


@pytest.mark.parametrize("bend", [(15, 90, 0, 1), (25, 60, 0, -1), (35, 45, 5, 1), (20, 90, -20, -1)])
def test_a_lane_change_in_a_tight_bend_is_found_on_a_map_and_is_never_called_absent(bend):
    assert outcome(*bend, has_map=True) == "found"
    assert outcome(*bend, has_map=False) in ("found", "the ego is in a turn or a tight bend with no map")


def test_none_of_a_hundred_random_bends_hides_a_lane_change_in_silence():
    draw = random.Random(2)
    for _ in range(100):
        bend = [round(draw.uniform(*limits)) for limits in ((12, 40), (20, 150), (-30, 30))]
        assert outcome(*bend, draw.choice((1, -1)), has_map=False) != "absent", bend


def test_away_from_the_bend_lane_changes_are_known():
    assert outcome(15, 90, 38, 1, has_map=False) == "found"
    assert outcome(15, 90, 38, 0, has_map=False) == "absent"
