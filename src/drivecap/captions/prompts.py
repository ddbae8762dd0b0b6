"""Prompt templates, and what each caption variant tells the VLM."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from drivecap.errors import InputError
from drivecap.maneuvers.language.facts import ClipFacts, Fact
from drivecap.maneuvers.language.reader.lexicon import kind_named
from drivecap.maneuvers.language.sentences import noun, phrase, spoken_distance
from drivecap.models.vlm import Request

_FRAMES = "<frames>"
_FACTS = "$facts"
_NOT_TOLD = "Nothing is known about maneuvers here. Report only what you see."


def choose_template(name: str, templates: Mapping[str, str]) -> str:
    """Return the template of that name, or else the text of the user's file at that path."""
    path = Path(name).expanduser()
    if name not in templates and not path.is_file():
        raise InputError(f"The prompt template '{name}' is neither a file nor one of {', '.join(templates)}.")
    try:
        text = templates[name] if name in templates else path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"The prompt template {path} is not UTF-8 text.") from error
    if text.count(_FRAMES) != 1 or _FACTS not in text:
        raise InputError(f"The prompt template '{name}' must hold {_FRAMES} once, and {_FACTS}.")
    return text


def request(template: str, told: str, pictures: Sequence[Path], max_tokens: int) -> Request:
    """Build the VLM request from a template, the text for its `$facts` and the clip's pictures."""
    preamble, question = (part.replace(_FACTS, told).strip() for part in template.split(_FRAMES))
    return Request(preamble, tuple(pictures), question, max_tokens)


def told_to(variant: str, facts: ClipFacts) -> str:
    """Return what the VLM is told about the clip in the variant `vlm_only`, `default` or `enriched`."""
    if variant == "vlm_only" or (facts.ego_speed_mps is None and not facts.events):
        return _NOT_TOLD
    if not facts.events:
        told = "What happens: ordinary driving, with no maneuver to report."
    elif variant == "default":
        # Sorted, since order is something that only `enriched` is told.
        told = f"What happens: {', '.join(sorted(map(_name, facts.events)))}."
    else:
        told = f"What happens, in order: {' '.join(map(_in_detail, facts.events))}"
    if facts.unknown_kinds:
        told += " The sensors covered only some kinds of maneuver; others are unknown."
    return told


def _name(fact: Fact) -> str:
    kind = kind_named(fact.kind, fact.wording)
    name = kind.label or kind.name.replace("_", " ")
    return f"{name} by the ego car" if kind.by_ego else name


def _in_detail(fact: Fact) -> str:
    clause = phrase(fact, f"{noun(fact.category)} {fact.letter}")
    extent = "long" if fact.kind == "queue" else "away"
    away = f", {spoken_distance(fact)} {extent}" if fact.letter and math.isfinite(fact.distance_m) else ""
    return f"At {fact.time_s:.0f} s, {clause}{away}."
