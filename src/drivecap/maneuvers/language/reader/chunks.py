"""What spans are among their neighbors: their final types, a noun's adjectives, and an unspoken "then"."""

from dataclasses import replace
from itertools import pairwise, takewhile

from drivecap.maneuvers.language.reader.claims import MANEUVERS, STATES, is_a_delay
from drivecap.maneuvers.language.reader.quantities import Quantity
from drivecap.maneuvers.language.reader.spelling import visibility
from drivecap.maneuvers.language.reader.tagging import Tag

PICTURED = "word scenery paint quote"
DETERMINERS = "article the other no its same"
TRANSITIVE = "overtake tailgating incident following approaching"
_BEFORE_A_NOUN = f"{DETERMINERS} with by of for avoid between there"
_USUAL_DELAY = Quantity(None, None, "time", "max", 10.0)


def chunked(tags: list[Tag]) -> list[Tag]:
    """Return the spans that attachment works on."""
    tags = _without_small_talk(tags)
    for before, tag, after in zip([Tag(""), *tags], tags, tags[1:], strict=False):
        _retype(before, tag, after)
    tags = _with_exceptions_after(_with_adjectives([tag for tag in tags if tag.type]))
    for place in range(len(tags) - 1):
        _reorder(tags, place)
    return _in_sequence([tag for tag in tags if tag.type])


def is_finite(tag: Tag) -> bool:
    """Tell whether a verb has a tense, as "turns" and "is turning" have, and "turning" and "a turn" lack."""
    has_an_ending = (
        tag.is_a("verb link") and tag.words[0].endswith(("s", "ed")) and not tag.is_a("standing parked")
    )
    is_being = any(each.word == "being" for each in tag.lead[:1])
    return not (tag.after(DETERMINERS) or is_being) and (tag.after("is does") or has_an_ending)


def _without_small_talk(tags: list[Tag]) -> list[Tag]:
    """Leave out what someone says before the request, as in "I teach driving, so show me"."""
    start = 0
    for place, tag in enumerate(tags[1:-1], 1):
        is_told = tags[start].is_a("ego") and not any(each.is_a("time act") for each in tags[start:place])
        if not (is_told and tags[place - 1].is_a("word unseen scenery ego moving running order")):
            break
        if tag.after("request") or any(each.word in ".?!" for each in tag.lead):
            return tags[place:]
    return tags


def _drop(tag: Tag, heir: Tag) -> None:
    """Leave a span out, and give its small words to another."""
    tag.type, heir.joints, heir.lead = "", heir.joints | tag.joints, tag.lead + heir.lead


def _retype(before: Tag, tag: Tag, after: Tag) -> None:
    is_next = not after.joints
    if tag.type == "quote" and after.is_a("event object"):
        tag.type, tag.value = ("kind", "named") if after.is_a("event") else ("thing", tag.name)
        after.type = ""
    elif tag.type == "direction" and tag.is_a("named"):
        if after.is_a("quote direction"):
            after.type = "direction"
            _drop(tag, after)
        else:
            tag.type, tag.value = "unseen", ""
    elif (
        tag.type != "kind"
        and tag.is_a("named line_crossing zone_visit")
        and after.is_a("quote line zone")
        and after.only_after("the")
    ):
        after.type, after.words = "marking" if tag.is_a("named") else tag.value[:4], tag.words
        _drop(tag, after)
    elif (
        tag.type == "verb"
        and tag.is_a("pedestrian_crossing moving overtake")
        and after.is_a("line zone")
        and not after.after("and while comma")
    ):
        _drop(tag, after)
    elif tag.is_a("moving") and tag.after("not") and after.is_a("place link position quantity"):
        _drop(tag, after)  # "not riding in a bike lane" is about the place
    elif (
        tag.is_a("ego")
        and after.after("filler request")
        and not (after.after("does") or after.is_a("verb link place"))
        and not before.type
    ):
        _drop(tag, after)  # as in "I am trying to find"
    elif (tag.text == "stopped" and not tag.joints) and (
        (before.is_a("ego") and before.after("request filler and") > before.after("is"))
        or (before.is_a("then") and after.type != "thing")
    ):
        tag.value = "stop"
    elif (
        before.type == tag.type == "thing"
        and before.value in ("", "vehicle", "road_user")
        and [each.word for each in tag.lead] == ["but"]
        and not tag.is_a("ego")
    ):
        tag.joints = {"not"}  # as in "anything but cars"
    elif tag.is_a("event") and not tag.after("is") and "verb" in (before.type, after.type):
        _drop(tag, after)
    elif (
        tag.type == "thing"
        and is_next
        and (after.type == "group" or (after.is_a_count and after.quantity.how and tag.text[-1] == "s"))
    ):
        tag.adjectives, after.type = [replace(after)], ""
    elif tag.type == after.type == "thing" and is_next and tag.value.rstrip(" ?") == after.value != "ego":
        tag.words, tag.end, after.type = tag.words + after.words, after.end, ""  # as in "child pedestrian"
    elif tag.type == "thing" and tag.after("article") and after.type == "word" and is_next:
        is_a_verb = after.text.endswith(("ing", "ed", "s", "ly"))
        tag.type = "thing" if is_a_verb else "word"  # as in "a truck depot"
    elif tag.type == after.type == "verb" and after.after("and comma or") and before.type != "thing":
        if tag.value == after.value and not after.after("comma"):
            _drop(tag, after)
            after.joints = tag.joints
        elif tag.text[-1] == after.text[-1] == "s":
            after.joints = {"or"}  # "cut-ins and cut-outs" asks for both
    elif tag.type == "unseen" and tag.text.endswith("ing") and is_next and after.is_a("word scenery"):
        # In "a retaining wall" it is no deed, unless it follows someone who could do it.
        is_a_deed = before.is_a("thing pronoun") or visibility(tag.text) == "never"
        tag.type = "unseen" if is_a_deed else "word"
    elif after.is_a("off_road") and tag.type == "word":
        after.type = "scenery"
    elif tag.text == "before" and after.is_a("place scenery"):
        tag.type, tag.value = "link", ""
    elif (
        tag.text == "following"
        and after.after("article")
        and after.is_a("verb manner side") > after.is_a(STATES)
    ):
        tag.type, tag.value = "order", "after"
    elif tag.type == "measure" and tag.text.startswith(("acc", "dec")) and not tag.after("the extreme"):
        tag.type, tag.value = "verb", "accelerating" if tag.text[0] == "a" else "braking"
    elif tag.is_a("lead") and not (is_next and after.is_a("thing word paint")):
        tag.type, tag.value, tag.adjectives = "thing", "vehicle", [replace(tag, joints=set())]
    elif tag.text.startswith("across") and before.is_a("word scenery"):
        tag.type = "scenery"


