"""The answer to each form of question, from the matches of its query."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from drivecap.counting import counted
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.sentences import indefinite, listed, noun, plural
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.asking.answer import Answer, Value, cannot_tell
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query

_MOST_TOLD = 5
_c = pl.col


def answer_from(evidence: Evidence, form: str, query: Query, found: QueryMatches) -> Answer:
    """Return the answer to a question of one of FORMS."""
    if found.rows.is_empty():
        if found.doubt:
            return cannot_tell(found.doubt)
        nothing = f"Nothing fits this: {describe_query(query, evidence.contents.own_kinds)}"
        words, value = {"whether": (f"No. {nothing}", False), "how_many": (f"0. {nothing}", 0)}.get(
            form, (nothing, None)
        )
        return Answer([words], value)
    answer = FORMS[form](evidence, found)
    answer.moments = evidence.moments(found.candidates)
    return answer


def count_of(found: QueryMatches) -> int:
    """Return how many events a query has found, or else how many road users, or else how many times."""
    is_of_the_ego = found.track_ids == [EGO]
    has_events = "event_s" in found.rows and found.rows["event_s"].is_not_null().all()
    return len(found.rows) if is_of_the_ego or has_events else len(found.track_ids)


def _whether(evidence: Evidence, found: QueryMatches) -> Answer:
    return Answer([f"Yes. {_told(evidence, found)}"], True)


def _how_many(evidence: Evidence, found: QueryMatches) -> Answer:
    count = count_of(found)
    if found.doubt:
        return Answer([f"At least {count}. There may be more: {found.doubt}."], count)
    if evidence.is_estimate:
        return Answer([f"About {count}, as tracked in the footage."], count)
    return Answer([f"{count}."], count)


def _when(evidence: Evidence, found: QueryMatches) -> Answer:
    first = found.candidates[0]
    time_s = first.time_s if first.events else max(found.rows["first_s"][0], evidence.subject.stretch_s[0])
    return Answer([_told(evidence, found)], round(time_s, 1))


def _how_long(evidence: Evidence, found: QueryMatches) -> Answer:
    start_s, end_s = evidence.subject.stretch_s
    spans_s = [(each["start_s"], each["end_s"]) for each in found.events] or [
        (max(first_s, start_s), min(last_s + TICK_S, end_s))
        for first_s, last_s in found.rows.select("first_s", "last_s").rows()
    ]
    first_s, last_s = max(spans_s, key=lambda span: span[1] - span[0])
    longest = f", the longest of {len(spans_s)} times" if len(spans_s) > 1 else ""
    words = f"About {last_s - first_s:.0f} s, from {first_s:.1f} to {last_s:.1f} s{longest}."
    return Answer([words], round(last_s - first_s, 1))


def _which_way(evidence: Evidence, found: QueryMatches) -> Answer:
    if sides := [event["side"] for event in found.events if event["side"]]:
        return Answer([_told(evidence, found)], _most(sides))
    seen = evidence.subject.perceived
    seen = seen[
        seen["track_id"].isin(found.track_ids)
        & seen["time_s"].between(*evidence.subject.stretch_s)
        & (seen["direction"] != "")
    ]
    if seen.empty:
        is_fixed = evidence.lacks.get("ego") == FIXED_CAMERA
        return cannot_tell(
            "none is seen to move" if is_fixed else "only a turn, a cut or a crossing has a side"
        )
    ways = Counter(seen.groupby("track_id")["direction"].agg(lambda each: each.mode().iat[0])).most_common()
    told = listed([f"{count} {'goes' if count == 1 else 'go'} {way}" for way, count in ways])
    is_tied = len(ways) > 1 and ways[0][1] == ways[1][1]
    return Answer([f"In the picture, {told}."], None if is_tied else ways[0][0])


def _how_close(evidence: Evidence, found: QueryMatches) -> Answer:
    ego = evidence.states.filter(_c("track_id") == EGO).select("tick", ego_x_m="x_m", ego_y_m="y_m")
    apart_m = ((_c("x_m") - _c("ego_x_m")) ** 2 + (_c("y_m") - _c("ego_y_m")) ** 2).sqrt()
    rows = _states_of(evidence, found).filter(_c("track_id") != EGO).join(ego, "tick")
    rows = rows.select("time_s", apart_m=apart_m).drop_nulls().drop_nans()
    if "meters" in evidence.lacks or rows.is_empty():
        return cannot_tell(evidence.lacks.get("meters", "its distance is not known"))
    time_s, distance_m = rows.sort("apart_m").row(0)
    about = "About " if evidence.is_estimate else ""
    words = f"{about}{distance_m:.0f} m at the nearest, from center to center, at {time_s:.1f} s."
    return Answer([words], round(distance_m, 1))


def _how_fast(evidence: Evidence, found: QueryMatches) -> Answer:
    speeds_mps = _states_of(evidence, found)["speed_mps"].drop_nulls().drop_nans().to_numpy()
    if "speeds" in evidence.lacks or not len(speeds_mps):
        return cannot_tell(evidence.lacks.get("speeds", "its speed is not known"))
    mean_kmh, top_kmh = 3.6 * speeds_mps.mean(), 3.6 * speeds_mps.max()
    return Answer(
        [f"About {mean_kmh:.0f} km/h on average, and {top_kmh:.0f} km/h at most."], round(float(mean_kmh), 1)
    )


def _what(evidence: Evidence, found: QueryMatches) -> Answer:
    if not (categories := evidence.categories(found.track_ids)):
        return cannot_tell("its category is not known")
    names = Counter(noun(each, each.lower().replace("_", " ")) for each in categories).most_common()
    told = listed([indefinite(name) if count == 1 else f"{count} {plural(name)}" for name, count in names])
    return Answer([f"{told[0].upper()}{told[1:]}."], names[0][0] if len(names) == 1 else None)


def _states_of(evidence: Evidence, found: QueryMatches) -> pl.DataFrame:
    """Return the states of the road users that were asked for, while they match."""
    spans = found.rows.select("track_id", "start_s", "end_s")
    return evidence.states.join(spans, "track_id").filter(_c("time_s").is_between("start_s", "end_s"))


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


FORMS: dict[str, Callable[[Evidence, QueryMatches], Answer]] = {
    "whether": _whether,
    "how_many": _how_many,
    "when": _when,
    "how_long": _how_long,
    "which_way": _which_way,
    "how_close": _how_close,
    "how_fast": _how_fast,
    "what": _what,
}
