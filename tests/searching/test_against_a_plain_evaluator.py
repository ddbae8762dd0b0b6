"""The engine's verdicts against loops over road users, on random queries and scenes with unknowns."""

import cmath
import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.library.schemas import EVENT_COLUMNS
from drivecap.searching.facts.evaluator import Evaluator
from drivecap.searching.facts.events import EventTables
from drivecap.searching.facts.rows import no_rows, with_the_unseen
from drivecap.searching.query import form
from drivecap.searching.query.form import Range
from drivecap.tables import table

TICKS = 5
NOUNS = {"car": "REGULAR_VEHICLE", "bus": "BUS", "pedestrian": "PEDESTRIAN"}


def random_world(seed):
    """Two sources. Road users are points, so that their outlines are their centers."""
    rng = np.random.default_rng(seed)
    rows, events = [], []

    def or_unknown(value):
        return None if rng.random() < 0.15 else value

    for source in range(2):
        for name in ("a", "b", "c", "ego"):
            category = "REGULAR_VEHICLE" if name == "ego" else rng.choice(list(NOUNS.values()))
            for tick in (tick for tick in range(TICKS) if name == "ego" or rng.random() < 0.8):
                place = or_unknown(complex(*rng.uniform(-12, 12, 2).astype(np.float32)))
                rows.append(
                    {"source": source, "track_id": name, "tick": tick, "category": str(category), "unseen": 0}
                    | {
                        "x_m": place and place.real,
                        "y_m": place and place.imag,
                        "length_m": 0.0,
                        "width_m": 0.0,
                    }
                    | {"heading_rad": rng.uniform(-3, 3), "is_scaled": True, "is_oriented": True}
                    | {
                        "moving": or_unknown(bool(rng.random() < 0.6)),
                        "speed_mps": or_unknown(float(rng.integers(10))),
                    }
                    | {"others_known": bool(rng.random() < 0.85)}
                )
                if name != "ego" and rng.random() < 0.25:
                    times = dict.fromkeys(("time_s", "start_s", "end_s"), tick / 2)
                    events.append(
                        {
                            "recording_id": str(source),
                            "kind": "cut_in",
                            "track_id": name,
                            "distance_m": or_unknown(rng.integers(10)),
                        }
                        | times
                    )
    blind = [SimpleNamespace(start_s=1.0, end_s=1.5, kinds=("cut_in",), reason="fog")]
    contents = SimpleNamespace(
        recordings=dict.fromkeys("01"),
        kinds=["cut_in"],
        standing_events=table(events, EVENT_COLUMNS),
        why_unknown=lambda *_: None,
        unknown_stretches=lambda recording_id: blind if recording_id == "1" else [],
    )
    frame = pl.concat([no_rows(), pl.DataFrame(rows, infer_schema_length=None)], how="diagonal_relaxed")
    return with_the_unseen(frame.cast(dict(no_rows().schema)), [], []), events, contents


def both(values):
    values = list(values)
    return False if False in values else None if None in values else True


def negated(value):
    return None if value is None else not value


def either(values):
    return negated(both(map(negated, values)))


def inside(value, bounds):
    low, high = (
        -math.inf if bounds.min is None else bounds.min,
        math.inf if bounds.max is None else bounds.max,
    )
    return None if value is None or pd.isna(value) else bool(low <= value <= high)


def counted(others, fits, bounds):
    sure = fits.count(True)
    possible = sum(
        1000 if other["unseen"] else 1 for other, fit in zip(others, fits, strict=True) if fit is not False
    )
    answers = {inside(count, bounds) for count in range(sure, possible + 1)}
    return answers.pop() if len(answers) == 1 else None


def seen_from(one, other):
    if None in (one["x_m"], other["x_m"]):
        return None
    return complex(one["x_m"] - other["x_m"], one["y_m"] - other["y_m"]) * cmath.exp(
        -1j * other["heading_rad"]
    )


