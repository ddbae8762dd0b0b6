"""The `drivecap benchmark` commands for geolocalization."""

from pathlib import Path
from typing import Any

import click

from drivecap.cli.benchmark_output import report, scratch_library
from drivecap.cli.setup import configured, library_options


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@library_options
def describing(image: Path, **options: Any) -> None:
    """Time answering all questions about IMAGE at once, against one generate call for each."""
    from drivecap.benchmarks.describing import benchmark_describing
    from drivecap.parameters import place_questions
    from drivecap.sources.decoding.images import read_photo

    setup = configured(**options)
    settings = setup.parameters.geolocalization
    read_photo(image, image.name)
    model = setup.parameters.models.vlm(settings.vlm)
    report(setup, "describing", model.model, [benchmark_describing(image, place_questions(settings), model)])


@click.command()
@click.option("--groups", type=click.IntRange(8), default=160, show_default=True, help="Of five look-alikes.")
@library_options
def reranking(groups: int, **options: Any) -> None:
    """Score the reranker on look-alikes that only descriptions tell apart, and with those shuffled."""
    from drivecap.benchmarks.reranking import benchmark_reranking
    from drivecap.geolocalization.features import PlaceFeatures
    from drivecap.models.vlm import load_vlm
    from drivecap.parameters import place_questions

    setup = configured(**options)
    settings = setup.parameters.geolocalization
    with scratch_library() as library:
        features = PlaceFeatures(
            library, settings, setup.parameters.models, place_questions(settings), load_vlm
        )
        report(setup, "reranking", settings.sentence_encoder, benchmark_reranking(features, groups))
