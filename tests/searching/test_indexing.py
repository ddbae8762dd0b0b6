import shutil

import numpy as np
import pandas as pd
import pytest

from drivecap.searching.engine import Searcher
from drivecap.searching.index import embedding, vectors
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.typical import unit
from drivecap.searching.results import Search
from drivecap.sources.decoding.footage import VideoFile
from tests.running import drivecap, search
from tests.videos import COLORS, road, write_road, write_video


@pytest.fixture
def index(library, colors):
    return lambda *arguments: drivecap("index", *arguments, "--library", library.root)


def first(library, text, *options):
    best = search(library.root, text, *options)[0]
    return best["source"], best["start_s"], best["end_s"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"a.{suffix}", {}) for suffix in ("mp4", "mkv", "avi", "mov", "ts", "h264")),
        ("turned.mp4", {"rotation": 90}),
        ("variable.mkv", {"times_ms": [*range(0, 12_000, 500), *range(12_000, 20_000, 40)]}),
        ("=1+1 'é' \"<b>%s ${x}.MP4", {}),
    ],
)
def test_every_kind_of_file_is_found_at_the_right_time(name, options, index, library, tmp_path):
    options = {"times_ms": range(0, 20_000, 100)} | options
    assert index(write_video(tmp_path / name, draw=road(red=(3, 5), blue=(14, 16)), **options)).exit_code == 0
    assert first(library, "a blue car") == (name, 14, 16)


def test_sources_come_change_and_go_without_redoing_the_rest(index, library, colors, tmp_path):
    red, blue = write_road(tmp_path / "in/a.mp4", red=(3, 5)), write_road(tmp_path / "in/b.mp4", blue=(3, 5))
    index(red)
    for_one = colors.seen
    index(tmp_path / "in")
    index()
    assert for_one < colors.seen < 2.5 * for_one
    assert first(library, "blue") == ("b.mp4", 3, 5)

    write_road(blue, blue=(9, 11))
    colors.seen = 0
    index()
    assert 0.5 * for_one < colors.seen < 2 * for_one
    assert first(library, "blue") == ("b.mp4", 9, 11)

    blue.unlink()
    assert index().exit_code == 0
    assert {moment["source"] for moment in search(library.root, "blue", "--similar")} == {"a.mp4"}
    assert "holds 0 sources" in index("--remove", red).stdout
    assert red.exists()
    with IndexDatabase(library)() as sql:
        assert sql.execute("SELECT count(*) FROM thumbnails").fetchone()[0] == 0
        (key,) = sql.execute("SELECT key FROM models").fetchone()
    assert vectors.VectorTable(IndexDatabase(library), key).table.count_rows() == 0


def test_a_truncated_file_and_a_non_video_cost_only_themselves(index, library, tmp_path):
    good = write_road(tmp_path / "in/good.mp4", red=(3, 5))
    (tmp_path / "in/cut.mp4").write_bytes(good.read_bytes()[:2000])
    (tmp_path / "in/notes.avi").write_text("not a video")
    result = index(tmp_path / "in")
    assert result.exit_code == 1
    assert "cut.mp4: it is" in result.stderr and "notes.avi: it is not a readable video" in result.stderr
    assert first(library, "red") == ("good.mp4", 3, 5)


def test_an_interrupted_source_is_never_half_searchable(index, library, monkeypatch, tmp_path):
    index(write_road(tmp_path / "a.mp4", red=(3, 5)))
    add = vectors.VectorTable.add
    with monkeypatch.context() as patch:
        patch.setattr(vectors.VectorTable, "add", lambda *values: (add(*values), signal_interrupt()))
        assert index(write_road(tmp_path / "b.mp4", blue=(6, 8))).exit_code == 1
    assert {moment["source"] for moment in search(library.root, "blue", "--similar")} == {"a.mp4"}
    assert index(tmp_path / "b.mp4").exit_code == 0
    assert first(library, "blue") == ("b.mp4", 6, 8)


def test_a_long_video_goes_on_where_it_was_interrupted(index, library, colors, monkeypatch, tmp_path):
    video, pictures = write_road(tmp_path / "a.mp4", 60, red=(11, 14), blue=(48, 50)), colors.pictures
    monkeypatch.setattr(embedding, "_PICTURES_PER_PART", 5)
    drivecap("index", video, "--library", tmp_path / "undisturbed")
    needed, colors.seen = colors.seen, 0
    with monkeypatch.context() as patch:
        patch.setattr(
            colors, "pictures", lambda p: signal_interrupt() if colors.seen > needed / 2 else pictures(p)
        )
        assert index(video).exit_code == 1
    assert index(video).exit_code == 0
    assert colors.seen < 1.3 * needed
    assert search(library.root, "blue") == search(tmp_path / "undisturbed", "blue")
    assert not list((library.root / "index" / "pending").iterdir())


