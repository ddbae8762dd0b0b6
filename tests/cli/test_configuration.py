"""One loader gives every command, and Kedro, the same parameters."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from omegaconf import OmegaConf

import drivecap as package
from drivecap.parameters import Setup
from drivecap.sources.av2.writer import write_sensor_log
from tests.maneuvers.cases import SHOWN
from tests.running import drivecap, read

CHECKOUT = Path(package.__file__).parents[2]


@pytest.fixture
def env(tmp_path):
    def write(**files):
        for name, content in files.items():
            path = tmp_path / "mine" / f"{name.replace('__', '/')}.yml"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / "mine")

    return write


@pytest.mark.parametrize(("folder", "option"), [("conf/local", []), ("mine", ["--env", "mine"])])
def test_detect_run_and_kedro_find_the_same_events(tmp_path, folder, option):
    # A copy of the project, whose conf/local the test may write in.
    shutil.copytree(CHECKOUT / "src", tmp_path / "src")
    shutil.copytree(CHECKOUT / "conf", tmp_path / "conf", ignore=shutil.ignore_patterns("local"))
    shutil.copy(CHECKOUT / "pyproject.toml", tmp_path)
    (tmp_path / folder).mkdir()
    (tmp_path / folder / "globals.yml").write_text("near_m: 5")
    (tmp_path / folder / "parameters.yml").write_text("detection:\n  range_m: ${globals:near_m}")
    for kind in ("cut_in", "lane_change"):
        write_sensor_log(SHOWN[kind].scene, tmp_path / "logs" / kind)

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
        subprocess.run([sys.executable, "-m", *arguments, *option], cwd=tmp_path, env=variables, check=True)

    run("drivecap", "detect", "logs", "--out", "events.parquet")
    detected = pd.read_parquet(tmp_path / "events.parquet")
    assert list(detected["kind"]) == ["lane_change"]  # The cut-in is farther away than 5 m.
    run("drivecap", "run", "logs", "--pipeline", "detection", "--library", "by ${drivecap")
    run("kedro", "run", "--pipelines", "detection", "--params", "source=logs,library=by_kedro")
    for library in ("by ${drivecap", "by_kedro"):
        pd.testing.assert_frame_equal(read(tmp_path / library, "events")[list(detected)], detected)


def test_kedros_conventions_hold(env):
    from kedro.config import OmegaConfigLoader

    from drivecap.configuration import Configuration, as_overrides, packaged_conf

    folder = env(
        globals="near: {range_m: 12}",
        parameters="detection:\n  range_m: ${globals:near.range_m}\n  look_ahead: {min_m: '${..range_m}'}",
        parameters_more="clips: {frames: '${globals:absent,7}', window_s: '${runtime_params:split.seed}'}",
        parameters__deep__any="sample: {seed: 3}",
        team__parameters_ray="ray: {gpus_per_model: 2}",
        other="sample: {seed: 4}",
        **{".hidden__parameters": "sample: {seed: 5}"},
    )
    values = {"split": {"seed": 9}, "captioning": {"variants": ["rules"]}}
    ours = Configuration(folder, as_overrides(values)).parameters()
    kedro = OmegaConfigLoader(
        packaged_conf(), folder, values, base_env="base", merge_strategy={"parameters": "soft"}
    )
    assert ours == kedro["parameters"]
    assert (ours["detection"]["look_ahead"]["min_m"], ours["sample"]["seed"]) == (12, 3)
    assert [ours["clips"][name] for name in ("frames", "window_s", "stride_s")] == [7, 9, 1.0]


def test_a_key_with_an_underscore_is_only_a_helper(env):
    folder = env(parameters="_near: 12\ndetection: {range_m: '${_near}'}", parameters_more="_near: 12")
    assert Setup.load(folder, {}, None).parameters.detection.range_m == 12


def test_the_key_comes_from_a_variable_or_from_the_environments_file(env, monkeypatch):
    monkeypatch.delenv("DRIVECAP_API_KEY", raising=False)
    assert Setup.load("base", {}, None).api_key.get_secret_value() == ""
    monkeypatch.setenv("DRIVECAP_API_KEY", "a${b} ")
    monkeypatch.setenv("OTHER_KEY", "0042")
    assert Setup.load("base", {}, None).api_key.get_secret_value() == "a${b}"
    folder = env(credentials="vlm_endpoint:\n  api_key: ${oc.env:OTHER_KEY}")
    assert Setup.load(folder, {}, None).api_key.get_secret_value() == "0042"


def test_another_projects_resolvers_are_left_alone(env):
    OmegaConf.register_resolver("globals", lambda name: 99, replace=True)
    folder = env(globals="near: 12", parameters="detection: {range_m: '${globals:near}'}")
    assert Setup.load(folder, {}, None).parameters.detection.range_m == 12
    assert OmegaConf.create({"theirs": "${globals:near}"}).theirs == 99


@pytest.mark.parametrize("text", ["a ${x}.csv", "${globals:library}", "a ${", r"C:\${x}\\${y}\z", "???"])
def test_given_text_stays_text(text):
    assert Setup.load("base", {"evaluation.labels": text}, None).parameters.evaluation.labels == text


def test_values_are_nested_or_dotted():
    values = {"detection.range_m": np.float32(30), "detection": {"viewpoint": "7"}, "library": Path("lib")}
    setup = Setup.load("base", values, None)
    assert (setup.parameters.detection.range_m, setup.parameters.detection.viewpoint) == (30, "7")
    assert setup.library == Path("lib")


def test_a_command_states_only_what_it_asked_for(env, tmp_path):
    from drivecap.configuration import Configuration

    names = ["detection", "detection.range_m", "detection.range", "clips", "clips.camera", "clips.frames"]

    def stated(setup):
        return [name for name in names if setup.states(name)]

    assert stated(Setup.load(None, {}, None)) == []
    assert stated(Setup.load(None, {"detection.range_m": 50}, None)) == ["detection", "detection.range_m"]
    assert stated(Setup.load(env(parameters="clips: {frames: 2}"), {}, None)) == ["clips", "clips.frames"]
    (tmp_path / "base").mkdir()
    (tmp_path / "mine").rename(tmp_path / "local")
    unasked = Configuration(conf=tmp_path)
    assert (unasked.parameters(), stated(unasked)) == ({"clips": {"frames": 2}}, [])


@pytest.mark.parametrize("command", [["detect", "logs", "--out", "e.csv"], ["search", "bus"], ["run"]])
@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"parameters": "a: 1\nb: [2\nc: 3"}, "parameters.yml is not valid YAML in line 3"),
        ({"parameters": "clips:\n\tframes: 2"}, "parameters.yml is not valid YAML in line 2"),
        ({"parameters": "source: a\nsource: b"}, "duplicate key source"),
        ({"parameters": "- a"}, "must hold names with values"),
        ({"parameters": "3"}, "must hold names with values"),
        ({"parameters": "source: é".encode("latin-1")}, "is not UTF-8"),
        ({"parameters": "clips: [1]"}, "The parameters cannot be used"),
        ({"parameters": "source: ${globals:x}"}, "at 'source': there is no 'x' in the globals."),
        ({"parameters": "source: ${x}"}, "at 'source': Interpolation key 'x' not found."),
        ({"parameters": "source: ${x"}, "'source' has a malformed reference"),
        ({"parameters": "source: ${oc.env:HOME}"}, "only credentials may read environment variables"),
        ({"parameters": "clips: {frames: 2}", "parameters_b": "clips: {frames: 3}"}, "set 'clips.frames'"),
        ({"globals": "library: [a"}, "globals.yml is not valid YAML"),
    ],
)
def test_a_broken_file_gets_one_sentence(env, tmp_path, monkeypatch, command, files, cause):
    monkeypatch.chdir(tmp_path)
    result = drivecap(*command, "--env", env(**files))
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
