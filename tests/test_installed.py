"""The wheel, in an empty folder, without the extras, and with only loopback to talk to."""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import requests

from tests.videos import write_road

PROJECT = Path(__file__).resolve().parents[1]
GUARD = """
import os, sys

sys.modules.update(dict.fromkeys(["av2", "ray", "num2words", "scenariogeneration"]))

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        place = arguments[0] if "get" in event else arguments[1]
        if not any(name in str(place) for name in ("127.0.0.1", "::1", "localhost")):
            print("Reached for", place, file=sys.stderr, flush=True)
            os._exit(9)

sys.addaudithook(refuse)
"""


def test_run_search_and_serve_work_from_the_wheel(sample_folder, tiny, tiny_perception, tmp_path):
    site, empty = tmp_path / "site", tmp_path / "empty"
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True
    )
    ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    assert not (site / "drivecap/conf/local").exists()
    (site / "sitecustomize.py").write_text(GUARD)
    (empty / "mine").mkdir(parents=True)
    (empty / "mine/parameters.yml").write_text("captioning: {variants: [checked]}")
    env = {
        "PYTHONPATH": str(site),
        **{name: value for name, value in os.environ.items() if name in ("PATH", "HOME")},
    }
    python = {"cwd": empty, "env": env, "stdout": subprocess.PIPE, "text": True}

    def output(*arguments):
        return subprocess.run([sys.executable, *arguments], check=True, **python).stdout

    assert output("-c", "import drivecap; print(drivecap.__file__)").startswith(str(site))
    output("-m", "drivecap", "run", sample_folder, "--env", "mine", "--params", tiny)
    assert sorted(path.name for path in empty.iterdir()) == ["data", "mine"]
    assert [path.name[:7] for path in empty.glob("data/06_models/*/")] == ["checked"]
    best = json.loads(output("-m", "drivecap", "search", "cut-in", "--json"))[0]
    assert best["events"][0]["kind"] == "cut_in"
    output("-m", "drivecap", "export", "cut-in", "--format", "openscenario", "--out", tmp_path / "scenarios")
    assert "<Vertex" in (tmp_path / "scenarios" / "scenario0001.xosc").read_text()
    video = write_road(tmp_path / "camera.mp4", 3, red=(0, 3))
    output("-m", "drivecap", "index", video, "--params", f"{tiny},{tiny_perception}")
    assert list(empty.glob("data/*/perceived_tracks/camera*"))
    assert "camera.mp4" in output("-m", "drivecap", "search", "a red road", "--similar", "-k", "99")

    with subprocess.Popen([sys.executable, "-m", "drivecap", "serve", "--port", "0"], **python) as server:
        try:
            address = server.stdout.readline().split()[1]
            assert "main.js" in requests.get(address).text and requests.get(f"{address}main.js").ok
            assert best["source"] in requests.post(f"{address}api/search", json={"text": "cut-in"}).text
        finally:
            server.kill()
