"""All parameters as one model, so that a misspelled name anywhere is caught."""

from pathlib import Path

import drivecap
from drivecap.captions.settings import CaptionSettings
from drivecap.clips.settings import ClipSettings, SplitSettings
from drivecap.evaluation.settings import EvaluationSettings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import EncoderSettings
from drivecap.parameters import Settings
from drivecap.retrieval.settings import TrainingSettings
from drivecap.sample.writing import SampleSettings


class Parameters(Settings):
    source: str | None = None
    library: str | None = None
    sample: SampleSettings = SampleSettings()
    clips: ClipSettings = ClipSettings()
    split: SplitSettings = SplitSettings()
    detection: DetectionSettings = DetectionSettings()
    captioning: CaptionSettings = CaptionSettings()
    encoder: EncoderSettings = EncoderSettings()
    finetuning: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()


def packaged_conf() -> Path:
    """The wheel's copy of conf/, or the checkout's own."""
    package = Path(drivecap.__file__).parent
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def packaged_prompts() -> dict[str, str]:
    folder = packaged_conf() / "base" / "prompts"
    return {path.stem: path.read_text(encoding="utf-8-sig") for path in sorted(folder.glob("*.txt"))}
