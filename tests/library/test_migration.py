"""A library that the release of format 1 itself made opens whole, and no model works for it again."""

import json
import multiprocessing
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pandas as pd
import pytest

from drivecap.library.opening import open_or_start
from tests.fixes import nmea, receive, town_drive
from tests.library.releases import run_with_release
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read, search
from tests.videos import write_road

FORMAT_1 = "3a54f49"
LATE_S = 2  # Format 1 began a log at its first track row, and today it begins at its first pose.


@pytest.fixture(scope="module")
def made(sample_folder, tiny, tmp_path_factory):
    """The folder of the sources and their library, and what that release's app showed of it."""
    home = tmp_path_factory.mktemp("format-1")
    shutil.copytree(sample_folder, home / "run")
    for number in range(4):
        write_road(home / f"run/cam/{number}.mp4", 3, green=(0, 1 + number / 2))
    write_monday(home / "earlier/sunday", end_s=12.6)
    write_monday(home / "indexed/monday")
    write_monday(home / "indexed/A/run1", end_s=13)
    write_monday(home / "indexed/B/run1", end_s=13, cuts_in=False)
    shutil.copy(write_road(home / "indexed/a.mp4", red=(3, 5)), home / "indexed/copy of a.mp4")
    write_monday(home / "removed/friday", end_s=15)
    write_monday(home / "removed/late friday", end_s=16, tracks_from_s=LATE_S)
    write_monday(home / "shifted/late", end_s=17, tracks_from_s=LATE_S)
    write_road(home / "shifted/late/front.mp4", 17, green=(11, 14))
    time_s, position_m = town_drive()
    fixes = nmea(receive(time_s[:201], position_m[:201], doppler=True))
    write_road(home / "shifted/gps.mp4", 20).with_suffix(".nmea").write_text(fixes)
    write_monday(home / "strict/tuesday", end_s=18)
    write_road(home / "before/moved.mp4", 4, green=(1, 2))
    write_road(home / "upload.mp4", blue=(6, 8))
    params = f"{tiny},finetuning.variants=[rules,checked],index.checkpoint=checked"
    # Format 1 has no such parameter.
    old_params = params.replace(",captioning.vlm.int8=false", "")
    run_with_release(FORMAT_1, "format_1_script.py", home, old_params)
    assert json.loads((home / "data/drivecap-library.json").read_text()) == {"format_version": 1}
    return home, params, on_todays_clock(json.loads((home / "shown.json").read_text()))


def on_todays_clock(shown):
    assert shown["events"]["late"] == [["cut_in", 5.5 - LATE_S, "rejected", True]]
    shown["events"]["late"][0][1] += LATE_S
    shown["saved"] = [
        (name, *(t + LATE_S * (name == "late") for t in times)) for name, *times in shown["saved"]
    ]
    for moment in (
        each for query in shown["searches"] for each in query["found"] if each["source"] == "late"
    ):
        moment |= {name: moment[name] + LATE_S for name in ("start_s", "end_s")}
    return shown


@pytest.fixture
def old(made, tmp_path):
    return shutil.copytree(made[0] / "data", tmp_path / "library")


def assert_shows_the_same(library, shown):
    """But for format 1's faults: copies and moves were listed twice, and variants shared labels."""
    reviewer = Reviewer(library)
    events = {
        name: list(map(tuple, rows))
        for name, rows in shown["events"].items()
        if name not in ("copy of a.mp4", "after/moved.mp4")
    }
    assert events["B/run1"] == [("cut_in", 5.5, "accepted", False)]
    names = [source["name"] for source in reviewer.client.get("/api/library").json()["sources"]]
    assert {name: reviewer.events(name) for name in names} == events | {"B/run1": []}
    assert reviewer.saved() == list(map(tuple, shown["saved"])) and len(shown["saved"]) == 4
    for query in shown["searches"]:
        # Format 1 always filled the list, and ranked in another way. Its best moment is still found.
        found = reviewer.client.post("/api/search", json=query["body"] | {"similar": True}).json()
        best = query["found"][0]
        assert any(
            moment["source"] == best["source"]
            and moment["start_s"] < best["end_s"]
            and best["start_s"] < moment["end_s"]
            for moment in found
        ), query["body"]


def model_files(library):
    patterns = ("04_feature/answers/*/*", "04_feature/features/*/*", "06_models/*/*", "01_raw/uploads/*/*")
    return {path: path.stat().st_mtime_ns for pattern in patterns for path in library.glob(pattern)}


