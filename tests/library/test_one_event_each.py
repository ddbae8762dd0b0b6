"""A label is about one event, however near others lie."""

import json
import sqlite3
from contextlib import closing

import pytest

from drivecap.library.contents import contents_of
from drivecap.library.notes import read_notes
from drivecap.library.store import Store
from drivecap.reports.stats.summary import chosen_events
from drivecap.searching.facts.matches import Facts
from drivecap.searching.moments import Moment
from tests.logs import write_monday
from tests.running import drivecap, search
from tests.videos import write_road

NAMED = ("kind", "side", "track_id", "category", "marking", "time_s")


class Camera:
    """A fixed camera, past which a car drives at a fifth of the picture's width each second."""

    def __init__(self, video, index, reviewer):
        self.video, self.index, self.reviewer = video, index, reviewer
        self.draws_zones = False

    def draw(self, step=1, **lines):
        """Draw upright lines, or zones that begin there. Each is an `x`, or an `x` and its top."""
        shapes = {}
        for name, place in lines.items():
            x, top = place if isinstance(place, tuple) else (place, 0)
            shapes[name] = [[x, 1], [x, top], *([[1, top], [1, 1]] if self.draws_zones else [])][::step]
        text = json.dumps({"zones" if self.draws_zones else "lines": shapes})
        self.video.with_name("zones.yml").write_text(text)
        self.index(self.video)
        self.address = self.reviewer.address(self.video.name)

    def events(self):
        return {each["marking"]: each for each in self.reviewer.client.get(f"{self.address}/events").json()}

    def verdicts(self):
        return {line: event["verdict"] for line, event in self.events().items()}

    def judge(self, line, verdict, **changes):
        label = {name: self.events()[line][name] for name in NAMED} | {"verdict": verdict} | changes
        self.reviewer.client.post(f"{self.address}/labels", json=label).raise_for_status()

    def clear(self, line):
        label_id = self.events()[line]["label_id"]
        self.reviewer.client.delete(f"{self.address}/labels/{label_id}").raise_for_status()


@pytest.fixture
def camera(index, reviewer, tmp_path):
    return Camera(write_road(tmp_path / "camera" / "north.mp4", 6, red=(1, 5)), index, reviewer)


@pytest.mark.parametrize(
    ("second_x", "changes"),
    [(0.5, {}), (0.6, {}), (0.6, {"marking": ""})],
    ids=["at the same time", "half a second apart", "with no line named"],
)
def test_crossings_of_two_lines_have_a_verdict_each(second_x, changes, camera, library):
    camera.draw(one=0.5, two=second_x)
    camera.judge("two", "rejected", **changes)
    assert camera.verdicts() == {"one": "", "two": "rejected"}
    camera.judge("one", "rejected", **changes)
    camera.judge("one", "accepted", **changes)
    assert camera.verdicts() == {"one": "accepted", "two": "rejected"}
    assert len(read_notes(Store(library)).labels) == 2
    camera.clear("two")
    assert camera.verdicts() == {"one": "accepted", "two": ""}


def test_a_verdict_follows_a_renamed_line_and_does_not_pass_to_the_next_one(camera, library):
    camera.draw(one=0.5, two=0.6)
    camera.judge("one", "rejected")
    assert 'at "one"' in drivecap("labels", "--library", library.root).stdout
    camera.draw(first=0.5, two=0.6)
    assert camera.verdicts() == {"first": "rejected", "two": ""}
    camera.draw(two=0.6)
    assert camera.verdicts() == {"two": ""}


@pytest.mark.parametrize("draws_zones", [False, True], ids=["lines", "zones"])
@pytest.mark.parametrize("two", [0.5, (0.5, 0.1)], ids=["the same points", "other points"])
def test_a_verdict_goes_and_returns_with_its_own_line(two, draws_zones, camera, library):
    camera.draws_zones = draws_zones
    camera.draw(one=0.5, two=two, three=0.7)
    camera.judge("one", "rejected")
    camera.judge("three", "accepted")
    camera.draw(two=two)
    assert camera.verdicts() == {"two": ""}
    assert drivecap("labels", "--unplaced", "--library", library.root).stdout.count("(unplaced)") == 2
    camera.draw(second=two)
    assert camera.verdicts() == {"second": ""}
    camera.draw(first=0.5, two=two, three=0.7)
    assert camera.verdicts() == {"first": "rejected", "two": "", "three": "accepted"}


