import pytest
from PIL import Image

from drivecap.searching.engine import Searcher
from drivecap.searching.results import Example, Search
from tests.running import drivecap, search
from tests.videos import road, write_road


@pytest.fixture
def mixed(library, colors, sample_folder, tmp_path):
    write_road(tmp_path / "in/a.mp4", 30, red=(3, 5), blue=(12, 14), green=(22, 26))
    write_road(tmp_path / "in/b.mp4", blue=(6, 8))
    assert drivecap("index", tmp_path / "in", sample_folder, "--library", library.root).exit_code == 0
    return library.root


def spans(moments):
    return [(moment["source"], moment["start_s"], moment["end_s"]) for moment in moments]


def events_of(moment):
    return [(event["kind"], event["side"]) for event in moment["events"]]


def test_neighboring_frames_are_one_moment_that_says_why_it_matched(mixed):
    moments = search(mixed, "green", "--source", "*.MP4")
    assert spans(moments)[0] == ("a.mp4", 22, 26)
    assert list(moments[0])[:6] == ["source", "start_s", "end_s", "score", "caption", "events"]
    assert moments[0]["why"][0].startswith("Looks like it") and moments[0]["box"][3] > 0.8
    assert [m["score"] for m in moments] == sorted((m["score"] for m in moments), reverse=True)
    assert not any(
        source == "a.mp4" and start_s < 26 and end_s > 22 for source, start_s, end_s in spans(moments)[1:]
    )


def test_an_event_is_found_where_pixels_cannot_and_beats_them(mixed):
    best = search(mixed, "a vehicle cuts in from the right")[0]
    assert events_of(best) == [("cut_in", "right")]
    assert best["why"][0].startswith("Detected: A ")
    assert best["start_s"] < best["events"][0]["time_s"] < best["end_s"]


def test_what_no_picture_looks_like_finds_nothing_but_near_misses_on_request(mixed):
    assert search(mixed, "a giraffe") == []
    assert {moment["match"] for moment in search(mixed, "a giraffe", "--similar")} == {"similar"}
    assert search(mixed, "green", "-k", 1) == search(mixed, "green", "-k", 500)[:1]


def test_a_road_user_is_judged_on_its_own_crop(mixed):
    (moment,) = search(mixed, "a green bus", "--source", "*.mp4")
    assert (moment["source"], moment["track_ids"], moment["box"] is None) == ("a.mp4", ["3"], False)
    assert [
        moment["track_ids"]
        for moment in search(mixed, "a red bus", "--source", "*.mp4")
        if moment["track_ids"]
    ] == []


def test_filters(mixed):
    assert {events_of(m)[0] for m in search(mixed, "--kind", "Cut-In")} == {
        ("cut_in", "left"),
        ("cut_in", "right"),
    }
    assert [events_of(m) for m in search(mixed, "--kind", "cut_out", "--side", "left")] == [
        [("cut_out", "left")]
    ]
    events = [moment["events"][0] for moment in search(mixed, "any event")]
    assert sorted(event["kind"] for event in events) == [
        *sorted(["cut_in", "cut_out", "lane_change"] * 2),
        "tailgating",
    ]
    for option, keeps in (
        (("--category", "bus"), lambda e: e["category"] == "BUS"),
        (("--max-distance", 24), lambda e: e["track_id"] != "ego" and e["distance_m"] <= 24),
        (("--min-speed", 14), lambda e: e["ego_speed_mps"] >= 14),
        (("--max-speed", 14), lambda e: e["ego_speed_mps"] <= 14),
    ):
        kept = [moment["events"][0] for moment in search(mixed, "any event", *option)]
        assert kept == list(filter(keeps, events)) and 0 < len(kept) < 6
    assert spans(search(mixed, "blue", "--from", 10, "--to", 13))[0] == ("a.mp4", 12, 13)


def test_searching_by_pictures_and_for_more_like_a_moment(mixed, library, tmp_path):
    for number, time_s in enumerate((0.2, 0.7)):
        Image.fromarray(road(green=(0, 1))(time_s)).save(tmp_path / f"{number}.png")
    assert spans(search(mixed, "--image", tmp_path / "0.png", "--image", tmp_path / "1.png"))[0] == (
        "a.mp4",
        22,
        26,
    )
    searcher = Searcher(library, "siglip")
    ids = {recording.log_id: recording.id for recording in searcher.store.recordings().values()}
    best = searcher.search(Search(like=[Example(ids["b.mp4"], 6, 8)]))[0]
    assert (best.source, best.start_s, best.end_s) == ("a.mp4", 12, 14)


@pytest.mark.parametrize("text", ['"; DROP TABLE entries; --', "NEAR(a b) OR * ^'", "<script>=A+B", "é 中"])
def test_a_query_stays_text(mixed, text):
    assert spans(search(mixed, f"green {text}", "--source", "a.mp4"))[0] == ("a.mp4", 22, 26)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give words to search for"),
        (["x" * 1001], "1,000 characters at most"),
        (["--kind", "cutin'"], "is not a kind of event"),
        (["--category", "tram"], "is not a kind of road user"),
        (["--source", "c.mp4"], "no source named 'c.mp4'"),
        (["--from", "9", "--to", "2"], "the time runs backwards, from 9 to 2 s"),
        (["--image", __file__], "is not a readable picture"),
    ],
)
def test_a_mistake_gets_one_sentence(arguments, cause, library, colors, tmp_path):
    drivecap("index", write_road(tmp_path / "a.mp4", 2), "--library", library.root)
    result = drivecap("search", *arguments, "--library", library.root)
    assert result.exit_code == 1
    assert cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_query_is_read_with_the_words_of_a_library(library, colors, tmp_path):
    drivecap("index", write_road(tmp_path / "a.mp4", 2), "--library", library.root)
    assert drivecap("query", "a bus", "--library", library.root).stdout == "A bus.\n"


def test_a_missing_library_is_not_made_by_a_search(tmp_path):
    assert "There is no library at" in drivecap("search", "bus", "--library", tmp_path / "typo").stderr
    assert not (tmp_path / "typo").exists()
