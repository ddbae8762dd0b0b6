"""Kedro's list of pipelines."""

from importlib import import_module

from kedro.pipeline import Pipeline

from drivecap.pipelines import BY_DEFAULT, ON_REQUEST


def register_pipelines() -> dict[str, Pipeline]:
    """Return every pipeline by its name, and the sum of the default ones."""
    pipelines = {
        name: import_module(f"drivecap.pipelines.{name}").create_pipeline()
        for name in (*BY_DEFAULT, *ON_REQUEST)
    }
    return {"__default__": sum((pipelines[name] for name in BY_DEFAULT), Pipeline([])), **pipelines}
