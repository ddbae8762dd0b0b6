"""Random queries in the typed form."""

from typing import get_args

from hypothesis import strategies as st

from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.scene.directions import DIRECTION_WORDS
from drivecap.searching.query import form
from drivecap.searching.query.form import Query, Range, all_of, any_of
from drivecap.searching.query.normal_form import IS_EGO

SIDES = st.sampled_from([None, "left", "right"])
NUMBERS = st.sampled_from([0.5, 2, 3, 7.25, 10, 13.889, 25])
RANGES = st.one_of(
    st.builds(Range, min=NUMBERS),
    st.builds(Range, max=NUMBERS),
    st.builds(Range, min=st.just(0.25), max=NUMBERS),
)
COUNTS = st.sampled_from([Range(min=1)] * 3 + [Range(max=0), Range(min=3), Range(min=2, max=4), Range(max=2)])
NOUNS = st.sampled_from(
    [
        ("ego",),
        ("car",),
        ("vehicle",),
        ("vehicle", "ego"),
        ("truck", "bus"),
        ("pedestrian",),
        ("BUS",),
        ("cone",),
    ]
).map(lambda names: form.Is(any_of=names))
EVENTS = st.builds(
    form.InEvent,
    kinds=st.sampled_from([(), *((kind,) for kind in (*KINDS, *ROADSIDE))]),
    side=SIDES,
    where=st.dictionaries(st.sampled_from(get_args(form.EventColumn)), RANGES, max_size=2),
    in_junction=st.sampled_from([None, None, True, False]),
    visible=st.sampled_from([None, None, None, True, False]),
    marking=st.sampled_from([None, None, None, "solid"]),
    during=st.booleans(),
)
CROSSINGS = st.builds(
    lambda event, direction: event.model_copy(update={"kinds": ("line_crossing",), "direction": direction}),
    EVENTS,
    st.sampled_from([*DIRECTION_WORDS, "Eastbound", "in"]),
)
PLAIN = st.one_of(
    EVENTS,
    CROSSINGS,
    st.builds(
        form.InState,
        name=st.sampled_from(["moving", "parked", "with_traffic", "against_traffic"]),
        side=st.none(),
    ),
    st.builds(form.InState, name=st.sampled_from(["turning", "changing_lane"]), side=SIDES),
    st.builds(
        lambda of, bounds: form.Measure(of=of, **dict(bounds)),
        st.sampled_from(get_args(form.Quantity)),
        RANGES,
    ),
    st.builds(
        form.At,
        place=st.sampled_from(get_args(form.Place)),
        within_m=st.sampled_from([0, 5]),
        approaching=st.booleans(),
    ),
    st.builds(form.Looks, like=st.sampled_from(["red", "no roof, then 2"])),
)


def parties(predicates):
    return st.builds(lambda noun, said: all_of(noun, *said), NOUNS, st.lists(predicates, max_size=2))


def nested(predicates):
    others = parties(predicates)
    return st.one_of(
        st.builds(
            form.Related,
            other=others,
            links=st.lists(st.sampled_from(get_args(form.Link)), max_size=2, unique=True).map(tuple),
            inverse=st.booleans(),
            distance_m=st.none() | RANGES,
            count=COUNTS,
            rank=st.sampled_from([None, None, None, 2]),
        ),
        st.builds(form.Between, first=others, second=others),
        st.builds(form.Anyone, who=others, count=COUNTS),
        st.builds(form.Ego, condition=predicates),
        st.builds(form.Lasting, condition=predicates, seconds=RANGES),
        st.builds(form.Not, condition=predicates),
        st.builds(any_of, predicates, predicates),
        st.builds(all_of, predicates, predicates),
    )


WHENS = [
    {"since": "2025-06-15", "before": "2025-06-16"},
    {"since": "2025-06-15", "before": "2025-07-01", "weekdays": ["sunday", "monday"], "hours": "22:00-06:30"},
    {"since": "2025-06-15T07:00:00.25-05:00", "before": "2025-06-16T00:00Z"},
    {"before": "2025-06-15", "hours": "00:00-24:00"},
]
AREAS = [{"near": (1e-7, -180), "within_m": 0.5}, {"near": (51.5, -0.12), "box": (-10, 170, 10, -170)}]


def queries(predicates):
    steps = st.builds(
        form.Then,
        find=parties(predicates),
        within_s=NUMBERS,
        same_subject=st.just(False),
        absent=st.booleans(),
    )
    return st.builds(
        Query,
        find=parties(predicates),
        then=st.lists(steps, max_size=1).map(tuple),
        appearance=st.sampled_from(["", "", "at night, not 5"]),
        when=st.sampled_from([None, None, *WHENS]),
        area=st.sampled_from([None, None, *AREAS]),
    )


QUERIES = queries(st.recursive(PLAIN, nested, max_leaves=3)).filter(
    # There is one ego, so nobody counts it.
    lambda query: (
        not any(
            each.count != Range(min=1) and IS_EGO in form.conjuncts(form.parts_of(each)[0])
            for each in query.conditions()
            if each.type in ("related", "anyone")
        )
    )
)
