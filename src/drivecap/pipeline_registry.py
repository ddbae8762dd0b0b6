"""Kedro's list of pipelines."""

from kedro.pipeline import Pipeline

from drivecap.pipelines import captioning, detection, evaluation, finetuning, indexing, preprocessing


def register_pipelines() -> dict[str, Pipeline]:
    modules = (preprocessing, detection, captioning, finetuning, evaluation, indexing)
    pipelines = {module.__name__.rpartition(".")[2]: module.create_pipeline() for module in modules}
    return {"__default__": sum(pipelines.values(), Pipeline([])), **pipelines}
