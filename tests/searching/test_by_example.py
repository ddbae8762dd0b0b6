"""Marked moments, concepts, the rarest moments, and the closest ones when nothing fits."""

import json
import pickle
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

import drivecap as api
from benchmarks import conflicts
from benchmarks.feedback import feedback_scores
from benchmarks.unusual import benchmark_unusual
from drivecap.app.server import create_app
from drivecap.errors import InputError
from drivecap.library import notes
from drivecap.library.opening import open_existing
from drivecap.library.store import Store
from drivecap.parameters import Setup
from drivecap.searching.index.typical import unit
from drivecap.sources.av2.writer import write_sensor_log
from tests.logs import write_monday
from tests.running import drivecap, search
from tests.videos import see_colors, write_road

ODD = "<b>x@1-2 & y.mp4"
PASSES = {
    "a.mp4": {"red": (1, 3), "green": (8, 10)},
    "b.mp4": {"red": (2, 4)},
    "c.mp4": {"green": (5, 7)},
    ODD: {"blue": (5, 7)},
}


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    for name, passes in PASSES.items():
        write_road(folder / "videos" / name, **passes)
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        assert drivecap("index", folder / "videos", "--library", folder / "library").exit_code == 0
    return folder


@pytest.fixture
def root(indexed, colors, tmp_path):
    return shutil.copytree(indexed / "library", tmp_path / "library")


def shows(moment):
    moment = dict(moment)
    passes = PASSES[moment["source"]].items()
    return next((color for color, (start_s, end_s) in passes if start_s <= moment["time_s"] < end_s), None)


def test_marks_decide_what_comes_first_and_are_not_found_again(root):
    for right, wrong, first in (("1-3", "8-10", "b.mp4"), ("8-10", "1-3", "c.mp4")):
        found = search(root, "--like", f"a.mp4@{right}", "--unlike", f"a.mp4@{wrong}")
        assert found[0]["source"] == first and shows(found[0])
        assert not [each for each in found if each["source"] == "a.mp4" and shows(each)]
    assert shows(search(root, "--like", "a.mp4@2", "--like", "b.mp4@2-4", "--like", "a.mp4@9")[0]) == "green"


def test_a_wrong_result_pushes_its_like_down_among_the_matches_of_words(root):
    library = api.open_library(root)
    found = library.search("a vehicle", k=None)
    for color, other in (("red", "green"), ("green", "red")):
        wrong = next(each for each in found if shows(each) == color)
        refined = library.search("a vehicle", unlike=wrong)
        assert [shows(each) for each in refined] == [other, other, color] and refined.total == 3


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--like", "z.mp4@1-2"], "no source named 'z.mp4'"),
        (["--like", "a.mp4@x"], "SOURCE@START-END"),
        (["--like", "a.mp4@5-2"], "must start before it ends"),
        (["--like", "a.mp4@50-52"], "lasts 12.0 s"),
        (["--like", "a.mp4@1-2:rear"], "no camera rear"),
        (["--unlike", "a.mp4@1-2"], "Wrong marks alone"),
        (["--concept", "nothing"], "no concept 'nothing'"),
        (["red", "--save-concept", "x"], "at least one moment"),
        (["--like", ODD, "--save-concept", " "], "1 to 100"),
    ],
)
def test_bad_marks_are_refused_with_their_cause(root, arguments, said):
    result = drivecap("search", *arguments, "--library", root)
    assert result.exit_code == 1 and said in result.stderr
    assert api.open_library(root).concepts().empty


def test_a_concept_grows_and_outlives_its_file_its_sources_names_and_its_encoder(root, indexed, tmp_path):
    # Notes from before there were concepts lack their table.
    store = Store(open_existing(root))
    notes.save_moment(store, "Mine", next(iter(store.recordings())), 1, 2)
    for name in ("notes.db", "notes-backup.db"):
        with closing(sqlite3.connect(root / name)) as sql:
            sql.execute("DROP TABLE concept_marks")
    search(root, "--like", "a.mp4@1-3", "--like", "a.mp4@8-10", "--save-concept", "it's red")
    search(root, "--concept", "it's red", "--unlike", "a.mp4@8-10", "--save-concept", "it's red")
    (root / "notes.db").unlink()
    drivecap("index", "--remove", indexed / "videos" / "a.mp4", "--library", root)
    library = api.open_library(root)
    assert library.concepts()[["right", "wrong", "unplaced"]].values.tolist() == [[0, 0, 2]]
    assert "wrong for it's red  (unplaced)" in drivecap("labels", "--unplaced", "--library", root).stdout
    with pytest.raises(InputError, match="No recording fits 2 marks"):
        library.search(concept="it's red")
    library.save_concept("it's red", unlike=f"{ODD}@5-7")
    moved = shutil.copy(indexed / "videos" / "a.mp4", tmp_path / "moved.mp4")
    drivecap("index", moved, indexed / "videos" / "b.mp4", "--encoder", "siglip", "--library", root)
    assert drivecap("concepts", "--library", root).stdout == "it's red  1 right, 2 wrong\n"
    best = search(root, "--concept", "it's red", "--encoder", "siglip")[0]
    assert (best["source"], shows(best)) == ("b.mp4", "red")
    assert drivecap("concepts", "--remove", "it's red", "--json", "--library", root).stdout.split() == [
        "[",
        "]",
    ]
    assert len(library.saved_moments()) == 1


