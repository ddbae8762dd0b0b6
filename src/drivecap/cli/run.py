"""`drivecap run`: the Kedro pipelines, from any folder."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import click

from drivecap.cli.options import parse_params
from drivecap.cli.setup import library_options
from drivecap.pipelines import BY_DEFAULT, ON_REQUEST


@click.command()
@click.argument("path", required=False)
@click.option(
    "--pipeline",
    "pipelines",
    multiple=True,
    type=click.Choice([*BY_DEFAULT, *ON_REQUEST]),
    help="Default: the first seven.",
)
@click.option("--node", "nodes", multiple=True, metavar="NAME", help="Run only this step of the pipelines.")
@click.option("--collection", metavar="NAME", help="In place of PATH: a saved collection of the library.")
@click.option("--search", metavar="TEXT", help="In place of PATH: all that a search of the library matches.")
@library_options
def run(
    path: str | None,
    pipelines: tuple[str, ...],
    nodes: tuple[str, ...],
    collection: str | None,
    search: str | None,
    env: str | None,
    library: Path | None,
    params: tuple[str, ...],
) -> None:
    """Run the pipelines on the logs and videos at or under PATH, a selection, or the built-in sample."""
    chosen = {"selection.collection": collection, "selection.search": search}
    values = {name: value for name, value in chosen.items() if value is not None}
    run_pipelines(path, pipelines, nodes, env, library, {**parse_params(",".join(params)), **values})


def run_pipelines(
    path: str | None,
    pipelines: Sequence[str],
    nodes: Sequence[str],
    env: str | None,
    library: Path | None,
    values: Mapping[str, Any],
) -> None:
    """Run pipelines in a Kedro session. `values` change parameters, and are nested or have dotted keys."""
    from drivecap.configuration import environment, packaged_conf

    paths = {"source": path, "library": library}
    values = {**values, **{name: str(value) for name, value in paths.items() if value}}
    conf = packaged_conf()
    # Kedro reads this when it is imported.
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(conf / "logging.yml"))
    from kedro.framework.project import configure_project
    from kedro.framework.session import KedroSession

    configure_project("drivecap")
    # With no name, Kedro would take KEDRO_ENV, which the other commands do not read.
    env = environment(env, conf)
    with KedroSession.create(Path.cwd(), env=env, runtime_params=values, conf_source=str(conf)) as session:
        cast(KedroSession, session).run(
            pipeline_names=list(pipelines) or None, node_names=list(nodes) or None
        )
