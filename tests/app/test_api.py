import base64
import io
import json
from zipfile import ZipFile

import av
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from drivecap.app.guard import token_for
from tests.app.uploading import finished
from tests.running import drivecap
from tests.videos import road, write_road, write_video

TOKEN = "a-token-of-enough-length"


def upload(client, path, name):
    job = finished(
        client, client.post("/api/uploads", params={"name": name}, content=path.read_bytes()).json()
    )
    assert job["state"] == "done", job
    return client.post("/api/search", json={"text": "blue"}).json()[0]


def test_other_hosts_and_origins_are_refused(connect):
    client = connect()
    assert client.post("/api/search", json={}, headers={"Origin": "http://localhost:8642"}).json() == []
    for headers in (
        {"Host": "elsewhere.test"},
        {"Host": "localhost.elsewhere.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert client.post("/api/search", json={}, headers=headers).status_code == 403
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]


def test_any_address_but_loopback_needs_a_token(connect):
    assert [token_for(host, None) is None for host in ("127.0.0.1", "::1", "0.0.0.0", "")] == [
        True,
        True,
        False,
        False,
    ]
    client = connect(TOKEN, "http://team.test")
    for path in ("/", "/api/library", "/openapi.json", "/?token=wrong"):
        assert client.get(path).status_code == 401
    assert client.get("/api/library", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
    assert str(client.get("/", params={"token": TOKEN}).url) == "http://team.test/"
    assert "/api/search" in client.get("/openapi.json").json()["paths"]


def test_an_upload_stays_in_the_library_and_plays_as_it_is(connect, library, tmp_path):
    client, path = connect(), write_road(tmp_path / "a.mp4", blue=(6, 8))
    moment = upload(client, path, "../../<b>a.mp4")
    assert (moment["source"], moment["start_s"]) == ("<b>a.mp4", 6)
    assert moment["path"].startswith(str(library.root / "01_raw" / "uploads"))
    part = client.get(f"/api/sources/{moment['source_id']}/video", headers={"Range": "bytes=0-99"})
    assert (part.status_code, part.content) == (206, path.read_bytes()[:100])
    assert client.delete(f"/api/sources/{moment['source_id']}").status_code == 204
    assert client.get(f"/api/sources/{moment['source_id']}/video").status_code == 404
    assert not list(library.root.glob("01_raw/uploads/*"))


def test_removing_a_source_leaves_the_users_own_file(connect, library, tmp_path):
    path = write_road(tmp_path / "camera" / "a.mp4", 2)
    drivecap("index", path, "--library", library.root)
    client = connect()
    (source,) = client.get("/api/library").json()["sources"]
    assert client.delete(f"/api/sources/{source['id']}").status_code == 204
    assert path.exists() and client.get("/api/library").json()["sources"] == []


def test_jobs_that_a_stopped_server_left_are_done_by_the_next(connect, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("drivecap.app.jobs.Jobs._work", lambda _: None)
        client = connect()
        replies = [
            client.post(
                "/api/uploads",
                params={"name": name},
                content=write_road(tmp_path / name, 3, **{color: (0, 2)}).read_bytes(),
            ).json()
            for name, color in (("a.mp4", "red"), ("b.mp4", "blue"), ("c.mp4", "red"))
        ]
    assert replies[2] == {"detail": "c.mp4 was not added: it is already in the library, as a.mp4."}
    client = connect()
    assert [finished(client, job)["state"] for job in replies[:2]] == ["done", "done"]
    assert client.post("/api/search", json={"text": "blue"}).json()[0]["source"] == "b.mp4"
    assert connect().get("/api/jobs").json() == []


def test_other_footage_is_converted_a_part_at_a_time(connect, tmp_path):
    client = connect()
    moment = upload(client, write_road(tmp_path / "a.avi", 27, blue=(22, 24)), "a.avi")
    source = f"/api/sources/{moment['source_id']}"
    assert not client.get(source).json()["plays_as_it_is"]
    with av.open(io.BytesIO(client.get(f"{source}/preview/1").content)) as clip:
        blue_s = [f.time for f in clip.decode(video=0) if f.to_ndarray(format="rgb24")[..., 2].max() > 200]
        assert (blue_s[0], blue_s[-1], clip.duration / 1e6) == pytest.approx((2, 4, 7), abs=0.11)
    assert client.get(f"{source}/preview/2").status_code == 404


def test_a_late_moment_of_a_long_log_is_found_played_and_exported_from_its_camera(connect, library, tmp_path):
    (log := tmp_path / "drive").mkdir()
    write_video(log / "front.mp4", range(0, 600_000, 500), draw=road(blue=(545, 548)))
    time_s = np.arange(0, 600, 0.1)
    speed_mps = np.interp(time_s, [545, 547], [20, 8])
    pd.DataFrame({"time_s": time_s, "x_m": speed_mps.cumsum() / 10, "y_m": 0}).to_csv(
        log / "poses.csv", index=False
    )
    drivecap("index", log, "--library", library.root, "--params", "perception.enabled=false")
    client = connect()
    (braking,), (blue,) = (
        client.post("/api/search", json={"text": text}).json() for text in ("hard braking", "blue")
    )
    assert 544 < braking["time_s"] < 548 and (blue["start_s"], blue["end_s"]) == pytest.approx(
        (545, 548), abs=1
    )
    preview = client.get(f"/api/sources/{blue['source_id']}/preview/27").content
    archive = client.post("/api/export", json={"format": "mp4", "search": {"text": "blue"}}).content
    for clip, first_s in (
        (preview, 5),
        (ZipFile(io.BytesIO(archive)).read("clip0001.mp4"), 545 - blue["start_s"]),
    ):
        with av.open(io.BytesIO(clip)) as frames:
            blue_s = [
                f.time for f in frames.decode(video=0) if f.to_ndarray(format="rgb24")[..., 2].max() > 200
            ]
        assert (blue_s[0], blue_s[-1]) == pytest.approx((first_s, first_s + 3), abs=0.4)


def test_a_bad_upload_is_refused_and_leaves_nothing(connect, library):
    client = connect()
    Image.new("RGB", (64, 48)).save(photo := io.BytesIO(), "JPEG")
    for name, content, status, cause in (
        ("a.mp4", photo.getvalue(), 400, "it is a single picture, not a video"),
        ("a.mp4", b"x" * 2**21, 413, "1 MB"),
        ("a.mp4", iter([b"x" * 2**20] * 2), 413, "1 MB"),
        ("a.html", b"<script>", 400, "not a video file"),
        ("a.mp4", b"not a video", 400, "a.mp4 was not added: it is not a readable video"),
    ):
        response = client.post("/api/uploads", params={"name": name}, content=content)
        assert response.status_code == status and cause in response.json()["detail"]
    assert not list(library.root.glob("01_raw/uploads/*"))


def test_only_the_librarys_sources_are_served(connect, tmp_path):
    client, outside = connect(), write_road(tmp_path / "private.mp4")
    for path in (
        f"/api/sources/{outside}/video",
        "/api/sources/private.mp4/video",
        "/%2e%2e/server.py",
        "/notes.db",
    ):
        assert client.get(path).status_code == 404


@pytest.mark.parametrize(
    ("path", "body", "sentence"),
    [
        ("saved", {"start_s": -1, "collection": "a"}, "The start time must be at least 0."),
        ("saved", {"start_s": 0, "collection": " "}, "The collection's name cannot be empty."),
        ("saved", {"start_s": None, "collection": "a"}, "The start time must be a number."),
        ("find", {"filters": {"categories": ["zzz"]}}, "'zzz' is not a kind of road user;"),
    ],
)
def test_a_refusal_names_a_field_in_plain_words(connect, path, body, sentence):
    span = {"source_id": "a", "end_s": 1} if path == "saved" else {}
    assert connect().post(f"/api/{path}", json=span | body).json()["detail"].startswith(sentence)


def test_a_malformed_request_gets_one_sentence(connect):
    assert connect().post("/api/search", json={"k": 0}).json() == {
        "detail": "The number of results must be at least 1."
    }


@pytest.mark.parametrize(
    ("filters", "sentence"),
    [
        ({"min_distance_m": 9, "max_distance_m": 2}, "The distance runs backwards, from 9 to 2 m."),
        ({"min_distance_m": -5}, "The lowest distance must be at least 0."),
        ({"side": "up"}, "The side must be 'left' or 'right'."),
        ({"weather": "rain"}, "There is no filter 'weather'."),
        *(({name: ["\ud800"]}, "") for name in ("sources", "kinds", "categories", "side", "\ud800")),
    ],
)
def test_a_bad_filter_is_refused_in_plain_words(connect, filters, sentence):
    body = json.dumps({"filters": filters})
    response = connect().post("/api/find", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code in (400, 422) and sentence in response.json()["detail"]


@pytest.mark.parametrize(
    ("reply", "cause"), [(401, "401"), (500, "500"), ("hang", "timed out"), ("refusal", "refused")]
)
def test_an_endpoint_that_gives_no_answer_is_named_in_chat_and_in_locate(
    connect, server, tmp_path, reply, cause
):
    (tmp_path / "tiles").mkdir()
    Image.effect_noise((32, 32), 50).save(tile := tmp_path / "tiles" / "tile.png")
    endpoint = {
        "url": f"http://127.0.0.1:{server.server_port}/v1",
        "retries": 0,
        "timeout_s": 0.3,
        "concurrency": 16,
    }
    client = connect(
        models={"vlms": {"smolvlm2": {"endpoint": endpoint}}}, geolocalization={"gallery": str(tile.parent)}
    )
    moment = upload(client, write_road(tmp_path / "a.mp4", 6, blue=(1, 3)), "a.mp4")
    server.rule = lambda _: reply
    lines = client.post(
        f"/api/sources/{moment['source_id']}/ask", json={"question": "What is the weather like?"}
    )
    assert cause in json.loads(lines.text.splitlines()[-1])["error"]
    assert 1 <= json.dumps(server.seen[0]).count("data:image") <= 4
    located = client.post("/api/locate", json={"image": base64.b64encode(tile.read_bytes()).decode()})
    assert located.status_code == 400 and cause in located.json()["detail"]
