"""The `drivecap benchmark` commands for search and questions. Their figures also go to MLflow."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from drivecap.cli.benchmark_output import report, scratch_library, show
from drivecap.cli.setup import configured, library_options

if TYPE_CHECKING:
    from drivecap.parameters import Setup
    from drivecap.searching.engine import Searcher

_PATH = click.Path(path_type=Path)


def _searcher(setup: "Setup") -> "Searcher":
    from drivecap.library.folder import Library
    from drivecap.searching.engine import Searcher

    return Searcher(Library.existing(setup.library), setup.parameters.index.encoder)


@click.command()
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


@click.command()
@click.argument("questions", type=_PATH)
@click.argument("videos", type=_PATH, required=False)
@click.option("--vlm", "vlms", multiple=True, metavar="NAME", help="May be given several times.")
@click.option("--vlm-alone", is_flag=True, help="Give the VLM the options, and no facts.")
@library_options
def qa(questions: Path, videos: Path | None, vlms: tuple[str, ...], vlm_alone: bool, **options: Any) -> None:
    """Score `ask` on VIDEOS, with questions that follow from the labels in the folder QUESTIONS.

    QUESTIONS may also be a SUTD-TrafficQA file, whose multiple choice goes to the VLM alone.
    """
    from drivecap.benchmarks.labelled_questions import labelled_questions
    from drivecap.evaluation.inputs import read_traffic_qa
    from drivecap.evaluation.qa import benchmark_qa, by_asking, by_the_vlm_alone, with_videos
    from drivecap.library.perceiver import Perceiver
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


@click.command()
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


@click.command()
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


@click.command()
@click.argument("path", required=False, type=_PATH)
@click.option("--minutes", type=click.FloatRange(0.5, 600), default=60, show_default=True)
@click.option("--baseline-minutes", type=click.FloatRange(0.1), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option(
    "--against",
    type=click.Path(exists=True, dir_okay=False, executable=True, resolve_path=True, path_type=Path),
    metavar="PROGRAM",
    help="Also time another installation's drivecap command on PATH.",
)
@library_options
def indexing(
    path: Path | None,
    minutes: float,
    baseline_minutes: float,
    seed: int,
    against: Path | None,
    **options: Any,
) -> None:
    """Time indexing the videos under PATH, or rendered footage of a quiet road and finding what passes."""
    from drivecap.benchmarks.indexing import benchmark_busy_indexing, benchmark_indexing
    from drivecap.sources import find_sources

    if against and path is None:
        raise click.UsageError("--against needs the PATH of some videos.")
    setup = configured(**options)
    typed = [f"--params={each}" for each in options["params"]]
    if options["env"]:
        typed.append(f"--env={options['env']}")
    plan = setup.parameters.index_plan()
    with scratch_library() as library:
        if path is None:
            rows = [benchmark_indexing(library, plan, 60 * minutes, 60 * baseline_minutes, seed)]
        elif sources := [each for each in find_sources(path) if each.is_video]:
            rows = list(benchmark_busy_indexing(library, plan, sources, typed, against))
        else:
            raise click.ClickException(f"There is no video under {path}.")
    report(setup, "indexing", plan.index.encoder, rows)


@click.command()
@click.option(
    "--vectors", type=click.IntRange(1000, 10**7), default=10**6, show_default=True, help="3 kB each."
)
@library_options
def lookup(vectors: int, **options: Any) -> None:
    """Time lookups among many clustered vectors against exact NumPy, and a query against its encoding."""
    from fastapi.testclient import TestClient

    from drivecap.app.server import create_app
    from drivecap.benchmarks.lookup import benchmark_lookup

    setup = configured(**options)
    name = setup.parameters.index.encoder
    with scratch_library() as library:
        app = create_app(library, setup.parameters, setup.api_key)
        with TestClient(app, "http://localhost") as client:
            figures = benchmark_lookup(
                app.state.shared.searcher,
                name,
                setup.parameters.models.encoder(name),
                vectors,
                lambda text: client.post("/api/find", json={"text": text}).raise_for_status().json()["total"],
            )
    report(setup, "lookup", name, [figures])


@click.command()
@click.argument("path", type=_PATH)
@click.option(
    "--logs",
    "sizes",
    type=click.IntRange(1, 100_000),
    multiple=True,
    default=(300, 3000),
    show_default=True,
    help="The size of a library. Repeat it for each library.",
)
def query(path: Path, sizes: tuple[int, ...]) -> None:
    """Time queries of events and of relations, in libraries that repeat the logs under PATH."""
    import pandas as pd

    from drivecap.benchmarks.querying import benchmark_queries
    from drivecap.sources import find_sources

    with scratch_library() as library:
        show(pd.DataFrame(benchmark_queries(find_sources(path)[: max(sizes)], library, sizes)))
