"""Any object detector that transformers has."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from drivecap.errors import InputError
from drivecap.models.cpu_runtime import compiled, with_int8_convolutions
from drivecap.models.device import best_device
from drivecap.models.hub import pretrained, pretrained_model
from drivecap.models.objects.interface import FAINT_SCORE, SURE_SCORE, Objects, calibrated, input_size
from drivecap.models.settings import DetectorSettings

# These choose one class by a softmax. The others, such as RT-DETR, score each class by itself, and lower.
_SOFTMAX_FAMILIES = ("detr", "table-transformer", "yolos")
_SIGMOID_SCORES = (0.25, 0.5)
_CALIBRATION_SIZE = (384, 512)


class TransformersDetector:
    """An `ObjectDetector` that runs in torch, or on a CPU in OpenVINO if that can run it."""

    def __init__(self, settings: DetectorSettings, int8: bool) -> None:
        config = pretrained(transformers.AutoConfig, settings.model)
        if type(config) not in transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING:
            raise InputError(f"'{settings.model}' is a {config.model_type} model, not an object detector.")
        self.labels = [str(config.id2label[number]) for number in range(config.num_labels)]
        self.name = Path(settings.model).name
        self._settings = settings
        self._scale = (FAINT_SCORE, SURE_SCORE) if config.model_type in _SOFTMAX_FAMILIES else _SIGMOID_SCORES
        self._processor = pretrained(transformers.AutoImageProcessor, settings.model)
        converted = compiled(settings.model, self._convert) if int8 and best_device().type == "cpu" else None
        self._run = converted or self._in_torch()
        self.streams = converted.streams if converted else 1

    def objects(self, picture: np.ndarray, min_score: float) -> Objects:
        """Return what is found in a (height, width, 3) RGB picture with at least this score."""
        logits, boxes = map(torch.as_tensor, self._run(self._prepared(picture)))
        outputs = SimpleNamespace(logits=logits, pred_boxes=boxes)
        (found,) = self._processor.post_process_object_detection(outputs, 0, [(1, 1)])
        scores = calibrated(found["scores"].numpy(), *self._scale)
        is_kept = scores >= min_score
        boxes = found["boxes"].numpy().clip(0, 1)
        return Objects(boxes[is_kept], scores[is_kept], found["labels"].numpy()[is_kept])

    def _prepared(self, picture: np.ndarray) -> np.ndarray:
        processor = self._processor
        height, width = self._size(*picture.shape[:2])
        how = cv2.INTER_AREA if width < picture.shape[1] else cv2.INTER_CUBIC
        resized = cv2.resize(picture, (width, height), interpolation=how)
        pixels = np.ascontiguousarray(resized.transpose(2, 0, 1), np.float32)
        if processor.do_rescale:
            pixels *= processor.rescale_factor
        if processor.do_normalize:
            pixels -= np.reshape(np.float32(processor.image_mean), (-1, 1, 1))
            pixels /= np.reshape(np.float32(processor.image_std), (-1, 1, 1))
        return pixels[None]

    def _size(self, height: int, width: int) -> tuple[int, int]:
        """Return the one size that the model takes, or else the picture's shape at the allowed pixels."""
        stated = self._processor.size
        if stated.get("height") and stated.get("width"):
            return stated["height"], stated["width"]
        return input_size(height, width, self._settings.pixels)

    def _module(self) -> torch.nn.Module:
        model = pretrained_model(transformers.AutoModelForObjectDetection, self._settings.model)
        return _LogitsAndBoxes(model.float()).eval()

    def _convert(self) -> Any:
        return with_int8_convolutions(self._module(), _CALIBRATION_SIZE, self._prepared)

    def _in_torch(self) -> Callable[[np.ndarray], Any]:
        device = best_device()
        module = self._module().to(device)

        @torch.inference_mode()
        def run(pixels: np.ndarray) -> list[torch.Tensor]:
            return [output.cpu() for output in module(torch.from_numpy(pixels).to(device))]

        return run


class _LogitsAndBoxes(torch.nn.Module):
    """A detector with the plain inputs and outputs that exporting needs."""

    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the class logits and the boxes."""
        outputs = self.model(pixel_values=pixels)
        return outputs.logits, outputs.pred_boxes
