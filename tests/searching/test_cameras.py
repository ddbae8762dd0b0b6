"""Several cameras of one recording in the index, in results, in the app and in exports."""

import io

import av
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from pydantic import SecretStr

from drivecap.app.server import create_app
from drivecap.library.observations import Perceiver
from drivecap.parameters import Setup
from drivecap.scene.scene import FRONT
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.indexer import Indexer
from tests.running import drivecap, search
from tests.videos import remux, write_road, write_video


@pytest.fixture
def index(library, colors):
    def run(*paths, cameras=None, exit_code=0):
        params = ["--params", f"index.cameras={cameras}"] if cameras else []
        result = drivecap("index", *paths, "--library", library.root, *params)
        assert result.exit_code == exit_code, result.output
        return result

    return run


@pytest.fixture
def own_encoder(monkeypatch):
    """Tracking gets an encoder of its own, so that only the index's pictures are counted."""
    monkeypatch.setattr(Indexer, "perceiver", lambda indexer: Perceiver(indexer.plan.perception))


@pytest.fixture
def log(tmp_path):
    """A red car passes the front camera while a blue one passes the rear camera."""
    write_road(tmp_path / "drive/front.mp4", 6, red=(2, 4))
    write_road(tmp_path / "drive/rear.mp4", 6, blue=(2, 4))
    rows = "".join(f"{tick / 10},{tick},0\n" for tick in range(60))
    (tmp_path / "drive/poses.csv").write_text(f"time_s,x_m,y_m\n{rows}")
    return tmp_path / "drive"


def best(library, text):
    moment = search(library.root, text)[0]
    return moment["camera"], moment["start_s"], moment["end_s"]


def cameras_found(library):
    return {moment["camera"] for moment in search(library.root, "blue", "--similar")}


def brightest_channel(picture):
    return "rgb"[np.asarray(picture).max(axis=(0, 1)).argmax()]


def frame_of(video, number):
    with av.open(video) as container:
        return list(container.decode(video=0))[number].to_image()


def test_a_logs_cameras_are_added_kept_and_dropped_without_embedding_twice(
    index, library, log, colors, own_encoder, caplog
):
    index(log)
    for_both = 2 * colors.seen
    assert cameras_found(library) == {FRONT}
    index(log, cameras="all")
    index()
    assert colors.seen == for_both
    assert (best(library, "red"), best(library, "blue")) == ((FRONT, 2, 4), ("rear", 2, 4))
    index(log, cameras="[rear,raer]")
    assert "No source has the camera raer" in caplog.text
    assert (cameras_found(library), colors.seen) == ({"rear"}, for_both)
    assert "no pictures from the camera roof" in index(log, cameras="roof", exit_code=1).output
    assert cameras_found(library) == {"rear"}
    index(log, cameras="null")
    assert cameras_found(library) == {FRONT}


def test_every_stream_of_a_video_is_searchable(index, library, log, tmp_path):
    index(
        remux(tmp_path / "dashcam.mp4", log / "front.mp4", log / "rear.mp4"), "--params", "index.regions=none"
    )
    assert (best(library, "red"), best(library, "blue")) == ((FRONT, 2, 4), ("camera_2", 2, 4))


def test_vectors_that_name_no_camera_stay_valid(index, library, log, colors, own_encoder):
    assert drivecap("index", log, "--library", library.root, "--params", "clips.camera=rear").exit_code == 0
    for_both = 2 * colors.seen
    with IndexDatabase(library)() as sql:
        sql.execute("UPDATE entries SET camera = ''")
    assert best(library, "blue") == ("rear", 2, 4)
    index(log, cameras="all")
    assert (best(library, "blue"), colors.seen) == (("rear", 2, 4), for_both)


def test_no_moment_lies_in_a_gap(index, library, tmp_path):
    index(write_video(tmp_path / "a.mp4", [*range(0, 2000, 100), *range(602_000, 604_000, 100)]))
    spans = [(moment["start_s"], moment["end_s"]) for moment in search(library.root, "red")]
    assert spans and all(end_s <= 2 or start_s >= 602 for start_s, end_s in spans)


def test_the_app_and_exports_show_the_moments_camera(index, library, log, tmp_path):
    index(log, cameras="[front,rear]")
    parameters = Setup.load("base", {}, None).parameters
    client = TestClient(create_app(library, parameters, SecretStr(""), None), "http://localhost:8642")
    moment = client.post("/api/search", json={"text": "blue"}).json()[0]
    address = f"/api/sources/{moment['source_id']}"
    assert client.get(address).json()["cameras"] == [FRONT, "rear"]
    for camera, channel in (("rear", "b"), ("front", "r")):
        thumbnail = client.get(f"{address}/thumbnail", params={"time_s": 3, "camera": camera})
        assert brightest_channel(Image.open(io.BytesIO(thumbnail.content))) == channel
        preview = client.get(f"{address}/preview/0", params={"camera": camera})
        assert brightest_channel(frame_of(io.BytesIO(preview.content), 30)) == channel
    assert client.get(f"{address}/preview/0", params={"camera": "../roof"}).status_code == 404

    span = {name: moment[name] for name in ("source_id", "start_s", "end_s", "camera")}
    assert client.post("/api/saved", json=span | {"collection": "kept"}).status_code == 204
    options = ["--format", "mp4", "--out", tmp_path / "clips", "--library", library.root]
    assert drivecap("export", "--collection", "kept", *options).exit_code == 0
    assert brightest_channel(frame_of(str(tmp_path / "clips/clip0001.mp4"), 10)) == "b"


def test_ask_looks_through_the_camera_that_is_named(log, monkeypatch):
    class SeesColors:
        def stream(self, request):
            yield brightest_channel(Image.open(request.pictures[0]))

    monkeypatch.setattr("drivecap.models.vlm.load_vlm", lambda *_: SeesColors())
    question = [log, "Which color?", "--start", "2.5", "--end", "3.5", "--camera"]
    assert drivecap("ask", *question, "rear").stdout == "The model says: b\n"
    assert "has no camera roof, only ring_front_center, rear" in drivecap("ask", *question, "roof").output
