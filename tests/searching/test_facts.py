"""Each condition on built drives, from the words to the road users that are found."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import drivecap as api
from drivecap.scene import Polylines
from drivecap.sources.av2.writer import write_sensor_log
from drivecap.sources.plain.writer import write_plain_log
from tests.maneuvers.built import INNER, LEFT_TURN, OUTER, Actor, T, ease, scene, through, travel
from tests.maneuvers.cases import CROSSROADS, CRUISE, HIGHWAY, LEFT, RIGHT, SHIFT, SHOWN
from tests.running import drivecap

pytestmark = pytest.mark.filterwarnings("ignore:.*could not be judged")
STILL = 0 * T


def walker(position):
    return Actor(position, "PEDESTRIAN")


def with_bike_lanes_in_junctions(lanes):
    return replace(lanes, lane_types=np.where(lanes.in_junction, "BIKE", lanes.lane_types).astype(object))


def with_a_bike_lane(lanes):
    is_right_lane = np.array([line[:, 1].max() < -1 for line in lanes.left])
    return replace(lanes, lane_types=np.where(is_right_lane, "BIKE", lanes.lane_types).astype(object))


ZEBRA = Polylines.of([np.array([[-20, -7], [-17, -7], [-17, 7], [-20, 7]], float)])
SCENES = {
    "highway": scene(
        HIGHWAY,
        CRUISE,
        lead=CRUISE + 15,
        second=CRUISE + 35,
        follower=Actor(CRUISE - 20, "BUS"),
        abreast=Actor(CRUISE + RIGHT, "MOTORCYCLIST"),
        passer=Actor(14 * T - 30 + LEFT, "BOX_TRUCK"),
        oncoming=Actor(200 - 10 * T + 2 * LEFT, "TRUCK_CAB"),
    ),
    "changes": scene(
        HIGHWAY,
        CRUISE,
        leftward=CRUISE + 70 + LEFT * SHIFT,
        rightward=CRUISE - 40 + RIGHT * SHIFT,
        drifter=CRUISE + 100 + 0.3 * LEFT * SHIFT,
        braker=Actor(travel([0, 5, 7], [14, 14, 4]) + 150 + RIGHT, "TRUCK"),
        jittery=CRUISE - 90 + 1.5 * np.sin(2.5 * T),
        coaster=Actor(travel([0, 3, 11], [8, 8, 6]) + 120 + 2 * LEFT, "SCHOOL_BUS"),
        starter=Actor(travel([0, 6, 10], [0, 0, 8]) - 50 + LEFT, "BUS"),
    ),
    "town": scene(
        replace(with_bike_lanes_in_junctions(CROSSROADS), crossings=ZEBRA),
        -30 + OUTER + STILL,
        turner=through(LEFT_TURN, 6 * T - 25),
        straight=-60 + 5 * T + INNER,
        parked=-45 + OUTER - 3j + STILL,
        crosser=walker(-18.5 + 1.2j * (T - 10)),
        stroller=Actor(-18.5 + 1.2j * (T - 9), "STROLLER"),
        **{f"friend{n}": walker(-70 + n + 12j + STILL) for n in range(3)},
        cone=Actor(-45 + OUTER - 6j + STILL, "CONSTRUCTION_CONE"),
    ),
    "bikes": scene(
        with_a_bike_lane(HIGHWAY),
        5 * T,
        in_lane=Actor(4 * T + 30 + RIGHT, "BICYCLIST"),
        its_bike=Actor(4 * T + 30 + RIGHT, "BICYCLE"),
        on_road=Actor(5 * T + 60, "BICYCLIST"),
        swerver=5 * T + 90 + RIGHT * ease(T, 7, 4),
    ),
    "cut_in": SHOWN["cut_in"].scene,
    "cut_and_brake": scene(
        HIGHWAY, travel([0, 8, 10], [10, 10, 2]), a=CRUISE + 20 + LEFT * (1 - ease(T, 5, 4))
    ),
    "lane_change": SHOWN["lane_change"].scene,
    "lane_change_behind": scene(HIGHWAY, CRUISE + LEFT * SHIFT, a=CRUISE + 25 + LEFT),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    for name, each in SCENES.items():
        write_sensor_log(each, folder / "logs" / name)
    write_plain_log(replace(SCENES["highway"], lanes=None), folder / "logs" / "no_map")
    write_plain_log(replace(SCENES["highway"], lanes=None, tracks=None), folder / "logs" / "no_tracks")
    assert drivecap("index", folder / "logs", "--library", folder / "library").exit_code == 0
    return api.open_library(folder / "library")


# In each drive, all the road users who are not listed are near misses.
@pytest.mark.parametrize(
    ("source", "text", "expected"),
    [
        ("highway", "a vehicle ahead of the ego", "lead second"),
        ("highway", "a vehicle within 12 m ahead of the ego in the same lane", "lead"),
        ("highway", "the vehicle two cars ahead", "second"),
        ("highway", "a vehicle behind the ego", "follower"),
        ("highway", "a vehicle to the right of the ego", "abreast"),
        ("highway", "a vehicle beside the ego", "abreast oncoming passer"),
        ("highway", "a vehicle to the back left of the ego", "oncoming passer"),
        ("highway", "a vehicle in the next lane", "abreast passer"),
        ("highway", "an oncoming vehicle", "oncoming"),
        ("highway", "a bus following the ego", "follower"),
        ("highway", "a bus following the ego closer than 10 m", ""),
        ("highway", "a vehicle overtaking a motorcycle", ""),
        ("highway", "a vehicle passing a bus", "passer"),
        ("highway", "a car being overtaken on the left", "lead"),
        ("highway", "a car being overtaken on the right", ""),
        ("highway", "a truck faster than 45 km/h", "passer"),
        ("highway", "a truck approaching a bus", "oncoming passer"),
        ("highway", "a car with at least 2 vehicles to its left", "lead"),
        ("highway", "a car with no vehicle ahead", "second"),
        ("highway", "a motorcycle or a bus", "abreast follower"),
        ("changes", "a vehicle changing lanes to the right", "rightward"),
        ("changes", "a car changes lanes", "leftward rightward"),
        ("changes", "a vehicle brakes hard", "braker"),
        ("changes", "an accelerating vehicle", "starter"),
        ("changes", "a vehicle going against traffic", "coaster"),
        ("changes", "a bus stopped for more than 5 s", "starter"),
        ("changes", "a bus stopped for more than 8 s", ""),
        ("changes", "a stopped bus then accelerates", "starter"),
        ("town", "a car turning left in a junction", "turner"),
        ("town", "a car turning right", ""),
        ("town", "a car in a bike lane", ""),
        ("town", "a parked car", "parked"),
        ("town", "a car that is not on the road", "parked"),
        ("town", "a pedestrian on a crosswalk", "crosser"),
        ("town", "a car approaching a crossing", "straight turner"),
        ("town", "a pedestrian walking with a stroller", "crosser"),
        ("town", "a group of people", "friend0"),
        ("town", "a group of four people", ""),
        ("town", "a pedestrian between two pedestrians", "friend1"),
        ("town", "a car within 2 m of a cone", "parked"),
        ("town", "a car facing a cone within 5 m", ""),
        ("town", "a pedestrian crossing the path of the ego", "crosser"),
        ("bikes", "a bicycle in the bike lane", "in_lane"),
        ("bikes", "a cyclist in a vehicle lane", "on_road"),
        ("bikes", "a car in a bike lane", "swerver"),
        ("bikes", "a cyclist facing a car within 30 m", "on_road"),
    ],
)
def test_a_condition_finds_those_who_meet_it_and_nobody_else(built, source, text, expected):
    results = built.search(text, None, sources=source)
    assert (results.reading.not_understood, results.reading.query.appearance) == ((), "")
    assert sorted({moment.track_ids[0] for moment in results}) == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cut-in", "cut_and_brake cut_in"),
        ("cut-in not from the left", "cut_in"),
        ("cut-in closer than 5 m", ""),
        ("cut-in then hard braking", "cut_and_brake"),
        ("cut-in then hard braking within 2 s", ""),
        ("hard braking then a cut-in", ""),
        ("cut-in not followed by hard braking within 4 s", "cut_in"),
        ("cut-in not followed by hard braking within 60 s", ""),
        ("lane changes with no vehicle ahead", "lane_change"),
        ("lane changes with a vehicle ahead", "lane_change_behind"),
        ("a pedestrian crosses while the ego is stopped", "town"),
        ("a pedestrian crosses while the ego is moving", ""),
        ("at least 4 pedestrians", "town"),
        ("at least 3 bicycles", ""),
    ],
)
def test_events_meet_their_conditions(built, text, expected):
    results = built.search(text, None)
    assert (sorted({moment.source for moment in results}), results.total) == (expected.split(), len(results))
    assert all(moment.match == "exact" for moment in results)


def test_a_source_that_cannot_tell_is_counted_with_its_reason_and_never_matches_a_negation(built):
    with pytest.warns(UserWarning, match="could not be judged"):
        assert built.search("a car in a junction").unjudged == {
            "it has no map": ["no_map"],
            "its road users are not known": ["no_tracks"],
        }
    assert built.search("a dog").unjudged["its tracks have no such category as dog"] == ["no_map"]
    for text in ("no dogs", "a car that is not in a junction", "ego with no cone nearby"):
        assert built.search(text, sources=["no_map", "no_tracks"]) == []
    said = drivecap(
        "search", "--kind", "lane_change", "--source", "no_tracks", "--library", built.root
    ).stderr
    assert "Nothing matches where that could be judged" in said and "there is no map with lanes" in said


def test_a_moment_names_its_road_users_and_does_not_depend_on_k(built):
    (moment,) = built.search("a vehicle passing a bus", sources="highway")
    assert (moment.track_ids, moment.start_s < 2.5 < moment.end_s < 6) == (["passer", "follower"], True)
    every = built.search("a car", None)
    assert built.search("a car", 2) == every[:2] and built.search("a car", 2).total == len(every) > 10


def test_near_misses_come_only_when_asked_for_and_are_set_apart(built, tmp_path):
    found = built.search("cut-in from the right", similar=True)
    assert [(moment.source, moment.match) for moment in found] == [
        ("cut_in", "exact"),
        ("cut_and_brake", "similar"),
    ]
    with pytest.warns(UserWarning, match="Not understood: 'illegal'"):
        assert built.search("illegal cut-in") == []
    assert drivecap("export", "a car", "--out", tmp_path / "all.csv", "--library", built.root).exit_code == 0
    assert len(pd.read_csv(tmp_path / "all.csv")) == built.search("a car").total


def test_a_typed_query_and_filters_give_what_the_words_do(built, tmp_path):
    typed = {"find": {"type": "event", "kinds": ["cut_in"], "side": "left"}}
    assert (
        built.search(typed)
        == built.search("cut-in from the left")
        == built.search(kinds="cut_in", side="left")
        != []
    )
    (tmp_path / "q.yml").write_text("find:\n  type: event\n  kinds: [cut_in]\n  side: left\n")
    assert (
        "cut_and_brake" in drivecap("search", "--query", tmp_path / "q.yml", "--library", built.root).stdout
    )


@pytest.mark.parametrize("prompt", ["stopped car", "vehicle with a bicycle to its right"])
def test_refavs_true_answers_are_met(shared_data, tmp_path, prompt):
    truth = pd.read_csv(shared_data / "queries/refav_truth.csv").query("prompt == @prompt")
    (log,) = shared_data.glob(f"av2*/sensor/*/{truth['log_id'].iloc[0]}")
    assert drivecap("index", log, "--library", tmp_path).exit_code == 0
    library = api.open_library(tmp_path)
    ticks = np.rint(2 * (truth["timestamp_ns"] / 1e9 - api.read(log).clock_start_s)).astype(int)
    tracks = library.tracks().query("time_s % 0.5 == 0").eval("tick = 2 * time_s").astype({"tick": int})
    pairs = truth[["x", "y"]].assign(tick=ticks).reset_index().merge(tracks, on="tick")
    pairs["miss_m"] = np.hypot(pairs["x"] - pairs["x_m"], pairs["y"] - pairs["y_m"])
    true = pairs.loc[pairs.groupby("index")["miss_m"].idxmin()]
    moments = library.search(prompt, None)

    def f1(rows, ids_per_moment):
        expected = set(zip(rows["track_id"], rows["tick"], strict=True))
        found = {
            (track_id, tick)
            for moment in moments
            for track_id in moment.track_ids[:ids_per_moment]
            for tick in set(tracks["tick"])
            if moment.start_s <= tick / 2 <= moment.end_s
        }
        return 2 * len(expected & found) / (len(expected) + len(found))

    # The truth marks each bicycle for its whole track, even while no vehicle is beside it.
    is_bicycle = true["category"] == "BICYCLE"
    print(f"F1 of all rows {f1(true, None):.2f}, and of the vehicles {f1(true[~is_bicycle], 1):.2f}")
    assert f1(true[~is_bicycle], 1) >= 0.8
    assert set(true["track_id"][is_bicycle]) <= {each for moment in moments for each in moment.track_ids}
