"""A controlled test of the reranker: tiles that look alike, and differ only in their descriptions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np

from benchmarks.common import scratch_library
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.geolocalization.candidates import retrieve
from drivecap.geolocalization.features import PlaceFeatures
from drivecap.geolocalization.places import TEST, TRAIN, Places, tiles_at
from drivecap.geolocalization.reranker import Vectors
from drivecap.geolocalization.scores import score_stage
from drivecap.geolocalization.study import Study
from drivecap.models.vlm import load_vlm
from drivecap.parameters import place_questions
from drivecap.searching.index.typical import unit

_LOOK_ALIKES, _WIDTH = 5, 64
_DISAGREEING = 0.25


def benchmark_reranking(features: PlaceFeatures, groups: int) -> Iterator[dict]:
    """Yield each stage's recall@1 on random vectors and answers. Whole groups are held out."""
    rng, count = np.random.default_rng(0), groups * _LOOK_ALIKES
    looks = rng.standard_normal((groups, _WIDTH)).repeat(_LOOK_ALIKES, axis=0)
    ground, aerial = (
        unit(looks + 0.2 * rng.standard_normal(looks.shape)).astype(np.float32) for _ in range(2)
    )
    sizes = [len(question.options) for question in features.questions]
    from_above, noise = (rng.integers(sizes, size=(count, len(sizes))) for _ in range(2))
    from_below = np.where(rng.random(noise.shape) < _DISAGREEING, noise, from_above)
    paths = [Path(str(row)) for row in range(count)]
    pairs = (
        (path, TEST if row // _LOOK_ALIKES % 4 == 0 else TRAIN, [path], list[Path]())
        for row, path in enumerate(paths)
    )
    places = Places.of(tiles_at(paths), pairs)
    candidates = retrieve(places, ground, aerial, features.settings.candidates)
    for name, rows in (("true", np.arange(count)), ("shuffled", rng.permutation(count))):
        vectors = Vectors(ground, features.texts(from_below), aerial, features.texts(from_above[rows]))
        outcome = Study(places, candidates, vectors, features.settings, features.library).run()
        for stage, scores in outcome.scores.items():
            first = next(
                score_stage(places, outcome.reported, scores, outcome.reported.queries // _LOOK_ALIKES)
            )
            yield {"descriptions": name, "stage": stage} | first


@click.command()
@click.option("--groups", type=click.IntRange(8), default=160, show_default=True, help="Of five look-alikes.")
@library_options
def main(groups: int, **options: Any) -> None:
    """Score the reranker on look-alikes that only descriptions tell apart, and with those shuffled."""
    setup = configured(**options)
    settings = setup.parameters.geolocalization
    with scratch_library() as library:
        features = PlaceFeatures(
            library, settings, setup.parameters.models, place_questions(settings), load_vlm
        )
        report(setup, "reranking", settings.sentence_encoder, benchmark_reranking(features, groups))
