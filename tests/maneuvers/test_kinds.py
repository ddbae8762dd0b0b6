from dataclasses import replace

import pytest

from drivecap.maneuvers import EVENT_COLUMNS, KINDS, DetectionSettings, detect, unknown_kinds
from drivecap.scene import Scene
from tests.maneuvers.built import found
from tests.maneuvers.cases import NEAR_MISSES, SHOWN

EGO_KINDS = {"lane_change", "turn", "hard_braking", "stop", "pull_away", "swerve"}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_found_alone_and_on_time(kind):
    shown = SHOWN[kind]
    assert found(shown.scene) == [(kind, shown.track_id, shown.side)]
    event = detect(shown.scene, DetectionSettings()).iloc[0]
    assert event["time_s"] == pytest.approx(shown.time_s, abs=0.25)
    assert event["start_s"] <= event["time_s"] <= event["end_s"]
    assert event["start_s"] < event["end_s"]


@pytest.mark.parametrize(("kind", "name"), [(kind, name) for kind in KINDS for name in NEAR_MISSES[kind]])
def test_near_miss_is_not_reported(kind, name):
    assert found(NEAR_MISSES[kind][name], kind) == []


@pytest.mark.parametrize("kind", KINDS)
def test_without_lanes_a_kind_is_found_or_said_to_be_unknown(kind):
    shown = SHOWN[kind]
    scene = replace(shown.scene, lanes=None)
    # The ego is alone where it changes lane, so the road might as well step aside there.
    alone = kind == "lane_change"
    assert (kind in unknown_kinds(scene)) == alone
    assert found(scene) == ([] if alone else [(kind, shown.track_id, shown.side)])
    assert detect(scene, DetectionSettings())["in_junction"].isna().all()


def test_without_tracks_only_the_ego_is_known():
    scene = replace(SHOWN["lane_change"].scene, tracks=None)
    assert set(unknown_kinds(scene)) == set(KINDS) - EGO_KINDS
    assert found(scene) == [("lane_change", "ego", "left")]


def test_an_empty_road_is_known_to_be_empty():
    assert unknown_kinds(SHOWN["lane_change"].scene) == {}


def test_a_plain_video_has_no_known_kind():
    assert tuple(unknown_kinds(Scene("video", 10.0))) == KINDS


@pytest.mark.parametrize("scene", [Scene("video", 10.0), SHOWN["cut_in"].scene], ids=["empty", "filled"])
def test_table_has_the_declared_columns(scene):
    dtypes = detect(scene, DetectionSettings()).dtypes
    assert [(name, str(dtype)) for name, dtype in dtypes.items()] == list(EVENT_COLUMNS.items())
