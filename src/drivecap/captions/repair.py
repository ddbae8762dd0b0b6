"""Captions made from the facts and from the backed parts of a VLM's draft."""

from collections.abc import Callable

from drivecap.captions.backing import Shows, things_of
from drivecap.captions.check import check_caption, whole_sentences
from drivecap.maneuvers.language.facts import ClipFacts
from drivecap.maneuvers.language.mentions import find_mentions
from drivecap.maneuvers.language.sentences import event_sentences, fact_sentences, rules_caption


def backed_sentences(draft: str, facts: ClipFacts, shows: Shows) -> list[str]:
    """Return the draft's sentences that add something to the facts, and say nothing that is not backed."""
    lead = fact_sentences(facts)
    kept: list[str] = []
    for sentence in whole_sentences(" ".join(draft.split())):
        if find_mentions(sentence, facts.wordings):
            continue
        said = " ".join([*lead, *kept])
        is_new = any(thing not in said for thing in things_of(sentence, facts, shows) or ())
        if is_new and not check_caption(f"{said} {sentence}".strip(), facts).problems:
            kept.append(sentence)
    return kept


def checked(facts: ClipFacts, further: list[str]) -> str:
    """Return the facts' sentences and then the `further` ones. It is empty if there is nothing to say."""
    return " ".join([*fact_sentences(facts), *further]) or rules_caption(facts) or ""


def concise(facts: ClipFacts, further: list[str], fits: Callable[[str], bool]) -> str:
    """Return the maneuvers, then as much of the rest as fits. Distances are dropped first."""
    sentences = event_sentences(facts.events)
    if not fits(" ".join(sentences)):
        sentences = event_sentences(facts.events, distances=False)
    while len(sentences) > 1 and not fits(" ".join(sentences)):
        sentences.pop()
    rest = [*fact_sentences(facts)[len(facts.events) :], *further]
    for sentence in rest:
        if fits(" ".join([*sentences, sentence])):
            sentences.append(sentence)
    return " ".join(sentences or rest[:1]) or rules_caption(facts) or ""
