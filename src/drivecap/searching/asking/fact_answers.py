"""The answer to each form of question, from the matches of its query."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from drivecap.counting import counted
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.sentences import indefinite, listed, noun, plural
from drivecap.maneuvers.roadside.zones import LINE_CROSSING
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.asking.answer import Answer, Value, cannot_tell
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.asking.questions import Question
from drivecap.searching.event_sentence import way_of
from drivecap.searching.facts.links import LEFT_M
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query

_MOST_TOLD = 5
_IN_LINE_M = 1.0
_c = pl.col


def answer_from(
    evidence: Evidence, form: str, query: Query, found: QueryMatches, question: Question
) -> Answer:
    """Return the answer to a question of one of FORMS."""
    if found.rows.is_empty():
        if found.doubt:
            return cannot_tell(found.doubt)
        reading = describe_query(query, evidence.contents.own_kinds)
        nothing = f"Nothing fits this: {reading}" if query.find else "None was found."
        if form in ("whether", "how_many"):
            return Answer([f"No. {nothing}"], False) if form == "whether" else Answer([f"0. {nothing}"], 0)
        return cannot_tell(nothing[0].lower() + nothing[1:])
    answer = FORMS[form](evidence, found, question)
    answer.moments = evidence.moments(found.candidates)
    return answer


def count_of(found: QueryMatches) -> int:
    """Return how many events a query has found, or else how many road users, or else how many times."""
    is_of_the_ego = found.track_ids == [EGO]
    has_events = "event_s" in found.rows and found.rows["event_s"].is_not_null().all()
    return len(found.rows) if is_of_the_ego or has_events else len(found.track_ids)


def _whether(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    return Answer([f"Yes. {_told(evidence, found)}"], True)


def _how_many(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    count = count_of(found)
    if found.doubt:
        return Answer([f"At least {count}. There may be more: {found.doubt}."], count)
    if evidence.is_estimate:
        return Answer([f"About {count}, as tracked in the footage."], count)
    return Answer([f"{count}."], count)


def _when(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    first = found.candidates[0]
    time_s = first.time_s if first.events else max(found.rows["first_s"][0], evidence.subject.stretch_s[0])
    return Answer([_told(evidence, found)], round(time_s, 1))


def _how_long(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    start_s, end_s = evidence.subject.stretch_s
    spans_s = [(each["start_s"], each["end_s"]) for each in found.events] or [
        (max(first_s, start_s), min(last_s + TICK_S, end_s))
        for first_s, last_s in found.rows.select("first_s", "last_s").rows()
    ]
    first_s, last_s = max(spans_s, key=lambda span: span[1] - span[0])
    longest = f", the longest of {len(spans_s)} times" if len(spans_s) > 1 else ""
    words = f"About {last_s - first_s:.0f} s, from {first_s:.1f} to {last_s:.1f} s{longest}."
    return Answer([words], round(last_s - first_s, 1))


def _which_way(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    # The side of a line depends on how it was drawn, so it is no answer.
    told_ways = (way_of(it).words if it["kind"] == LINE_CROSSING.name else it["side"] for it in found.events)
    sides = list(filter(None, told_ways))
    if sides and not (question.when or "end" in question.words):
        return Answer([_told(evidence, found)], _most(sides))
    if evidence.lacks.get("ego") != FIXED_CAMERA:
        return _side_from_the_ego(evidence, found, question)
    seen = evidence.subject.perceived
    seen = seen[
        seen["track_id"].isin(found.track_ids)
        & seen["time_s"].between(*evidence.subject.stretch_s)
        & (seen["direction"] != "")
    ]
    if seen.empty:
        return cannot_tell("none is seen to move")
    ways = Counter(seen.groupby("track_id")["direction"].agg(lambda each: each.mode().iat[0])).most_common()
    told = listed([f"{count} {'goes' if count == 1 else 'go'} {way}" for way, count in ways])
    is_tied = len(ways) > 1 and ways[0][1] == ways[1][1]
    return Answer([f"In the picture, {told}."], None if is_tied else ways[0][0])


def _side_from_the_ego(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    rows = evidence.beside_the_ego(found).filter(_c("track_id") != EGO)
    rows = rows.select("track_id", "prominence", left_m=LEFT_M).drop_nulls("left_m").drop_nans("left_m")
    where = _c("left_m").last() if "end" in question.words else _c("left_m").median()
    sides = [it for it in rows.group_by("track_id").agg(where)["left_m"] if abs(it) > _IN_LINE_M]
    if not (side := _most(["left" if it > 0 else "right" for it in sides]) if sides else None):
        return cannot_tell("they are not clearly on one side" if len(rows) else "its place is not known")
    return Answer([f"On the {side}, for {evidence.name_of(found.others)}."], side)


def _color(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    color = evidence.color_of(found)
    return Answer([f"{color.capitalize()}, for {evidence.name_of(found.others)}."], color)


def _what(evidence: Evidence, found: QueryMatches, question: Question) -> Answer:
    if not (categories := evidence.categories(found.others)):
        return cannot_tell("its category is not known")
    names = Counter(noun(each, each.lower().replace("_", " ")) for each in categories).most_common()
    told = listed([indefinite(name) if count == 1 else f"{count} {plural(name)}" for name, count in names])
    return Answer([f"{told[0].upper()}{told[1:]}."], names[0][0] if len(names) == 1 else None)


def _told(evidence: Evidence, found: QueryMatches) -> str:
    """Return the events with their times, or else the spans of time in which anything matches."""
    if events := found.events:
        parts = evidence.timed_sentences(events)
        more = f" That is {_MOST_TOLD} of {len(parts)}." if len(parts) > _MOST_TOLD else ""
        return " ".join(parts[:_MOST_TOLD]) + more
    spans_s: list[list[float]] = []
    for first_s, last_s in found.rows.select("first_s", "last_s").rows():
        if spans_s and first_s <= spans_s[-1][1] + TICK_S:
            spans_s[-1][1] = max(spans_s[-1][1], last_s)
        else:
            spans_s.append([first_s, last_s])
    parts = [f"at {a:.1f} s" if a == b else f"from {a:.1f} to {b:.1f} s" for a, b in spans_s[:_MOST_TOLD]]
    if len(spans_s) > _MOST_TOLD:
        parts.append(counted(len(spans_s) - _MOST_TOLD, "more time"))
    return f"It shows {listed(parts)}."


def _most(sides: list[str]) -> Value:
    """Return the side that at least two in three have, if there is one."""
    side, count = Counter(sides).most_common(1)[0]
    return side if 3 * count >= 2 * len(sides) else None


FORMS: dict[str, Callable[[Evidence, QueryMatches, Question], Answer]] = {
    "whether": _whether,
    "how_many": _how_many,
    "when": _when,
    "how_long": _how_long,
    "which_way": _which_way,
    "color": _color,
    "what": _what,
}
