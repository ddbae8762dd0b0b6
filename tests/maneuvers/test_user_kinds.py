"""These tests cover the kinds that users' rules report, declared or not."""

import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from drivecap import maneuvers
from drivecap.errors import InputError
from drivecap.maneuvers import DetectionSettings, detect, unknown_kinds
from drivecap.sources.av2.writer import write_sensor_log
from tests.maneuvers.built import found, scene
from tests.maneuvers.cases import CRUISE, HIGHWAY, SHOWN
from tests.running import drivecap
from tests.videos import write_road

CLOSE = scene(HIGHWAY, CRUISE, a=CRUISE + 8)
NO_TRACKS = "other road users are not annotated"
NO_LANES = "there is no map with lanes"
DOCS = (Path(__file__).parents[2] / "docs" / "events.md").read_text()
UNDECLARED = DOCS.split("```python\n# my_rules.py\n")[1].split("```")[0]


@pytest.fixture
def rule(tmp_path, monkeypatch, request):
    """Write a module into the working folder, and return the name of one rule in it."""
    monkeypatch.chdir(tmp_path)
    module = f"kinds_{abs(hash(request.node.name))}"

    def write(source, function="mine"):
        (tmp_path / f"{module}.py").write_text(f"from drivecap.maneuvers import *\n{source}")
        return f"{module}:{function}"

    yield write
    sys.modules.pop(module, None)


def detect_command(folder, name):
    result = drivecap("detect", folder, "--out", "events.csv", "--params", f"detection.rules={name}")
    assert result.exit_code == 0, result.stderr
    return result.stderr, pd.read_csv("events.csv")["kind"].tolist()


def test_a_users_rule_is_unknown_on_a_plain_video(rule, tmp_path):
    write_road(tmp_path / "road.mp4", seconds=1)
    name = rule(UNDECLARED.replace("tailgating", "crowding"), "crowding")
    said, _ = detect_command(tmp_path / "road.mp4", name)
    assert "these are unknown: all kinds of a drive, including crowding." in said


def test_an_undeclared_rule_is_unknown_without_the_tracks_that_it_reads(rule, tmp_path):
    write_sensor_log(replace(CLOSE, tracks=None), tmp_path / "log")
    name = rule(UNDECLARED.replace("tailgating", "crowding"), "crowding")
    said, _ = detect_command(tmp_path / "log", name)
    assert f"{NO_TRACKS}, so these are unknown: cut_in" in said
    assert "tailgating, incident, crowding." in said


def test_a_rule_that_fails_for_want_of_a_map_is_unknown_and_costs_no_other_event(rule, tmp_path):
    write_sensor_log(replace(SHOWN["overtake"].scene, lanes=None), tmp_path / "log")
    said, kinds = detect_command(tmp_path / "log", rule("def mine(drive): drive.scene.lanes.in_junction"))
    assert f"{NO_LANES}, so these are unknown: mine." in said
    assert kinds == ["overtake"]


def test_an_undeclared_rule_is_known_where_it_has_all_that_it_reads(rule):
    settings = DetectionSettings(rules=rule(UNDECLARED, "tailgating"))
    for built in (CLOSE, scene(HIGHWAY, CRUISE)):
        assert "tailgating" not in unknown_kinds(replace(built, lanes=None), settings)
    assert detect(replace(CLOSE, lanes=None), settings)["kind"].tolist() == ["tailgating"]
    assert maneuvers.user_wordings(settings) == {"tailgating": ""}


def test_a_fault_in_a_rule_is_not_blamed_on_a_missing_map(rule):
    with pytest.raises(InputError, match="ZeroDivisionError"):
        detect(replace(CLOSE, lanes=None), DetectionSettings(rules=rule("def mine(drive): 1 / 0")))


