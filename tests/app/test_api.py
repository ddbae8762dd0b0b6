import io
import time

import av
import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

from drivecap.app.guard import token_for
from drivecap.app.server import create_app
from drivecap.parameters import Setup
from tests.videos import write_road

TOKEN = "a-token-of-enough-length"


@pytest.fixture
def connect(library, colors):
    def client(token=None, address="http://localhost:8642"):
        parameters = Setup.load("base", {"app": {"max_upload_mb": 1}}, None).parameters
        return TestClient(create_app(library, parameters, SecretStr(""), token), address)

    return client


def upload(client, path, name):
    job = client.post("/api/uploads", params={"name": name}, content=path.read_bytes()).json()
    while job["state"] in ("waiting", "running"):
        time.sleep(0.05)
        job = client.get(f"/api/jobs/{job['id']}").json()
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


def test_other_footage_is_converted_a_part_at_a_time(connect, tmp_path):
    client = connect()
    moment = upload(client, write_road(tmp_path / "a.avi", 27, blue=(22, 24)), "a.avi")
    source = f"/api/sources/{moment['source_id']}"
    assert not client.get(source).json()["plays_as_it_is"]
    with av.open(io.BytesIO(client.get(f"{source}/preview/1").content)) as clip:
        blue_s = [f.time for f in clip.decode(video=0) if f.to_ndarray(format="rgb24")[..., 2].max() > 200]
        assert (blue_s[0], blue_s[-1], clip.duration / 1e6) == pytest.approx((2, 4, 7), abs=0.11)
    assert client.get(f"{source}/preview/2").status_code == 404


def test_a_bad_upload_is_refused_and_leaves_nothing(connect, library):
    client = connect()
    for name, content, status, cause in (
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


def test_a_malformed_request_gets_one_sentence(connect):
    assert connect().post("/api/search", json={"k": 0}).json() == {
        "detail": "k: Input should be greater than or equal to 1."
    }
