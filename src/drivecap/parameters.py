"""All parameters as one model, so that a misspelled name anywhere is caught."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import SecretStr

import drivecap
from drivecap.captions.settings import CaptionSettings
from drivecap.clips.settings import ClipSettings, SplitSettings
from drivecap.config.settings import Settings
from drivecap.errors import InputError
from drivecap.evaluation.settings import EvaluationSettings
from drivecap.explanation.settings import ExplanationSettings
from drivecap.geolocalization.questions import Question, read_questions
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.index.settings import AppSettings, AskSettings, IndexPlan, IndexSettings
from drivecap.maneuvers import DetectionSettings
from drivecap.models.settings import EncoderSettings, ModelSettings
from drivecap.parallel import RaySettings
from drivecap.retrieval.settings import TrainingSettings
from drivecap.sample.writing import SampleSettings


class Parameters(Settings):
    source: str | None = None
    library: str | None = None
    ray: RaySettings = RaySettings()
    sample: SampleSettings = SampleSettings()
    clips: ClipSettings = ClipSettings()
    split: SplitSettings = SplitSettings()
    detection: DetectionSettings = DetectionSettings()
    captioning: CaptionSettings = CaptionSettings()
    encoder: EncoderSettings = EncoderSettings()
    finetuning: TrainingSettings = TrainingSettings()
    evaluation: EvaluationSettings = EvaluationSettings()
    explanation: ExplanationSettings = ExplanationSettings()
    geolocalization: GeolocalizationSettings = GeolocalizationSettings()
    models: ModelSettings = ModelSettings()
    index: IndexSettings = IndexSettings()
    ask: AskSettings = AskSettings()
    app: AppSettings = AppSettings()

    def index_plan(self, encoder: str | None = None) -> IndexPlan:
        index = self.index.model_copy(update={"encoder": encoder or self.index.encoder})
        self.models.encoder(index.encoder)
        return IndexPlan(index, self.models, self.detection, self.clips.camera)


def packaged_conf() -> Path:
    """The wheel's copy of conf/, or the checkout's own."""
    package = Path(drivecap.__file__).parent
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


# Kedro sets this off in its own dependency; a user can do nothing about it.
warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")

CONFIG_LOADER_ARGS: dict[str, Any] = {
    "base_env": "base",
    "default_run_env": "local",
    "merge_strategy": {"parameters": "soft", "mlflow": "soft"},
    "config_patterns": {"mlflow": ["mlflow*"]},
    "custom_resolvers": {"packaged_conf": lambda: packaged_conf().as_posix()},
}


def environment(name: str | None, conf: Path | None = None) -> str:
    """The environment or folder `name`, or the default environment."""
    conf = conf or packaged_conf()
    name = name or ("local" if (conf / "local").is_dir() else "base")
    if (conf / name).is_dir() and not name.startswith("."):
        return name
    if (folder := Path(name).expanduser()).is_dir() and any(folder.glob("*.y*ml")):
        return str(folder.resolve())
    known = ", ".join(sorted(each.name for each in conf.glob("*/")))
    raise InputError(f"There is no environment '{name}'; give {known}, or a folder with a parameters.yml.")


@dataclass(frozen=True)
class Setup:
    """What a pipeline run would use, for commands that run none."""

    parameters: Parameters
    library: Path
    api_key: SecretStr

    @classmethod
    def load(cls, env: str | None, values: Mapping[str, Any], library: Path | None) -> "Setup":
        from kedro.config import OmegaConfigLoader

        config = OmegaConfigLoader(packaged_conf(), environment(env), dict(values), **CONFIG_LOADER_ARGS)
        parameters, key = (
            Parameters.parse(config["parameters"]),
            config["credentials"]["vlm_endpoint"].get("api_key"),
        )
        library = library or Path(parameters.library or config["globals"]["library"])
        return cls(parameters, library, SecretStr(str(key or "").strip()))


def place_questions(settings: GeolocalizationSettings) -> list[Question]:
    packaged = packaged_conf() / "base" / "prompts" / "places.yml"
    return read_questions(Path(settings.questions).expanduser() if settings.questions else packaged)


def packaged_prompts() -> dict[str, str]:
    folder = packaged_conf() / "base" / "prompts"
    return {path.stem: path.read_text(encoding="utf-8-sig") for path in sorted(folder.glob("*.txt"))}
