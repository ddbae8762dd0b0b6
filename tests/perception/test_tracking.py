from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import transformers as tf
from PIL import Image

from benchmarks.perception.tracking import match_boxes
from drivecap.errors import InputError
from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.models.image_text import load_encoder
from drivecap.models.objects import Objects, load_detector
from drivecap.models.settings import DETR, DetectorSettings
from drivecap.perception.bars import content_of
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.candidates import BICYCLE, CAR, PERSON, THING, TRUCK, road_users
from drivecap.perception.tracking.finishing import without_doubles
from drivecap.perception.tracking.linking import Fragment, chains
from drivecap.perception.tracking.tracklets import Tracklet
from drivecap.scene.perception import EDGES
from drivecap.sources import find_one_scene
from tests.tiny_models import save_detector


def test_a_road_user_has_one_box_and_what_only_looks_like_one_has_none():
    things = {
        "van": ([0.1, 0.4, 0.3, 0.6], CAR),
        "the van as a truck": ([0.1, 0.41, 0.3, 0.6], TRUCK),
        "its driver": ([0.15, 0.42, 0.19, 0.48], PERSON),
        "bicycle": ([0.5, 0.5, 0.56, 0.6], BICYCLE),
        "its rider": ([0.51, 0.42, 0.55, 0.56], PERSON),
        "parked bicycle": ([0.7, 0.5, 0.76, 0.6], BICYCLE),
        "walker": ([0.9, 0.42, 0.93, 0.6], PERSON),
        "own hood": ([0.0, 0.8, 1.0, 1.0], CAR),
        "traffic light": ([0.4, 0.1, 0.42, 0.15], THING),
    }
    boxes, labels = map(np.array, zip(*things.values(), strict=True))
    found = road_users(Objects(boxes, np.linspace(0.99, 0.9, len(boxes)), labels), np.arange(7))
    assert found.classes.tolist() == [CAR, BICYCLE, PERSON]
    assert found.boxes[1].tolist() == [0.5, 0.42, 0.56, 0.6]


def test_a_track_is_joined_across_an_occlusion_but_not_to_one_that_goes_the_other_way():
    def fragment(start_s, start_x, speed):
        times_s = start_s + np.arange(10) / 10
        x = start_x + speed * (times_s - start_s)
        return Fragment(times_s, np.column_stack([x, 0 * x + 0.4, x + 0.1, 0 * x + 0.5]), True)

    assert chains([fragment(0, 0.1, 0.2), fragment(2, 0.5, -0.2), fragment(2.1, 0.52, 0.2)]) == [[0, 2], [1]]


def test_a_track_that_changes_its_id_halfway_keeps_its_recall_and_loses_half_its_identity():
    labels = pd.DataFrame([[0, 0, 40, 40]] * 10, columns=EDGES).assign(
        time_s=range(10), track_id=1, is_scored=True
    )
    matches = match_boxes(labels, labels.assign(track_id=[1] * 5 + [2] * 5))
    assert (len(matches.pairs), matches.labelled, matches.found, matches.identified) == (10, 10, 10, 5)


@pytest.mark.parametrize("family", ["detr", "yolos"])
def test_a_transformers_detector_runs_in_torch_and_alike_in_openvino(tmp_path, family):
    save_detector(tmp_path, family)
    settings = DetectorSettings(model=str(tmp_path), pixels=8192)
    picture = np.random.default_rng(0).integers(0, 255, (48, 96, 3), np.uint8)
    plain = load_detector(settings, int8=False).objects(picture, 0)
    assert plain.boxes.shape == (3, 4) and (plain.boxes[:, 2:] > plain.boxes[:, :2]).all()
    if family == "detr":
        from huggingface_hub import cached_assets_path

        assert load_detector(settings, int8=True).objects(picture, 0).boxes == pytest.approx(
            plain.boxes, abs=0.03
        )
        assert torch.cuda.is_available() or list(
            Path(cached_assets_path("drivecap", "openvino")).glob("*.xml")
        )


def test_a_detector_that_scores_lower_than_detr_still_begins_tracks(tmp_path):
    detector = load_detector(
        DetectorSettings(model=save_detector(tmp_path, "conditional_detr"), pixels=4096), False
    )
    assert (
        detector.objects(np.zeros((48, 96, 3), np.uint8), PerceptionSettings().sure_score).labels.tolist()
        == [0] * 3
    )


def test_a_model_that_is_no_detector_is_named(tmp_path):
    tf.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="is a bert model, not an object detector"):
        load_detector(DetectorSettings(model=str(tmp_path)), int8=False)


def test_with_real_weights_a_pedestrian_is_seen_to_cross_from_the_right(shared_data, monkeypatch):
    monkeypatch.setattr("drivecap.perception.observing.load_detector", load_detector)
    monkeypatch.setattr("drivecap.perception.observing.load_encoder", load_encoder)
    # Converting the models would take longer than running them.
    perceiver = Perceiver(
        PerceptionSettings(detector=DetectorSettings(model=DETR), int8=False, detections_per_s=2)
    )
    scene = perceiver.perceived(find_one_scene(shared_data / "jaad/JAAD_clips/video_0044.mp4"))
    (event,) = detect(scene, DetectionSettings()).query("kind == 'pedestrian_crossing'").itertuples()
    assert (event.side, event.category, event.evidence) == ("right", "PEDESTRIAN", "video")
    assert scene.perception.boxes["track_id"].nunique() == 1


@pytest.mark.parametrize("content", [(0, 0, 1, 1), (0.2, 0, 0.8, 1), (0, 0.15, 1, 0.85), (0.1, 0.1, 0.95, 1)])
def test_black_bars_are_found_though_they_carry_a_logo_and_night_has_none(content):
    left, top, right, bottom = (np.array(content) * 200).astype(int)
    picture = np.zeros((200, 200), np.uint8)
    picture[2:12, 2:12] = 255
    picture[top:bottom, left:right] = np.random.default_rng(0).integers(10, 200, (bottom - top, right - left))
    assert content_of([Image.fromarray(picture)]) == pytest.approx(content)
    headlights = 200 * np.exp(-(np.hypot(*np.ogrid[-150:50, -100:100]) ** 2) / 2000)
    assert content_of([Image.fromarray(headlights.astype(np.uint8))]) == (0, 0, 1, 1)


def test_a_bus_that_is_found_in_two_ways_has_one_track_and_the_car_behind_it_its_own():
    def standing(start, stop, box):
        count = stop - start
        return Tracklet(list(range(start, stop)), [np.array(box)] * count, [0.9] * count, np.eye(7)[CAR])

    bus, car = standing(0, 10, [0.2, 0.2, 0.5, 0.6]), standing(0, 20, [0.25, 0.1, 0.45, 0.3])
    tracks = without_doubles([bus, car, standing(7, 20, [0.2, 0.35, 0.5, 0.6])])
    assert [track.times_s for track in tracks] == [list(range(20))] * 2
