"""The verdict of a condition on each row of a table of states: true, false, or null for unknown."""

import math
from collections.abc import Callable, Iterator, Mapping

import polars as pl

from drivecap.maneuvers import BUILT_IN, EGO_KINDS, ROADSIDE
from drivecap.maneuvers.language.things import COMMON_CATEGORIES, OBJECT, SCENE
from drivecap.maneuvers.states.columns import CAMERA, TICK_S
from drivecap.scene import EGO
from drivecap.scene.tracks import VEHICLES
from drivecap.searching.facts import links
from drivecap.searching.facts.events import EventTables, tick_of
from drivecap.searching.facts.links import PAIR_COLUMNS, within
from drivecap.searching.query import form
from drivecap.searching.query.form import Condition, Range

# A row stands for a road user that is seen, or else for any number of them that the source would not show.
SEEN, UNTRACKED, UNLABELLED, OUT_OF_VIEW = range(4)

_MANY = 1_000_000
_MOST_PAIRS_AT_ONCE = 1_500_000
_OPPOSITE = math.cos(math.radians(120))
_APPROACH_M = 25.0
# Each event tells of a maneuver to its own side, or to the other.
_MANEUVERS = {
    "turning": {"turn": 1, "vehicle_turn": 1},
    "changing_lane": {"lane_change": 1, "cut_out": 1, "cut_in": -1},
}

# Given words, and rows of `source` and `track_id`, this returns by how much each looks like them, or null.
JudgeLooks = Callable[[str, pl.DataFrame], pl.Series]

_c = pl.col
_IS_EGO = _c("track_id") == EGO
_UNKNOWN = pl.lit(None, pl.Boolean)