def test_search_works_while_a_source_is_being_added(index, library, monkeypatch, tmp_path):
    index(write_road(tmp_path / "a.mp4", red=(3, 5)))
    add, found = vectors.VectorTable.add, []

    def add_and_search(*values):
        add(*values)
        found.append({moment.source for moment in Searcher(library, "siglip2").search(Search("red"), 10)})

    monkeypatch.setattr(vectors.VectorTable, "add", add_and_search)
    assert index(write_road(tmp_path / "b.mp4", red=(6, 8))).exit_code == 0
    assert found == [{"a.mp4"}]


def signal_interrupt():
    raise KeyboardInterrupt


def test_a_source_stays_searchable_if_embedding_it_again_fails(index, library, colors, monkeypatch, tmp_path):
    index(write_road(tmp_path / "a.mp4", red=(3, 5)))
    with monkeypatch.context() as patch:
        patch.setattr(colors, "pictures", lambda _: 1 / 0)
        assert index("--params", "index.regions=none").exit_code == 1
    assert first(library, "red") == ("a.mp4", 3, 5)


def test_busy_footage_is_decoded_once(index, library, monkeypatch, tmp_path):
    asked, frames = [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda *given: asked.append(len(given[1])) or frames(*given))
    assert index(write_road(tmp_path / "a.mp4", 50, red=(0, 8), blue=(40, 50))).exit_code == 0
    # The short calls tell whether it is busy, and how large its pictures are.
    assert [count for count in asked if count > 2] == [501]
    assert first(library, "blue")[1] >= 40


def test_a_search_looks_at_the_parts_of_its_best_frames_once(index, library, colors, tmp_path):
    def draw(time_s):
        picture = road()(time_s)
        picture[4:20, 104:124] = COLORS["green"]
        return picture

    index(write_video(tmp_path / "a.mp4", draw=draw))
    colors.seen = 0
    for _ in range(2):
        assert search(library.root, "green")[0]["box"] == [0.6, 0, 1, 0.4]
        assert colors.seen == 13
    next((library.root / "index" / "close_ups").rglob("*.npy")).write_bytes(b"damaged")
    assert search(library.root, "green")[0]["box"] == [0.6, 0, 1, 0.4]
    index("--remove", tmp_path / "a.mp4")
    assert not list((library.root / "index" / "close_ups").iterdir())


def test_two_encoders_never_share_vectors(index, library, tmp_path):
    index(write_road(tmp_path / "a.mp4", red=(3, 5)))
    index(write_road(tmp_path / "b.mp4", red=(6, 8)), "--encoder", "clip")
    assert {m["source"] for m in search(library.root, "red")} == {"a.mp4"}
    assert {m["source"] for m in search(library.root, "red", "--encoder", "clip")} == {"b.mp4"}
    assert "its pictures are not indexed" in drivecap("search", "red", "--library", library.root).stderr
    refusal = drivecap("search", "red", "--encoder", "blip", "--library", library.root)
    assert "Nothing is indexed with 'blip'" in refusal.stderr


def test_a_moved_library_still_finds_what_lies_in_it(index, library, tmp_path):
    index(write_road(library.root / "01_raw" / "uploads" / "a.mp4", red=(3, 5)))
    moved = shutil.move(library.root, tmp_path / "moved")
    assert search(moved, "red")[0]["path"] == str(tmp_path / "moved" / "01_raw" / "uploads" / "a.mp4")


def test_a_large_table_gets_an_approximate_index_whose_recall_is_measured(library, monkeypatch):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 1000)
    rng, space = (
        np.random.default_rng(0),
        vectors.VectorTable.start(IndexDatabase(library), "key", "name", {}),
    )
    stored, queries = unit(rng.standard_normal((4000, 32))), unit(rng.standard_normal((60, 32)))
    for source, rows in enumerate(np.split(np.arange(4000), 4)):
        with space.replacing(str(source), "") as entry:
            space.add(
                entry, pd.DataFrame({"region": 0, "time_s": rows, "start_s": 0, "end_s": 1}), stored[rows]
            )
    space.tidy(queries[:24])
    assert "vector" in [column for each in space.table.list_indices() for column in each.columns]
    found = [
        np.isin(np.argsort(-stored @ q)[:10], space.nearest(q, 20)["time_s"]).mean() for q in queries[24:]
    ]
    assert np.mean(found) > 0.93
    assert set(space.nearest(queries[0], 30, ["2"])["recording_id"]) == {"2"}
