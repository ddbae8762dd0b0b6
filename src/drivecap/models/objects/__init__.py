"""Object detectors. Only loading one from transformers imports torch."""

import logging

from drivecap.errors import InputError
from drivecap.models.objects.interface import ObjectDetector, Objects
from drivecap.models.settings import AUTO, DETR, ROAD_DETECTOR, DetectorSettings

__all__ = ["ObjectDetector", "Objects", "load_detector"]

_log = logging.getLogger(__name__)


def load_detector(settings: DetectorSettings, int8: bool) -> ObjectDetector:
    """Load the detector that `settings` name. With `int8`, a CPU runs one from transformers in OpenVINO."""
    if settings.model in (AUTO, ROAD_DETECTOR):
        from drivecap.models.objects.road_detector import RoadDetector

        try:
            return RoadDetector(settings.pixels)
        except InputError as error:
            if settings.model != AUTO:
                raise
            _log.warning("%s DETR tracks in its place, which is slower.", error.message)
            settings = settings.model_copy(update={"model": DETR})
    from drivecap.models.objects.transformers_detector import TransformersDetector

    return TransformersDetector(settings, int8)
