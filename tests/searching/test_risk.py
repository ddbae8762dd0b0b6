"""Finding, ranking and counting the dangerous moments of a library."""

import json

import numpy as np
import pytest

import drivecap as api
from benchmarks import conflicts
from drivecap.sources.av2.writer import write_sensor_log
from tests.logs import write_monday
from tests.running import drivecap
from tests.searching.test_asking import answers
from tests.searching.test_parser import form


@pytest.fixture
def logs(tmp_path):
    random = np.random.default_rng(0)
    write_sensor_log(conflicts.standing_car(random, True), tmp_path / "north" / "miss")
    write_sensor_log(conflicts.rear_end(random, True), tmp_path / "north" / "crash")
    write_monday(tmp_path / "south" / "calm")
    return tmp_path / "north", tmp_path / "south"


@pytest.mark.parametrize("words", ["near miss", "a close call", "crashes", "dangerous", "dangerous moments"])
def test_words_for_danger_ask_the_facts_and_not_the_pictures(words):
    assert form(words) == form("incident") and "appearance" not in form(words)


def test_harsh_events_are_those_of_a_high_risk():
    assert form("harsh events") == form("severe maneuvers") == form("events with a risk of at least 0.5")
    assert form("harsh braking events") == form("hard braking")


def test_the_riskiest_come_first_and_folders_are_compared(library, colors, logs):
    drivecap("index", *logs, "--library", library.root)
    found = json.loads(drivecap("search", "--sort", "risk", "--json", "--library", library.root).stdout)
    assert [each["source"] for each in found[:2]] == ["crash", "miss"] and found[-1]["source"] == "calm"
    moments = api.open_library(library.root).search("near miss", sort="risk")
    assert [each.source for each in moments] == ["crash", "miss"]
    north, south = json.loads(drivecap("stats", "--json", "--library", library.root).stdout)["groups"]
    assert (north["name"], south["name"], south["incidents"]["per_100_km"]) == ("north", "south", 0)
    assert north["incidents"]["per_hour"] == pytest.approx(2 / 28 * 3600, rel=0.02)


def test_answers_tell_a_crash_from_a_near_miss(logs):
    questions = ("Was there a near miss?", "Was there a crash?")
    values = {
        log.name: [each["value"] for each in answers(log, *questions).values()]
        for folder in logs
        for log in folder.iterdir()
    }
    assert values == {"miss": [True, False], "crash": [True, True], "calm": [False, False]}
