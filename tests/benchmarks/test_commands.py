"""Each benchmark at tiny size. These check what is measured, never how fast it is."""

import pytest
from PIL import Image

import drivecap as api
from benchmarks.query import QUERIES
from benchmarks.reranking import benchmark_reranking
from drivecap.geolocalization.features import PlaceFeatures
from drivecap.parameters import Setup, place_questions
from tests.running import run_benchmark, tiny_params
from tests.videos import write_road


def test_coarse_data_counts_the_events_that_each_change_keeps(sample_folder):
    log = sample_folder / "train" / "synthetic-0-0000"
    lines = run_benchmark("coarse", log).stdout.splitlines()[1:]
    counts = {
        name.strip(): tuple(map(int, rest)) for name, *rest in (line.rsplit(maxsplit=3) for line in lines)
    }
    assert counts["none"] == counts["2 Hz"] == (len(api.detect(log)), 0, 0) and len(counts) == 6


def test_busy_indexing_is_timed_beside_another_installation(library, tiny, tiny_perception, tmp_path):
    other = tmp_path / "other drivecap"
    other.write_text(f'#!/bin/sh\necho "$@" > "{tmp_path}/given"\n')
    other.chmod(0o755)
    video = write_road(tmp_path / "a.mp4", 2, red=(0, 2))
    options = ["--library", library.root, "--params", f"{tiny},{tiny_perception}", "--against", other]
    result = run_benchmark("indexing", video, *options)
    methods = [line.rsplit(maxsplit=4)[0].strip() for line in result.stdout.splitlines()[-3:]]
    assert methods == ["decoding", "the other installation", "drivecap"], result.output
    assert (tmp_path / "given").read_text().startswith(f"index {video} --library")
    assert "needs the PATH" in run_benchmark("indexing", *options).stderr


def figures(library, *arguments):
    result = run_benchmark(*arguments, "--library", library.root)
    assert result.exit_code == 0 and "%|" not in result.stderr, result.output
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines()[2:])}


def test_indexing_and_lookup(library, colors):
    assert figures(library, "indexing", "--minutes", 0.5)["queries"] == 2
    assert figures(library, "lookup", "--vectors", 2000)["recall_at_10"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        (["captioning", "--logs", 1], ["unmarked", "marked"]),
        (["training", "--steps", 1], ["plain", "blocks,", "cached"]),
        (["motion", "--train-logs", 2, "--test-worlds", 1, "--library", "study"], ["matched"] * 3),
    ],
)
def test_the_model_benchmarks_print_a_row_for_each_contestant(
    arguments, rows, tiny_encoder, tiny_vlm, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    result = run_benchmark(*arguments, "--params", tiny_params(tiny_encoder, tiny_vlm))
    assert [line.split()[0] for line in result.stdout.splitlines()[1:]] == rows


def test_detection_reports_each_log_and_the_mean(sample_folder):
    result = run_benchmark("detection", sample_folder / "train", "--logs", 2, "--repeats", 1)
    header, *rows = result.stdout.splitlines()
    assert header.split() == ["log", "files_ms", "scene_ms", "rules_ms", "total_ms", "ratio"]
    assert [row.split()[0] for row in rows] == ["synthetic-0-0000", "synthetic-0-0001", "mean"]
    _, scene_ms, rules_ms, total_ms, _ = map(float, rows[-1].split()[1:])
    assert total_ms == pytest.approx(scene_ms + rules_ms, abs=0.2)


def test_describing_at_once_agrees_with_itself(library, tiny, tmp_path):
    Image.new("RGB", (40, 41), "magenta").save(tmp_path / "street.png")
    (tmp_path / "questions.yml").write_text("""
- {ask: "Any trees?", options: [yes, no], says: "Trees: {}."}
- {ask: "Roof?", options: [flat, pitched, none], says: "{} roofs."}
""")
    params = f"{tiny},geolocalization.questions={tmp_path / 'questions.yml'}"
    assert (
        figures(library, "describing", tmp_path / "street.png", "--params", params)["same_in_two_runs"] == 2
    )


def test_with_real_minilm_descriptions_tell_look_alikes_apart_and_shuffled_ones_do_not(library):
    parameters = Setup.load("base", {}, None).parameters
    settings = parameters.geolocalization
    features = PlaceFeatures(library, settings, parameters.models, place_questions(settings), None)
    recall = {(row["descriptions"], row["stage"]): row["value"] for row in benchmark_reranking(features, 160)}
    assert len(features.questions) == 30
    assert recall["true", "default"] >= recall["true", "first_stage"] + 0.1
    assert recall["shuffled", "reranked"] < recall["shuffled", "first_stage"] + 0.1
    assert recall["shuffled", "default"] == recall["shuffled", "first_stage"]


def test_a_long_drive_is_detected_in_a_process_of_its_own():
    result = run_benchmark("long-drive", "--minutes", 1, "--lanes", 1000, "--tracks-per-s", 1)
    row = dict(zip(*map(str.split, result.stdout.splitlines()), strict=True))
    assert list(row) == ["minutes", "track_rows", "events", "cpu_s", "cpu_ratio", "peak_mb"]
    assert 3000 < int(row["track_rows"]) < 9000 and int(row["events"]) > 0


def test_each_copy_of_a_log_adds_its_matches(sample_folder):
    result = run_benchmark("query", sample_folder / "train" / "synthetic-0-0000", "--logs", 1, "--logs", 3)
    rows = [line.rsplit(maxsplit=5) for line in result.stdout.splitlines()[1:]]
    matches = [int(row[1]) for row in rows]
    assert len(matches) == 2 * len(QUERIES) and any(matches)
    assert matches[len(QUERIES) :] == [3 * count for count in matches[: len(QUERIES)]]


def test_perception_scores_the_sets_that_are_there(tmp_path):
    assert "holds none of the sets" in run_benchmark("perception", tmp_path).stderr
    write_road(tmp_path / "jaad" / "JAAD_clips" / "empty_road.mp4", 2)
    (tmp_path / "jaad" / "annotations").mkdir()
    (tmp_path / "jaad" / "annotations" / "empty_road.xml").write_text("<annotations/>")
    result = run_benchmark("perception", tmp_path, "--part", "crossings")
    assert result.stdout.splitlines()[-1].split() == ["development", "empty_road", "none", "none", "True"]
