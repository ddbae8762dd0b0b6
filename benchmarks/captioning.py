"""The speed of drivecap's captioning against a plain `generate` loop with the same model and requests."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pandas as pd

from benchmarks.clips import clips_and_facts
from benchmarks.common import scratch_library, timed
from drivecap.captions import prompts
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.settings import CaptionSettings
from drivecap.cli.benchmark import show
from drivecap.cli.setup import configured, settings_options
from drivecap.configuration import packaged_conf
from drivecap.library.folder import Library
from drivecap.maneuvers.language.sentences import fact_sentences
from drivecap.models.vlm import Request
from drivecap.models.vlm.local import load_local_vlm, load_parts
from drivecap.models.vlm.plain import PlainVlm
from drivecap.progress import progress_bar
from drivecap.sources import find_sources
from drivecap.sources.sample.drives import draw_drive
from drivecap.sources.sample.writing import write_drives

_SENSOR_LOG_S = 15.5


def packaged_prompts() -> dict[str, str]:
    """Return the text of each prompt template in conf/base, by its name."""
    folder = packaged_conf() / "base" / "prompts"
    return {path.stem: path.read_text(encoding="utf-8-sig") for path in sorted(folder.glob("*.txt"))}


def benchmark_captioning(
    source: Path | None, logs: int, library: Library, templates: Mapping[str, str], settings: CaptionSettings
) -> pd.DataFrame:
    """Time both loops on `source`, or on synthetic drives as long as Argoverse 2 Sensor logs."""
    if source is None:
        source = library.root / "01_raw" / "benchmark"
        drives = [replace(draw_drive(0, index), duration_s=_SENSOR_LOG_S) for index in range(logs)]
        write_drives(source, {"train": drives}, frame_rate_hz=5)
    settings = settings.model_copy(update={"describe_rendered": True})
    scenes, clips, shown = clips_and_facts(find_sources(source)[:logs], library, settings)
    facts = facts_by_clip(clips, shown, scenes.logs)

    def request(template: str, told: str, frames: Sequence[str]) -> Request:
        pictures = [library.root / path for path in frames]
        return prompts.request(
            prompts.choose_template(template, templates), told, pictures, settings.max_tokens
        )

    groups = {
        "unmarked": [
            request(settings.template, prompts.told_to("enriched", facts[clip.clip_id]), clip.frames)
            for clip in clips.itertuples()
        ],
        "marked": [
            request("checked", " ".join(fact_sentences(known)), known.marked_frames)
            for known in facts.values()
            if known.marked_frames
        ],
    }
    rows = [{"frames": name, **_compare(group, settings)} for name, group in groups.items() if group]
    return pd.DataFrame(rows)


def _compare(requests: list[Request], settings: CaptionSettings) -> dict[str, float]:
    plain, plain_s = _timed(PlainVlm(*load_parts(settings.vlm)), requests, "Plain loop")
    # As in a real run, identical requests are made once.
    ours, ours_s = _timed(load_local_vlm(settings.vlm), list(dict.fromkeys(requests)), "drivecap")
    return {
        "clips": len(requests),
        "plain_s": plain_s,
        "ours_s": ours_s,
        "same_text": sum(ours[each] == plain[each] for each in requests),
        "speedup": plain_s / ours_s,
    }


def _timed(vlm: PlainVlm, requests: list[Request], label: str) -> tuple[dict[Request, str], float]:
    # Weights are read from disk at first use. A plain answer does that, and leaves nothing to reuse.
    list(PlainVlm.answers(vlm, [replace(requests[0], pictures=requests[0].pictures[:1], max_tokens=2)]))
    answers = progress_bar(vlm.answers(requests), label, len(requests), unit="clip")
    return timed(lambda: {request: answer.text for request, answer in answers})


@click.command()
@click.argument("path", required=False, type=click.Path(path_type=Path))
@click.option(
    "--logs", type=click.IntRange(1), default=2, show_default=True, help="How many logs to caption."
)
@settings_options
def main(path: Path | None, logs: int, **options: Any) -> None:
    """Time captioning against a plain generate loop, on the logs under PATH or on synthetic ones."""
    settings = configured(**options).parameters.captioning

    with scratch_library() as library:
        show(benchmark_captioning(path, logs, library, packaged_prompts(), settings))
