"""Kedro's project settings."""

import os

from drivecap.hooks.library import LibraryHooks
from drivecap.hooks.runs import RunHooks
from drivecap.pipelines.configuration import packaged_conf

os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")

HOOKS = (LibraryHooks(), RunHooks())
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry",)
CONFIG_LOADER_ARGS = {
    "base_env": "base",
    "default_run_env": "local",
    "merge_strategy": {"parameters": "soft", "mlflow": "soft"},
    "config_patterns": {"mlflow": ["mlflow*"]},
    "custom_resolvers": {"packaged_conf": lambda: packaged_conf().as_posix()},
}
