"""These functions turn a VLM's drafts into captions that pass the check, in full or within a token limit."""

from collections.abc import Callable, Iterable

from drivecap.captions.check import check_caption, whole_sentences
from drivecap.language.facts import ClipFacts
from drivecap.language.mentions import find_mentions
from drivecap.language.sentences import event_sentences, rules_caption


def tidied(draft: str) -> str:
    """Return the draft as one paragraph that ends with a whole sentence."""
    return " ".join(whole_sentences(" ".join(draft.split())))


def fallback(facts: ClipFacts, drafts: Iterable[str]) -> str:
    """Return the fact sentences, followed by the longest description of the scene in any draft.

    The result is empty if nothing is known and no draft describes the scene.
    """
    lead = event_sentences(facts.events)
    scenery = max((_scene_sentences(draft, facts) for draft in drafts), key=len)
    return " ".join(lead + scenery) or rules_caption(facts) or ""


def concise(checked: str, facts: ClipFacts, fits: Callable[[str], bool]) -> str:
    """Return the maneuvers, then as much of the scene as fits. Distances are dropped first."""
    sentences = event_sentences(facts.events)
    if not fits(" ".join(sentences)):
        sentences = event_sentences(facts.events, distances=False)
    while len(sentences) > 1 and not fits(" ".join(sentences)):
        sentences.pop()
    for sentence in _scene_sentences(checked, facts) if facts.events else whole_sentences(checked):
        if fits(" ".join([*sentences, sentence])):
            sentences.append(sentence)
    return " ".join(sentences) or _shortened(checked, fits)


def _scene_sentences(text: str, facts: ClipFacts) -> list[str]:
    kept: list[str] = []
    for sentence in whole_sentences(text):
        # A sentence that opens with "It" would lose what it refers to.
        stands_alone = not sentence.startswith(("It ", "Its ", "Then "))
        is_scenery = stands_alone and not find_mentions(sentence, facts.wordings)
        if is_scenery and not check_caption(" ".join([*kept, sentence]), ClipFacts()).problems:
            kept.append(sentence)
    return kept


def _shortened(text: str, fits: Callable[[str], bool]) -> str:
    words = whole_sentences(text)[0].split()
    while len(words) > 1 and not fits(" ".join(words) + "."):
        words.pop()
    return " ".join(words).rstrip(",;:.") + "."
