import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest
from kedro.pipeline import Pipeline

from drivecap.parameters import Parameters, Setup
from tests.running import read

PROJECT = Path(__file__).resolve().parents[2]


def parameters_of(env):
    return Setup.load(env, {}, None).parameters


def test_the_base_files_hold_the_same_defaults_as_the_code():
    assert parameters_of("base").model_dump(exclude={"models"}) == Parameters().model_dump(exclude={"models"})


@pytest.mark.parametrize("env", ["gpu", "thesis"])
def test_an_environment_changes_only_what_it_names(env):
    parameters = parameters_of(env)
    assert parameters.captioning.vlm.model.startswith("Qwen/Qwen3-VL")
    assert parameters.finetuning.mode == "blocks"
    assert parameters.clips == Parameters().clips


def test_kedro_runs_detection_first_and_prints_no_noise(tmp_path):
    params = f"library={tmp_path},sample.train_logs=1,sample.val_logs=1,sample.frame_rate_hz=2"
    command = [sys.executable, "-m", "kedro", "run", "--pipelines", "detection", "--params", params]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True, text=True, check=True)
    assert done.stdout == f"The events are in {tmp_path / '03_primary' / 'events.parquet'}\n"
    assert "Warning" not in done.stderr
    events = read(tmp_path, "events")
    assert list(events["kind"]) == ["cut_in", "cut_out"]
    assert all((tmp_path / picture).is_file() for picture in events["picture"])


def test_the_lineage_is_true():
    from drivecap.pipeline_registry import register_pipelines

    pipelines = register_pipelines()
    default = pipelines["__default__"]
    free = {name for name in default.inputs() if not name.startswith("params:")}
    assert free == {"holdings", "model_cache", "prompts", "reviews", "stated_settings", "vlm_key"}
    assert {"tracks", "observations", "frames", "checkpoints", "vectors"} <= default.all_outputs()
    # No node takes a dataset only to wait for it.
    for node in sum(pipelines.values(), Pipeline([])).nodes:
        tree = ast.parse(inspect.getsource(node.func))
        used = {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}
        assert set(inspect.signature(node.func).parameters) <= used, node.name
