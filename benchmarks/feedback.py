"""How much ten marked results improve a search by words, on the pictures that were not marked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.evaluation.inputs import read_labelled_folder
from drivecap.models.image_text import embed_all, load_encoder
from drivecap.searching.index.typical import centered, query_center, unit
from drivecap.searching.ranking.examples import EXAMPLES_WEIGHT
from drivecap.searching.ranking.feedback import Discriminant
from drivecap.sources.decoding.images import read_photo

MARKS = 10


def feedback_scores(vectors: np.ndarray, classes: np.ndarray, texts: np.ndarray) -> Iterator[dict[str, Any]]:
    """Yield each class's R-precision by each method. `classes` has each picture's row of `texts`.

    The words' first ten results are marked by their labels, and every method is scored on the same rest.
    """
    discriminant, center = Discriminant(vectors), vectors.mean(axis=0)
    for number, text in enumerate(texts):
        is_right = classes == number
        marked, rest = np.split(np.argsort(-(vectors @ text)), [MARKS])
        if not (left := is_right[rest].sum()):
            continue
        right, wrong = vectors[marked[is_right[marked]]], vectors[marked[~is_right[marked]]]
        toward, away = ((rows - center).sum(axis=0) / max(len(rows), 1) for rows in (right, wrong))
        direction = discriminant.direction(right, wrong)
        directions: dict[str, Any] = {
            "words": 0,
            "mean_of_right": unit(right.sum(axis=0)),
            "rocchio": unit(toward - away / 2),
            "ours": 0 if direction is None else direction,
        }
        yield {
            "half": "sealed" if number % 2 else "tuning",
            "concepts": "hard" if len(right) <= MARKS / 2 else "easy",
        } | {
            name: is_right[rest][np.argsort(-(vectors[rest] @ (text + EXAMPLES_WEIGHT * each)))[:left]].mean()
            for name, each in directions.items()
        }


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--classes", type=click.Path(path_type=Path), help="A CSV of folder, query and group.")
@library_options
def main(folder: Path, classes: Path | None, **options: Any) -> None:
    """Mark the first ten results for each class of the pictures in FOLDER, and score the rest."""
    setup = configured(**options)
    pictures = read_labelled_folder(folder, classes)
    model = setup.parameters.models.encoder(setup.parameters.index.encoder)
    encoder = load_encoder(model, setup.parameters.index.int8)
    vectors = np.stack([*embed_all(encoder, (read_photo(path, str(path)) for path in pictures["path"]))])
    numbers, queries = pd.factorize(pictures["query"])
    texts = centered(encoder.texts(list(queries)), query_center(encoder))
    groups = pd.DataFrame(feedback_scores(vectors, numbers, texts)).groupby(["half", "concepts"])
    figures = groups.mean().assign(count=groups.size()).reset_index()
    report(setup, "feedback", model.model, figures.to_dict("records"))
