"""The library's events, and where each kind is unknown, as tables that conditions can be joined to."""

import math
from collections.abc import Collection

import polars as pl

from drivecap.errors import InputError
from drivecap.library.contents import Contents
from drivecap.maneuvers import EGO_KINDS, EVENT_COLUMNS
from drivecap.maneuvers.roadside.zones import AT_PLACES
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.scene.directions import DIRECTION_WORDS
from drivecap.searching.facts.links import within
from drivecap.searching.query.form import InEvent
from drivecap.sources.tabular.headers import snake_case

# The track id of an added event's actor begins so, if no track is known for it.
UNNAMED = "?added "
_NUMBERS = [name for name, kind in EVENT_COLUMNS.items() if kind == "float64"]
_TEXTS = ["kind", "side", "track_id", "category", "marking", "evidence", "direction", "direction_name"]
# These are empty where there is nothing ahead to measure, which is not the same as unknown.
_TO_THE_ONE_AHEAD = ("gap_m", "headway_s", "min_ttc_s", "pet_s", "required_deceleration_mps2")


class EventTables:
    """The events that nobody has rejected. `source` is a recording's place in `ids`."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self.ids = list(contents.recordings)
        self.sources = {recording_id: source for source, recording_id in enumerate(self.ids)}
        self.rows = contents.standing_events.reset_index(drop=True)
        rows = self.rows.assign(source=self.rows["recording_id"].map(self.sources))
        table = pl.from_pandas(rows[["source", *_NUMBERS, *_TEXTS, "in_junction", "visible"]]).with_row_index(
            "event"
        )
        track_id = pl.col("track_id").fill_null("")
        self.table = table.with_columns(
            pl.col("source").cast(pl.Int32),
            pl.col("category", "marking", "side", "direction").fill_null(""),
            # Someone who adds an event need not name its actor. Each such actor is a road user of its own.
            track_id=pl.when(track_id != "")
            .then(track_id)
            .when(pl.col("kind").is_in(list(EGO_KINDS)))
            .then(pl.lit(EGO))
            .otherwise(UNNAMED + pl.col("event").cast(pl.String)),
            tick=tick_of(pl.col("time_s")),
            duration_s=pl.col("end_s") - pl.col("start_s"),
        )
        self._unknown: dict[tuple[str, ...], pl.DataFrame] = {}

    def kinds_of(self, condition: InEvent) -> list[str]:
        """Return the library's names for the kinds that a condition asks for, however those are spelled."""
        known = {snake_case(kind): kind for kind in self.contents.kinds}
        if strangers := [kind for kind in condition.kinds if snake_case(kind) not in known]:
            raise InputError(
                f"'{strangers[0]}' is not a kind of event; there are {', '.join(known.values())}."
            )
        return [known[snake_case(kind)] for kind in condition.kinds]

    def fitting(self, condition: InEvent) -> pl.DataFrame:
        """Return the events that may meet a condition. `fits` is true, or null where that is unknown."""
        tests = (
            [pl.col("kind").is_in(self.kinds_of(condition))] if condition.kinds else [pl.col("event") >= 0]
        )
        if condition.side:
            tests.append(pl.col("side") == condition.side)
        if condition.direction:
            tests.append(self._goes(condition.direction, condition.marking))
        if condition.marking:
            tests.append(self._has_marking(condition.marking))
        for name in ("in_junction", "visible"):
            if (wanted := getattr(condition, name)) is not None:
                tests.append(pl.col(name) == wanted)
        for name, bounds in condition.where.items():
            test = within(pl.col(name), bounds)
            if name == "distance_m":
                test &= (pl.col("track_id") != EGO) | (bounds.max is None)
            if name in _TO_THE_ONE_AHEAD:
                is_measured = pl.col("ego_speed_mps").is_not_null()
                test = pl.when(is_measured & pl.col(name).is_null()).then(False).otherwise(test)
            tests.append(test)
        return self.table.with_columns(fits=pl.all_horizontal(tests)).filter(pl.col("fits").fill_null(True))

    def unknown(self, kinds: Collection[str]) -> pl.DataFrame:
        """Return the stretches where one of the kinds is unknown: `source`, `start_s`, `end_s`, `reason`."""
        if (key := tuple(sorted(kinds))) not in self._unknown:
            rows = []
            for source, recording_id in enumerate(self.ids):
                reasons = (self.contents.why_unknown(recording_id, kind) for kind in key)
                rows += [(source, -math.inf, math.inf, reason) for reason in reasons if reason][:1]
                stretches = self.contents.unknown_stretches(recording_id)
                rows += [
                    (source, each.start_s, each.end_s, each.reason)
                    for each in stretches
                    if set(key) & set(each.kinds)
                ]
            schema = {"source": pl.Int32, "start_s": pl.Float64, "end_s": pl.Float64, "reason": pl.String}
            self._unknown[key] = pl.DataFrame(rows, schema, orient="row")
        return self._unknown[key]

    def _goes(self, typed: str, line: str | None) -> pl.Expr:
        """Match a crossing by the picture's direction or by the user's name. One with neither is unknown."""
        ways = {
            way
            for recording_id in self.ids
            for name, its in self.contents.ways(recording_id).items()
            for way in its.values()
            if not line or name.lower() == line.lower()
        }
        # To find nobody would say that nobody goes that way.
        if ways and typed.lower() not in {each.lower() for way in ways for each in way}:
            which = f"The line '{line}' has" if line else "The lines have"
            known = ", ".join(sorted({way.words for way in ways}))
            raise InputError(f"{which} no direction '{DIRECTION_WORDS.get(typed, typed)}', only {known}.")
        column = pl.col("direction" if typed in DIRECTION_WORDS else "direction_name")
        return pl.when(pl.col("direction") != "").then(column.str.to_lowercase() == typed.lower())

    @staticmethod
    def _has_marking(typed: str) -> pl.Expr:
        """Match a user's line or zone by its whole name, and a painted line by a word of its type."""
        name = pl.col("marking").str.to_lowercase()
        is_painted = ~pl.col("kind").is_in(AT_PLACES)
        has_it = (name == typed.lower()) | (is_painted & name.str.contains(typed.lower(), literal=True))
        return pl.when(~is_painted | (name != "")).then(has_it)


def tick_of(time_s: pl.Expr) -> pl.Expr:
    """Return the tick of the states that is nearest to a time."""
    return (time_s / TICK_S + 0.5).floor().cast(pl.Int32)