class Evaluator:
    """An evaluator of conditions on rows of STATE_COLUMNS, `source` and `unseen`, sorted by track and tick.

    `labelled` has, for each source that labels only some categories, the uncommon ones that it does.
    """

    def __init__(
        self,
        rows: pl.DataFrame,
        events: EventTables,
        labelled: Mapping[int, frozenset[str]],
        judge_looks: JudgeLooks,
    ) -> None:
        same_track = pl.all_horizontal(
            _c(name) == _c(name).shift() for name in ("source", "track_id", "unseen")
        )
        self.rows = rows.with_row_index("row").with_columns(
            at=_c("source").cast(pl.Int64) * 2**32 + _c("tick"),
            continues=(same_track & (_c("tick") == _c("tick").shift() + 1)).fill_null(False),
            weight=pl.when(_c("unseen") == SEEN).then(1).otherwise(_MANY).cast(pl.Int64),
        )
        self._events = events
        self._labelled = labelled
        self._judge_looks = judge_looks
        # What made conditions true: each `row` with an `other`, an `event` or a `margin`.
        self.witnesses: list[pl.DataFrame] = []
        self.event_rows: list[pl.DataFrame] = []
        self.margins: list[pl.DataFrame] = []

    def of(self, condition: Condition, wanted: pl.Series | None = None) -> pl.Series:
        """Return the verdict on each row. Where `wanted` is false, it may be anything."""
        wanted = self._column(pl.lit(True)) if wanted is None else wanted
        verdict = getattr(self, f"_{condition.type}")(condition, wanted)
        return self._column(verdict) if isinstance(verdict, pl.Expr) else verdict

    def _column(self, expression: pl.Expr) -> pl.Series:
        return self.rows.select("row", verdict=expression)["verdict"]

    def _has(self, rows: pl.Series) -> pl.Expr:
        return _c("row").is_in(rows.implode())

    def _all(self, condition: form.All, wanted: pl.Series) -> pl.Series:
        verdict = self._column(pl.lit(True))
        for part in sorted(condition.of, key=_cost):
            verdict &= self.of(part, wanted & verdict.fill_null(True))
        return verdict

    def _any(self, condition: form.AnyOf, wanted: pl.Series) -> pl.Series:
        verdict = self._column(pl.lit(False))
        for part in sorted(condition.of, key=_cost):
            verdict |= self.of(part, wanted & ~verdict.fill_null(False))
        return verdict

    def _not(self, condition: form.Not, wanted: pl.Series) -> pl.Series:
        found = (self.witnesses, self.event_rows, self.margins)
        counts = list(map(len, found))
        verdict = ~self.of(condition.condition, wanted)
        for parts, count in zip(found, counts, strict=True):
            del parts[count:]
        return verdict

    def _is(self, condition: form.Is, _: pl.Series) -> pl.Expr:
        names = {name.lower() for name in condition.any_of}
        categories = condition.categories
        if OBJECT in names:
            is_one, is_common = pl.lit(True), True
        else:
            is_one, is_common = _c("category").is_in(list(categories)), bool(categories & COMMON_CATEGORIES)
        lacking = (
            []
            if is_common or not categories
            else [source for source, its in self._labelled.items() if not its & categories]
        )
        might_be = (
            pl.when(_c("unseen") == UNLABELLED)
            .then(_c("source").is_in(lacking))
            .otherwise(bool(names - {EGO, SCENE}))
        )
        # What is asked of the ego alone is unknown where there is none.
        has_none = _UNKNOWN if names == {EGO} else pl.lit(False)
        is_ego = pl.when(_c("category") == CAMERA).then(has_none).otherwise(EGO in names) | (SCENE in names)
        return (
            pl.when(_IS_EGO)
            .then(is_ego)
            .when((_c("unseen") == SEEN) & (_c("category") != ""))
            .then(is_one)
            .otherwise(might_be & _UNKNOWN)
        )

    def _state(self, condition: form.InState, _: pl.Series) -> pl.Expr:
        if condition.name not in _MANEUVERS:
            return _c(condition.name)
        sign = {"left": 1, "right": -1}.get(condition.side or "")
        verdict = _c(condition.name) == sign if sign else _c(condition.name) != 0
        for kind, its_sign in _MANEUVERS[condition.name].items():
            side: form.Side | None = ("left" if sign == its_sign else "right") if sign else None
            told = self._event(form.InEvent(kinds=(kind,), side=side, during=True), _)
            # Other road users have their own column, to which events only add.
            verdict = (
                verdict | told.fill_null(False)
                if kind not in EGO_KINDS
                else pl.when(_IS_EGO).then(told).otherwise(verdict)
            )
        return verdict

    def _measure(self, condition: form.Measure, _: pl.Series) -> pl.Expr:
        return within(_c(condition.of), condition)

    def _at(self, condition: form.At, _: pl.Series) -> pl.Expr:
        distance_m = _c(f"{condition.place}_m")
        if not condition.approaching:
            return distance_m <= condition.within_m
        before_m = pl.when("continues").then(distance_m.shift()).otherwise(distance_m)
        return (
            (distance_m > 0)
            & (distance_m <= (condition.within_m or _APPROACH_M))
            & (distance_m < before_m - TICK_S / 2)
        )

    def _event(self, condition: form.InEvent, _: pl.Series) -> pl.Expr:
        met = self._acting(condition)
        self.event_rows.append(met.filter("fits").select("row", "event"))
        kinds = self._events.kinds_of(condition)
        could_act = _IS_EGO if kinds and set(kinds) <= EGO_KINDS & set(BUILT_IN) else pl.lit(True)
        if kinds and all(kind in ROADSIDE or (kind in BUILT_IN and kind not in EGO_KINDS) for kind in kinds):
            could_act = ~_IS_EGO
        stretches = self.rows.select("row", "source", "tick").join(self._events.unknown(kinds), "source")
        unknown = stretches.filter((_c("tick") * TICK_S).is_between("start_s", "end_s"))["row"]
        # Whatever else may have been missed there, one who is known to cut in from the right does just that.
        plain = form.InEvent(kinds=condition.kinds, during=condition.during)
        if len(kinds) == 1 and condition != plain:
            could_act &= ~self._has(self._acting(plain)["row"])
        return (
            pl.when(self._has(met.filter("fits")["row"]))
            .then(True)
            .when(self._has(met["row"]) | (could_act & self._has(unknown)))
            .then(None)
            .otherwise(False)
        )

    def _acting(self, condition: form.InEvent) -> pl.DataFrame:
        """Return each `row` with an `event` that may meet a condition there, and whether it `fits`."""
        events = self._events.fitting(condition)
        if condition.during:
            ticks = pl.int_ranges(tick_of(_c("start_s")), tick_of(_c("end_s")) + 1, dtype=pl.Int32)
            events = events.with_columns(tick=ticks).explode("tick")
        keys = ["source", "track_id", "tick"]
        rows = self.rows.filter(_c("unseen") == SEEN).select("row", *keys)
        return rows.join(events.select(*keys, "event", "fits"), keys)

    def _looks(self, condition: form.Looks, wanted: pl.Series) -> pl.Series:
        tracks = self.rows.filter(wanted).select("source", "track_id").unique(maintain_order=True)
        tracks = tracks.with_columns(margin=self._judge_looks(condition.like, tracks))
        margins = self.rows.select("row", "source", "track_id").join(
            tracks, ["source", "track_id"], "left", maintain_order="left"
        )
        self.margins.append(margins.filter(_c("margin") >= 0).select("row", "margin"))
        return margins["margin"] >= 0

    def _ego(self, condition: form.Ego, wanted: pl.Series) -> pl.Expr:
        at_wanted = self._at_any(wanted) & self._column(_IS_EGO)
        verdict = self.of(condition.condition, at_wanted)
        egos = self.rows.with_columns(verdict=pl.when(_c("category") != CAMERA).then(verdict)).filter(
            at_wanted
        )
        self._note_witnesses(wanted, egos.filter("verdict"))
        is_in = (
            _c("at").is_in(egos.filter(each)["at"].implode()) for each in (_c("verdict"), ~_c("verdict"))
        )
        return pl.when(next(is_in)).then(True).when(next(is_in)).then(False)

    def _anyone(self, condition: form.Anyone, wanted: pl.Series) -> pl.Series:
        at_wanted = self._at_any(wanted)
        # Those whom a camera does not face are not in the scene that it shows.
        at_wanted &= self._column(_c("unseen") != OUT_OF_VIEW)
        others = self._candidates(condition.who, at_wanted)
        verdict = self._counted(_counts(others, "at"), "at", condition.count)
        if condition.count.min:
            self._note_witnesses(wanted & verdict, others.filter("fits"))
        return verdict

    def _related(self, condition: form.Related, wanted: pl.Series) -> pl.Series:
        others = self._candidates(condition.other, self._at_any(wanted))
        is_linked = links.linked(condition.links, condition.distance_m)
        subjects = wanted
        if condition.rank:
            # Its rank depends on the vehicles that are not wanted too.
            subjects = self._at_any(wanted) & (wanted | self._column(_c("category").is_in(list(VEHICLES))))
        counts = []
        for pairs in self._pairs(subjects, others, condition.inverse):
            pairs = pairs.with_columns(linked=is_linked).filter(_c("linked").fill_null(True))
            if condition.rank:
                is_counted = _c("linked").fill_null(False) & _c("is_vehicle")
                pairs = pairs.sort(links.GAP_M, "row", nulls_last=True).with_columns(
                    linked=_c("linked")
                    & _c("is_vehicle")
                    & (is_counted.cum_sum().over("other") == condition.rank).or_(_c("linked").is_null())
                )
            found = (
                pairs.select("row", "other", "weight", fits=_c("fits") & _c("linked"))
                .filter(_c("fits").fill_null(True))
                .collect()
            )
            counts.append(_counts(found, "row"))
            self.witnesses.append(found.filter("fits").select("row", "other"))
        return self._counted(pl.concat(counts), "row", condition.count)

    def _between(self, condition: form.Between, wanted: pl.Series) -> pl.Expr:
        sides = []
        for each in (condition.first, condition.second):
            others = self._candidates(each, self._at_any(wanted))
            near = (
                pairs.select(
                    "row",
                    "other",
                    "weight",
                    fits=_c("fits") & links.linked((), None),
                    bearing=pl.arctan2(_c("y_m_b") - _c("y_m"), _c("x_m_b") - _c("x_m")),
                )
                .filter(_c("fits").fill_null(True))
                .collect()
                for pairs in self._pairs(wanted, others, False)
            )
            sides.append(pl.concat(near))
        both = sides[0].join(sides[1], "row").filter((_c("other") != _c("other_right")) | (_c("weight") > 1))
        both = both.with_columns(
            fits=_c("fits") & _c("fits_right") & ((_c("bearing") - _c("bearing_right")).cos() < _OPPOSITE)
        )
        self.witnesses += [both.filter("fits").select("row", other=name) for name in ("other", "other_right")]
        is_unknown = self._has(both.filter(_c("fits").is_null())["row"])
        return self._has(both.filter("fits")["row"]) | (is_unknown & _UNKNOWN)

    def _lasting(self, condition: form.Lasting, _: pl.Series) -> pl.Series:
        verdict = self.of(condition.condition)
        shortest_s, longest_s = (run_seconds(self.rows, verdict.fill_null(value)) for value in (False, True))
        least_s = condition.seconds.min or 0
        most_s = math.inf if condition.seconds.max is None else condition.seconds.max
        is_sure = (shortest_s >= least_s) & (longest_s <= most_s)
        is_ruled_out = (longest_s < least_s) | (shortest_s > most_s)
        return verdict & self._column(pl.when(is_ruled_out).then(False).when(is_sure).then(True))

    def _at_any(self, wanted: pl.Series) -> pl.Series:
        """Tell which rows are at the same source and tick as a wanted one."""
        return (
            wanted
            if wanted.all()
            else self._column(_c("at").is_in(self.rows["at"].filter(wanted).unique().implode()))
        )

    def _candidates(self, condition: Condition, wanted: pl.Series) -> pl.DataFrame:
        """Return the wanted rows that may meet a condition, with `fits`."""
        fits = self.of(condition, wanted)
        columns = self.rows.select("row", "at", "weight", *PAIR_COLUMNS, fits=fits)
        return columns.filter(wanted & fits.fill_null(True))

    def _pairs(self, wanted: pl.Series, others: pl.DataFrame, inverse: bool) -> Iterator[pl.LazyFrame]:
        """Yield each wanted row with each other at its time, in parts of bounded size that split no time."""
        subjects = self.rows.filter(wanted).select(
            "row", "at", *PAIR_COLUMNS, is_vehicle=_c("category").is_in(list(VEHICLES)).fill_null(True)
        )
        renamed = {name: f"{name}_b" for name in PAIR_COLUMNS}
        subjects, others = (
            (subjects.rename(renamed), others) if inverse else (subjects, others.rename(renamed))
        )
        sizes = subjects.group_by("at").len().join(others.group_by("at").len(), "at").sort("at")
        parts = sizes.group_by((_c("len").cast(pl.Int64) * _c("len_right")).cum_sum() // _MOST_PAIRS_AT_ONCE)
        for first, last in parts.agg(first=_c("at").min(), last=_c("at").max()).select(
            "first", "last"
        ).rows() or [(0, -1)]:
            here = _c("at").is_between(first, last)
            pairs = (
                subjects.lazy().filter(here).join(others.lazy().filter(here).rename({"row": "other"}), "at")
            )
            yield pairs.filter(_c("row") != _c("other"))

    def _counted(self, counts: pl.DataFrame, key: str, bounds: Range) -> pl.Series:
        least = bounds.min or 0
        most = math.inf if bounds.max is None else bounds.max
        sure, possible = _c("sure").fill_null(0), _c("possible").fill_null(0)
        verdict = (
            pl.when((sure >= least) & (possible <= most))
            .then(True)
            .when((possible < least) | (sure > most))
            .then(False)
        )
        return (
            self.rows.select(key)
            .join(counts, key, "left", maintain_order="left")
            .select(verdict=verdict)["verdict"]
        )

    def _note_witnesses(self, wanted: pl.Series, others: pl.DataFrame) -> None:
        pairs = self.rows.select("row", "at").filter(wanted).join(others.select("at", other="row"), "at")
        self.witnesses.append(pairs.select("row", "other"))


def run_numbers(rows: pl.DataFrame, holds: pl.Series) -> pl.Series:
    """Give each unbroken stretch of one track in which `holds` stays the same a number of its own."""
    return (~rows["continues"] | (holds != holds.shift()).fill_null(True)).cum_sum()


def run_seconds(rows: pl.DataFrame, holds: pl.Series) -> pl.Series:
    """Return for each row how long its stretch lasts, or 0 where `holds` is false."""
    runs = pl.DataFrame({"run": run_numbers(rows, holds), "holds": holds})
    return runs.select(seconds=pl.len().over("run") * TICK_S * _c("holds"))["seconds"]


def _counts(found: pl.DataFrame, key: str) -> pl.DataFrame:
    """Return how many surely fit, and how many may."""
    return found.group_by(key).agg(sure=_c("fits").fill_null(False).sum(), possible=_c("weight").sum())


def _cost(condition: Condition) -> int:
    """Return an order in which cheap conditions spare the costly ones most rows."""
    costs = {"anyone": 2, "ego": 2, "related": 3, "between": 4, "looks": 5, "event": 1, "state": 1}
    return max(costs.get(each.type, 0) for each in form.walk(condition))
