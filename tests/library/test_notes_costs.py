"""The work on notes follows what has changed, and not the size of the library."""

import sqlite3
from collections import Counter

import pytest

from drivecap.library import contents
from drivecap.library.folder import Library
from drivecap.library.notes import placement, placer
from tests.logs import write_monday

LOGS = 6


@pytest.fixture
def logs(index, reviewer, tmp_path):
    folders = [write_monday(tmp_path / "logs" / f"log{n}", speed_mps=10 + 2 * n) for n in range(LOGS)]
    index(tmp_path / "logs")
    for folder in folders:
        reviewer.add(folder.name, "stop", 9)
    return folders


@pytest.fixture
def work(monkeypatch):
    """Counts the calls that each stand for some work on one recording or one note."""
    counts = Counter()

    def count(owner, name, amount=lambda *_: 1):
        real = getattr(owner, name)

        def counted(*arguments):
            counts[name] += amount(*arguments)
            return real(*arguments)

        monkeypatch.setattr(owner, name, counted)

    count(placement, "stored_tracks_between")
    count(placement, "Comparison")
    count(placer, "marking_now")
    count(Library, "stored_path")
    count(contents, "with_verdicts", lambda events, labels: len(events) + len(labels))
    connect = sqlite3.connect

    def connecting(path, **options):
        sql = connect(path, **options)
        if "notes" in str(path).rpartition("/")[2]:
            sql.set_progress_handler(lambda: counts.update(["sqlite steps"]), 1)
        return sql

    monkeypatch.setattr(sqlite3, "connect", connecting)
    return counts


def test_an_index_with_nothing_to_do_compares_nothing(logs, index, work):
    index()
    assert work["stored_tracks_between"] == 0 and work["stored_path"] <= 2 * LOGS


def test_removed_logs_are_compared_only_with_what_is_new(logs, index, reviewer, work, tmp_path):
    index("--remove", *logs[:3])
    assert (work["stored_tracks_between"], work["Comparison"]) == (LOGS - 3, 0)
    work.clear()
    index(write_monday(tmp_path / "other", speed_mps=30))
    assert (work["stored_tracks_between"], work["Comparison"]) == (1, 0)
    index(write_monday(tmp_path / "continued", speed_mps=10, end_s=14))
    assert ("stop", 9, "accepted", False) in reviewer.events("continued")
    work.clear()
    index()
    assert work["stored_tracks_between"] == 0


def test_a_label_costs_the_same_among_more_labels(logs, reviewer, work):
    def cost(name):
        address = reviewer.address(name)
        work.clear()
        label = {"verdict": "accepted", "kind": "stop", "time_s": 1}
        reviewer.client.post(f"{address}/labels", json=label).raise_for_status()
        saving = dict(work)
        work.clear()
        reviewer.client.post("/api/search", json={"filters": {"kinds": ["stop"]}}).raise_for_status()
        return saving, work["sqlite steps"], work["marking_now"]

    among_few = cost("log0")
    for time_s in range(0, 12, 2):
        for name in ("log3", "log4"):
            reviewer.add(name, "turn", time_s)
    assert cost("log1") == among_few and among_few[1:] == (0, 0)


def test_the_sources_come_whole_or_in_pages(logs, reviewer):
    def listed(**parameters):
        answer = reviewer.client.get("/api/library", params=parameters).json()
        assert answer["source_count"] == LOGS
        return [each["name"] for each in answer["sources"]], answer["fitting_count"]

    assert listed() == ([folder.name for folder in logs], LOGS)
    assert listed(offset=4, limit=3) == (["log4", "log5"], LOGS)
    assert listed(limit=0) == ([], LOGS)
    assert listed(find="LOG2 ") == (["log2"], 1)
    assert listed(ids=[reviewer.address("log3").rpartition("/")[2]]) == (["log3"], 1)
    assert reviewer.client.get("/api/library?limit=-1").status_code == 422
