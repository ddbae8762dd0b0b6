"""Kedro's project settings."""

import warnings

from drivecap.hooks.library import LibraryHooks
from drivecap.hooks.runs import RunHooks
from drivecap.parameters import CONFIG_LOADER_ARGS  # noqa: F401

# Importing kedro-mlflow sets off a warning in MLflow, which overrides any filter.
with warnings.catch_warnings(record=True):
    import kedro_mlflow.mlflow  # noqa: F401

HOOKS = (LibraryHooks(), RunHooks())
# Kedro-Viz's hooks would write run statistics outside the library.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
