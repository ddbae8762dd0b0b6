"""The captioning engine: every variant's caption for every clip, with its verdict and provenance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from drivecap.captions import prompts, repair
from drivecap.captions.answers import Answers
from drivecap.captions.appearance import AppearanceReader
from drivecap.captions.backing import Shows, is_backed
from drivecap.captions.check import check_caption
from drivecap.captions.settings import CaptionSettings
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.library.schemas import WRITTEN_CAPTION_COLUMNS
from drivecap.maneuvers.language.facts import ClipFacts
from drivecap.maneuvers.language.sentences import fact_sentences, rules_caption
from drivecap.models.encoder import Tokenizer
from drivecap.models.vlm import Request
from drivecap.tables import table

_UNREPAIRED = ("vlm_only", "default", "enriched")
# Left to itself, a small model lists cars until it runs out of tokens.
_OPENING = "The road is lined with"


@dataclass(frozen=True)
class _Caption:
    text: str
    request: Request | None = None
    attempt: str = ""


def caption_clips(
    clips: pd.DataFrame,
    facts: Mapping[str, ClipFacts],
    templates: Mapping[str, str],
    answers: Answers,
    tokenizer: Tokenizer,
    library: Library,
    settings: CaptionSettings,
) -> pd.DataFrame:
    """Return each wanted variant's caption for each of `clips`, which come from `with_described`."""
    described = clips[clips["described"]]
    frames = {clip.clip_id: list(clip.frames) for clip in described.itertuples()}
    looks = AppearanceReader(FrozenEncoder(settings.appearance_encoder, library))
    seen = looks.added_to({clip_id: facts[clip_id] for clip_id in frames}, frames)
    writer = _Writer(templates, library, settings)
    # The paper's variants are told only what the paper tells them.
    plain = {clip_id: writer.unrepaired(facts[clip_id], frames[clip_id]) for clip_id in frames}
    drafts = {clip_id: writer.draft(seen[clip_id], frames[clip_id]) for clip_id in frames if settings.checks}
    # A clip's requests go out together, since they share its frames.
    requests = (each for c in frames for each in (*plain[c].values(), drafts.get(c)) if each)
    answers.gather(requests, "Captioning")

    def captions_of(clip_id: str) -> Iterator[tuple[str, _Caption, ClipFacts]]:
        yield "rules", _Caption(rules_caption(facts[clip_id]) or ""), facts[clip_id]
        for variant, request in plain.get(clip_id, {}).items():
            yield variant, _Caption(answers[request].text, request), seen[clip_id]
        if draft := drafts.get(clip_id):
            known = seen[clip_id]
            further = repair.backed_sentences(
                answers[draft].text, known, partial(looks.shows, frames[clip_id])
            )
            attempt = "first" if further else "fallback"
            yield "checked", _Caption(repair.checked(known, further), draft, attempt), known
            short = repair.concise(known, further, lambda text: tokenizer.count(text) <= tokenizer.limit)
            yield "concise", _Caption(short, draft, attempt), known

    rows = [
        {"clip_id": clip.clip_id, "log_id": clip.log_id, "origin": clip.origin, "variant": variant}
        | _verdict(caption.text, known, partial(looks.shows, clip.frames))
        | _record(caption, tokenizer, library, settings.vlm.model)
        for clip in clips.itertuples()
        for variant, caption, known in captions_of(clip.clip_id)
        if variant in settings.variants and caption.text
    ]
    return table(rows, WRITTEN_CAPTION_COLUMNS)


class _Writer:
    def __init__(self, templates: Mapping[str, str], library: Library, settings: CaptionSettings) -> None:
        self._library = library
        self._settings = settings
        self._template = prompts.choose_template(settings.template, templates)
        self._checked = prompts.choose_template("checked", templates)

    def unrepaired(self, facts: ClipFacts, frames: Sequence[str]) -> dict[str, Request]:
        return {
            variant: self._request(self._template, prompts.told_to(variant, facts), frames)
            for variant in _UNREPAIRED
            if variant in self._settings.variants
        }

    def draft(self, facts: ClipFacts, frames: Sequence[str]) -> Request:
        """Ask for what the frames show beyond the facts."""
        told = " ".join(fact_sentences(facts)) or "Nothing."
        return replace(self._request(self._checked, told, facts.marked_frames or frames), opening=_OPENING)

    def _request(self, template: str, told: str, frames: Sequence[str]) -> Request:
        pictures = [self._library.root / path for path in frames]
        return prompts.request(template, told, pictures, self._settings.max_tokens)


def _verdict(text: str, facts: ClipFacts, shows: Shows) -> dict[str, str]:
    problems = check_caption(text, facts).problems
    verdict = "failed" if problems else "passed" if is_backed(text, facts, shows) else "unverified"
    return {"verdict": verdict, "problems": " ".join(problems)}


def _record(caption: _Caption, tokenizer: Tokenizer, library: Library, model: str) -> dict[str, Any]:
    request = caption.request
    tokens = tokenizer.count(caption.text)
    return {
        "text": caption.text,
        "attempt": caption.attempt,
        "tokens": tokens,
        "cut": tokens > tokenizer.limit,
        "model": model if request else "",
        "prompt": request.prompt if request else "",
        "frames": [library.relative(path) for path in request.pictures] if request else [],
    }
