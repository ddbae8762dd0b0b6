"""Commands, pipelines, the app and the report all read the same rows."""

import shutil
from dataclasses import replace

import pandas as pd
import pytest

import drivecap as api
from drivecap.library import stages
from drivecap.maneuvers import Drive
from tests.logs import write_monday
from tests.reviewing import Reviewer
from tests.running import drivecap, read, search, stored_work

LOG = "synthetic-0-0000"
RULE = """
from drivecap.maneuvers import Event, Kind, finds

@finds(Kind("near_miss", needs=["lanes"], wording="the ego car has a close shave"))
def near_miss(drive):
    yield Event("near_miss", 2.0)
"""


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def ok(*arguments):
    result = drivecap(*arguments)
    assert result.exit_code == 0, result.output
    return result


def told_of_cut_in(library, tiny, tmp_path):
    """Where the first log's cut-in is still spoken of."""
    ok("export", "--source", LOG, "--out", tmp_path / "e.csv", "--library", library)
    ok(
        "run",
        "--pipeline",
        "evaluation",
        "--library",
        library,
        "--params",
        f"{tiny},evaluation.report_clips=1",
    )
    texts = {
        "search": str(search(library, "bus cuts in", "--source", LOG)),
        "export": (tmp_path / "e.csv").read_text(),
        "report": (library / "08_reporting/report.html").read_text().partition('id="clips"')[2],
    }
    return {
        name for name, text in texts.items() if "bus cuts in from the left" in text or "caption has" in text
    }


def test_a_run_detects_each_log_once_and_indexing_does_not(library, colors, tmp_path, monkeypatch):
    calls, log = [], write_monday(tmp_path / "monday")
    start = Drive.__init__
    monkeypatch.setattr(Drive, "__init__", lambda *given, **named: calls.append(1) or start(*given, **named))
    ok("run", log, "--pipeline", "detection", "--pipeline", "indexing", "--library", library.root)
    ok("index", "--library", library.root)
    assert len(calls) == 1


def test_the_tables_cover_every_source_and_a_run_scores_only_its_own(copy, finished, tiny, tmp_path):
    ok("index", write_monday(tmp_path / "monday"), "--library", copy, "--params", tiny)
    ok("detect", tmp_path / "monday", "--out", tmp_path / "e.parquet")
    detected, stored = (
        pd.read_parquet(tmp_path / "e.parquet"),
        read(copy, "events").query("log_id == 'monday'"),
    )
    pd.testing.assert_frame_equal(stored[list(detected)].reset_index(drop=True), detected)

    ok("run", write_monday(tmp_path / "tuesday", end_s=13), "--library", copy, "--params", tiny)
    for name in ("logs", "events", "clips", "captions"):
        assert set(read(copy, name)["log_id"]) >= {"tuesday", *read(finished, name)["log_id"]}
    assert set(read(copy, "examples")["log_id"]) == {"tuesday"}
    assert LOG not in (copy / "08_reporting/report.html").read_text()
    assert set(api.open_library(copy).tracks()["log_id"]) == set(read(copy, "logs")["log_id"])


def test_the_index_is_made_again_from_the_tables_with_its_captions(copy, finished, tiny):
    shutil.rmtree(copy / "index")
    ok("index", "--library", copy, "--params", tiny)
    assert search(copy, "cuts out to the left") == search(finished, "cuts out to the left")


def test_new_settings_take_the_captions_of_lost_events_with_them(copy, tiny, tmp_path):
    assert told_of_cut_in(copy, tiny, tmp_path) == {"search", "export", "report"}
    ok("index", "--library", copy, "--params", f"{tiny},detection.range_m=5")
    assert not told_of_cut_in(copy, tiny, tmp_path)
    assert LOG not in set(read(copy, "captions")["log_id"])
    moments = search(copy, '"changes lanes"', "--similar")
    assert any(why.startswith("The caption has") for moment in moments for why in moment["why"])


def test_captions_return_with_their_events_and_are_current_again(copy, finished, tiny, tmp_path):
    ok("index", "--library", copy, "--params", f"{tiny},detection.range_m=5")
    assert 0 < len(read(copy, "captions")) < len(read(finished, "captions"))
    assert drivecap("run", "--pipeline", "finetuning", "--library", copy, "--params", tiny).exit_code == 1
    # They wait through a change of the library's sources too.
    ok("index", write_monday(tmp_path / "monday"), "--library", copy, "--params", tiny)
    ok("index", "--library", copy, "--params", f"{tiny},detection.range_m=50")
    ok("run", "--pipeline", "evaluation", "--library", copy, "--params", tiny)
    for name in ("captions", "facts", "retrieval_scores"):
        pd.testing.assert_frame_equal(read(copy, name), read(finished, name))
    assert search(copy, "cuts out to the left") == search(finished, "cuts out to the left")