def test_the_documented_declaration(rule, tmp_path):
    decorator = DOCS.split("```python\nfrom drivecap.maneuvers import Event, Kind, finds\n")[1].split("def ")[
        0
    ]
    name = rule(UNDECLARED.replace("def tailgating", f"{decorator}def tailgating"), "tailgating")
    write_sensor_log(CLOSE, tmp_path / "logs" / "whole")
    write_sensor_log(replace(CLOSE, tracks=None), tmp_path / "logs" / "bare")
    said, kinds = detect_command(tmp_path / "logs", name)
    assert kinds == ["tailgating"]
    assert f"In bare, {NO_TRACKS}" in said
    assert "cyclist_pass, incident, tailgating." in said
    wordings = maneuvers.user_wordings(DetectionSettings(rules=name))
    assert wordings == {"tailgating": "the ego car follows {actor} closely"}


def test_each_kind_of_a_rule_has_its_own_needs(rule):
    name = rule(
        "@finds(Kind('fast'), Kind('off_road', needs='lanes'))\n"
        "def mine(drive): return [Event('fast', 1.0), Event('off_road', 2.0)]"
    )
    no_map = replace(CLOSE, lanes=None)
    assert [kind for kind, *_ in found(CLOSE, rules=name)] == ["tailgating", "fast", "off_road"]
    assert [kind for kind, *_ in found(no_map, rules=name)] == ["tailgating", "fast"]
    unknown = unknown_kinds(no_map, DetectionSettings(rules=name))
    assert (unknown["off_road"], "fast" in unknown) == (NO_LANES, False)


def test_a_declared_kind_replaces_the_built_in_one(rule):
    name = rule("@finds(Kind('cut_in', needs=['tracks']))\ndef mine(drive): yield Event('cut_in', 1.0, 'a')")
    built, settings = SHOWN["cut_in"].scene, DetectionSettings(rules=name)
    assert detect(built, settings)["time_s"].tolist() == [1.0]
    assert "cut_in" not in unknown_kinds(replace(built, lanes=None), settings)
    assert found(SHOWN["cut_out"].scene, "cut_out", rules=name)


@pytest.mark.parametrize(("time_s", "expected"), [(1.0, [1.0, 7.0]), (6.5, [6.5])])
def test_an_undeclared_namesake_adds_to_the_built_in_kind_and_counts_once(rule, time_s, expected):
    name = rule(f"def cut_in(drive): yield Event('cut_in', {time_s}, 'a')", "cut_in")
    events = detect(SHOWN["cut_in"].scene, DetectionSettings(rules=name))
    assert events["time_s"].tolist() == pytest.approx(expected, abs=0.1)


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("finds(Kind('mine', wording='{actor.__class__} swerves'))", "no placeholder but"),
        ("finds(Kind('mine', wording='{actor!r} swerves'))", "no placeholder but"),
        ("finds(Kind('mine', wording='{actor} swerves {0}'))", "no placeholder but"),
        ("finds(Kind('mine', wording='{actor} hits {actor}'))", "only once"),
        ("finds(Kind('mine', wording='{actor} swerves[ {side}'))", "not closed"),
        ("finds(Kind('mine', wording='we swerve[ at {actor}]'))", "in brackets"),
        ("finds(Kind('mine', wording='{actor} swerves. It stops'))", "one clause"),
        ("finds(Kind('mine', wording='{actor}[ on the {side}]'))", "what happens"),
        ("finds(Kind('mine', wording=None))", "must be text"),
        ("finds(Kind(''))", "must be text"),
        ("finds(Kind('mine', needs=['map']))", "none of ego, tracks, lanes"),
        ("finds(Kind('mine', ahead=True))", "only a name, needs and a wording"),
        ("finds('mine')", "is declared as"),
        ("finds", "is declared as"),
        ("finds(Kind('other'))", "does not declare"),
    ],
)
def test_a_bad_declaration_is_one_sentence(rule, declaration, message):
    name = rule(f"@{declaration}\ndef mine(drive): yield Event('mine', 1.0)")
    with pytest.raises(InputError, match=message):
        detect(CLOSE, DetectionSettings(rules=name))
