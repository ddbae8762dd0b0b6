"""The test of whether the facts or the frames back all that a free sentence says."""

import re
from collections.abc import Callable

from drivecap.captions.check import contradicts, whole_sentences
from drivecap.maneuvers.language.facts import ClipFacts
from drivecap.maneuvers.language.mentions import find_actors, find_mentions
from drivecap.maneuvers.language.road_users import colors_of
from drivecap.maneuvers.language.scenery import stated_options
from drivecap.maneuvers.language.sentences import fact_sentences, rules_caption

# A test of whether the frames show a thing, such as "brick buildings".
Shows = Callable[[str], bool]

# An encoder cannot check a denial, a number, a side, a movement, a hedge, a name or what a sign says.
_UNCHECKABLE = re.compile(
    r"""["\d]|\b(?:no|not|n't|without|empty|only|all|both|one|two|three|four|five|six|single|multi\w*|lanes?"""
    r"|left|right|behind|ahead|front|middle|center|(?:opposite|same|other|either|each) \w+|next"
    r"|between|direction"
    r"|mov\w+|driv\w+|travel\w*|go(?:es|ing)|pass\w+|turn\w*|stop(?:s|ped|ping)|park(?:ed|s)|wait\w*|walk\w*|rid(?:es|ing)"
    r"|cross(?:es|ed|ing (?:the|an?))|approach\w*|follow\w*|speed\w*|slow\w*|fast|heavy|busy|quiet"
    r"|straight|curv\w+|dry|clear"
    r"|appears?|seems?|likely|possibly|probably|perhaps|suggest\w*|indicat\w+|may|might|could|or|says?|reads?"
    r"|morning|afternoon|summer|winter|spring|autumn|fall|it|its|they|their|them|this|these)\b"
)
_A_NAME = re.compile(r"(?<=\w )(?!SUV)[A-Z]")
# These words claim nothing, and part the things that a sentence names.
_GLUE = re.compile(
    r"[^\w -]|\b(?:an?|the|and|also|there|is|are|has|have|with|of|in|on|at|by|along|alongside|beside"
    r"|near|nearby"
    r"|under|around|some|several|few|many|various|that|which|as|well|can|be|seen|visible|present|shows?|includes?|including"
    r"|features?|featuring|consists?|lined|lines?(?= the)|lining|surround\w*|flanked|stands?|grows?"
    r"|image|picture|video|scene|view"
    r"|frames?|background|distance|sides?|roadside|road|street|area|time of day|weather|during)\b"
)
_MOST_WORDS_OF_A_THING = 3


def is_backed(text: str, facts: ClipFacts, shows: Shows) -> bool:
    """Tell whether each sentence of a caption that passes the check is one of the facts', or is backed."""
    own = {*fact_sentences(facts), *fact_sentences(facts, distances=False), rules_caption(facts)}
    return all(each in own or things_of(each, facts, shows) is not None for each in whole_sentences(text))


def things_of(sentence: str, facts: ClipFacts, shows: Shows) -> list[str] | None:
    """Return the things that a sentence adds to the facts, or None unless all that it says is backed."""
    if contradicts(sentence, facts) or _A_NAME.search(sentence):
        return None
    lowered = re.sub("[A-Z]", lambda letter: letter[0].lower(), sentence)
    spans = [mention.span for mention in find_mentions(sentence, facts.wordings)]
    spans += [match.span() for match in re.finditer(r"(?:from|to) the (?:left|right)\b", lowered) if spans]
    for actor in find_actors(lowered):
        colors = colors_of(actor, facts)
        name = lowered[actor.start : actor.end]
        is_plural = name.endswith(("s", "people", "traffic")) and not name.endswith("bus")
        if actor.nouns and (len(colors) <= is_plural or (actor.color and actor.color not in colors)):
            return None
        spans.append((actor.start, actor.end))
    for option, span in stated_options(lowered):
        if option.name not in facts.scenery:
            return None
        spans.append(span)
    for start, end in spans:
        lowered = f"{lowered[:start]}{',' * (end - start)}{lowered[end:]}"
    if _UNCHECKABLE.search(lowered):
        return None
    things = [" ".join(words) for part in _GLUE.split(lowered) if (words := part.split())]
    are_shown = all(len(each.split()) <= _MOST_WORDS_OF_A_THING and shows(each) for each in things)
    return things if are_shown else None