def test_rest_takes_one_example_or_many_and_keeps_a_concepts_words(root):
    app = create_app(open_existing(root), Setup.load("base", {}, None).parameters, SecretStr(""))
    client = TestClient(app, "http://localhost")
    source_id = client.get("/api/library").json()["sources"][1]["id"]
    red, green = ({"source_id": source_id, "start_s": s, "end_s": s + 2} for s in (1, 8))

    def found(**body):
        return [shows(each) for each in client.post("/api/search", json=body).raise_for_status().json()]

    assert found(like=red)[0] == "red" == found(like=[red], unlike=[green])[0]
    body = {"name": "a/b", "search": {"text": "a vehicle", "like": [green], "unlike": [red]}}
    assert client.post("/api/concepts", json=body).status_code == 204
    assert found(concept="a/b") == ["green", "red"] and found(concept="a/b", text="a person") == ["blue"]
    assert [(each["name"], each["text"]) for each in client.get("/api/concepts").json()] == [
        ("a/b", "a vehicle")
    ]
    assert [client.delete("/api/concepts", params={"name": "a/b"}).status_code for _ in range(2)] == [
        204,
        404,
    ]


def test_the_only_thing_of_its_color_is_the_most_unusual(root):
    for words in ([], ["a road user"]):
        (best,) = search(root, *words, "--sort", "unusual", "-k", 1)
        assert shows(best) == "blue" and "has a likeness of 0." in best["why"][-1]
    limited = search(root, "--sort", "unusual", "--source", "a.mp4", "--from", 5)
    assert [(each["source"], each["start_s"] >= 5) for each in limited] == [("a.mp4", True)]


def test_logs_without_pictures_go_by_their_events(library, tmp_path):
    random = np.random.default_rng(0)
    for name in ("one", "two", "three"):
        write_sensor_log(conflicts.rear_end(random, True), tmp_path / "logs" / name)
    write_monday(tmp_path / "logs" / "monday")
    drivecap("index", tmp_path / "logs", "--library", library.root)
    best = search(library.root, "--sort", "unusual")[0]
    assert best["source"] == "monday" and best["why"][0].startswith("Occurs 1 time in the library's")
    assert search(library.root, "--like", "one", "--like", "two")[0]["source"] == "three"


def test_a_large_library_is_sampled_once_and_its_planted_outliers_are_found(library, monkeypatch):
    monkeypatch.setattr("drivecap.searching.ranking.outliers._SAMPLE_ROWS", (512, 512))
    assert benchmark_unusual(library, 6000)["planted_found"] == 1
    (kept,) = (library.root / "index").glob("outliers-*")
    written = kept.stat().st_mtime_ns
    found = api.search(sort="unusual", library=library.root)
    assert kept.stat().st_mtime_ns == written
    kept.write_bytes(kept.read_bytes()[:1000])
    assert api.search(sort="unusual", library=library.root) == found


def test_marks_beat_vague_words():
    random, classes = np.random.default_rng(0), np.repeat(np.arange(10), 30)
    centers = random.standard_normal((10, 64))
    vectors = unit(centers[classes] + 2 * random.standard_normal((300, 64)))
    rows = list(feedback_scores(vectors, classes, unit(centers + 3 * random.standard_normal((10, 64)))))
    assert np.mean([row["ours"] - row["words"] for row in rows]) > 0.05


def test_the_closest_moments_show_unasked_only_to_a_person(root):
    words = "a bus cuts in from the left"
    result = drivecap("search", words, "--library", root)
    assert "Nothing matches" in result.stderr
    assert result.stdout.startswith("No match.") and "(similar)" in result.stdout.splitlines()[1]
    assert json.loads(drivecap("search", words, "--json", "--library", root).stdout) == []


def test_vectors_come_as_tables_and_results_as_pictures(root):
    library = api.open_library(root)
    frames, crops = library.vectors("b.mp4"), library.vectors(of="crops")
    reddest = frames.iloc[np.stack(frames["vector"])[:, 0].argmax()]
    assert set(frames["log_id"]) == {"b.mp4"} and 2 <= reddest["time_s"] < 4
    assert np.stack(crops["vector"])[:, :3].argmax(axis=1).tolist() == [2, 0, 1, 0, 1]
    page = pickle.loads(pickle.dumps(library.search("a person")))._repr_html_()
    assert (
        page.count("data:image/jpeg;base64,/9j/") == 1
        and "&lt;b&gt;x@1-2 &amp; y" in page
        and ODD not in page
    )
