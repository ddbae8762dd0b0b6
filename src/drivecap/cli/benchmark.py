"""`drivecap benchmark`: scores of search and questions on your own data, which also go to MLflow."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.setup import configured, library_options

if TYPE_CHECKING:
    import pandas as pd

    from drivecap.parameters import Setup
    from drivecap.searching.engine import Searcher

_PATH = click.Path(path_type=Path)


@click.group()
def benchmark() -> None:
    """Score search and questions on your own labelled data."""


@benchmark.command()
@click.argument("folder", type=_PATH)
@click.option("--classes", type=_PATH, help="A CSV of folder, query and group. Default: folders group/class.")
@click.option("--encoder", "encoders", multiple=True, metavar="NAME", help="May be given several times.")
@click.option("-k", "ks", multiple=True, type=click.IntRange(1), default=(1, 5, 10))
@library_options
def images(
    folder: Path, classes: Path | None, encoders: tuple[str, ...], ks: tuple[int, ...], **options: Any
) -> None:
    """Score text-to-image retrieval on the labelled pictures in FOLDER."""
    from drivecap.evaluation.images import benchmark_images
    from drivecap.evaluation.inputs import read_labelled_folder
    from drivecap.models.image_text import load_encoder

    setup = configured(**options)
    pictures = read_labelled_folder(folder, classes)
    for model in [setup.parameters.models.encoder(n) for n in encoders or [setup.parameters.index.encoder]]:
        report(setup, "images", model.model, benchmark_images(pictures, load_encoder(model), ks))


@benchmark.command()
@click.argument("queries", type=_PATH)
@library_options
def videos(queries: Path, **options: Any) -> None:
    """Count how often a right video is first, against plain SigLIP. QUERIES is a CSV of query and source."""
    from drivecap.evaluation.inputs import read_queries
    from drivecap.evaluation.search import benchmark_videos

    setup = configured(**options)
    rows = read_queries(queries, timed=False)
    searcher = _searcher(setup)
    plain = searcher.pictures.encoder(setup.parameters.models.encoder("siglip"))
    report(
        setup,
        "videos",
        next(iter(searcher.pictures.indexed_models()), "none"),
        benchmark_videos(rows, searcher, plain),
    )


@benchmark.command()
@click.argument("queries", type=_PATH)
@library_options
def moments(queries: Path, **options: Any) -> None:
    """Score moment retrieval in the library. QUERIES is a CSV of query, source, start_s and end_s."""
    from drivecap.evaluation.inputs import read_queries
    from drivecap.evaluation.search import benchmark_moments

    setup = configured(**options)
    rows = read_queries(queries, timed=True)
    searcher = _searcher(setup)
    report(
        setup,
        "moments",
        next(iter(searcher.pictures.indexed_models()), "none"),
        [benchmark_moments(rows, searcher)],
    )


@benchmark.command()
@click.argument("questions", type=_PATH)
@click.argument("videos", type=_PATH, required=False)
@click.option("--vlm", "vlms", multiple=True, metavar="NAME", help="May be given several times.")
@click.option("--vlm-alone", is_flag=True, help="Give the VLM the options, and no facts.")
@library_options
def qa(questions: Path, videos: Path | None, vlms: tuple[str, ...], vlm_alone: bool, **options: Any) -> None:
    """Score `ask` on VIDEOS, with questions that follow from the labels in the folder QUESTIONS.

    QUESTIONS may also be a SUTD-TrafficQA file, whose multiple choice goes to the VLM alone.
    """
    from drivecap.evaluation.inputs import read_traffic_qa
    from drivecap.evaluation.labelled_questions import labelled_questions
    from drivecap.evaluation.qa import benchmark_qa, by_asking, by_the_vlm_alone, with_videos
    from drivecap.library.observations import Perceiver
    from drivecap.models.vlm import load_vlm

    setup = configured(**options)
    asked = labelled_questions(questions) if questions.is_dir() else read_traffic_qa(questions)
    videos = videos or (questions if questions.is_dir() else questions.parent)
    pairs = with_videos(asked, videos)
    parameters = setup.parameters
    if len(pairs) < len(asked):
        click.echo(
            f"{len(asked) - len(pairs):,} questions are left out: their videos are not in {videos}.", err=True
        )
    for model in [parameters.models.vlm(name) for name in vlms or [parameters.ask.vlm]]:
        vlm = load_vlm(model, setup.api_key)
        if vlm_alone or not questions.is_dir():
            choose = by_the_vlm_alone(vlm, parameters.ask.for_model(model).frame_count)
        else:
            choose = by_asking(vlm, Perceiver(parameters.perception), parameters.detection, parameters.ask)
        report(setup, "qa", model.model, benchmark_qa(pairs, choose))


def show(results: "pd.DataFrame") -> None:
    """Print a table of results with two decimals."""
    click.echo(results.to_string(index=False, float_format="{:.2f}".format))


def report(setup: "Setup", benchmark: str, model: str, rows: Iterable[dict[str, Any]]) -> None:
    """Print a benchmark's figures for one model, and log them to the library's MLflow store."""
    import pandas as pd

    from drivecap.library.opening import open_or_start
    from drivecap.pipelines.mlflow_runs import log_benchmark

    library = open_or_start(setup.library)
    results = pd.DataFrame(rows)
    click.echo(model)
    show(results if len(results) > 1 else results.melt(var_name="figure"))
    log_benchmark(library, benchmark, model, results)


def _searcher(setup: "Setup") -> "Searcher":
    from drivecap.library.opening import open_existing

    return setup.parameters.searcher(open_existing(setup.library), setup.api_key)
