"""Generated drives and sentences to the motion model."""

from functools import partial
from pathlib import Path

from kedro.pipeline import Pipeline

from drivecap.files import file_digest
from drivecap.library.cache import Cache
from drivecap.pipelines.datasets import Training
from drivecap.pipelines.mlflow_runs import train_tracked
from drivecap.pipelines.nodes import step
from drivecap.retrieval.motion.wordings import PATTERNS
from drivecap.retrieval.settings import MotionSettings

MODEL_COLUMNS = dict.fromkeys(("path", "run_id", "history"), "str")


def train_motion_model(model_cache: Cache, settings: MotionSettings) -> list[Training]:
    """Train the model, unless one is stored for the same settings and wordings."""
    inputs = settings.that_matter(), file_digest(PATTERNS)
    return [Training("motion", inputs, partial(_train, settings, model_cache.library.paces), {})]


def _train(settings: MotionSettings, paces: Path, weights: Path) -> None:
    from drivecap.retrieval.motion.training import MotionTrainer

    train_tracked(MotionTrainer(settings, paces), weights, "motion", settings.that_matter())


def create_pipeline() -> Pipeline:
    """Return the motion pipeline."""
    return Pipeline([step(train_motion_model, "model_cache params:motion", "motion_model")])
