"""The speed of drivecap's captioning against a plain `generate` loop with the same model and requests."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import torch
from tqdm import tqdm

from drivecap.captions import prompts
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.grounding import find_facts
from drivecap.captions.sentences import event_sentences
from drivecap.captions.settings import CaptionSettings
from drivecap.clips.events import detect_in_logs
from drivecap.clips.logs import survey
from drivecap.clips.settings import ClipSettings
from drivecap.clips.windows import cut_clips
from drivecap.library import Library
from drivecap.maneuvers import DetectionSettings
from drivecap.models.local_vlm import LocalVlm
from drivecap.models.vlm import Request
from drivecap.sample.drives import draw_drive
from drivecap.sample.writing import write_drives
from drivecap.sources import find_sources

_SENSOR_LOG_S = 15.5


@dataclass(frozen=True)
class Comparison:
    clips: int
    plain_s: float
    ours_s: float
    same_text: int


def plain_answer(vlm: LocalVlm, request: Request) -> str:
    inputs = vlm.inputs(request)
    with torch.inference_mode():
        tokens = vlm.model.generate(**inputs, max_new_tokens=request.max_tokens, do_sample=False)
    return vlm.text_of(request, tokens[0, inputs["input_ids"].shape[1] :].tolist())


def benchmark_captioning(
    source: Path | None, logs: int, library: Library, templates: Mapping[str, str], settings: CaptionSettings
) -> pd.DataFrame:
    """With no `source`, on synthetic drives as long as Argoverse 2 Sensor logs."""
    if source is None:
        source = library.root / "01_raw" / "benchmark"
        drives = [replace(draw_drive(0, index), duration_s=_SENSOR_LOG_S) for index in range(logs)]
        write_drives(source, {"train": drives}, frame_rate_hz=5)
    scenes, _ = survey(find_sources(source)[:logs], library)
    clips, _ = cut_clips(scenes, library, ClipSettings())
    events, _ = detect_in_logs(scenes, library, DetectionSettings())
    settings = settings.model_copy(update={"describe_rendered": True})
    facts = facts_by_clip(clips, find_facts(scenes, clips, events, library, settings)[0], scenes.logs)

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
            request("checked", " ".join(event_sentences(known.events)), known.marked_frames)
            for known in facts.values()
            if known.marked_frames
        ],
    }
    vlm = LocalVlm.load(settings.vlm)
    # Otherwise whichever goes first pays for reading the weights from disk.
    plain_answer(vlm, replace(groups["unmarked"][0], max_tokens=2))
    rows = [
        {"frames": name, **vars(_compare(vlm, group, settings))} for name, group in groups.items() if group
    ]
    results = pd.DataFrame(rows)
    return results.assign(speedup=results["plain_s"] / results["ours_s"])


def _compare(vlm: LocalVlm, requests: list[Request], settings: CaptionSettings) -> Comparison:
    started_s = time.perf_counter()
    plain = [plain_answer(vlm, request) for request in tqdm(requests, "Plain loop", unit="clip")]
    plain_s = time.perf_counter() - started_s
    # As in a real run, nothing is remembered at the start, and identical requests are made once.
    fresh, distinct = (
        LocalVlm(vlm.model, vlm.processor, settings.vlm.batch_size),
        list(dict.fromkeys(requests)),
    )
    ours = dict(tqdm(fresh.answers(distinct), "drivecap", len(distinct), unit="clip"))
    ours_s = time.perf_counter() - started_s - plain_s
    same = sum(ours[request].text == text for request, text in zip(requests, plain, strict=True))
    return Comparison(len(requests), plain_s, ours_s, same)
