"""These hooks run first. They check the parameters, open the library, and tell MLflow where to keep runs."""

from pathlib import Path

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl

from drivecap.configuration import literal
from drivecap.errors import InputError
from drivecap.library.folder import Library
from drivecap.parallel import is_main_process
from drivecap.parameters import Parameters, library_folder
from drivecap.pipelines.mlflow_store import tracking_place


class LibraryHooks:
    """Ties a Kedro session to its library."""

    @hook_impl(tryfirst=True)
    def after_context_created(self, context: KedroContext) -> None:
        """Open the library that the parameters name, and point the catalog and MLflow at it."""
        config = context.config_loader
        parameters = Parameters.parse(config["parameters"])
        root = context.project_path / library_folder(parameters, config["globals"]).expanduser()
        if parameters.source and Path(parameters.source).expanduser().resolve() == root.resolve():
            raise InputError(f"{root} cannot be both the source and the library; choose another library.")
        library = Library.open(root)
        library.check_writable()  # MLflow opens its store for writing, whatever the session is for.
        config.runtime_params["library"] = literal(library.root.as_posix())

        tracking = config["mlflow"]
        server = tracking.setdefault("server", {})
        server["mlflow_tracking_uri"], artifacts = tracking_place(library, server.get("mlflow_tracking_uri"))
        experiment = tracking["tracking"]["experiment"].setdefault("create_experiment_kwargs", {})
        experiment.setdefault("artifact_location", artifacts)
        if not is_main_process():
            tracking["tracking"]["disable_tracking"] = {"pipelines": ["finetuning", "explanation"]}
        config["mlflow"] = tracking
