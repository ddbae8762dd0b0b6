"""The facts of one stretch of one recording, on which a question's words are run as a query."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import polars as pl

from drivecap.library.contents import Record
from drivecap.library.reviews import IDENTITY, REJECTED
from drivecap.maneuvers import KINDS
from drivecap.maneuvers.language.facts import ClipFacts, Fact, RoadUser
from drivecap.maneuvers.language.reader.lexicon import COLORS, Vocabulary
from drivecap.maneuvers.language.sentences import noun, plural
from drivecap.maneuvers.language.things import categories_of
from drivecap.maneuvers.wording import EGO_CAR
from drivecap.scene import EGO, STEP_S
from drivecap.searching.asking.answer import Subject
from drivecap.searching.candidates import Candidate
from drivecap.searching.event_sentence import sentence
from drivecap.searching.facts.links import PAIR_COLUMNS
from drivecap.searching.filters import Filters
from drivecap.searching.moments import Moment, to_moments
from drivecap.searching.parser.parse import Reading, parse_conditions
from drivecap.searching.query.form import InEvent, Is, Query
from drivecap.searching.ranking.facts import candidates_of, ranked

_MOST_MOMENTS = 100
_FITS = 0.03
_SHORTEST_SURE_S = 1.5
_SURE_SCORE = 0.85
_BODIES = {"van": "van", "suv": "SUV", "sedan": "sedan", "hatchback": "hatchback", "pickup": "pickup truck"}
_PLAIN_NOUNS = r"(?:car|vehicle|truck|lorr(?:y|ie)|buse?|bus|motorcycle|motorbike)s?"


@dataclass(frozen=True)
class QueryMatches:
    """The matches of a query in order of time, and why there may be more, if there may."""

    rows: pl.DataFrame  # from `ranked`
    candidates: list[Candidate]
    doubt: str

    @property
    def events(self) -> list[Record]:
        """The events that the matches are about, each once."""
        events = (event for candidate in self.candidates for event in candidate.events or ())
        return list({tuple(each[name] for name in IDENTITY): each for each in events}.values())

    @property
    def others(self) -> tuple[str, ...]:
        """The road users that were asked for, or if that is the ego, those that it was related to."""
        related = self.rows["others"].explode().drop_nulls().to_list() if self.track_ids == [EGO] else []
        return tuple(each for each in dict.fromkeys([*self.track_ids, *related]) if each != EGO)

    @property
    def track_ids(self) -> list[str]:
        """The road users that were asked for, each once."""
        return self.rows["track_id"].unique(maintain_order=True).to_list()


class Evidence:
    """All that the facts say of one subject."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.contents = subject.facts.contents
        self._source = subject.facts.source_of(subject.recording.id)
        self._facts = subject.facts.pinned(self._source)
        progress = subject.facts.progress.get(self._source)
        self.lacks: dict[str, str] = progress.details["lacks"] if progress else {}
        self.is_estimate = not subject.perceived.empty
        self.vocabulary = Vocabulary(
            self.contents.own_kinds, self.contents.places, self.contents.direction_names
        )

    def within(self, stretch_s: tuple[float, float]) -> "Evidence":
        """Return what the facts say of a part of the stretch."""
        is_whole = stretch_s == self.subject.stretch_s
        return self if is_whole else Evidence(replace(self.subject, stretch_s=stretch_s, facts=self._facts))

    def read(self, words: str) -> Reading:
        """Read words as a query, with the library's own kinds and places."""
        return parse_conditions(words, self.vocabulary)

    def find(self, query: Query, among: Collection[str] = ()) -> QueryMatches:
        """Return the matches of a query's facts, or only those in which one of some tracks takes part."""
        facts, (start_s, end_s) = self._facts, self.subject.stretch_s
        matches = facts.matches(query, {self._source}, self._judge_looks, (start_s, end_s))
        rows = ranked(matches.rows, facts.events, Filters(from_s=start_s, to_s=end_s), each_one=True)
        rows = rows.sort("first_s", "track_id")
        doubt = matches.unjudged.get(self._source, "")
        if among:
            is_one = pl.col("track_id").is_in(list(among))
            rows = rows.filter(
                is_one | pl.col("others").list.eval(pl.element().is_in(list(among))).list.any()
            )
        elif self.is_estimate and (own_doubt := self._doubt_of_tracking(query, rows)):
            rows, doubt = rows.clear(), doubt or own_doubt
        return QueryMatches(rows, candidates_of(rows, facts.events, query), doubt)

    def tracks(self, track_ids: Collection[str]) -> QueryMatches:
        """Return all the time for which some road users are there."""
        found = self.find(Query(find=Is(any_of=("object", EGO))), track_ids)
        return replace(found, doubt="")

    def of_event(self, event: Record) -> QueryMatches:
        """Return one event as a match."""
        around = self.within((event["time_s"] - STEP_S, event["time_s"] + STEP_S))
        return around.find(Query(find=InEvent(kinds=(event["kind"],))), [event["track_id"]])

    def beside_the_ego(self, found: QueryMatches) -> pl.DataFrame:
        """Return the states of those who were found, while they match, with the ego's in columns `*_b`."""
        ego = self.states.filter(pl.col("track_id") == EGO).select(
            "tick", pl.col(PAIR_COLUMNS).name.suffix("_b")
        )
        rows = self.states.join(found.rows.select("track_id", "start_s", "end_s"), "track_id")
        rows = rows.filter(pl.col("time_s").is_between("start_s", "end_s")).unique(["track_id", "tick"])
        return rows.join(ego, "tick", "left").sort("tick")

    def name_of(self, track_ids: Collection[str]) -> str:
        """Return the words for who is meant, such as "the white car"."""
        if list(track_ids) == [EGO]:
            return EGO_CAR
        nouns = [noun(each, "road user") for each in self.categories(track_ids)] or ["road user"]
        if len(nouns) > 1:
            return f"the {len(nouns)} {plural(nouns[0] if len(set(nouns)) == 1 else 'road user')}"
        color = "".join(self.looks["color"].reindex(list(track_ids)[:1]).fillna(""))
        return " ".join(filter(None, ["the", color, nouns[0]]))

    def color_of(self, found: QueryMatches) -> str:
        """Return the color that tracking has read of at least two in three of those found, if any."""
        colors = self.looks["color"].reindex(list(found.others)).fillna("").value_counts(normalize=True)
        return (
            str(colors.index[0]) if self.subject.is_front and len(colors) and 3 * colors.iloc[0] >= 2 else ""
        )

    def _doubt_of_tracking(self, query: Query, rows: pl.DataFrame) -> str:
        """Return why tracking cannot settle whether a kind of road user is there, if it cannot."""
        conditions = query.conditions()
        asked = frozenset().union(*(each.categories for each in conditions if each.type == "is"))
        if rows.is_empty() or not asked or any(each.type == "event" for each in conditions):
            return ""
        if "detail" in self.lacks and asked <= categories_of("truck"):
            return "the footage is too coarse to tell trucks from vans and buses"
        tracks = self.subject.perceived.groupby("track_id")["score"].agg(["size", "median"])
        sure = tracks.index[(tracks["size"] * STEP_S >= _SHORTEST_SURE_S) & (tracks["median"] >= _SURE_SCORE)]
        is_sure = rows["track_id"].is_in([EGO, *sure]).any()
        return "" if is_sure else f"something like that shows at {rows['time_s'][0]:.1f} s, but not clearly"

    def moments(self, candidates: list[Candidate]) -> list[Moment]:
        """Return the first of these candidates as moments, cut to the subject's own."""
        shown = candidates[:_MOST_MOMENTS]
        return to_moments(self.contents, [each.clipped(*self.subject.stretch_s) for each in shown])

    def categories(self, track_ids: Collection[str]) -> list[str]:
        """Return the category of each of the tracks that has states in the stretch, in alphabetical order."""
        states = self.states.filter(pl.col("track_id").is_in(list(track_ids)))
        return sorted(states.unique("track_id")["category"])

    def timed_sentences(self, events: list[Record]) -> list[str]:
        """Return a sentence for each event, with its time."""
        told = (sentence(event, self.contents.wordings).rstrip(".") for event in events)
        return [f"{words}, at {event['time_s']:.1f} s." for words, event in zip(told, events, strict=True)]

    @cached_property
    def states(self) -> pl.DataFrame:
        """The states within the stretch, with their `time_s`."""
        states = self._facts.states_of(self._source)
        return states.filter(pl.col("time_s").is_between(*self.subject.stretch_s))

    @cached_property
    def events(self) -> list[Record]:
        """The stretch's events that nobody has rejected."""
        events = self.contents.events_between(self.subject.recording.id, *self.subject.stretch_s)
        return [event for event in events if event["verdict"] != REJECTED]

    @cached_property
    def looks(self) -> pd.DataFrame:
        """The `color` and `body` of each road user that was found in the footage, by track."""
        return self.subject.perceived.drop_duplicates("track_id").set_index("track_id")[["color", "body"]]

    @cached_property
    def known(self) -> ClipFacts:
        """The facts that a model's words must not contradict."""
        others = self.states.filter(pl.col("track_id") != EGO).unique("track_id", maintain_order=True)
        users = tuple(RoadUser(*row) for row in others.select("track_id", "category").rows())
        are_known = bool(self.states["others_known"].any()) and (
            self.subject.is_front or not self.is_estimate
        )
        events = tuple(Fact(each["kind"], each["side"], each["category"]) for each in self.events)
        # A maneuver that the facts cannot tell is still not the model's to tell.
        return ClipFacts(events, frozenset(), road_users=users if are_known else None)

    @property
    def unknown_kinds(self) -> list[str]:
        """The built-in kinds that cannot be told in all of the stretch."""
        start_s, end_s = self.subject.stretch_s
        recording_id = self.subject.recording.id
        unknown = set(self.contents.unknown_kinds(recording_id)).union(
            *(
                each.kinds
                for each in self.contents.unknown_stretches(recording_id)
                if each.start_s < end_s and start_s < each.end_s
            )
        )
        return [kind for kind in KINDS if kind in unknown]

    def _judge_looks(self, words: str, tracks: pl.DataFrame) -> pl.Series:
        """Judge a color and a body type by what tracking has read. Any other look is unknown."""
        wanted = {}
        for word in re.sub(rf"\b{_PLAIN_NOUNS}\b", "", words).split():
            if word in COLORS:
                wanted["color"] = COLORS[word]
            elif word.removesuffix("s") in _BODIES:
                wanted["body"] = _BODIES[word.removesuffix("s")]
            else:
                return pl.Series([None] * len(tracks), dtype=pl.Float64)
        read = self.looks.reindex(tracks["track_id"].to_list()).fillna("")[list(wanted)]
        differs = ((read != "") & (read != pd.Series(wanted))).any(axis=1)
        margins = pd.Series(_FITS, read.index).where((read != "").all(axis=1)).mask(differs, -_FITS)
        return pl.Series(margins.to_numpy(float)).fill_nan(None)
