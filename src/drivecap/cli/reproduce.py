"""`drivecap reproduce`: the captioning paper's whole study, as a series of pipeline runs."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

from drivecap.cli.run import run_pipelines
from drivecap.cli.setup import library_options, printable
from drivecap.errors import InputError, UnfinishedError
from drivecap.pipelines import BY_DEFAULT

_DETECTION_NODES = ("find_logs", "read_scenes", "detect_events", "detect_from_viewpoint", "score_events")
_VARIANTS = {
    "captioning.variants": ["rules", "default", "enriched"],
    "finetuning.variants": ["default", "enriched"],
    "evaluation.common_queries": "enriched",
}


@click.command()
@click.argument("path")
@click.option("--labels", type=click.Path(path_type=Path), metavar="FILE", help="To score the three ranges.")
@library_options
def reproduce(
    path: str, labels: Path | None, env: str | None, library: Path | None, params: tuple[str, ...]
) -> None:
    """Run the paper's study on PATH, and print our tables beside its own. The default --env is thesis."""
    import pandas as pd

    from drivecap.cli.options import parse_params
    from drivecap.models.encoder import Tokenizer
    from drivecap.parameters import Setup
    from drivecap.reports.pages import paper
    from drivecap.sources.labels import read_labels

    env = env or "thesis"
    unfinished = []
    values = parse_params(",".join(params))
    setup = Setup.load(env, values, library)
    settings = setup.parameters.evaluation
    backbones = {paper.PE_CORE: settings.study.pe_core, paper.CLIP: settings.study.clip}
    labels = labels or (Path(settings.labels) if settings.labels else None)
    # A mistake in these should not show after days.
    if labels:
        read_labels(labels.expanduser())
        values["evaluation.labels"] = str(labels)
    for model in backbones.values():
        Tokenizer(model)

    def stored(name: str) -> pd.DataFrame:
        return pd.read_parquet(setup.library.expanduser() / f"{name}.parquet")

    def run(what: str, changes: dict[str, Any], pipelines: Sequence[str], nodes: Sequence[str] = ()) -> None:
        click.echo(printable(f"== {what}"), err=True)
        try:
            with redirect_stdout(sys.stderr):
                run_pipelines(path, pipelines, nodes, env, library, values | _VARIANTS | changes)
        except UnfinishedError as error:
            unfinished.append(error.message)

    detection = {}
    retrieval = {}
    # The paper trains at its shortest range and on CLIP, so the library is left with those.
    for range_m in sorted(paper.RANGES_M, reverse=True) if labels else ():
        changes = {"detection.range_m": range_m, "detection.look_ahead.min_m": range_m}
        run(f"Detection at {range_m} m", changes, ("detection", "evaluation"), _DETECTION_NODES)
        detection[range_m] = stored("07_model_output/detection_scores")
    for name, model in backbones.items():
        run(f"{name}: {model}", {"encoder.model": model}, BY_DEFAULT[:-1])
        retrieval[name] = stored("07_model_output/retrieval_scores")

    models = {"VLM": setup.parameters.captioning.vlm.model} | backbones
    for line in paper.comparison(detection, retrieval, stored("05_model_input/examples"), models):
        click.echo(printable(line))
    if unfinished:
        raise InputError(unfinished[-1])
