import shutil
from pathlib import Path

import mlflow
import nbformat
import pytest
from nbclient import NotebookClient

from drivecap.library.folder import Library
from tests.endpoint import KEY
from tests.running import drivecap, read, search, stored_work
from tests.videos import write_road

PROJECT = Path(__file__).resolve().parents[2]
VARIANTS = {"rules", "vlm_only", "default", "enriched", "checked", "concise"}


def test_every_clip_has_every_caption_and_every_variant_a_scored_model(finished):
    captions = read(finished, "captions")
    assert set(captions["variant"]) == VARIANTS
    assert set(captions["variant"].value_counts()) == {len(read(finished, "clips"))} == {7}
    assert set(captions.loc[captions["variant"] == "checked", "verdict"]) == {"passed"}
    assert set(read(finished, "retrieval_scores")["model"]) == {"zero-shot", *VARIANTS}
    assert set(read(finished, "detection_scores")["f1"]) == {1.0}


def test_the_report_stands_alone_and_says_that_the_sample_is_synthetic(finished):
    page = (finished / "08_reporting" / "report.html").read_text()
    assert "7 of the logs are <b>synthetic</b>" in page
    assert page.count("<img ") == page.count('<img src="data:') > 28
    assert "http://" not in page and "https://" not in page


def test_default_and_enriched_sit_side_by_side_in_mlflow(finished):
    client = mlflow.MlflowClient(Library(finished).tracking_uri)
    experiment = client.get_experiment_by_name("drivecap").experiment_id
    runs = {run.info.run_name: run for run in client.search_runs([experiment])}
    default, enriched = runs["default"], runs["enriched"]
    assert default.data.metrics.keys() == enriched.data.metrics.keys()
    assert {"loss", "common/text_to_video/recall_at_1"} <= default.data.metrics.keys()
    assert (enriched.data.params["captions"], enriched.data.params["epochs"]) == ("enriched", "2")
    assert [metric.step for metric in client.get_metric_history(default.info.run_id, "loss")] == [1, 2]
    assert [file.path for file in client.list_artifacts(default.info.run_id)] == ["weights.safetensors"]


def test_a_second_run_recomputes_nothing_even_after_a_move(finished, sample_folder, tiny, tmp_path):
    library = shutil.copytree(finished, tmp_path / "moved")
    before = stored_work(library)
    assert drivecap("run", sample_folder, "--library", library, "--params", tiny).exit_code == 0
    assert stored_work(library) == before
    assert len(before) > 100


def test_a_removed_log_leaves_every_output(finished, sample_folder, tiny, tmp_path):
    source, library = shutil.copytree(sample_folder, tmp_path / "logs"), tmp_path / "library"
    shutil.copytree(finished, library)
    arguments = ["run", source, "--library", library, "--params", f"{tiny},finetuning.variants=[rules]"]
    assert drivecap(*arguments, "--pipeline", "detection").exit_code == 0
    # The library would keep a log for as long as it has a copy of it.
    assert drivecap("index", "--remove", sample_folder, "--library", library).exit_code == 0
    gone = min((source / "train").glob("[!.]*"))
    shutil.rmtree(gone)
    assert drivecap(*arguments).exit_code == 0
    for name in ("logs", "clips", "events", "facts", "captions", "examples"):
        assert gone.name in set(read(finished, name)["log_id"]) - set(read(library, name)["log_id"])
    assert gone.name not in (library / "08_reporting" / "report.html").read_text()
    assert not list(library.glob(f"0*/*/{gone.name}*"))


def test_an_endpoints_key_is_sent_to_it_and_stored_nowhere(
    server, sample_folder, tiny, tmp_path, monkeypatch
):
    monkeypatch.setenv("DRIVECAP_API_KEY", KEY)
    params = f"{tiny},captioning.variants=[vlm_only],captioning.vlm.endpoint.url=http://127.0.0.1:{server.server_port}/v1"
    result = drivecap("run", sample_folder / "val", "--library", tmp_path, "--params", params)
    assert result.exit_code == 0 and KEY not in result.output
    assert {header for header, _ in server.seen} == {f"Bearer {KEY}"}
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_name_with_markup_stays_text_in_the_report(sample_folder, tmp_path):
    name = "<img src=x onerror=alert(1)> ${x}"
    shutil.copytree(next((sample_folder / "train").glob("[!.]*")), tmp_path / "logs" / name)
    pipelines = ["--pipeline", "preprocessing", "--pipeline", "detection", "--pipeline", "evaluation"]
    assert drivecap("run", tmp_path / "logs", "--library", tmp_path / "library", *pipelines).exit_code == 0
    page = (tmp_path / "library" / "08_reporting" / "report.html").read_text()
    assert name not in page
    assert "&lt;img src=x onerror=alert(1)&gt; ${x}" in page


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_notebook_runs(finished):
    notebook = nbformat.read(PROJECT / "notebooks" / "explore.ipynb", as_version=4)
    first = next(cell for cell in notebook.cells if cell.cell_type == "code")
    assert 'open_library("../data")' in first.source
    first.source = first.source.replace("../data", str(finished))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": PROJECT / "notebooks"}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) >= 2
    assert any("cuts in from the" in data.get("text/html", "") for data in shown)


@pytest.mark.parametrize("kind", ["log", "video"])
def test_a_run_on_one_source_ends_searchable(kind, sample_folder, tiny, tmp_path):
    source = sample_folder / "train/synthetic-0-0000" if kind == "log" else write_road(tmp_path / "a.mp4")
    params = f"{tiny},captioning.variants=[rules,checked],clips.window_s=4,clips.max_clips_per_log=3"
    result = drivecap("run", source, "--library", tmp_path / "library", "--params", params)
    assert result.exit_code == 0, result.output
    assert search(tmp_path / "library", "a road", "--similar")[0]["source"] == source.name
