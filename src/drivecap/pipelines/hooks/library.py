"""The first hooks, which check the parameters, open the library, and tell MLflow where to keep runs."""

from pathlib import Path
from typing import cast

from kedro.framework.context import KedroContext
from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog

from drivecap.configuration import literal
from drivecap.errors import InputError
from drivecap.library.opening import open_or_start
from drivecap.parallel import is_main_process
from drivecap.parameters import Parameters, library_folder
from drivecap.pipelines.hooks.config_loader import ConfigLoader
from drivecap.pipelines.mlflow_store import tracking_place
from drivecap.searching.index.plan import KEPT_SETTINGS


class LibraryHooks:
    """The hooks that tie a Kedro session to its library."""

    _stated: tuple[str, ...] = ()

    @hook_impl(tryfirst=True)
    def after_context_created(self, context: KedroContext) -> None:
        """Open the library that the parameters name, and point the catalog and MLflow at it."""
        config = cast(ConfigLoader, context.config_loader)
        parameters = Parameters.parse(config["parameters"])
        root = context.project_path / library_folder(parameters, config["globals"]).expanduser()
        if parameters.source and Path(parameters.source).expanduser().resolve() == root.resolve():
            raise InputError(f"{root} cannot be both the source and the library; choose another library.")
        self._stated = tuple(filter(config.configuration().states, KEPT_SETTINGS))
        library = open_or_start(root)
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

    @hook_impl
    def after_catalog_created(self, catalog: DataCatalog) -> None:
        """Tell the nodes which of the settings that a recording keeps are stated by this run."""
        catalog.save("stated_settings", self._stated)