def _with_adjectives(tags: list[Tag]) -> list[Tag]:
    kept: list[Tag] = []
    for before, tag in reversed(list(pairwise([Tag(""), *tags]))):
        if (
            kept
            and kept[-1].type == "thing"
            and not kept[-1].is_a("ego")
            and _is_adjective(before, tag, kept[-1])
        ):
            denial = {"not"} if tag.lead and tag.lead[-1].word == "non" else set()
            kept[-1].adjectives.insert(0, tag)
            kept[-1].joints, kept[-1].lead, tag.joints = tag.joints - denial, tag.lead, denial
        else:
            kept.append(tag)
    return kept[::-1]


def _is_adjective(before: Tag, tag: Tag, noun: Tag) -> bool:
    if not noun.only_after({"group": "of", "quantity": "other"}.get(tag.type, "")):
        return False
    if tag.is_a("quantity thing"):
        return tag.after("not") if tag.type == "thing" else tag.is_a_count
    if tag.is_a("paint group rank lead trailing active oncoming_to"):
        return True
    if before.is_a("thing pronoun") and not tag.after(f"{_BEFORE_A_NOUN} or and comma while"):
        return False
    if tag.is_a("side manner"):
        return (
            any(each.type == "verb" for each in noun.adjectives[:1])
            and before.type != "verb"
            and not tag.words[1:]
        )
    if tag.type != "verb":
        is_placed = tag.text in ("nearby", "adjacent", "rear") or (
            tag.text.endswith("ing") and tag.after(DETERMINERS)
        )
        return tag.is_a("word unseen quote") or (tag.is_a("position link") and is_placed)
    is_participle = "ing" in tag.text or tag.is_a("wrong_way")
    if tag.is_a(STATES) and not tag.is_a("braking"):
        return not tag.is_a("roadworks dense_traffic off_road") and (is_participle or not tag.is_a("moving"))
    is_led = tag.after(DETERMINERS if tag.is_a(TRANSITIVE) else _BEFORE_A_NOUN)
    return is_participle and (
        is_led or before.is_a(f"link group {TRANSITIVE}") or before.quantity.low is not None
    )


def _with_exceptions_after(tags: list[Tag]) -> list[Tag]:
    """Turn "apart from cars, any vehicle" into "any vehicle apart from cars", and likewise for an event."""
    count = sum(1 for _ in takewhile(lambda each: each.type == "thing", tags)) if tags[0].after("not") else 0
    for place, tag in enumerate(tags[1 : count + 1], 1):
        if not tag.after("comma") or tag.after("not no and or") or tag.type == "end":
            continue
        if tag.is_a("vehicle road_user") or place == count:
            ends = (at for at in range(place + 1, len(tags)) if place < count or tags[at].is_a("order end"))
            rest = tags[place + 1 : (end := next(ends))]
            others = [tags[0], *(replace(each, joints={"or"}) for each in tags[1:place])]
            return [replace(tag, joints=tag.joints - {"comma", "that"}), *rest, *others, *tags[end:]]
    return tags