def test_a_rejection_hides_the_captions_that_tell_of_it_until_it_is_undone(copy, tiny, tmp_path):
    reviewer = Reviewer(copy)
    (event,) = reviewer.judge(LOG, "cut_in", "rejected").json()
    assert not told_of_cut_in(copy, tiny, tmp_path)
    # The event lies outside this stretch, and inside its clip.
    assert search(copy, "--source", LOG, "--to", 1)[0]["caption"] == ""
    reviewer.client.delete(f"{reviewer.address(LOG)}/labels/{event['label_id']}")
    assert told_of_cut_in(copy, tiny, tmp_path) == {"search", "export", "report"}


def test_captioning_again_leaves_a_rejected_event_out(copy, tiny):
    Reviewer(copy).judge(LOG, "cut_in", "rejected")
    ok(
        "run",
        "--pipeline",
        "captioning",
        "--library",
        copy,
        "--params",
        f"{tiny},captioning.variants=[rules]",
    )
    assert search(copy, "--source", LOG)[0]["caption"].startswith("The ego car drives at about")


def test_a_bare_index_keeps_the_settings_that_a_run_chose(library, index, tmp_path):
    log = write_monday(tmp_path / "logs/monday")
    ok(
        "run",
        log,
        "--pipeline",
        "detection",
        "--pipeline",
        "indexing",
        "--library",
        library.root,
        "--params",
        "detection.range_m=10",
    )
    write_monday(tmp_path / "logs/tuesday", end_s=13)
    for paths in ([], [log.parent]):
        index(*paths)
        assert [moment["source"] for moment in search(library.root, "--kind", "cut_in")] == ["tuesday"] * len(
            paths
        )
    write_monday(log, end_s=14)
    index()
    assert len(search(library.root, "--kind", "cut_in")) == 1
    index("--params", "detection.range_m=50")
    assert len(search(library.root, "--kind", "cut_in")) == 2


def test_a_bare_index_keeps_the_camera_and_the_regions(index, colors, sample_folder, tmp_path):
    log = shutil.copytree(sample_folder / "train" / LOG, tmp_path / "log")
    (log / "sensors/cameras/ring_front_center").rename(log / "sensors/cameras/ring_rear_left")
    index(log, "--params", "clips.camera=ring_rear_left,index.regions=all")
    colors.seen = 0
    index()
    assert colors.seen == 0


def test_a_users_kind_is_stored_with_its_wording_and_where_it_is_unknown(
    library, index, reviewer, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stored_rule.py").write_text(RULE)
    write_monday(tmp_path / "logs/monday")
    (write_monday(tmp_path / "logs/no map") / "lanes.geojson").unlink()
    index(tmp_path / "logs", "--params", "detection.rules=stored_rule:near_miss")
    assert "near_miss" in reviewer.client.get(reviewer.address("no map")).json()["unknown_kinds"]
    assert search(library.root, "the ego car has a close shave")[0]["why"] == [
        "Detected: The ego car has a close shave."
    ]


def test_events_from_another_viewpoint_are_kept_apart(library, tmp_path):
    ok(
        "run",
        write_monday(tmp_path / "monday"),
        "--pipeline",
        "detection",
        "--library",
        library.root,
        "--params",
        "detection.viewpoint=007",
    )
    assert list(read(library.root, "viewpoint_events")["kind"]) == ["lane_change"]
    assert search(library.root, "--kind", "lane_change") == []
    assert list(read(library.root, "events")["kind"]) == ["cut_in"]


def test_indexing_refuses_logs_that_were_never_detected_in(library, tmp_path):
    pipelines = ["--pipeline", "preprocessing", "--pipeline", "indexing"]
    result = drivecap("run", write_monday(tmp_path / "monday"), *pipelines, "--library", library.root)
    assert result.exit_code == 1 and "no current results of detection" in result.stderr


def test_a_new_version_of_one_stage_redoes_only_that_stage(copy, sample_folder, tiny, monkeypatch):
    monkeypatch.setattr(stages, "EVENTS", replace(stages.EVENTS, version="9"))
    monkeypatch.setattr(api, "__version__", "9")
    before = stored_work(copy)
    ok("run", sample_folder, "--library", copy, "--params", tiny)
    assert {path.relative_to(copy).parts[1] for path, _ in stored_work(copy).items() - before.items()} == {
        "events"
    }


def test_a_copy_that_is_changed_keeps_the_chosen_settings(library, index, tmp_path):
    shutil.copytree(write_monday(tmp_path / "logs/monday"), tmp_path / "logs/twin")
    index(tmp_path / "logs", "--params", "detection.range_m=5")
    write_monday(tmp_path / "logs/twin", end_s=14)
    index()
    assert len(read(library.root, "logs")) == 2 and read(library.root, "events").empty


def test_a_later_pipeline_refuses_a_log_that_has_changed_meanwhile(library, tiny, tmp_path):
    log, options = write_monday(tmp_path / "monday"), ["--library", library.root, "--params", tiny]
    ok("run", log, "--pipeline", "preprocessing", "--pipeline", "detection", *options)
    write_monday(log, track_id="other")
    result = drivecap("run", "--pipeline", "captioning", *options)
    assert result.exit_code == 1 and "has changed" in result.stderr and read(library.root, "captions").empty
