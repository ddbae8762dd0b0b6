"""One MLflow run for each model, so that models can be compared side by side."""

import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from drivecap.files import read_json, write_json
from drivecap.library.folder import Library
from drivecap.parallel import is_main_process
from drivecap.pipelines.mlflow_store import tracking_place

if TYPE_CHECKING:
    from drivecap.models.training.loop import Loop

# Beside a model's weights.
RUN = "run.json"
HISTORY = "history.json"


def _figures(results: pd.DataFrame) -> dict[str, float]:
    """Flatten a table into metrics. Its text columns become the first parts of each metric's name."""
    labels = list(results.select_dtypes("str"))
    return {
        re.sub(
            r"[^\w./ -]", "_", "/".join([*(row[label] for label in labels), key]).removesuffix("/value")
        ): float(row[key])
        for row in results.to_dict("records")
        for key in row.keys() - labels
        if pd.notna(row[key])
    }


def log_figures(results: pd.DataFrame, artifact: Path | None = None) -> None:
    """Log a table of results, and optionally a file, to the pipeline's own run."""
    mlflow.log_metrics(_figures(results))
    if artifact:
        mlflow.log_artifact(str(artifact))


def log_benchmark(library: Library, benchmark: str, model: str, results: pd.DataFrame) -> None:
    """Log one model's results as a new run in the benchmark's experiment."""
    uri, artifacts = tracking_place(library)
    client = mlflow.MlflowClient(uri)
    name = f"benchmark-{benchmark}"
    found = client.get_experiment_by_name(name)
    experiment = found.experiment_id if found else client.create_experiment(name, artifacts)
    run_id = client.create_run(experiment, run_name=model).info.run_id
    now_ms = int(time.time() * 1000)
    figures = [Metric(key, value, now_ms, 0) for key, value in _figures(results).items()]
    client.log_batch(run_id, figures, [Param("model", model)])
    client.set_terminated(run_id)


class ModelRun:
    """The MLflow run of one model, which training and evaluation both write to."""

    def __init__(self, id_file: Path, name: str, parameters: Mapping[str, Any]) -> None:
        """Resume the run whose id is in `id_file`, or start one and write its id there."""
        self._client = mlflow.MlflowClient()
        self.id: str = read_json(id_file) if id_file.exists() else ""
        if not self._can_resume():
            pipeline_run = mlflow.active_run()
            experiment = pipeline_run.info.experiment_id if pipeline_run else "0"
            self.id = self._client.create_run(experiment, run_name=name, tags={"model": name}).info.run_id
            flat = pd.json_normalize(dict(parameters)).iloc[0].items()
            self._client.log_batch(self.id, params=[Param(key, str(value)[:500]) for key, value in flat])
            write_json(id_file, self.id)

    def _can_resume(self) -> bool:
        try:
            return bool(self.id) and self._client.get_run(self.id).info.lifecycle_stage == "active"
        except MlflowException:
            return False

    def log(self, figures: Mapping[str, float], step: int = 0) -> None:
        """Log metrics at a step, such as an epoch."""
        now_ms = int(time.time() * 1000)
        self._client.log_batch(
            self.id, [Metric(key, float(value), now_ms, step) for key, value in figures.items()]
        )

    def finish(self, artifact: Path | None = None) -> None:
        """Mark the run as finished, after attaching `artifact` if there is one."""
        if artifact:
            self._client.log_artifact(self.id, str(artifact))
        self._client.set_terminated(self.id)


def is_trained(weights: Path) -> bool:
    """Return whether the weights are there and their run was recorded to its end."""
    return weights.exists() and weights.with_name(HISTORY).exists()


def train_tracked(
    trainer: "Loop",
    weights: Path,
    name: str,
    parameters: Mapping[str, Any],
    epoch_figures: Callable[[], dict[str, float]] = dict,
) -> None:
    """Train a model to the end, and log its parameters, each epoch's figures and its weights to its run."""
    run = ModelRun(weights.with_name(RUN), name, parameters) if is_main_process() else None

    def after_epoch(epoch: int, loss: float) -> dict[str, float]:
        figures = epoch_figures()
        if run:
            run.log({"loss": loss, **figures}, epoch)
        return figures

    history = trainer.fit(weights, f"Training {name}", after_epoch)
    if run:
        run.finish(weights)
        write_json(weights.with_name(HISTORY), history)
    trainer.accelerator.wait_for_everyone()
