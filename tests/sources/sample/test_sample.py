import numpy as np
import pytest
from av2.datasets.sensor.av2_sensor_dataloader import AV2SensorDataLoader
from av2.map.map_api import ArgoverseStaticMap

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene.scene import FRONT
from drivecap.scene.visibility import sighting
from drivecap.sources import find_sources
from drivecap.sources.sample.drives import ACTOR, COLORS, draw_drive
from drivecap.sources.sample.world import build_world
from drivecap.sources.sample.writing import SampleSettings, read_drive, write_sample


def test_av2s_own_api_reads_the_sample(sample_folder):
    loader = AV2SensorDataLoader(sample_folder / "train", sample_folder / "train")
    log_id = "synthetic-0-0000"
    picture = loader.get_ordered_log_cam_fpaths(log_id, FRONT)[0]
    assert loader.get_log_pinhole_camera(log_id, FRONT).height_px == 768
    assert len(loader.get_labels_at_lidar_timestamp(log_id, int(picture.stem))) > 0
    road = ArgoverseStaticMap.from_map_dir(sample_folder / "train" / log_id / "map")
    position_m = loader.get_city_SE3_ego(log_id, int(picture.stem)).translation
    assert road.get_nearby_lane_segments(position_m[:2], 3.0)


@pytest.mark.parametrize("index", range(21))
def test_the_detector_finds_what_the_generator_did(index):
    drive = draw_drive(5, index)
    events = detect(build_world(drive)[0], DetectionSettings())
    found = events[events["kind"].isin(["cut_in", "cut_out", "lane_change"])]
    assert list(zip(found["kind"], found["side"], strict=True)) == [(drive.maneuver, drive.side)] * bool(
        drive.side
    )
    assert (found["time_s"] - drive.time_s).abs().lt(0.4).all()
    assert (events["kind"] == "incident").sum() == (drive.maneuver == "incident") == (index == 10)


def test_the_actor_is_drawn_in_its_color_where_its_box_projects(sample_folder):
    for source in find_sources(sample_folder):
        scene, drive = source.read(), read_drive(source.path)
        ((time_s, picture),) = scene.footage[FRONT].frames([drive.time_s], 768)
        where = sighting(scene, scene.cameras[FRONT], ACTOR, time_s)
        pixels = np.asarray(picture.crop(where.box_px)).reshape(-1, 1, 3)
        shades = np.linspace(0.5, 1.1, 13)[:, None] * COLORS[drive.color]
        assert (np.abs(pixels - shades).max(axis=2).min(axis=1) < 14).mean() > 0.25


def test_the_sample_is_seeded_and_written_once(sample_folder, tmp_path):
    settings = SampleSettings(train_logs=1, val_logs=1, frame_rate_hz=2)
    write_sample(tmp_path, settings)
    picture = min((tmp_path / "train").rglob("*.jpg"))
    assert picture.read_bytes() == (sample_folder / picture.relative_to(tmp_path)).read_bytes()
    written_ns = picture.stat().st_mtime_ns
    write_sample(tmp_path, settings)
    assert picture.stat().st_mtime_ns == written_ns
