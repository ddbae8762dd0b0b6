"""The speed of describing a place, against one `generate` call for each question."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.common import timed
from drivecap.cli.benchmark import report
from drivecap.cli.setup import configured, library_options
from drivecap.geolocalization.questions import PlaceQuestion
from drivecap.models.settings import VlmSettings
from drivecap.models.vlm import Choice, Request
from drivecap.models.vlm.local import load_local_vlm, load_parts
from drivecap.models.vlm.plain import PlainVlm
from drivecap.parameters import place_questions
from drivecap.sources.decoding.images import read_photo


def benchmark_describing(
    picture: Path, questions: Sequence[PlaceQuestion], settings: VlmSettings
) -> dict[str, float]:
    """Time both ways. The plain calls write a single token each, which is the least that they could do."""
    choices = [Choice(question.ask, question.options) for question in questions]
    warm_up = [Request("", (picture,), "Hello.", 1)]
    plain = PlainVlm(*load_parts(settings))
    list(plain.answers(warm_up))
    answers, plain_s = timed(lambda: list(plain.answers([choice.request(picture) for choice in choices])))
    said = [answer.text.lower() for _, answer in answers]
    runs, times_s = [], []
    for _ in range(2):
        vlm = load_local_vlm(settings)
        list(PlainVlm.answers(vlm, warm_up))
        scores, seconds = timed(vlm.option_scores, picture, choices)
        runs.append([int(each.argmax()) for each in scores])
        times_s.append(seconds)
    return {
        "plain_s": plain_s,
        "ours_s": max(times_s),
        "speedup": plain_s / max(times_s),
        "same_in_two_runs": sum(first == second for first, second in zip(*runs, strict=True)),
        "same_as_generate": sum(
            choice.options[place].lower().startswith(word)
            for choice, place, word in zip(choices, runs[0], said, strict=True)
        ),
    }


@click.command()
@click.argument("image", type=click.Path(path_type=Path))
@library_options
def main(image: Path, **options: Any) -> None:
    """Time answering all questions about IMAGE at once, against one generate call for each."""
    setup = configured(**options)
    settings = setup.parameters.geolocalization
    read_photo(image, image.name)
    model = setup.parameters.models.vlm(settings.vlm)
    report(setup, "describing", model.model, [benchmark_describing(image, place_questions(settings), model)])
