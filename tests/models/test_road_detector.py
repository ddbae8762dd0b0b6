"""Intel's detector: where it comes from, and what stands in for it."""

import os
import shutil
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from supervision import box_iou_batch

from drivecap.errors import InputError
from drivecap.models import objects
from drivecap.models.objects import load_detector, road_detector
from drivecap.models.objects.interface import calibrated
from drivecap.models.settings import DETR, ROAD_DETECTOR, DetectorSettings
from drivecap.scene.perception import EDGES


@pytest.fixture
def zoo(shared_data, tmp_path, monkeypatch):
    """A local server in the zoo's layout. It has `asked` and its `folder`, and can be made to `hang`."""
    for file in (shared_data.parent / "models").glob(f"{ROAD_DETECTOR}-*"):
        (folder := tmp_path / "zoo" / file.stem / "FP16-INT8").mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / file.name)

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            time.sleep(1) if server.hang else super().do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "zoo"))
    server.asked, server.hang, server.folder = [], False, tmp_path / "zoo"
    Thread(target=server.serve_forever, daemon=True).start()
    monkeypatch.setattr(road_detector, "ZOO", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(road_detector, "cached_assets_path", lambda *_: tmp_path / "cache")
    monkeypatch.setattr(road_detector, "is_offline_mode", lambda: False)
    monkeypatch.delenv("DRIVECAP_MODELS")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def said(monkeypatch):
    """The warnings. The detector that stands in is only the name of its model."""
    lines = []
    monkeypatch.setattr(objects._log, "warning", lambda text, *values: lines.append(text % values))
    monkeypatch.setattr(
        "drivecap.models.objects.transformers_detector.TransformersDetector",
        lambda settings, _: settings.model,
    )
    return lines


def test_it_is_downloaded_once_and_again_if_it_is_damaged(zoo, tmp_path):
    for _ in range(2):
        assert load_detector(DetectorSettings(), True).name == ROAD_DETECTOR
        assert len(zoo.asked) == 4
    next((tmp_path / "cache").glob("*.bin")).write_bytes(b"cut short")
    assert load_detector(DetectorSettings(), True).name == ROAD_DETECTOR and len(zoo.asked) == 5


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("altered", "SHA384"),
        ("gone", "404"),
        ("silent", "Timeout"),
        ("offline", "OFFLINE"),
        ("empty", "has no"),
    ],
)
def test_where_it_cannot_be_had_one_line_says_why_and_detr_tracks(
    fault, cause, zoo, said, tmp_path, monkeypatch
):
    weights = next(zoo.folder.rglob("*2003.bin"))
    if fault == "altered":
        weights.write_bytes(weights.read_bytes()[::-1])
    elif fault == "gone":
        weights.unlink()
    elif fault == "silent":
        zoo.hang = True
        monkeypatch.setattr(road_detector, "_TIMEOUT_S", 0.1)
    elif fault == "offline":
        monkeypatch.setattr(road_detector, "is_offline_mode", lambda: True)
    else:
        monkeypatch.setenv("DRIVECAP_MODELS", str(tmp_path))
    assert load_detector(DetectorSettings(), True) == DETR
    (line,) = said
    assert cause in line and "DETR" in line and "\n" not in line
    assert bool(zoo.asked) == (fault not in ("offline", "empty"))
    assert not list(tmp_path.glob("cache/*.bin"))
    with pytest.raises(InputError, match=cause):
        load_detector(DetectorSettings(model=ROAD_DETECTOR), True)


@pytest.mark.parametrize("width_px", [1280, 400])
def test_from_the_users_folder_it_finds_the_cars_that_people_boxed(width_px, zoo, shared_data, monkeypatch):
    monkeypatch.setitem(os.environ, "DRIVECAP_MODELS", str(shared_data.parent / "models"))
    detector = load_detector(DetectorSettings(), True)
    labels = pd.read_csv(shared_data / "street_boxes/boxes.csv").query(
        "category == 'car' and bottom - top > 0.1"
    )
    is_found = []
    for name, cars in list(labels.groupby("picture"))[:12]:
        picture = Image.open(Path(shared_data, "street_boxes", name)).resize((width_px, width_px * 9 // 16))
        found = detector.objects(np.asarray(picture), 0.4)
        is_found += list(
            box_iou_batch(cars[EDGES].to_numpy(), found.boxes[found.labels == 0]).max(axis=1) > 0.5
        )
    assert np.mean(is_found) > 0.8 and not zoo.asked


@given(st.floats(0.05, 0.3), st.floats(0.35, 0.9))
def test_every_detectors_scores_come_out_on_one_scale_and_in_order(faint, sure):
    scores = calibrated(np.array([0, faint, (faint + sure) / 2, sure, 1]), faint, sure)
    assert scores[[0, 1, 3, 4]] == pytest.approx([0, 0.4, 0.8, 1]) and 0.4 < scores[2] < 0.8
