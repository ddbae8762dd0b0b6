from dataclasses import replace

import pandas as pd
import pytest
from click.testing import CliRunner

from drivecap.cli import main
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.perception.zones import read_calibration, read_zones, zones_file
from drivecap.sources import find_sources
from drivecap.sources.sample import junction
from drivecap.sources.video.writer import write_mp4
from tests.perception.streets import street

OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}


def draw(folder):
    """Only the video's first second is drawn."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(junction, "DURATION_S", 1.0)
        return CliRunner().invoke(main, ["sample", str(folder)])


@pytest.fixture
def camera(tmp_path):
    assert draw(tmp_path).exit_code == 0
    (source,) = find_sources(tmp_path)
    return source


def test_true_boxes_give_the_true_movements_and_speeds_and_one_conflict(camera):
    tracks = junction.build_junction()[0].tracks
    places = tracks.center_m[..., :2] @ (1, 1j)
    near = abs(places) < 17
    ways = {
        name: (tracks.time_s[at], way[at]) for name, way, at in zip(tracks.ids, places, near, strict=True)
    }
    sizes_m = dict(zip(tracks.ids, map(tuple, tracks.size_m), strict=True))
    zones = zones_file(camera)
    scene = street(junction.CAMERA.resized(1280), read_zones(zones), sizes_m=sizes_m, **ways)
    scene = replace(scene, perception=replace(scene.perception, calibration=read_calibration(zones)))
    events = examine(scene, DetectionSettings()).events
    truth = pd.read_csv(camera.path.with_suffix(".truth.csv"))
    crossings = events[events["kind"] == "line_crossing"].sort_values("time_s").groupby("track_id")
    for (_, crossed), trip in zip(crossings, truth.to_dict("records"), strict=True):
        assert list(crossed["marking"]) == [trip["from"], trip["to"]]
        assert list(crossed["direction_name"]) == [f"{OPPOSITE[trip['from']]}bound", f"{trip['to']}bound"]
        if trip["to"] == OPPOSITE[trip["from"]]:
            assert list(crossed["actor_speed_mps"]) == pytest.approx([trip["speed_mps"]] * 2, rel=0.05)
    (conflict,) = events[events["kind"] == "incident"].itertuples()
    assert truth["color"][int(conflict.track_id)] == "red"
    assert conflict.pet_s == pytest.approx(0.5, abs=0.15)


def test_the_video_is_marked_as_synthetic_and_has_a_date(camera):
    scene = camera.read()
    assert scene.synthetic and scene.needs_perception
    assert scene.wall_clock.at(0) == "2025-06-10T08:00:00.000+00:00"


def test_drawing_again_keeps_the_video_and_the_users_lines(camera):
    zones_file(camera).write_text(moved := "lines: {gate: [[0.1, 0.5], [0.9, 0.5]]}")
    fingerprint = camera.fingerprint()
    assert draw(camera.path.parent).exit_code == 0
    assert (camera.fingerprint(), zones_file(camera).read_text()) == (fingerprint, moved)


def test_a_users_video_of_that_name_is_refused_and_is_not_synthetic(camera, tmp_path):
    (_, picture), *_ = camera.read().footage["ring_front_center"].frames([0], 64)
    write_mp4(own := tmp_path / "own" / camera.path.name, [picture] * 3, 10)
    assert "exists and is not the sample's" in draw(own.parent).output
    assert list(own.parent.iterdir()) == [own]
    assert not find_sources(own)[0].read().synthetic
