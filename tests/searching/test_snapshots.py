"""A search sees one state of the library, whenever a writer changes it."""

import filecmp
import json
import shutil
import sqlite3
from contextlib import closing
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import pytest

from drivecap.errors import NotFoundError
from drivecap.library.notes import save_moment
from drivecap.library.stages import CROPS, STATES
from drivecap.library.store import Store
from drivecap.searching.asking.answer import Subject
from drivecap.searching.asking.answering import ask
from drivecap.searching.asking.evidence import Evidence
from drivecap.searching.engine import Searcher
from drivecap.searching.facts.reasons import CHANGED, NOT_INDEXED
from drivecap.searching.filters import Filters
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.vectors import VectorTable
from drivecap.searching.moments import collection
from drivecap.searching.results import Example, Search
from drivecap.searching.settings import AskSettings
from tests.running import drivecap
from tests.videos import see_colors, write_road

pytestmark = pytest.mark.slow
LOG = "synthetic-0-0000"  # A bus cuts in.


@pytest.fixture(scope="module")
def states(tmp_path_factory, sample_folder):
    """The folders of a library as it is `before`, and as each of several commands leaves it."""
    folder = tmp_path_factory.mktemp("states")
    video = write_road(folder / "in/a.mp4", 8, green=(2, 6))
    write_road(folder / "in/b.mp4", 8, green=(4, 7))
    log = shutil.copytree(next(sample_folder.glob(f"*/{LOG}")), folder / "in" / LOG)

    def index(name, *arguments):
        if name != "before":
            shutil.copytree(folder / "before", folder / name)
        result = drivecap("index", *arguments, "--library", folder / name)
        assert result.exit_code == 0, result.output

    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        index("before", folder / "in")
        index("added", write_road(folder / "c.mp4", 8, green=(1, 4)))
        index("removed", "--remove", video, log)
        index("detected", "--params", "detection.range_m=5")
        index("embedded", "--params", "index.regions=none")
        video = video.rename(video.with_name("z.mp4"))
        index("renamed", folder / "in")
        write_road(video.rename(video.with_name("a.mp4")), 8, green=(1, 5))
        index("rewritten", folder / "in")
    return folder


@pytest.fixture
def become(states, library, colors):
    """Returns a function that gives the library the files of one of those states, as a writer would."""

    def change(name):
        source = states / name
        for path in [path for path in library.root.rglob("*") if path.is_file()]:
            if not (source / path.relative_to(library.root)).exists():
                path.unlink()
        for path in (path for path in source.rglob("*") if path.is_file()):
            (target := library.root / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
            if path.suffix == ".db":
                with closing(sqlite3.connect(path)) as new, closing(sqlite3.connect(target)) as old:
                    new.backup(old)
            elif not (target.exists() and filecmp.cmp(path, target, shallow=False)):
                shutil.copy(path, library.root / "next").replace(target)

    change("before")
    return change


def before_step(patch, step, change):
    """Make the change just before a reader's so-manieth read. Return a list that is filled once it has."""
    steps, tables, done = count(), set(), []

    def interrupt(owner, name, is_step=lambda *_: True):
        original = getattr(owner, name)

        def interrupted(*arguments, **options):
            if is_step(*arguments) and next(steps) == step:
                done.append(change())
            return original(*arguments, **options)

        patch.setattr(owner, name, interrupted)

    interrupt(Store, "remembered", lambda _, name, *__: name not in tables and not tables.add(name))
    interrupt(IndexDatabase, "__call__")
    interrupt(pl, "scan_parquet")
    interrupt(pd, "read_parquet")
    return done


def after(patch, owner, name, change):
    original = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: (original(*arguments), change())[0])


def recording(library, name):
    return next(each for each in Store(library).recordings().values() if each.log_id == name)


def outcome(library, search):
    results = Searcher(library, "siglip2").search(search)
    return [(each.source, each.start_s, each.end_s) for each in results], results.total, results.unjudged


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("added", "green"),
        ("removed", "a moving bus"),
        ("renamed", "a green bus"),
        ("detected", "a cut-in"),
        ("embedded", "green"),
        ("rewritten", "a green bus"),
        ("rewritten", None),
    ],
)
def test_a_search_gives_the_answer_of_before_or_after_a_change_at_any_step(change, words, become, library):
    search = Search(words) if words else Search(like=[Example(recording(library, "b.mp4").id, 4, 7)])
    before = outcome(library, search)
    become(change)
    later = outcome(library, search)
    assert before[0] and (before != later or change == "embedded")
    for step in count():
        become("before")
        with pytest.MonkeyPatch.context() as patch:
            done = before_step(patch, step, lambda: become(change))
            found = outcome(library, search)
        assert found in (before, later), step
        if not done:
            break
    assert step > 5


