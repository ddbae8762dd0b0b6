"""Checking the parameters, opening the library and pointing MLflow into it, before anything else runs."""

from pathlib import Path

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl

from drivecap.errors import InputError
from drivecap.library import Library
from drivecap.parallel import is_main_process
from drivecap.pipelines.configuration import Parameters, environment


class LibraryHooks:
    @hook_impl(tryfirst=True)
    def after_context_created(self, context: KedroContext) -> None:
        config = context.config_loader
        environment(context.env, Path(config.conf_source))
        parameters = Parameters.parse(config["parameters"])
        root = context.project_path / Path(parameters.library or config["globals"]["library"]).expanduser()
        if parameters.source and Path(parameters.source).expanduser().resolve() == root.resolve():
            raise InputError(f"{root} cannot be both the source and the library; choose another library.")
        library = Library.open(root)
        config.runtime_params["library"] = library.root.as_posix().replace("${", r"\${")

        tracking = config["mlflow"]
        tracking.setdefault("server", {}).setdefault("mlflow_tracking_uri", library.tracking_uri)
        experiment = tracking["tracking"]["experiment"].setdefault("create_experiment_kwargs", {})
        experiment.setdefault("artifact_location", str(library.root / "mlflow"))
        if not is_main_process():
            tracking["tracking"]["disable_tracking"] = {"pipelines": ["finetuning", "explanation"]}
        config["mlflow"] = tracking
