"""The stretches in which a query's conditions hold, and the sources that cannot tell."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from drivecap.errors import NotFoundError
from drivecap.library.contents import Contents
from drivecap.library.ledger import DONE
from drivecap.library.schemas import STATES_TABLE
from drivecap.library.states import states_slot
from drivecap.maneuvers.language.things import COMMON_CATEGORIES
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.searching.facts.evaluator import OUT_OF_VIEW, SEEN, Evaluator, JudgeLooks, run_numbers
from drivecap.searching.facts.events import UNNAMED, EventTables
from drivecap.searching.facts.reasons import ENDS_TOO_SOON, NOT_INDEXED, why_unjudged
from drivecap.searching.facts.rows import StoredStates, no_rows, with_event_rows, with_the_unseen
from drivecap.searching.query import form
from drivecap.searching.query.form import Condition, Query, Then, parts_of, walk

MATCH_COLUMNS: dict[str, Any] = {
    "source": pl.Int32,
    "track_id": pl.String,
    **dict.fromkeys(("first_s", "last_s", "time_s"), pl.Float64),  # when it holds, and what to show first
    "prominence": pl.Float64,
    "margin": pl.Float64,  # by how much its looks fit
    "others": pl.List(pl.String),  # the tracks that made it hold
    "events": pl.List(pl.UInt32),  # rows of `EventTables.rows`
}
_OF_EVENTS_ALONE = ("all", "any", "not", "is", "event", "ego", "looks")
_DEEPEST_WITNESS = 3

Span = tuple[float, float]

_c = pl.col


@dataclass(frozen=True)
class Matches:
    """A row of MATCH_COLUMNS for each match, and why some sources could not be judged throughout."""

    rows: pl.DataFrame
    unjudged: dict[int, str]


class Facts:
    """A snapshot of a library, on which conditions are answered. A `source` is a recording's number in it."""

    def __init__(self, contents: Contents, earlier: "Facts | None" = None) -> None:
        self.contents = contents
        stored = self._stored_progress = contents.store.progress(STATES_TABLE)
        self.progress = {
            source: stored[each]
            for source, each in enumerate(contents.recordings)
            if each in stored and stored[each].state == DONE
        }
        # A new label changes the events, and leaves the states that are in memory as they are.
        is_same = earlier and list(earlier.contents.recordings) == list(contents.recordings)
        if earlier and is_same and earlier.progress == self.progress:
            self._states: StoredStates = earlier._states
        else:
            recordings = list(contents.recordings.values())
            files = {
                source: (
                    states_slot(contents.store.library, recordings[source], its).path,
                    its.details["rows"],
                )
                for source, its in self.progress.items()
            }
            self._states = StoredStates(files)
        self._labelled = {
            source: frozenset(its.details["categories"])
            for source, its in self.progress.items()
            if its.details["categories"] is not None
        }

    @cached_property
    def events(self) -> EventTables:
        """The events that nobody has rejected."""
        return EventTables(self.contents)

    def source_of(self, recording_id: str) -> int:
        """Return a recording's number, or refuse an id that the snapshot does not have."""
        if recording_id not in self.events.sources:
            raise NotFoundError("The library holds no such source.")
        return self.events.sources[recording_id]

    def pinned(self, source: int) -> "Facts":
        """Return the snapshot with the states of one source alone, which are read now and stay in memory."""
        facts = copy(self)
        facts._states = self._states.pinned(source)
        return facts

    def outdated(self, recording_ids: Iterable[str]) -> set[str]:
        """Return those of the recordings that have left the library or have new states since the snapshot."""
        store, before = self.contents.store, self._stored_progress
        if (now := store.progress(STATES_TABLE)) is before:
            return set()
        held = store.recordings()
        return {each for each in recording_ids if each not in held or now.get(each) != before.get(each)}

    def matches(
        self, query: Query, sources: Collection[int], judge_looks: JudgeLooks, span_s: Span = (0, math.inf)
    ) -> Matches:
        """Return where a query's `find` holds in these sources, and is followed by what it says.

        A source counts as unjudged only for what is unknown within `span_s`.
        """
        assert query.find is not None
        found = self._matches(query.find, sources, judge_looks, span_s)
        for step in query.then:
            span_s = (span_s[0], span_s[1] + step.within_s)
            later = self._matches(step.find, set(found.rows["source"]), judge_looks, span_s)
            rows = _followed(found.rows, later.rows, step)
            if step.absent:
                # What cannot be told is not known to be absent.
                rows = rows.filter(~_c("source").is_in(list(later.unjudged)))
                ends_s = pl.Series(
                    [each.duration_s for each in self.contents.recordings.values()], dtype=pl.Float64
                )
                is_seen_out = rows["last_s"] + step.within_s <= ends_s.gather(rows["source"])
                later.unjudged.update(dict.fromkeys(rows.filter(~is_seen_out)["source"], ENDS_TOO_SOON))
                rows = rows.filter(is_seen_out)
            found = Matches(rows, later.unjudged | found.unjudged)
        return found

    def state_batches(self, sources: Collection[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows of STATE_COLUMNS of these sources, with their `source`, a few sources at a time."""
        return (no_rows() if rows is None else rows for _, rows in self._states.batches(sources))

    def states_of(self, source: int) -> pl.DataFrame:
        """Return the rows of STATE_COLUMNS of one source, with their `time_s`."""
        return next(self.state_batches([source])).with_columns(time_s=_c("tick") * TICK_S)

    def _matches(
        self, condition: Condition, sources: Collection[int], judge_looks: JudgeLooks, span_s: Span
    ) -> Matches:
        parts = [pl.DataFrame(schema=MATCH_COLUMNS)]
        unjudged: dict[int, str] = {}
        every = list(walk(condition))
        times = None
        if anchors := _anchors(condition):
            # Only where such an event lies can the condition hold.
            for anchor in anchors:
                stretches = self.events.unknown(self.events.kinds_of(anchor)).filter(
                    _c("end_s") > span_s[0], _c("start_s") < span_s[1]
                )
                unjudged |= {
                    source: why
                    for source, why in stretches.select("source", "reason").rows()[::-1]
                    if source in sources
                }
            times = pl.concat(self.events.fitting(anchor).select("source", "tick") for anchor in anchors)
            times = times.filter(_c("source").is_in(list(sources))).unique()
            sources = set(times["source"])
        needs_states = not anchors or any(each.type not in _OF_EVENTS_ALONE for each in every)
        for batch, stored in self._states.batches(sources) if needs_states else [(list(sources), no_rows())]:
            progress = {} if stored is None else self.progress
            if stored is None and not anchors:
                unjudged |= dict.fromkeys(batch, NOT_INDEXED)
            rows = self._completed(no_rows() if stored is None else stored, batch, every, times, needs_states)
            evaluator = Evaluator(rows, self.events, self._labelled, judge_looks)
            verdict = evaluator.of(condition)
            parts.append(_stretches(evaluator, verdict.fill_null(False)))
            is_out_of_view = (_c("unseen") == OUT_OF_VIEW) & (not _is_placed_from_the_ego(condition))
            unknown = rows.filter(verdict.is_null()).filter(
                ~is_out_of_view, (_c("tick") * TICK_S).is_between(*span_s)
            )
            for source in unknown["source"].unique():
                unjudged.setdefault(source, why_unjudged(every, self.events, source, progress.get(source)))
        found = pl.concat(parts)
        if any(
            each.type == "is" and each.categories and "REGULAR_VEHICLE" not in each.categories
            for each in every
        ):
            # Coarse footage shows its cars well enough, and the others often not.
            for source in (set(sources) - set(found["source"])) & self.progress.keys():
                if reason := self.progress[source].details["lacks"].get("detail"):
                    unjudged.setdefault(source, reason)
        return Matches(found, unjudged)

    def _completed(
        self,
        rows: pl.DataFrame,
        batch: list[int],
        every: Sequence[Condition],
        times: pl.DataFrame | None,
        has_states: bool,
    ) -> pl.DataFrame:
        """Return a batch's rows that matter, with any that the conditions need for events and the unseen."""
        looks_back = any(each.type == "lasting" or getattr(each, "approaching", False) for each in every)
        if times is not None and not looks_back:
            rows = rows.join(times, ["source", "tick"], "semi", maintain_order="left")
        if asked := [each for each in every if isinstance(each, form.InEvent)]:
            events = pl.concat(self.events.fitting(each) for each in asked).filter(_c("source").is_in(batch))
            rows = with_event_rows(rows, events)
        elif len(every) == 1:
            # Someone has seen the actor of an added event, even if it has no track.
            is_unnamed = _c("track_id").str.starts_with(UNNAMED) & _c("source").is_in(batch)
            untracked = self.events.table.filter(is_unnamed).join(
                rows, ["source", "tick", "category"], "anti"
            )
            rows = with_event_rows(rows, untracked)
        if not has_states:
            return rows
        wanted = [each.categories for each in every if isinstance(each, form.Is)]
        uncommon = [each for each in wanted if each and not each & COMMON_CATEGORIES]
        unlabelled = [
            source
            for source in batch
            if source in self._labelled and any(not each & self._labelled[source] for each in uncommon)
        ]
        one_sided = [
            source
            for source in batch
            if source in self.progress and "surroundings" in self.progress[source].details["lacks"]
        ]
        return with_the_unseen(
            rows, unlabelled, one_sided if any(each.type == "related" for each in every) else []
        )


def _anchors(condition: Condition) -> list[form.InEvent]:
    """Return events of which one must be at its defining moment wherever the condition holds, if any."""
    if isinstance(condition, form.InEvent):
        return [] if condition.during else [condition]
    if isinstance(condition, form.All | form.Ego) or (
        isinstance(condition, form.Anyone) and condition.count.min
    ):
        return next(filter(None, map(_anchors, parts_of(condition))), [])
    if isinstance(condition, form.AnyOf) and all(each := list(map(_anchors, condition.of))):
        return [anchor for some in each for anchor in some]
    return []


def _is_placed_from_the_ego(condition: Condition) -> bool:
    """Tell whether a condition asks for a subject at some side of the ego, which may be out of view."""
    return any(
        isinstance(each, form.Related) and each.other == form.Is(any_of=(EGO,)) and each.links
        for each in walk(condition)
    )


def _stretches(evaluator: Evaluator, holds: pl.Series) -> pl.DataFrame:
    """Return a row of MATCH_COLUMNS for each unbroken stretch in which one road user meets the condition."""
    rows = evaluator.rows
    held = rows.select(
        "row",
        "source",
        "track_id",
        "unseen",
        "prominence",
        time_s=_c("tick") * TICK_S,
        run=run_numbers(rows, holds),
    )
    held = held.filter(holds).filter(_c("unseen") == SEEN)
    reached = [held.select("run", "row")]
    for _ in range(_DEEPEST_WITNESS if evaluator.witnesses else 0):
        reached.append(
            reached[-1].join(pl.concat(evaluator.witnesses), "row").select("run", row="other").unique()
        )
        if len(evaluator.witnesses) == 1:
            break
    involved = pl.concat(reached)
    others = involved.select("run", others=rows["track_id"].gather(involved["row"])).unique(
        maintain_order=True
    )
    stretches = held.group_by("run", maintain_order=True).agg(
        _c("source", "track_id").first(),
        first_s=_c("time_s").min(),
        last_s=_c("time_s").max(),
        time_s=_c("time_s").get(_c("prominence").fill_null(0).arg_max()),
        prominence=_c("prominence").max(),
    )
    stretches = stretches.join(
        others.group_by("run").agg(_c("others").sort()), "run", "left", maintain_order="left"
    )
    for name, found, gathered in (
        ("events", evaluator.event_rows, _c("event").unique().sort()),
        ("margin", evaluator.margins, _c("margin").min()),
    ):
        if found:
            values = involved.join(pl.concat(found), "row").group_by("run").agg(gathered.alias(name))
            stretches = stretches.join(values, "run", "left", maintain_order="left")
    return pl.concat(
        [pl.DataFrame(schema=MATCH_COLUMNS), stretches.drop("run")], how="diagonal_relaxed"
    ).with_columns(_c("events").fill_null([]))


def _followed(first: pl.DataFrame, later: pl.DataFrame, step: Then) -> pl.DataFrame:
    """Return the first matches that a later one follows in time, each with the earliest, or the rest."""
    keys = ["source", "track_id"] if step.same_subject else ["source"]
    pairs = first.with_row_index("match").join(later, keys, suffix="_later")
    # A state can begin while the one before it still holds.
    begins_after = _c("first_s_later") > _c("first_s")
    pairs = pairs.filter(begins_after & (_c("first_s_later") <= _c("last_s") + step.within_s))
    if step.absent:
        return first.with_row_index("match").join(pairs, "match", "anti").drop("match")
    earliest = pairs.sort("match", "first_s_later").unique("match", keep="first", maintain_order=True)
    return earliest.with_columns(
        last_s=pl.max_horizontal("last_s", "last_s_later"),
        others=pl.concat_list("others", "others_later").list.unique(maintain_order=True),
        events=pl.concat_list("events", "events_later").list.unique(maintain_order=True),
    ).select(list(MATCH_COLUMNS))
