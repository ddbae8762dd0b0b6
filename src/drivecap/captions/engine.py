"""The captioning engine: every variant's caption for every clip, with its verdict and provenance."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from drivecap.captions import prompts, repair
from drivecap.captions.answers import Answers
from drivecap.captions.appearance import with_appearance
from drivecap.captions.check import check_caption
from drivecap.captions.settings import CaptionSettings
from drivecap.features import FrozenEncoder
from drivecap.language.facts import ClipFacts
from drivecap.language.sentences import event_sentences, rules_caption
from drivecap.library.folder import Library
from drivecap.library.schemas import WRITTEN_CAPTION_COLUMNS
from drivecap.models.encoder import Tokenizer
from drivecap.models.vlm import Request
from drivecap.tables import table

_UNREPAIRED = ("vlm_only", "default", "enriched")
_TOKENS_PER_EXTRA_EVENT = 20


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
    frames = {clip.clip_id: [library.root / path for path in clip.frames] for clip in described.itertuples()}
    if settings.checks:
        seen = {clip_id: facts[clip_id] for clip_id in frames}
        seen = with_appearance(seen, FrozenEncoder(settings.appearance_encoder, library))
    else:
        seen = {}
    writer = _Writer(templates, answers, library, settings)
    plain = {clip_id: writer.unrepaired(facts[clip_id], frames[clip_id]) for clip_id in frames}
    tries = {clip_id: writer.tries(known, frames[clip_id]) for clip_id, known in seen.items()}
    # A clip's requests go out together, since they share its frames.
    answers.gather((r for c in frames for r in (*plain[c].values(), *tries.get(c, ())[:1])), "Captioning")
    answers.gather((tries[c][1] for c in tries if not writer.passes(tries[c][0], seen[c])), "Retrying")

    def captions_of(clip_id: str) -> Iterator[tuple[str, _Caption, ClipFacts]]:
        yield "rules", _Caption(rules_caption(facts[clip_id]) or ""), facts[clip_id]
        for variant, request in plain.get(clip_id, {}).items():
            yield variant, _Caption(answers[request].text, request), facts[clip_id]
        if clip_id in tries and (best := writer.best(tries[clip_id], seen[clip_id])).text:
            yield "checked", best, seen[clip_id]
            short = repair.concise(best.text, seen[clip_id], lambda t: tokenizer.count(t) <= tokenizer.limit)
            yield "concise", _Caption(short, best.request, best.attempt), seen[clip_id]

    rows = [
        {"clip_id": clip.clip_id, "log_id": clip.log_id, "origin": clip.origin, "variant": variant}
        | _record(caption, known, tokenizer, library, settings.vlm.model)
        for clip in clips.itertuples()
        for variant, caption, known in captions_of(clip.clip_id)
        if variant in settings.variants and caption.text
    ]
    return table(rows, WRITTEN_CAPTION_COLUMNS)


class _Writer:
    def __init__(
        self, templates: Mapping[str, str], answers: Answers, library: Library, settings: CaptionSettings
    ) -> None:
        self._answers, self._library, self._settings = answers, library, settings
        self._template = prompts.choose_template(settings.template, templates)
        self._checked = prompts.choose_template("checked", templates)
        self._scenery = prompts.choose_template("scenery", templates, needs_facts=False)

    def unrepaired(self, facts: ClipFacts, frames: list[Path]) -> dict[str, Request]:
        return {
            variant: prompts.request(
                self._template, prompts.told_to(variant, facts), frames, self._settings.max_tokens
            )
            for variant in _UNREPAIRED
            if variant in self._settings.variants
        }

    def tries(self, facts: ClipFacts, frames: list[Path]) -> tuple[Request, Request]:
        """A draft in the VLM's own words, and a retry that starts it off with the right ones."""
        lead = " ".join(event_sentences(facts.events))
        template = self._checked if lead else self._scenery
        pictures = [self._library.root / path for path in facts.marked_frames] or frames
        tokens = self._settings.max_tokens + _TOKENS_PER_EXTRA_EVENT * len(facts.events[1:])
        return (
            prompts.request(template, lead, pictures, tokens),
            prompts.request(template, lead, pictures, tokens, opening=f"{lead} The road".strip()),
        )

    def passes(self, request: Request, facts: ClipFacts) -> bool:
        return not check_caption(repair.tidied(self._answers[request].text), facts).problems

    def best(self, tries: tuple[Request, Request], facts: ClipFacts) -> _Caption:
        for attempt, request in zip(("first", "retry"), tries, strict=True):
            if self.passes(request, facts):
                return _Caption(repair.tidied(self._answers[request].text), request, attempt)
        drafts = [repair.tidied(self._answers[request].text) for request in tries]
        return _Caption(repair.fallback(facts, drafts), tries[-1], "fallback")


def _record(
    caption: _Caption, facts: ClipFacts, tokenizer: Tokenizer, library: Library, model: str
) -> dict[str, Any]:
    problems, request = check_caption(caption.text, facts).problems, caption.request
    tokens = tokenizer.count(caption.text)
    return {
        "text": caption.text,
        "verdict": "failed" if problems else "unverified" if facts.ego_speed_mps is None else "passed",
        "problems": " ".join(problems),
        "attempt": caption.attempt,
        "tokens": tokens,
        "cut": tokens > tokenizer.limit,
        "model": model if request else "",
        "prompt": request.prompt if request else "",
        "frames": [library.relative(path) for path in request.pictures] if request else [],
    }
