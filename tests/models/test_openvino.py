"""A model that OpenVINO cannot run still runs."""

import sys

import numpy as np
import openvino
import pytest
from openvino import opset13
from PIL import Image

from drivecap.models import cpu_runtime
from drivecap.models.image_text import load_encoder
from drivecap.models.objects import load_detector
from drivecap.models.settings import DetectorSettings, SearchEncoderSettings, VlmSettings
from drivecap.models.vlm import Choice, load_vlm
from tests.devices import on
from tests.tiny_models import save_detector


def relu(*_, **__):
    pixels = opset13.parameter([1, 2], np.float32)
    return openvino.Model([opset13.relu(pixels)], [pixels])


def refuse(*_, **__):
    raise RuntimeError("Exception from core.cpp:\nUnsupported operation")


@pytest.fixture
def converted(tmp_path, monkeypatch):
    """The folder of converted models."""
    monkeypatch.setattr(cpu_runtime, "cached_assets_path", lambda *_: tmp_path)
    return tmp_path


@pytest.fixture(params=["import", "convert", "compile"])
def warnings(request, converted, monkeypatch):
    """Makes OpenVINO fail at one step, and gathers what is said of that."""
    if request.param == "import":
        monkeypatch.setitem(sys.modules, "openvino", None)
    for module, name in (
        ("converted_encoder", "with_int8_weights"),
        ("vlm.converted_blocks", "with_int8_weights"),
        ("objects.transformers_detector", "with_int8_convolutions"),
    ):
        monkeypatch.setattr(
            f"drivecap.models.{module}.{name}", refuse if request.param == "convert" else relu
        )
    monkeypatch.setattr(openvino.Core, "compile_model", refuse)
    said = []
    monkeypatch.setattr(cpu_runtime._log, "warning", lambda text, *values: said.append(text % values))
    return said


@on("cpu")
def test_each_model_gives_torchs_results_and_says_so_in_one_line(warnings, tiny_encoder, tiny_vlm, tmp_path):
    picture = Image.effect_noise((64, 64), 60).convert("RGB")
    picture.save(tmp_path / "frame.png")
    tiny_detector = save_detector(tmp_path / "detector", "yolos")

    def results(int8):
        encoder = load_encoder(SearchEncoderSettings(model=tiny_encoder, precision="fp32"), int8)
        detector = load_detector(DetectorSettings(model=str(tiny_detector), pixels=4096), int8)
        vlm = load_vlm(VlmSettings(model=tiny_vlm, precision="fp32", int8=int8))
        vectors = [encoder.pictures([picture]) for _ in range(2)]
        scores = vlm.option_scores(tmp_path / "frame.png", [Choice("Which?", ("x", "y"))])
        return np.concatenate([*vectors, detector.objects(np.asarray(picture), 0).boxes, *scores], axis=None)

    assert results(int8=True) == pytest.approx(results(int8=False), abs=1e-5)
    assert [line.split(" runs in torch")[0] for line in warnings] == [
        tiny_encoder,
        str(tiny_detector),
        tiny_vlm,
    ]
    assert "\n" not in "".join(warnings)


def test_a_converted_model_is_kept_and_made_again_if_it_is_damaged(converted):
    cpu_runtime.compiled("relu", relu)
    assert cpu_runtime.compiled("relu", refuse)
    next(converted.glob("*.xml")).write_text("<net")
    assert cpu_runtime.compiled("relu", relu)(np.float32([[-1, 2]]))[0].tolist() == [[0, 2]]