def test_it_opens_whole_and_no_model_works_again(made, old, no_model_work):
    home, params, shown = made
    before = model_files(old)
    assert_shows_the_same(old, shown)
    assert read(old, "events").query("log_id == 'monday'")["gap_m"].notna().tolist() == [True]
    assert set(read(old, "captions").query("log_id == 'sunday'")["variant"]) == {"rules"}

    captions = read(old, "captions")["text"].tolist()
    assert set(read(home / "data", "captions")["text"]) <= set(captions)

    indexing = ["index", *(home / name for name in ("earlier", "run", "indexed", "after", "strict"))]
    # Detecting again finds tailgating in this log, of which its captions do not tell.
    still_true = read(old, "captions").query("log_id != 'synthetic-0-0003'")["text"].tolist()
    for command, kept in ((["run", "--pipeline", "evaluation"], captions), (indexing, still_true)):
        result = drivecap(*command, "--library", old, "--params", params)
        assert result.exit_code == 0, result.output
        for name in ("retrieval_scores", "detection_scores"):
            pd.testing.assert_frame_equal(read(old, name), read(home / "data", name))
        assert read(old, "captions")["text"].tolist() == kept
    assert model_files(old) == before and len(before) > 100
    pipelines = [f"--pipeline={name}" for name in ("preprocessing", "detection", "captioning", "finetuning")]
    params += ",finetuning.augmentation.reverse_probability=0"
    assert drivecap("run", home / "earlier", *pipelines, "--library", old, "--params", params).exit_code == 0
    assert len(read(old, "checkpoints")) == 1
    # Detecting again adds what format 1 had no kind for.
    events = shown["events"] | {"synthetic-0-0003": [("tailgating", 0.0, "", True)]}
    assert_shows_the_same(old, shown | {"events": events})


def test_the_labels_of_a_removed_source_wait_for_it(made, old):
    home, params, _ = made
    assert "friday  5.5 s  rejected cut_in" in drivecap("labels", "--unplaced", "--library", old).stdout
    drivecap("index", home / "removed", "--library", old, "--params", params)
    for name in ("friday", "late friday"):
        assert Reviewer(old).events(name) == [("cut_in", 5.5, "rejected", True)]


@pytest.mark.parametrize("was_out_of_reach", [False, True])
def test_a_log_that_now_begins_earlier_is_indexed_again_with_its_notes_in_place(made, old, was_out_of_reach):
    home, params, _ = made
    if was_out_of_reach:
        (home / "shifted").rename(home / "unplugged")
        try:
            open_or_start(old)
        finally:
            (home / "unplugged").rename(home / "shifted")
    for _ in range(2):
        assert drivecap("index", "--library", old, "--params", params).exit_code == 0
        assert Reviewer(old).events("late") == [("cut_in", 5.5, "rejected", True)]
        assert ("late", 1 + LATE_S, 4 + LATE_S) in Reviewer(old).saved()
    with closing(sqlite3.connect(old / "index/catalog.db")) as sql:
        late_id = read(old, "logs").set_index("log_id").loc["late", "recording_id"]
        query = (
            "SELECT min(time_s) FROM thumbnails JOIN entries ON entry = id WHERE live AND recording_id = ?"
        )
        assert sql.execute(query, [late_id]).fetchone()[0] < LATE_S
    # Format 1 read no GPS file, so this video now has events beside its label.
    events = Reviewer(old).events("gps.mp4")
    assert {event[0] for event in events if event[3]} == {"hard_braking", "stop"}
    assert [event for event in events if not event[3]] == [("stop", 8, "accepted", False)]
    # Its settings were not the defaults, which would find a cut-in.
    assert Reviewer(old).events("tuesday") == []


def test_sources_that_are_out_of_reach_lose_nothing(made, old, no_model_work):
    home, params, shown = made
    (home / "indexed").rename(home / "unplugged")
    try:
        assert Reviewer(old).events("monday") == list(map(tuple, shown["events"]["monday"]))
    finally:
        (home / "unplugged").rename(home / "indexed")
    assert drivecap("index", home / "indexed", "--library", old, "--params", params).exit_code == 0
    assert_shows_the_same(old, shown)


def test_its_notes_can_be_restored_into_a_new_library(made, library, colors):
    home, _, shown = made
    drivecap("index", home / "indexed", "--library", library.root)
    shutil.copy(home / "data/notes.db", library.root)
    drivecap("index", "--library", library.root)
    assert Reviewer(library.root).events("monday") == list(map(tuple, shown["events"]["monday"]))


def test_it_opens_without_its_index(made, old):
    shutil.rmtree(old / "index")
    assert search(old, "--source", "synthetic-0-0001")[0]["events"][0]["verdict"] == "accepted"


def migrate_and_die(library, step):
    """Die, with no clean-up, at the `step`th rename or SQLite commit."""
    steps, replace, connect = count(1), os.replace, sqlite3.connect

    def pass_step():
        if next(steps) == step:
            os._exit(9)

    def connecting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(lambda statement: statement == "COMMIT" and pass_step())
        return connection

    # There are many of a source's tracks, and a kill among those or spares is tested with the pipelines.
    os.replace = lambda scratch, path: (
        {"tracks", "spares"} & set(Path(path).parts) or pass_step(),
        replace(scratch, path),
    )
    sqlite3.connect = connecting
    open_or_start(library)


def test_a_migration_that_is_killed_at_any_write_loses_nothing(made, old):
    context = multiprocessing.get_context("fork")
    for step in count(1):
        library = shutil.copytree(old, old.with_name(f"killed at {step}"))
        (process := context.Process(target=migrate_and_die, args=(library, step))).start()
        process.join()
        # Searches load the models, which takes longer than all the rest.
        assert_shows_the_same(library, made[2] | ({"searches": []} if step % 12 else {}))
        shutil.rmtree(library)
        if process.exitcode == 0:
            break
        assert process.exitcode == 9
    assert step > 20