def _reorder(tags: list[Tag], place: int) -> None:
    """Rewrite the few turns of phrase in which a span belongs to one that is not its neighbor."""
    tag, after, third, fourth = [*tags[place : place + 4], Tag(""), Tag("")][:4]
    is_singular = (
        third.after("is") or after.text == "back" or (tags[place - 1].type == "thing" and not tag.joints)
    )
    counts = [each for each in tag.adjectives if each.type == "quantity" and not each.quantity.how]
    if tag.text in ("cars", "vehicles") and counts and after.is_a("ahead_of behind") and is_singular:
        # "Two cars ahead" says where one vehicle is.
        tag.adjectives.remove(counts[0])
        tag.value, counts[0].value = "vehicle", "rank"
        after.adjectives = counts[:1]
        tag.type = "" if tags[place - 1].type == "thing" and not tag.joints else tag.type
    elif (
        tag.type == "thing"
        and after.is_a("ego") > tag.is_a("ego")
        and after.only_after("that is does filler")
    ):
        if third.is_a(TRANSITIVE) and fourth.type != "thing":
            # "The bus that we overtake" is "the bus overtaken by us".
            third.joints, after.joints = set(), {"by"}
            tags[place + 1 : place + 3] = third, after
    elif after.text == "followed by" and tag.is_a("thing close") and tag.value and third.type == "thing":
        after.type, after.value, third.joints = "link", "following", third.joints | {"by"}
    elif tag.is_a("link overtake") and after.is_a("roadworks dense_traffic"):
        _drop(tag, after)
    elif after.is_a("word scenery paint") and after.only_after(f"{DETERMINERS} of to"):
        # These words go with an object that is no road user.
        is_placed = tag.type == "link" or (after.joints and tag.is_a("position side pedestrian_crossing"))
        if is_placed or (after.joints and tag.is_a("overtake") and "pas" in tag.text):
            tag.type = "scenery"
        elif after.joints and tag.is_a(TRANSITIVE) and not tag.after(DETERMINERS):
            tag.type = "unseen"
    elif tag.type == "thing" and tag.after("and") and after.text == "then":
        tags[place : place + 2] = after, tag  # as in "and a bus then turns"
    elif tag.type == "order" and tag.after("that"):
        after.joints.add("that")


def _in_sequence(tags: list[Tag]) -> list[Tag]:
    """Put a word of order between two things that are told as happening in turn, or that have a delay."""
    orders = [each for each in tags if each.type == "order" or is_a_delay(each)]
    if orders == tags[-2:-1] and orders and orders[0].type == "order" and tags[2:]:
        orders[0].type, orders[0].value, orders[0].quantity = "quantity", "", _USUAL_DELAY  # "afterwards"
    told: list[Tag] = []
    joint, depth, has_order, verb = 0, 0, False, None
    is_a_story = any(each.text == "then" and each.after("comma") for each in orders)
    for before, tag, after in zip([Tag(""), *tags], tags, [*tags[1:], Tag("")], strict=False):
        is_event = tag.is_a("braking accelerating line zone") or (tag.type == "verb" and not tag.is_a(STATES))
        is_told = is_finite(tag) or before.is_a("ego") or tag.after("filler" + " and comma" * is_a_story)
        is_told &= is_event and not tag.words[0].endswith("ing")
        is_at_once = tag.after("while") and not any(each.word.startswith("whe") for each in tag.lead)
        if tag.type == "order" or tag.after("or else that") or is_at_once:
            joint, has_order = 0, tag.type == "order"
            is_a_story &= not has_order
        elif verb and tag.after("and comma while" + " no" * (not joint)) and not (is_a_delay(tag) and joint):
            joint = len(told) * (not (is_a_delay(tag) and has_order))
        depth += (tag.type == "opening") - (tag.type == "closing")
        is_in_turn = is_told and is_a_story and depth <= 0 and not [*told, tag][joint].after("while")
        if joint and (is_in_turn or (is_a_delay(tag) and not has_order)):
            told.insert(joint, Tag("order", "then", ["and"], tag.start, tag.start))
            joint, has_order = 0, True
        elif verb and verb.is_a(f"braking {MANEUVERS}") and tag.after("by") and after.type == "verb":
            told += [Tag("order", "after", ["by"], tag.start, tag.start)] * (not after.is_a(STATES))
        elif verb and before.type == "order" and tag.type == "side" and not after.is_a("verb thing"):
            told.append(replace(verb, joints=verb.joints & {"is"}))  # as in "turn left, then right"
        if is_event and not joint:
            verb, is_a_story = tag, is_a_story or (is_told and (before.type == "thing" or has_order))
        told.append(tag)
    return told