def plainly(condition, row, rows, events):
    def of(part, whom=row):
        return plainly(part, whom, rows, events)

    at_once = [each for each in rows if (each["source"], each["tick"]) == (row["source"], row["tick"])]
    others = [each for each in at_once if each is not row]
    match condition:
        case form.Is():
            if row["track_id"] == "ego":
                return "ego" in condition.any_of
            return None if row["unseen"] else row["category"] in map(NOUNS.get, condition.any_of)
        case form.InState():
            return row["moving"]
        case form.Measure():
            return inside(row["speed_mps"], condition)
        case form.InEvent():
            its = (str(row["source"]), row["track_id"], row["tick"] / 2)
            fits = [
                inside(e["distance_m"], condition.where["distance_m"])
                for e in events
                if (e["recording_id"], e["track_id"], e["time_s"]) == its
            ]
            is_blind = row["source"] == 1 and row["tick"] in (2, 3) and row["track_id"] != "ego"
            return either(fits or [None if is_blind else False])
        case form.Not():
            return negated(of(condition.condition))
        case form.All():
            return both(map(of, condition.of))
        case form.AnyOf():
            return either(map(of, condition.of))
        case form.Ego():
            return of(condition.condition, next(each for each in at_once if each["track_id"] == "ego"))
        case form.Anyone():
            return counted(at_once, [of(condition.who, each) for each in at_once], condition.count)
        case form.Related():

            def is_linked(other):
                place = seen_from(other, row) if condition.inverse else seen_from(row, other)
                if place is None:
                    return None
                is_ahead = place.real > 0 and abs(place.imag) <= max(place.real, 5.5)
                return inside(abs(place), condition.distance_m) and (is_ahead or not condition.links)

            return counted(
                others,
                [both([of(condition.other, each), is_linked(each)]) for each in others],
                condition.count,
            )
        case form.Lasting():
            own = {
                each["tick"]: of(condition.condition, each)
                for each in rows
                if (each["source"], each["track_id"]) == (row["source"], row["track_id"])
            }

            def seconds(accepted):
                ticks = {row["tick"]}
                for step in (-1, 1):
                    tick = row["tick"] + step
                    while own.get(tick, False) in accepted:
                        ticks.add(tick)
                        tick += step
                return len(ticks) / 2 if own[row["tick"]] in accepted else 0

            is_long = (
                True
                if seconds([True]) >= condition.seconds.min
                else None
                if seconds([True, None]) >= condition.seconds.min
                else False
            )
            return both([own[row["tick"]], is_long])


RANGES = st.sampled_from([Range(max=4), Range(min=3), Range(min=2, max=7), Range(max=15)])
COUNTS = st.sampled_from([Range(min=1), Range(min=2), Range(max=0), Range(min=1, max=1)])
LEAVES = st.one_of(
    st.builds(form.Is, any_of=st.sampled_from([("car",), ("bus", "ego"), ("pedestrian", "car")])),
    st.just(form.InState(name="moving")),
    RANGES.map(lambda bounds: form.Measure(of="speed_mps", min=bounds.min, max=bounds.max)),
    RANGES.map(lambda bounds: form.InEvent(kinds=("cut_in",), where={"distance_m": bounds})),
)
CONDITIONS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(form.Not, condition=inner),
        st.builds(form.All, of=st.tuples(inner, inner)),
        st.builds(form.AnyOf, of=st.tuples(inner, inner)),
        st.builds(form.Ego, condition=inner),
        st.builds(form.Anyone, who=inner, count=COUNTS),
        st.builds(form.Lasting, condition=inner, seconds=st.sampled_from([Range(min=1), Range(min=2)])),
        st.builds(
            form.Related,
            other=inner,
            links=st.sampled_from([(), ("ahead_of",)]),
            inverse=st.booleans(),
            distance_m=RANGES,
            count=COUNTS,
            rank=st.none(),
        ),
    ),
    max_leaves=4,
)


@settings(max_examples=200)
@given(CONDITIONS, st.integers(0, 20))
def test_the_verdicts_agree_with_plain_loops(condition, seed):
    frame, events, contents = random_world(seed)
    verdicts = Evaluator(frame, EventTables(contents), {}, None).of(condition).to_list()
    rows = frame.to_dicts()
    seen = [number for number, row in enumerate(rows) if not row["unseen"]]
    assert [verdicts[number] for number in seen] == [
        plainly(condition, rows[number], rows, events) for number in seen
    ]