@pytest.mark.parametrize(
    ("stage", "words", "reason"),
    [
        (STATES, "a moving bus", NOT_INDEXED),
        (STATES, "a red bus", NOT_INDEXED),
        (CROPS, "a red bus", NOT_INDEXED),
    ],
)
def test_a_source_whose_files_are_being_replaced_is_unjudged(stage, words, reason, become, library):
    shutil.rmtree(library.root / stage.area / recording(library, "a.mp4").folder)
    assert "a.mp4" in outcome(library, Search(words))[2][reason]


def test_states_that_come_back_are_read_again(become, library):
    searcher, folder = (
        Searcher(library, "siglip2"),
        library.root / STATES.area / recording(library, LOG).folder,
    )
    aside = folder.rename(library.root / "aside")
    assert searcher.search(Search("a moving bus")).unjudged[NOT_INDEXED] == [LOG]
    aside.rename(folder)
    assert LOG in {each.source for each in searcher.search(Search("a moving bus"))}


def test_vectors_that_are_replaced_during_every_attempt_are_named(become, library, monkeypatch):
    changes = iter(["embedded", "before"])
    after(monkeypatch, VectorTable, "_lookup", lambda: become(next(changes)))
    monkeypatch.setattr("drivecap.searching.ranking.vector_search._FIRST_PLACES", 10_000)
    results = Searcher(library, "siglip2").search(Search("green", filters=Filters(sources=("a.mp4",))))
    assert results.unjudged == {CHANGED: ["a.mp4"]}


def test_unfinished_vectors_do_not_push_out_those_that_count(become, library, monkeypatch):
    monkeypatch.setattr("drivecap.searching.ranking.vector_search._FIRST_PLACES", 20)
    before, lookup = outcome(library, Search("green")), VectorTable._lookup

    def crowded(table, vector, *arguments):
        monkeypatch.setattr(VectorTable, "_lookup", lookup)
        places = pd.DataFrame({"region": 0, "time_s": np.zeros(20), "start_s": 0.0, "end_s": 1.0})
        with pytest.raises(InterruptedError), table.replacing("new", "key") as entry:
            table.add(entry, places, np.tile(vector, (20, 1)))
            raise InterruptedError
        return lookup(table, vector, *arguments)

    monkeypatch.setattr(VectorTable, "_lookup", crowded)
    assert outcome(library, Search("green")) == before


def test_a_table_whose_open_version_was_deleted_is_opened_again(become, library, monkeypatch):
    before, lookup = outcome(library, Search("green")), VectorTable._lookup

    def gone(*_):
        monkeypatch.setattr(VectorTable, "_lookup", lookup)
        raise RuntimeError("lance error: Not found")

    monkeypatch.setattr(VectorTable, "_lookup", gone)
    assert outcome(library, Search("green")) == before


@pytest.mark.parametrize("change", ["removed", "detected"])
def test_export_and_statistics_use_the_snapshot_of_their_search(
    change, become, library, monkeypatch, tmp_path
):
    after(monkeypatch, Searcher, "search", lambda: become(change))
    figures = json.loads(drivecap("stats", "a cut-in", "--json", "--library", library.root).stdout)
    assert (figures["sources"], figures["kinds"][0]["events"]) == (3, 1)
    become("before")
    assert (
        drivecap("export", "a cut-in", "--out", tmp_path / "a.csv", "--library", library.root).exit_code == 0
    )
    assert pd.read_csv(tmp_path / "a.csv")[["source", "event_kind"]].to_numpy().tolist() == [[LOG, "cut_in"]]


def test_a_collection_has_the_events_of_its_snapshot(become, library):
    save_moment(Store(library), "Mine", recording(library, LOG).id, 0, 10)
    contents = Searcher(library, "siglip2").contents()
    become("removed")
    (moment,) = collection(contents, "Mine")
    assert (moment.source, [event.kind for event in moment.events]) == (LOG, ["cut_in"])


def test_a_question_keeps_the_states_that_it_began_with(become, library, monkeypatch):
    log, searcher = recording(library, LOG), Searcher(library, "siglip2")

    def how_close():
        subject = Subject(
            searcher.facts(), log, (0, 10), pd.DataFrame(columns=["track_id", "color", "body"]), None
        )
        return ask(subject, "How close does the bus come?", (), None, AskSettings()).value

    monkeypatch.setattr("drivecap.searching.facts.rows._MOST_CACHED_BYTES", 0)
    distance_m = how_close()
    after(monkeypatch, Evidence, "find", lambda: become("removed"))
    assert how_close() == distance_m > 0
    with pytest.raises(NotFoundError):
        how_close()