def test_verdicts_follow_lines_that_are_renamed_together_and_then_moved(camera):
    camera.draw(one=0.5, two=(0.5, 0.1))
    camera.judge("one", "rejected", marking="")
    camera.judge("two", "accepted")
    camera.draw(two=0.5, three=(0.5, 0.1))
    assert camera.verdicts() == {"two": "rejected", "three": "accepted"}
    camera.draw(two=0.52, three=(0.52, 0.1))
    assert camera.verdicts() == {"two": "rejected", "three": "accepted"}
    label = {"verdict": "accepted", "kind": "line_crossing", "marking": "four", "time_s": 1}
    assert "no such line" in camera.reviewer.client.post(f"{camera.address}/labels", json=label).text


def test_verdicts_stay_when_the_ends_of_a_line_change_places(camera):
    camera.draw(one=0.5, two=0.7)
    camera.judge("one", "rejected")
    camera.judge("two", "accepted")
    sides = []
    for step, lines in ((-1, {"one": 0.5, "two": 0.7}), (1, {"first": 0.5, "two": 0.72})):
        camera.draw(step, **lines)
        events = camera.reviewer.client.get(f"{camera.address}/events").json()
        assert [(each["verdict"], each["detected"]) for each in events] == [
            ("rejected", True),
            ("accepted", True),
        ]
        sides.append(events[0]["side"])
    assert sides == ["right", "left"]


@pytest.mark.parametrize(("lines", "verdicts"), [(["two"], [""]), (["first", "two"], ["rejected", ""])])
def test_a_label_of_an_earlier_release_stays_with_its_line(lines, verdicts, camera, library):
    camera.draw(one=0.5, two=0.5)
    camera.judge("one", "rejected")
    (library.root / "notes-backup.db").unlink()
    with closing(sqlite3.connect(library.root / "notes.db")) as sql:
        sql.execute("ALTER TABLE labels DROP COLUMN outline")
    camera.draw(**dict.fromkeys(lines, 0.5))
    assert camera.verdicts() == dict(zip(lines, verdicts, strict=True))


def test_notes_without_the_names_of_lines_are_read_unchanged_and_take_new_labels(camera, library):
    camera.draw(one=0.5, two=0.6)
    camera.judge("two", "rejected")
    with closing(sqlite3.connect(path := library.root / "notes.db")) as sql:
        sql.execute("ALTER TABLE labels DROP COLUMN marking")
        sql.execute("ALTER TABLE labels DROP COLUMN outline")
    before = path.read_bytes()
    assert camera.verdicts() == {"one": "", "two": "rejected"}
    assert path.read_bytes() == before
    camera.judge("one", "accepted")
    assert camera.verdicts() == {"one": "accepted", "two": "rejected"}


def test_each_added_event_has_a_road_user_of_its_own(index, reviewer, library, tmp_path):
    index(write_monday(tmp_path / "monday", cuts_in=False))
    added = [("cut_in", "TRUCK", 3), ("cut_in", "BUS", 3)]
    added += [("pedestrian_crossing", "", time_s) for time_s in (3, 3.4, 4.8)]
    for kind, category, time_s in added:
        label = {"verdict": "added", "kind": kind, "category": category, "time_s": time_s}
        reviewer.client.post(f"{reviewer.address('monday')}/labels", json=label).raise_for_status()

    def found(category, kinds=("cut_in", "pedestrian_crossing")):
        body = {"filters": {"categories": [category], "kinds": kinds}}
        moments = reviewer.client.post("/api/search", json=body).json()
        return sorted((each["time_s"], each["caption"], each["track_ids"]) for each in moments)

    assert found("pedestrian") == [(time_s, "A pedestrian crosses the road.", []) for time_s in (3, 3.4, 4.8)]
    assert len(found("pedestrian", ())) == 3
    assert found("truck") == [(3, "A truck cuts in.", [])]
    assert found("bus") == [(3, "A bus cuts in.", [])]
    assert search(library.root, "a truck crosses the road", "--kind", "pedestrian_crossing") == []

    facts = Facts(contents_of(Store(library)))
    trucks = [Moment(**each) for each in search(library.root, "a truck cuts in")]
    assert chosen_events(facts, {}, trucks)["category"].tolist() == ["TRUCK"]
