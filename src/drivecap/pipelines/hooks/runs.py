"""Before a run: refuse what would only fail later. After it: say where things are, and what went wrong."""

import logging
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline
from kedro.pipeline.node import Node

from drivecap.captions.prompts import choose_template
from drivecap.errors import InputError, UnfinishedError, stop_with_one_sentence
from drivecap.evaluation.inputs import read_references
from drivecap.explanation.texts import read_explanation_texts
from drivecap.library.folder import Library
from drivecap.library.repair import repaired
from drivecap.maneuvers import KINDS, ROADSIDE, rules_fingerprint
from drivecap.parallel import RaySettings, is_main_process, on_cluster, process_count
from drivecap.parallel.cluster import Cluster
from drivecap.pipelines.ingestion import EarlierSource, earlier_source
from drivecap.searching.selection import Selection
from drivecap.sources.labels import read_labels
from drivecap.sources.s3.mirror import source_name

_log = logging.getLogger(__name__)


class RunHooks:
    """The hooks that hold the library's lock and the cluster for the length of a run."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._earlier_source: EarlierSource | None = None
        self._cluster: Cluster | None = None

    @hook_impl(tryfirst=True)
    def before_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        """Check the run's inputs, take the right to write, and choose the cluster."""
        outputs = pipeline.all_outputs()
        if process_count() > 1 and outputs - {"examples", "checkpoints", "explainers"}:
            raise InputError(
                "Only training runs in several processes; add --pipeline finetuning, "
                "or --pipeline explanation --node train_explainers."
            )
        holdings = catalog.load("holdings")
        library = holdings.library
        if is_main_process():
            ray = RaySettings.parse(catalog.load("params:ray"), "ray")
            has_path = bool(catalog.load("params:source"))
            self._open.enter_context(repaired(holdings, has_path=has_path, for_pipelines=True))
            self._cluster = self._open.enter_context(on_cluster(ray, library.root))
        try:
            _check_inputs(outputs, catalog)
            self._choose_source(pipeline, catalog, library)
        except BaseException:
            # Kedro calls no hook for a fault in this one.
            self._open.close()
            raise

    def _choose_source(self, pipeline: Pipeline, catalog: DataCatalog, library: Library) -> None:
        asked = catalog.load("params:source")
        earlier = earlier_source(catalog.load("scenes"), library)
        selected = Selection.parse(catalog.load("params:selection"), "selection").name
        name = source_name(str(asked)) if asked else selected
        asked = asked or selected.replace("::", " ")
        if "scenes" in pipeline.inputs() and asked and name != earlier:
            raise InputError(
                f"The library's latest run was not on {asked}; run preprocessing and detection on it first."
            )
        # Detection or explanation by itself carries on with the library's source, as the later pipelines do.
        self._earlier_source = earlier if "clips" not in pipeline.all_outputs() and not asked else None

    @hook_impl
    def before_node_run(self, node: Node) -> dict[str, Any] | None:
        """Give a run without a PATH the one of the run before it."""
        return (
            {"params:source": self._earlier_source}
            if self._earlier_source and node.name == "find_logs"
            else None
        )

    @hook_impl
    def after_node_run(self) -> None:
        """Free the cluster's GPUs for the next node."""
        if self._cluster:
            self._cluster.release_models()

    @hook_impl(trylast=True)
    def after_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        """Say where the results are, and end with an error if a source was left out."""
        self._open.close()
        outputs = pipeline.all_outputs()
        if "report" in outputs:
            click.echo(f"The report is at {_path(catalog, 'report')}")
        elif "events" in outputs:
            name = "viewpoint_events" if catalog.load("params:detection").viewpoint else "events"
            click.echo(f"The events are in {_path(catalog, name)}")
        if "explanation_scores" in outputs:
            scores = (
                catalog.load("explanation_scores").set_index("variant").filter(regex="(?<!_low)(?<!_high)$")
            )
            click.echo(scores.T.to_string(float_format="{:.3f}".format) if len(scores) else "")
        if "place_scores" in outputs:
            for name in ("place_scores", "place_stability"):
                click.echo(catalog.load(name).to_string(index=False, float_format="{:.3f}".format))
        if "vectors" in outputs:
            root = shlex.quote(str(catalog.load("holdings").library.root))
            click.echo(f"To search the library, run: {_command()} serve --library {root}")
        failed = sorted({log_id for name in outputs for log_id in getattr(catalog[name], "failed", ())})
        if failed:
            names = ", ".join(failed[:5]) + (f" and {len(failed) - 5} more" if failed[5:] else "")
            raise UnfinishedError(f"Everything is done except {names}, for the causes given above.")

    @hook_impl
    def on_pipeline_error(self, error: Exception) -> None:
        """Let go of the library, and turn a fault of the disk into one sentence."""
        self._open.close()
        stop_with_one_sentence(error)


def _command() -> str:
    """After `make demo`, the environment is not active."""
    return (
        "drivecap"
        if shutil.which("drivecap")
        else shlex.quote(str(Path(sys.executable).with_name("drivecap")))
    )


def _path(catalog: DataCatalog, name: str) -> Path:
    dataset: Any = catalog[name]
    return Path(dataset.path if hasattr(dataset, "path") else dataset._describe()["filepath"])


def _check_inputs(outputs: set[str], catalog: DataCatalog) -> None:
    """A mistyped file name should not surface after hours of captioning."""
    if "events" in outputs:
        rules_fingerprint(catalog.load("params:detection"))
    if "captions" in outputs:
        settings = catalog.load("params:captioning")
        choose_template(settings.template, {name: load() for name, load in catalog.load("prompts").items()})
        strangers = set(settings.kinds or ()) - {*KINDS, *ROADSIDE, *catalog.load("events")["kind"]}
        if strangers and not catalog.load("params:detection.rules"):
            raise InputError(f"captioning.kinds names '{min(strangers)}', which is not a kind of event.")
    if "plans" in outputs and (texts := catalog.load("params:explanation").texts):
        read_explanation_texts(Path(texts).expanduser())
    if "vectors" in outputs:
        catalog.load("params:models").encoder(catalog.load("params:index").encoder)
    if "report" in outputs:
        settings = catalog.load("params:evaluation")
        for name, read in (("labels", read_labels), ("references", read_references)):
            try:
                if path := getattr(settings, name):
                    read(Path(path).expanduser())
            except InputError as error:
                raise InputError(f"evaluation.{name} cannot be used: {error.message.rstrip('.')}.") from error
