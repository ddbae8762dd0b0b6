"""Intel's detector of vehicles, people and bikes, from the Open Model Zoo. It runs in OpenVINO."""

import os
from functools import lru_cache
from pathlib import Path
from threading import Lock

import cv2
import numpy as np
from huggingface_hub import cached_assets_path, is_offline_mode

from drivecap.errors import InputError, describe
from drivecap.models.cpu_runtime import CompiledModel, stream_count
from drivecap.models.objects.interface import Objects, calibrated, input_size
from drivecap.models.settings import ROAD_DETECTOR

ZOO = "https://storage.openvinotoolkit.org/repositories/open_model_zoo/2022.3/models_bin/1"
_LARGE, _SMALL = (f"{ROAD_DETECTOR}-{number}" for number in (2003, 2004))
_SHA384 = {
    f"{_LARGE}.xml": "1744a089f21564bd0dc99161c470626f60dd84de97713d87"
    "066d382afb1d3f40ba344f13fa160927198aef9453e8847b",
    f"{_LARGE}.bin": "a087a7d06e398f78aac4280254515a884cf76ef4097adab2"
    "575653b9a9a44026d5803f5a0a922706ab784a1ea6289b87",
    f"{_SMALL}.xml": "bd97ae9127d6c81cca8384cdf3dc74f433a0d4dd5bb7c947"
    "3cb3aa882fc23478be353ea418d1405019c5eddd67619300",
    f"{_SMALL}.bin": "8425a88bd0d45243c723902afa565eee192e2b74a967112e"
    "948b56b5df0919958f901e65d196e01d2500fba5290ea293",
}
_TIMEOUT_S = 4
# For each label. It is less sure of people.
_FAINT_SCORES, _SURE_SCORES = np.array([[0.16, 0.12, 0.16], [0.33, 0.26, 0.33]])
# Small pictures are enlarged, since it misses small road users. Beyond this, that only costs time.
_MOST_ENLARGEMENT = 1.5
# The two have the same design. Each does better near the input that it was trained on.
_MOST_PIXELS_FOR_SMALL = 200_000


class RoadDetector:
    """An `ObjectDetector` whose weights, and whose input's size and shape, follow the footage."""

    name = ROAD_DETECTOR

    def __init__(self, pixels: int) -> None:
        """Load it for inputs of at most this many pixels, or raise an error that says why it cannot be."""
        self.labels = ["vehicle", "person", "bike"]
        self.streams = stream_count()
        self._pixels = pixels
        self._compiled = lru_cache(maxsize=4)(self._compile)
        self._compiling = Lock()
        try:
            import openvino

            self._models = {name: openvino.Core().read_model(path) for name, path in _graphs().items()}
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            cause = describe(error).rstrip(".")
            raise InputError(f"Intel's road detector could not be loaded ({cause:.200}).") from error

    def objects(self, picture: np.ndarray, min_score: float) -> Objects:
        """Return what is found in a (height, width, 3) RGB picture with at least this score."""
        pixels = min(self._pixels, _MOST_ENLARGEMENT * picture[..., 0].size)
        height, width = input_size(picture.shape[0], picture.shape[1], pixels)
        with self._compiling:
            model = self._compiled(height, width)
        resized = cv2.cvtColor(cv2.resize(picture, (width, height)), cv2.COLOR_RGB2BGR)
        found, labels = model(resized[None])
        scores = calibrated(found[:, 4], _FAINT_SCORES[labels], _SURE_SCORES[labels])
        boxes = (found[:, :4] / (width, height, width, height)).clip(0, 1)
        is_kept = scores >= min_score
        return Objects(boxes[is_kept], scores[is_kept], labels[is_kept])

    def _compile(self, height: int, width: int) -> CompiledModel:
        from openvino import Layout, Type
        from openvino.preprocess import PrePostProcessor

        wanted = _SMALL if height * width <= _MOST_PIXELS_FOR_SMALL else _LARGE
        model = self._models.get(wanted, next(iter(self._models.values()))).clone()
        model.reshape([1, 3, height, width])
        steps = PrePostProcessor(model)
        steps.input().tensor().set_element_type(Type.u8).set_layout(Layout("NHWC"))
        steps.input().model().set_layout(Layout("NCHW"))
        return CompiledModel(steps.build(), is_kept=True)


def _graphs() -> dict[str, Path]:
    """Return each model's graph, beside which its weights lie: in the user's folder, or else downloaded."""
    if not (folder := os.environ.get("DRIVECAP_MODELS")):
        return {name: _downloaded(name) for name in (_LARGE, _SMALL)}
    paths = {name: Path(folder).expanduser() / f"{name}.xml" for name in (_LARGE, _SMALL)}
    if not (present := {name: path for name, path in paths.items() if path.is_file()}):
        raise InputError(f"DRIVECAP_MODELS names {folder}, which has no {_LARGE}.xml.")
    return present


def _downloaded(name: str) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    folder = cached_assets_path("drivecap", "open_model_zoo")
    for file in (f"{name}.bin", f"{name}.xml"):
        if is_offline_mode() and not (folder / file).exists():
            raise InputError("Intel's road detector is not downloaded, since HF_HUB_OFFLINE is set.")
        url = f"{ZOO}/{name}/FP16-INT8/{file}"
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_S)
        pooch.retrieve(url, f"sha384:{_SHA384[file]}", file, folder, downloader=downloader)
    return folder / f"{name}.xml"
