"""Object detectors. Only loading one imports torch."""

from drivecap.models.objects.interface import ObjectDetector, Objects
from drivecap.models.settings import DetectorSettings

__all__ = ["ObjectDetector", "Objects", "load_detector"]


def load_detector(settings: DetectorSettings, int8: bool) -> ObjectDetector:
    """Load the detector that `settings` name. With `int8`, a CPU runs it in OpenVINO."""
    from drivecap.models.objects.transformers_detector import TransformersDetector

    return TransformersDetector(settings, int8)
