"""Picture models in OpenVINO, converted once and run in 8 bits."""

import contextlib
import io
import logging
import os
from collections.abc import Callable, Sequence
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from filelock import FileLock
from huggingface_hub import cached_assets_path

from drivecap.errors import InputError, describe
from drivecap.files import atomic, digest
from drivecap.models.settings import model_key
from drivecap.parallel.local import core_count
from drivecap.parallel.threads import ahead

if TYPE_CHECKING:
    from openvino import Model

_log = logging.getLogger(__name__)

_VERSION = 2
_MOST_STREAMS = 4
_CALIBRATION_PICTURES = 8
_SHAPES_PER_PICTURE = 6000
# OpenVINO sets up its NumPy bindings on first use, and two threads that do so at once can deadlock.
_FIRST_RUN = Lock()

Preparation = Callable[[np.ndarray], np.ndarray]


class CompiledModel:
    """A converted model, which takes prepared pictures. `streams` of them fit on the cores at once."""

    def __init__(self, model: "Model", most_streams: int = _MOST_STREAMS, is_kept: bool = False) -> None:
        """Compile a model. One that `is_kept` is stored in that form, which suits small ones."""
        import openvino

        self.streams = stream_count(most_streams)
        options: dict[str, Any] = {
            # Left alone, OpenVINO pins its threads to cores, which starves the decoder and other workers.
            "ENABLE_CPU_PINNING": False,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128,
            "INFERENCE_NUM_THREADS": _thread_count(),
            "NUM_STREAMS": self.streams,
        }
        if is_kept:
            options["CACHE_DIR"] = str(cached_assets_path("drivecap", "compiled"))
        self._model = openvino.Core().compile_model(model, "CPU", options)
        self.input_shape = model.input(0).partial_shape
        self._has_run = False

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Return the model's outputs for a batch of one picture. Any thread may call this."""
        if self._has_run:
            return self._run(pixels)
        with _FIRST_RUN:
            outputs, self._has_run = self._run(pixels), True
        return outputs

    def _run(self, pixels: np.ndarray) -> list[np.ndarray]:
        request = self._model.create_infer_request()
        request.start_async(pixels)
        request.wait()
        return list(request.results.values())

    def first_outputs(self, pictures: np.ndarray) -> np.ndarray:
        """Return the model's first output for each of the `pictures`, which lie along the first axis."""
        done = ahead(self, pictures[:, None], 2 * self.streams, len(pictures))
        return np.concatenate([outputs[0] for _, outputs in done])


def stream_count(most: int = _MOST_STREAMS) -> int:
    """Return how many pictures to work on at once. One for each core is faster than all cores on each."""
    return min(_thread_count(), most)


def _thread_count() -> int:
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or core_count())


def compiled(
    name: str, convert: Callable[[], "Model"], most_streams: int = _MOST_STREAMS
) -> CompiledModel | None:
    """Return the model `name` in OpenVINO, or else say why it must run in torch, and return None.

    Not every architecture can be converted, nor compiled for every processor. Either way its results are
    stored under the same keys, since precision matters too little to count.
    """
    try:
        return CompiledModel(_converted(name, convert), most_streams)
    except InputError:
        raise
    except Exception as error:
        _log.warning("%s runs in torch, since OpenVINO cannot run it (%.300s).", name, describe(error))
        return None


def _converted(name: str, convert: Callable[[], "Model"]) -> "Model":
    """Return the converted model that is kept beside the hub's downloads, and make it if it is not whole."""
    import openvino

    folder = cached_assets_path("drivecap", "openvino")
    path = folder / f"{digest(_VERSION, model_key(name), openvino.__version__)}.xml"
    read = partial(openvino.Core().read_model, path, path.with_suffix(".bin"))
    with FileLock(path.with_suffix(".lock")):
        with contextlib.suppress(RuntimeError):
            return read()
        _log.info("Converting %s for this processor. That takes up to a minute, once.", name)
        model = convert()
        # The graph is renamed last, so it vouches for the weights.
        with atomic(path) as graph, atomic(path.with_suffix(".bin")) as weights:
            openvino.serialize(model, graph, weights)
        return read()


def with_int8_weights(module: Any, example: np.ndarray) -> "Model":
    """Convert a torch module that takes pictures of one size, and quantize its weights.

    Activations are quantized as they come. Ranges fixed beforehand cost a transformer too much.
    """
    import nncf

    model = _exported(module, example, any_size=False)
    with _quietly():
        return nncf.compress_weights(model, mode=nncf.CompressWeightsMode.INT8_ASYM)


def with_int8_convolutions(module: Any, size: tuple[int, int], prepare: Preparation) -> "Model":
    """Convert a torch module that takes pictures of any size, and quantize its convolutions.

    `size` is a height and a width that it takes, and `prepare` turns a picture into its input. Attention
    and linear layers stay as they are, since they are a small part of the work and lose the most.
    """
    import nncf

    rng = np.random.default_rng(0)
    examples = [prepare(_dead_leaves(rng, *size)) for _ in range(_CALIBRATION_PICTURES)]
    model = _exported(module, examples[0], any_size=True)
    spared = nncf.IgnoredScope(types=["MatMul", "ScaledDotProductAttention"], validate=False)
    with _quietly():
        return nncf.quantize(
            model,
            nncf.Dataset(examples),
            subset_size=len(examples),
            preset=nncf.QuantizationPreset.MIXED,
            ignored_scope=spared,
        )


def _exported(module: Any, example: np.ndarray, any_size: bool) -> "Model":
    import openvino
    import torch

    sizes = ({2: torch.export.Dim.AUTO, 3: torch.export.Dim.AUTO},) if any_size else None
    with torch.no_grad(), _quietly():
        program = torch.export.export(module, (torch.from_numpy(example),), dynamic_shapes=sizes)
        return openvino.convert_model(program, input=[(1, 3, -1, -1) if any_size else example.shape])


def _quietly() -> contextlib.AbstractContextManager[Any]:
    """Keep the converters' progress bars and notes out of a command's output."""
    for name in ("nncf", "torch.utils.cpp_extension"):
        logging.getLogger(name).setLevel(logging.ERROR)
    return contextlib.redirect_stdout(io.StringIO())


def _dead_leaves(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Draw overlapping shapes of all sizes, which have the edges and contrasts of photographs.

    Calibrating on these gives every user the same model, whichever video it meets first.
    """
    picture = np.full((height, width, 3), 128, np.uint8)
    radii: Sequence[float] = np.sort(3 / np.sqrt(rng.uniform(3e-4, 1, _SHAPES_PER_PICTURE)))[::-1].tolist()
    for radius in radii:
        center = rng.uniform(0, (width, height))
        color = np.clip(rng.uniform(0, 255) + rng.normal(0, 30, 3), 0, 255).tolist()
        if rng.random() < 0.5:
            cv2.circle(picture, center.astype(int).tolist(), int(radius), color, cv2.FILLED)
        else:
            half = radius * rng.uniform(0.2, 1.5, 2)
            low, high = np.array([center - half, center + half], int).tolist()
            cv2.rectangle(picture, low, high, color, cv2.FILLED)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5))
