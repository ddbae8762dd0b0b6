"""How `drivecap ask` does on model-written conversations about real footage and logs."""

import json
import re
import zlib
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import pandas as pd

from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.library.observations import Perceiver
from drivecap.models.vlm import load_vlm
from drivecap.scene.scene import FRONT
from drivecap.searching.asking.answering import ask
from drivecap.searching.asking.lone_source import subject_of
from drivecap.sources import find_sources

CONVERSATIONS_PATH = Path(__file__).parent / "queries" / "conversations.json"


def verdict(turn: dict[str, Any], words: str, value: Any) -> str:
    """Return `right`, `wrong`, or `unanswered` for an "I cannot tell" where there is an answer."""
    truth = turn["answer"]
    if words.startswith("I cannot tell"):
        return "right" if truth is None or turn.get("or_unknown") else "unanswered"
    if isinstance(truth, dict):
        is_right = type(value) in (int, float) and truth["min"] <= value <= truth["max"]
    elif isinstance(truth, list):
        is_right = any(re.search(rf"\b{re.escape(each)}", str(value or words).lower()) for each in truth)
    else:
        is_right = truth is not None and value is truth
    return (
        "right"
        if is_right
        else "wrong"
        if value is not None or truth is None or isinstance(truth, list)
        else "unanswered"
    )


def _turns(data: Path, conversations: list[dict[str, Any]], **options: Any) -> Iterator[dict[str, Any]]:
    settings = (setup := configured(**options)).parameters
    model = cache(partial(load_vlm, settings.models.vlm(settings.ask.vlm), setup.api_key))
    perceiver = Perceiver(settings.perception)
    for name in sorted({each["source"] for each in conversations}):
        (source,) = find_sources(data / name)
        scene = perceiver.perceived(source.read(), source)
        with TemporaryDirectory() as folder:
            subject = subject_of(
                source, scene, (0, scene.duration_s), FRONT, settings.detection, Path(folder)
            )
            for turns in (each["turns"] for each in conversations if each["source"] == name):
                earlier: list[tuple[str, str]] = []
                for turn in turns:
                    answer = ask(subject, turn["question"], earlier, model, settings.ask)
                    earlier.append((turn["question"], words := "".join(answer.pieces)))
                    yield {"by": answer.by, "verdict": verdict(turn, words, answer.value)}


def is_sealed(text: str) -> bool:
    """Tell whether a text is in the third that is set aside."""
    return zlib.crc32(text.encode()) % 3 == 0


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--sealed", is_flag=True, help="Score the third that is set aside, and not the rest.")
@settings_options
def main(data: Path, sealed: bool, **options: Any) -> None:
    """Score the answers about the sources in the folder DATA, by where they come from."""
    conversations = json.loads(CONVERSATIONS_PATH.read_text("utf-8"))
    chosen = [each for each in conversations if is_sealed(each["turns"][0]["question"]) == sealed]
    rows = pd.DataFrame(_turns(data, chosen, **options))
    scores = (
        {"by": name, "questions": len(own)}
        | {each: float((own["verdict"] == each).mean()) for each in ("right", "unanswered", "wrong")}
        for name, own in [*rows.groupby("by"), ("all", rows)]
    )
    show(pd.DataFrame(scores))
