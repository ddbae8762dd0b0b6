import shutil

import pytest

from drivecap.errors import InputError
from drivecap.library import notes
from drivecap.library.contents import contents_of
from drivecap.library.store import Store
from drivecap.searching import moments
from tests.running import drivecap, read, search
from tests.videos import write_road


@pytest.fixture
def logs(sample_folder, library, colors, tmp_path):
    folder = shutil.copytree(sample_folder / "train", tmp_path / "logs")
    assert drivecap("index", folder, "--library", library.root).exit_code == 0
    return folder


def judge(library, kind, verdict, **changes):
    (moment,) = search(library.root, "--kind", kind)
    fields = {name: moment["events"][0][name] for name in ("kind", "side", "track_id", "time_s")}
    notes.add_label(Store(library), moment["source_id"], notes.Label(verdict=verdict, **fields | changes))
    return moment


def test_labels_change_search_and_survive_new_settings_a_new_index_and_a_move(logs, library, tmp_path):
    moment = judge(library, "cut_in", "rejected")
    added = notes.Label(verdict="accepted", kind="hard_braking", time_s=1.0)
    notes.add_label(Store(library), moment["source_id"], added)
    notes.save_moment(Store(library), "Mine", moment["source_id"], 1, 4)
    shutil.rmtree(library.root / "index")
    moved = shutil.move(logs, tmp_path / "elsewhere")
    drivecap("index", moved, "--library", library.root, "--params", "detection.tracking.smoothing_s=0.6")
    assert search(library.root, "--kind", "cut_in") == []
    best = search(library.root, "hard braking")[0]
    assert (best["source"], best["why"][0]) == (moment["source"], "Labelled: The ego car brakes hard.")
    (saved,) = moments.collection(contents_of(Store(library)), "Mine")
    assert (saved.source, saved.start_s, saved.end_s) == (moment["source"], 1, 4)


def test_labels_feed_the_evaluation_pipeline(logs, library):
    judge(library, "cut_out", "accepted", time_s=0.5)
    judge(library, "lane_change", "accepted")
    judge(library, "cut_in", "rejected")
    pipelines = ["--pipeline", "detection", "--pipeline", "evaluation"]
    assert drivecap("run", logs, "--library", library.root, *pipelines).exit_code == 0
    scores = read(library.root, "review_scores").set_index("kind")[["found", "false", "missed"]]
    assert scores.T.to_dict("list") == {"cut_in": [0, 1, 0], "cut_out": [0, 0, 1], "lane_change": [1, 0, 0]}
    assert "Against the labels from the app" in (library.root / "08_reporting" / "report.html").read_text()
    assert len(notes.read_notes(Store(library)).labels) == 3


def test_adding_an_event_does_not_undo_a_rejection(logs, library):
    judge(library, "cut_in", "rejected")
    (moment,) = search(library.root, "--source", "synthetic-0-0000")
    time_s = notes.read_notes(Store(library)).labels["time_s"][0]
    notes.add_label(
        Store(library), moment["source_id"], notes.Label(verdict="accepted", kind="cut_in", time_s=time_s)
    )
    assert [event["detected"] for event in search(library.root, "--kind", "cut_in")[0]["events"]] == [False]


def test_notes_follow_a_copy_and_not_other_footage_at_the_same_path(library, colors, tmp_path):
    video = write_road(tmp_path / "a" / "cam.mp4", red=(3, 5))
    drivecap("index", video, "--library", library.root)
    label = notes.Label(verdict="accepted", kind="turn", time_s=4)
    notes.add_label(Store(library), search(library.root, "red")[0]["source_id"], label)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    write_road(video, blue=(3, 5))
    drivecap("index", tmp_path / "a", tmp_path / "b", "--library", library.root)
    assert [moment["source"] for moment in search(library.root, "--kind", "turn")] == ["b/cam.mp4"]


def test_a_label_past_the_end_is_refused(logs, library):
    with pytest.raises(InputError, match=r"ends at 10\.0 s"):
        judge(library, "cut_in", "accepted", time_s=11)
