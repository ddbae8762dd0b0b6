"""Kedro's project settings."""

import os
import warnings

from drivecap.hooks.library import LibraryHooks
from drivecap.hooks.runs import RunHooks
from drivecap.pipelines.configuration import CONFIG_LOADER_ARGS  # noqa: F401

os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
# What Kedro and kedro-mlflow set off in their own dependencies; a user can do nothing about either.
warnings.filterwarnings("ignore", r"register_new_resolver\(\) is deprecated")
with warnings.catch_warnings(record=True):  # MLflow overrides any filter for this one
    import kedro_mlflow.mlflow  # noqa: F401

HOOKS = (LibraryHooks(), RunHooks())
# Kedro-Viz's hooks would write run statistics outside the library.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
