import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import pytest
import requests

from drivecap.library.folder import Library
from drivecap.library.opening import open_or_start
from drivecap.pipelines.mlflow_store import tracking_place
from tests.running import drivecap


@pytest.fixture
def unused():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved


@pytest.fixture
def team_server(unused, tmp_path):
    port = unused.getsockname()[1]
    unused.close()
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{tmp_path}/team.db"]
    env = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True) as server:
        while server.poll() is None:
            try:
                requests.get(f"http://127.0.0.1:{port}/health")
                break
            except requests.ConnectionError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
        os.killpg(server.pid, 9)


def train_again(library, tiny):
    params = f"{tiny},finetuning.variants=[rules],finetuning.seed=5"
    return drivecap("run", "--pipeline", "finetuning", "--library", library, "--params", params)


def runs_with_seed_5(uri):
    client = mlflow.MlflowClient(uri)
    return client.search_runs([client.get_experiment_by_name("drivecap").experiment_id], "params.seed = '5'")


def test_runs_and_weights_go_to_the_teams_server(team_server, finished, tiny, tmp_path, monkeypatch):
    library = shutil.copytree(finished, tmp_path / "library")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team_server)
    assert train_again(library, tiny).exit_code == 0
    assert len(runs_with_seed_5(team_server)) == 1 == len(list(tmp_path.glob("mlartifacts/**/weights.*")))
    assert not runs_with_seed_5(Library(library).tracking_uri)


def test_a_server_that_is_down_is_said_at_once(unused, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{unused.getsockname()[1]}")
    (line,) = drivecap("run", "--library", tmp_path / "library").stderr.splitlines()
    assert "does not answer" in line and "secret" not in line


def test_a_moved_librarys_artifacts_go_with_it(finished, tiny, tmp_path):
    library, before = shutil.copytree(finished, tmp_path / "new place"), set(finished.rglob("*"))
    assert train_again(library, tiny).exit_code == 0
    assert set(finished.rglob("*")) == before
    client = mlflow.MlflowClient(Library(library).tracking_uri)
    runs = client.search_runs(
        [client.get_experiment_by_name("drivecap").experiment_id], "params.captions = 'rules'"
    )
    assert len(runs) == 2
    for run in runs:
        assert run.info.artifact_uri.startswith(library.as_uri()) and client.list_artifacts(run.info.run_id)


@pytest.mark.parametrize(
    ("relocate", "names_the_store"), [(shutil.move, False), (shutil.copytree, False), (shutil.copytree, True)]
)
def test_old_runs_keep_their_artifacts_and_nothing_goes_to_the_old_place(
    relocate, names_the_store, library, tmp_path, monkeypatch
):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    uri, artifacts = tracking_place(library)
    client = mlflow.MlflowClient(uri)
    experiment = client.create_experiment("ours", artifacts)
    old = client.create_run(experiment).info
    # Not through the client, which remembers a run's folder for as long as the process lives.
    Path(old.artifact_uri).mkdir(parents=True)
    Path(old.artifact_uri, "old.txt").touch()
    (chosen := tmp_path / "team" / "mlflow").mkdir(parents=True)
    client.create_experiment("the user's", str(chosen))

    relocated = open_or_start(Path(relocate(library.root, tmp_path / "100% new")))
    before = set(library.root.rglob("*"))
    if names_the_store:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", relocated.tracking_uri)
    client = mlflow.MlflowClient(tracking_place(relocated)[0])
    for run in (old.run_id, client.create_run(experiment).info.run_id):
        client.log_text(run, "new", "new.txt")
    assert set(library.root.rglob("*")) == before
    assert len(list(relocated.root.rglob("new.txt"))) == 2
    assert [file.path for file in client.list_artifacts(old.run_id)] == ["new.txt", "old.txt"]
    assert client.get_experiment_by_name("the user's").artifact_location == str(chosen)
