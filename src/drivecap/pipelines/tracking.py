"""One MLflow run for each model, side by side in the experiment that kedro-mlflow has opened."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import mlflow
import pandas as pd
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from drivecap.files import read_json, write_json


class ModelRun:
    def __init__(self, note: Path, name: str, parameters: Mapping[str, Any]) -> None:
        """Carry on the run whose id is in the file `note`, or start one and put its id there."""
        self._client = mlflow.MlflowClient()
        self.id: str = read_json(note) if note.exists() else ""
        if not self._is_open_to_us():
            pipeline_run = mlflow.active_run()
            experiment = pipeline_run.info.experiment_id if pipeline_run else "0"
            self.id = self._client.create_run(experiment, run_name=name, tags={"model": name}).info.run_id
            flat = pd.json_normalize(dict(parameters)).iloc[0].items()
            self._client.log_batch(self.id, params=[Param(key, str(value)[:500]) for key, value in flat])
            write_json(note, self.id)

    def _is_open_to_us(self) -> bool:
        try:
            return bool(self.id) and self._client.get_run(self.id).info.lifecycle_stage == "active"
        except MlflowException:
            return False

    def log(self, figures: Mapping[str, float], step: int = 0) -> None:
        now_ms = int(time.time() * 1000)
        self._client.log_batch(
            self.id, [Metric(key, float(value), now_ms, step) for key, value in figures.items()]
        )

    def finish(self, artifact: Path | None = None) -> None:
        if artifact:
            self._client.log_artifact(self.id, str(artifact))
        self._client.set_terminated(self.id)
