"""A plain `index` makes again whatever is missing or damaged, and until then no search misleads."""

import json
import os
import shutil
import sys

import pandas as pd
import pytest

import drivecap as api
from drivecap.errors import InputError
from drivecap.library import repair
from drivecap.library.store import Store
from drivecap.searching.index.vectors import VectorTable
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read, search
from tests.videos import see_colors, write_road

QUERIES = ("a cut-in", "a car faster than 20 km/h", "a red car", '"green"')


def delete(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def scribble(path):
    """The size and both ends stay."""
    content = bytearray(path.read_bytes())
    span = slice(8, len(content) * 3 // 4)
    content[span] = b"\xa5" * len(content[span])
    path.write_bytes(content)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The folder of a library and its sources, and what that library answers."""
    home = tmp_path_factory.mktemp("whole")
    write_monday(home / "library/01_raw/in/monday")
    write_road(home / "library/01_raw/in/a.mp4", 6, red=(1, 4))
    write_road(home / "library/01_raw/in/b.mp4", 6, green=(2, 5))
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        assert drivecap("index", home / "library/01_raw/in", "--library", home / "library").exit_code == 0
        return home / "library", answers(home / "library")


@pytest.fixture
def whole(made, library, colors):
    return shutil.copytree(made[0], library.root, dirs_exist_ok=True)


def placeless(moments):
    return [moment | {"path": ""} for moment in moments]


def answers(root):
    found = {query: placeless(search(root, query)) for query in QUERIES}
    assert all(found.values())
    return found


def files(root):
    """A scan is made again only when a model has to see the footage."""
    found = (path.relative_to(root) for path in root.glob("0[3-8]*/**/*") if path.is_file())
    return {path for path in found if "scans" not in path.parts}


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("03_primary/events.parquet", delete),
        ("03_primary/events.parquet", scribble),
        ("*/events.parquet", delete),
        ("*/events.parquet", truncate),
        ("02_intermediate", delete),
        ("02_intermediate/logs.parquet", truncate),
        ("*/progress.parquet", scribble),
        ("03_primary", delete),
        ("03_primary/tracks/*/*.parquet", truncate),
        ("03_primary/*/*/*/_details.json", delete),
        ("03_primary/*/*/*/_details.json", truncate),
        ("03_primary/events/*/*/*.png", truncate),
        ("03_primary/observations/**/motion.parquet", delete),
        ("03_primary/perceived_tracks/*/*.parquet", scribble),
        ("index", delete),
        ("index/states", delete),
        ("index/states/*/*.parquet", truncate),
        ("index/crops", delete),
        ("index/crops/*/*/*.parquet", truncate),
        ("index/vectors", delete),
        ("index/vectors/*/data/*", truncate),
        ("index/vectors/*/data/*", scribble),
        ("index/vectors/*/_versions/*.manifest", truncate),
        ("index/catalog.db", delete),
        ("index/catalog.db", scribble),
        ("spares/*", truncate),
    ],
)
def test_a_plain_index_makes_it_again_and_search_says_so_until_then(made, whole, index, pattern, damage):
    original, before = made
    damaged = list(whole.glob(pattern))
    assert damaged
    for path in damaged:
        damage(path)
    for query in QUERIES:
        result = drivecap("search", query, "--library", whole, "--json")
        is_as_before = result.exit_code == 0 and placeless(json.loads(result.stdout)) == before[query]
        assert is_as_before or "run `drivecap index" in result.stderr, (query, result.output)
    index()
    assert answers(whole) == before and files(whole) == files(original)
    pd.testing.assert_frame_equal(api.open_library(whole).tracks(), api.open_library(original).tracks())


def test_a_search_says_that_it_read_a_spare(whole, caplog):
    (whole / "03_primary/events.parquet").unlink()
    assert search(whole, "a cut-in")[0]["source"] == "monday"
    assert "events.parquet is missing or damaged" in caplog.text


def test_mending_tables_costs_no_model_work_and_keeps_the_chosen_settings(whole, index, colors, detector):
    index("--params", "detection.range_m=5")
    for pattern in ("02_intermediate/*.parquet", "*/events.parquet", "index/states", "03_primary/tracks"):
        for path in list(whole.glob(pattern)):
            delete(path)
    colors.seen = detector.seen = 0
    index()
    assert (colors.seen, detector.seen, search(whole, "a cut-in")) == (0, 0, [])


def test_only_the_damaged_piece_of_long_footage_is_tracked_again(
    index, library, detector, tmp_path, monkeypatch
):
    monkeypatch.setattr("drivecap.perception.pieces._MOST_PIECE_TICKS", 30)
    index(write_road(tmp_path / "a.mp4", 9, red=(0, 9)), "--params", "perception.detections_per_s=2")
    all_frames, detector.seen = detector.seen, 0
    truncate(min(library.root.glob("03_primary/observations/**/boxes.parquet")))
    index()
    assert 0 < detector.seen < all_frames / 2


def test_a_lost_list_of_sources_is_not_taken_for_an_empty_library(whole, index):
    before = answers(whole)
    for path in list(whole.glob("*/logs.parquet")):
        path.unlink()
    refused = drivecap("index", "--library", whole)
    assert refused.exit_code == 1 and "run `drivecap index PATH`" in refused.stderr
    index(whole / "01_raw/in")
    assert answers(whole) == before


def test_damage_to_a_source_that_is_out_of_reach_leaves_it_unjudged(whole, index, tmp_path):
    truncate(next(whole.glob("index/states/monday*/*.parquet")))
    (whole / "01_raw/in").rename(tmp_path / "unplugged")
    index()
    with pytest.warns(UserWarning, match="not indexed"):
        assert api.search("a car", library=whole)


def test_missing_tracks_are_not_given_as_no_tracks(whole):
    for pattern in ("03_primary/perceived_tracks/*/*.parquet", "03_primary/tracks"):
        for path in list(whole.glob(pattern)):
            delete(path)
        with pytest.raises(InputError, match="missing or damaged"):
            api.open_library(whole).tracks()


@pytest.mark.parametrize("lost", ["index/vectors", "index"])
def test_the_vectors_of_another_encoder_are_made_again_too(whole, index, lost):
    index("--encoder", "siglip")
    before = search(whole, '"green"', "--encoder", "siglip")
    delete(whole / lost)
    index()
    assert search(whole, '"green"', "--encoder", "siglip") == before != []


def test_a_running_app_finds_what_was_made_again(whole, index):
    client = Reviewer(whole).client
    before = client.post("/api/search", json={"text": '"green"'}).json()
    delete(whole / "index")
    index()
    assert client.post("/api/search", json={"text": '"green"'}).json() == before != []


def test_a_check_reads_only_what_has_changed(whole, index, monkeypatch):
    index()  # It reads what the searches have cached since the last one.
    read_files = []
    monkeypatch.setattr(repair, "is_whole", lambda path: read_files.append(path) or True)
    monkeypatch.setattr(VectorTable, "retire_damaged", lambda _: pytest.fail("The vectors were read."))
    (touched := next(whole.glob("03_primary/tracks/*/*.parquet"))).touch()
    index()
    assert read_files == [touched]


def test_a_library_that_was_never_checked_is_mended_too(made, whole, index):
    for pattern in (
        "spares",
        "03_primary/tracks/*/*/_details.json",
        "03_primary/observations/**/motion.parquet",
    ):
        for path in list(whole.glob(pattern)):
            delete(path)
    index()
    assert answers(whole) == made[1] and files(whole) == files(made[0])


def test_damage_that_keeps_a_files_time_is_mended_once_it_is_met_even_during_a_write(whole, library, index):
    index()
    stat = (path := next(whole.glob("03_primary/tracks/monday*/*.parquet"))).stat()
    scribble(path)
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    with repair.repaired(Store(library)), pytest.raises(InputError, match="missing or damaged"):
        api.open_library(whole).tracks()
    index()
    assert len(api.open_library(whole).tracks("monday"))


def test_a_broken_installation_is_not_taken_for_damage(whole, monkeypatch):
    delete(whole / "spares")
    before = set(whole.glob("index/vectors/**/*"))
    monkeypatch.setitem(sys.modules, "lancedb", None)
    with pytest.raises(ImportError):
        drivecap("index", "--library", whole)
    assert set(whole.glob("index/vectors/**/*")) == before


def test_captions_that_are_lost_with_their_spare_are_named_until_a_run(
    finished, sample_folder, tiny, tmp_path, caplog
):
    root = shutil.copytree(finished, tmp_path / "copy")
    for path in list(root.glob("*/captions.parquet")):
        path.unlink()
    assert drivecap("index", "--library", root, "--params", tiny).exit_code == 0
    assert "Some captions of" in caplog.text and "`drivecap run PATH` restores them" in caplog.text
    assert drivecap("run", "--pipeline", "captioning", "--library", root, "--params", tiny).exit_code == 0
    pd.testing.assert_frame_equal(read(root, "captions"), read(finished, "captions"))


def test_a_users_own_files_in_the_library_are_left_alone(whole, index):
    (mine := whole / "03_primary/mine.json").write_text("not JSON")
    index()
    assert mine.read_text() == "not JSON"


def test_footage_that_was_tracked_without_a_library_is_not_tracked_again(index, library, detector, tmp_path):
    video = write_road(tmp_path / "a.mp4", 6, red=(1, 4))
    assert drivecap("tracks", video, "--out", tmp_path / "tracks.csv").exit_code == 0
    detector.seen = 0
    index(video)
    assert detector.seen == 0 and search(library.root, "a red car")


@pytest.mark.parametrize("damage", [delete, truncate])
def test_a_runs_frames_and_captions_come_back(finished, tiny, tmp_path, damage):
    root = shutil.copytree(finished, tmp_path / "copy")
    frame = min(root.glob("03_primary/frames/*/*/*.jpg"))
    content = frame.read_bytes()
    for path in (frame, root / "04_feature/captions.parquet", root / "03_primary/clips.parquet"):
        damage(path)
    assert drivecap("index", "--library", root, "--params", tiny).exit_code == 0
    assert frame.read_bytes() == content
    pd.testing.assert_frame_equal(read(root, "captions"), read(finished, "captions"))


def test_a_run_makes_damaged_answers_features_and_weights_again(finished, sample_folder, tiny, tmp_path):
    root = shutil.copytree(finished, tmp_path / "copy")
    patterns = (
        "04_feature/answers/*/*.json",
        "04_feature/texts/*/*",
        "06_models/rules-*/weights.safetensors",
    )
    for path in (*(min(root.glob(each)) for each in patterns), *root.glob("04_feature/captions/*/*.parquet")):
        truncate(path)
    assert drivecap("run", sample_folder, "--library", root, "--params", tiny).exit_code == 0
    assert read(root, "captions")["text"].tolist() == read(finished, "captions")["text"].tolist()
    assert all(repair.is_whole(root / path) for path in read(root, "checkpoints")["path"])
