"""Kedro's project settings."""

import warnings

from drivecap.configuration import packaged_conf
from drivecap.pipelines.hooks.config_loader import ConfigLoader
from drivecap.pipelines.hooks.library import LibraryHooks
from drivecap.pipelines.hooks.runs import RunHooks

# Importing kedro-mlflow sets off a warning in MLflow, which overrides any filter.
with warnings.catch_warnings(record=True):
    import kedro_mlflow.mlflow  # noqa: F401

CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {
    "merge_strategy": {"mlflow": "soft"},
    "config_patterns": {"mlflow": ["mlflow*"]},
    "custom_resolvers": {"packaged_conf": lambda: packaged_conf().as_posix()},
}

HOOKS = (LibraryHooks(), RunHooks())
# Kedro-Viz's hooks would write run statistics outside the library.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
