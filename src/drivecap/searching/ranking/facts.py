"""The matches of a query's facts, ranked, each with its span and its words."""

from collections.abc import Mapping

import pandas as pd
import polars as pl

from drivecap.library.recordings import RENDERED
from drivecap.maneuvers.language.things import SCENE
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.candidates import FACTS, Candidate, Hit
from drivecap.searching.coverage import Span
from drivecap.searching.event_sentence import sentence
from drivecap.searching.facts.events import UNNAMED, EventTables
from drivecap.searching.filters import Filters
from drivecap.searching.query import form
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query

_CONTEXT_S = 1.5
_HALF_STRONG_M = 15.0
_HALF_STRONG_S = 1.0

_c = pl.col


def ranked(
    matches: pl.DataFrame, events: EventTables, filters: Filters, each_one: bool = False
) -> pl.DataFrame:
    """Return the matches within the filters' times, with their `start_s`, `end_s` and `strength`, best first.

    Those in footage come first, and then those that look most as asked, are visible, near, large and long.
    "Two who are side by side" is found from each of them, and is one match unless `each_one` is to count.
    """
    if not each_one:
        matches = matches.unique(
            ["source", "first_s", "last_s", "others", "events"], keep="first", maintain_order=True
        )
    moments = events.table.select(
        "event", "tick", "time_s", "start_s", "end_s", "distance_m", "visible", "risk"
    )
    spans = (
        matches.with_row_index("match")
        .select("match", "first_s", "last_s", event="events")
        .explode("event")
        .join(moments, "event")
        # An event that only goes on meanwhile does not set the span.
        .filter((_c("tick") * TICK_S).is_between("first_s", "last_s"))
        .group_by("match")
        .agg(
            event_s=_c("time_s").min(),
            risk=_c("risk").max(),
            event_start_s=_c("start_s").min() - _CONTEXT_S,
            event_end_s=_c("end_s").max() + _CONTEXT_S,
            nearness=(
                _HALF_STRONG_M / (_HALF_STRONG_M + _c("distance_m").fill_null(0))
                + _c("visible").fill_null(False)
            ).max()
            / 2,
        )
    )
    filmed = [
        number for number, each in enumerate(events.contents.recordings.values()) if each.origin != RENDERED
    ]
    lasts_s = _c("last_s") - _c("first_s") + TICK_S
    showing = pl.coalesce("nearness", _c("prominence").fill_null(0) * lasts_s / (lasts_s + _HALF_STRONG_S))
    looks = 1 / (1 + (-_c("margin")).exp())
    rows = (
        matches.with_columns(looks=looks)
        .with_row_index("match")
        .join(spans, "match", "left")
        .with_columns(
            time_s=pl.coalesce("event_s", "time_s"),
            start_s=pl.min_horizontal(_c("first_s") - TICK_S / 2, "event_start_s"),
            end_s=pl.max_horizontal(_c("last_s") + TICK_S / 2, "event_end_s"),
            strength=(
                _c("source").is_in(filmed).cast(pl.Float64)
                + pl.coalesce(0.8 * _c("looks") + 0.2 * showing, showing)
            )
            / 2,
        )
    )
    from_s, to_s = filters.span_s
    is_inside = pl.coalesce(
        _c("event_s").is_between(from_s, to_s), (_c("last_s") >= from_s) & (_c("first_s") <= to_s)
    )
    return rows.filter(is_inside).sort("strength", "match", descending=[True, False]).drop("match")


def within_spans(rows: pl.DataFrame, spans: Mapping[str, list[Span]], events: EventTables) -> pl.DataFrame:
    """Return the `ranked` rows whose event lies in a span, and of the others each part that does."""
    covered = pl.DataFrame(
        [(events.sources[each], *span) for each, its in spans.items() for span in its],
        {"source": pl.Int32, "from_s": pl.Float64, "to_s": pl.Float64},
        orient="row",
    )
    overlaps = (_c("last_s") >= _c("from_s")) & (_c("first_s") <= _c("to_s"))
    rows = rows.join(covered, "source", maintain_order="left")
    rows = rows.filter(pl.coalesce(_c("event_s").is_between("from_s", "to_s"), overlaps))
    return rows.with_columns(
        pl.when(_c("event_s").is_null())
        .then(_c(name).clip(_c("from_s"), _c("to_s")))
        .otherwise(name)
        .alias(name)
        for name in ("start_s", "end_s", "time_s", "first_s", "last_s")
    ).drop("from_s", "to_s")


def within_places(rows: pl.DataFrame, places: pd.DataFrame, events: EventTables) -> pl.DataFrame:
    """Return the `ranked` rows that overlap a place whose pictures fit, ranked mostly by that fit."""
    seen = pl.LazyFrame(
        {
            "source": pl.Series([events.sources[each] for each in places["recording_id"]], dtype=pl.Int32),
            **{f"seen_{name}": places[name].to_numpy(float) for name in ("start_s", "end_s", "strength")},
        }
    )
    rows = rows.with_row_index("match")
    pairs = rows.lazy().select("match", "source", "first_s", "last_s").join(seen, "source")
    pairs = pairs.filter(_c("seen_start_s") <= _c("last_s"), _c("first_s") <= _c("seen_end_s"))
    best = pairs.group_by("match").agg(_c("seen_strength").max()).collect(engine="streaming")
    rows = rows.join(best, "match").with_columns(strength=(_c("strength") + 3 * _c("seen_strength")) / 4)
    return rows.sort("strength", "match", descending=[True, False])


def candidates_of(rows: pl.DataFrame, events: EventTables, query: Query) -> list[Candidate]:
    """Return a candidate for each of the `ranked` rows."""
    reading = describe_query(query, events.contents.own_kinds)
    is_of_the_scene = form.Is(any_of=(SCENE,)) in query.conditions()
    numbers = rows["events"].explode().drop_nulls().unique().to_list()
    records = dict(zip(numbers, events.rows.iloc[numbers].to_dict("records"), strict=True))
    candidates = []
    for row in rows.iter_rows(named=True):
        recording_id = events.ids[row["source"]]
        found = sorted((records[number] for number in row["events"]), key=lambda event: event["time_s"])
        told = " ".join(sentence(event, events.contents.wordings) for event in found)
        reason = (
            f"{'Detected' if all(event['detected'] for event in found) else 'Labelled'}: {told}"
            if found
            else f"Tracked: {reading}"
        )
        candidate = Candidate(
            recording_id, row["start_s"], row["end_s"], row["time_s"], events=found, sentence=told or reading
        )
        candidate.take(
            Hit(FACTS, recording_id, row["start_s"], row["end_s"], row["time_s"], row["strength"], reason)
        )
        ids = dict.fromkeys([row["track_id"], *row["others"]])
        candidate.track_ids = [
            each
            for each in ids
            if each
            and not each.startswith(UNNAMED)
            and not (each == EGO == row["track_id"] and is_of_the_scene)
        ]
        candidates.append(candidate)
    return candidates
