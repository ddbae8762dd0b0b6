"""Footage that once gave a wrong result in silence, with the real detector and encoder."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.perception.bench import Bench
from benchmarks.perception.danger import DISTURBANCES
from benchmarks.perception.events import DEGRADATIONS
from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.models.image_text import load_encoder
from drivecap.models.objects import load_detector
from drivecap.models.settings import ROAD_DETECTOR
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.zones import read_zones
from drivecap.scene.perception import Place
from drivecap.sources import find_one_scene

pytestmark = pytest.mark.download


@pytest.fixture(scope="module")
def bench(shared_data):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRIVECAP_MODELS", str(shared_data.parent / "models"))
        patch.setattr("drivecap.perception.observing.load_detector", load_detector)
        patch.setattr("drivecap.perception.observing.load_encoder", load_encoder)
        yield Bench(shared_data, Perceiver(PerceptionSettings()), DetectionSettings(), [])


def crossings(scene, places):
    scene = replace(scene, perception=replace(scene.perception, places=places))
    return detect(scene, DetectionSettings()).query("kind == 'line_crossing'")


def test_cars_that_stand_on_lines_in_a_shaking_picture_cross_none(bench):
    folder = bench.data / "odd_drives/parked_line_jitter"
    scene = bench.scene(folder / "lot.mp4")
    assert crossings(scene, read_zones(folder / "zones.yml")).empty and bench.events(folder / "lot.mp4").empty
    assert scene.perception.boxes["track_id"].nunique() > 10


def test_all_traffic_at_the_pictures_edge_is_counted(bench):
    folder = bench.data / "odd_drives/traffic_at_the_edge"
    scene = Perceiver(PerceptionSettings(mount="fixed")).perceived(find_one_scene(folder / "band.mp4"))
    assert len(crossings(scene, read_zones(folder / "zones.yml"))) == 21


def test_black_bars_change_neither_events_nor_distances(bench):
    video = bench.data / "odd_drives/side_bars/side_bars.mp4"
    (event,) = bench.events(video).itertuples()
    assert (event.kind, event.side, round(event.time_s)) == ("pedestrian_crossing", "right", 2)
    car = bench.scene(video).perception.boxes.query("category == 'REGULAR_VEHICLE' and time_s == 2")
    assert car["ahead_m"].tolist() == pytest.approx([9], abs=1.5) and 0.45 < car["left"].iat[0] < 0.55


@pytest.mark.parametrize("clip", ["london_02", "london_09"])
def test_a_bus_is_told_from_the_cars(bench, clip):
    tracks = bench.scene(bench.data / f"video/cctv/{clip}.mp4").perception.boxes.groupby("track_id").first()
    (bus,) = tracks.query("category == 'BUS'").itertuples()
    assert 0.2 < bus.confidence < 1 and bus.detector == ROAD_DETECTOR


def test_a_standing_truck_whose_box_jumps_crosses_no_line(bench):
    scene = bench.scene(bench.data / "video/cctv/london_02.mp4")
    found = crossings(scene, (Place("line", np.array([[0.2, 0.45], [0.95, 0.45]]), False),))
    # The truck waits just above the line's left end.
    boxes = scene.perception.boxes_at(0).query("category == 'TRUCK' and left < 0.3")
    assert len(found) >= 3 and found["track_id"].is_unique
    assert len(boxes) == 1 and not found["track_id"].isin(boxes["track_id"]).any()


def test_all_five_vehicles_that_take_a_bend_turn(bench):
    turns = bench.events(bench.data / "video/cctv/london_03.mp4").query("kind == 'vehicle_turn'")
    assert turns["side"].tolist() == ["left"] * 5


@pytest.mark.parametrize("degradation", ["small", "compressed"])
def test_a_close_cut_in_without_markings_is_found_in_a_degraded_clip(bench, degradation):
    events = bench.events(bench.data / "dashcam/idd_cut_ins.mp4", DEGRADATIONS[degradation])
    cut_ins = events.query("kind == 'cut_in'")
    assert set(cut_ins["side"]) == {"right"} and cut_ins["time_s"].between(1.5, 3).any() and len(cut_ins) <= 3


def test_a_car_that_spins_across_the_motorway_is_the_riskiest_event(bench):
    events = bench.events(bench.data / "dashcam/taiwan_stop.mp4")
    (incident,) = events.query("risk >= 0.7").itertuples()
    assert (incident.kind, incident.conflict) == ("incident", "spinning")


def test_dodging_a_standing_car_is_a_swerve_and_an_incident(bench):
    events = bench.events(bench.data / "dashcam/taiwan_swerve.mp4")
    (incident,) = events.query("kind == 'incident'").itertuples()
    assert incident.reaction == "swerves" and incident.min_ttc_s <= 1.5 and "swerve" in set(events["kind"])


@pytest.mark.parametrize("disturbance", DISTURBANCES)
def test_a_disturbed_picture_is_no_incident(bench, disturbance):
    events = bench.events(bench.data / "video/dashcam/highway_01.mp4", DISTURBANCES[disturbance])
    assert "incident" not in set(events["kind"])
