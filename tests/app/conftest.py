"""The app, served to a test client or to Chromium."""

import os
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
import uvicorn
from fastapi.testclient import TestClient
from playwright.sync_api import expect, sync_playwright
from pydantic import SecretStr

from drivecap.app.server import create_app
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from drivecap.parameters import Setup
from tests.endpoint import serving as serving_a_model
from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import see_colors, write_road

OFFLINE = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def connect(library, colors):
    def client(token=None, address="http://localhost:8642", **values):
        parameters = Setup.load("base", {"app": {"max_upload_mb": 1}} | values, None).parameters
        return TestClient(create_app(library, parameters, SecretStr(""), token), address)

    return client


@contextmanager
def serving(library, **values):
    app = create_app(library, Setup.load("base", values, None).parameters, SecretStr(""))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        server.should_exit = True
        thread.join()


@pytest.fixture
def serve(library, colors):
    """Returns a function that serves the library with the shipped settings, and models that see colors."""
    with ExitStack() as stack:
        yield lambda **values: stack.enter_context(serving(library, **values))


@pytest.fixture(scope="module")
def browser():
    # The headless shell does the same work in less time.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    chromium = next(filter(None, map(shutil.which, names)), None)
    if not chromium:
        (pytest.fail if os.environ.get("DRIVECAP_REQUIRE_SHARED") else pytest.skip)("needs Chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """The page confirms what it is asked, and may raise no error or alert, nor ask another host."""
    problems = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on(
            "dialog", lambda asked: problems.append(asked) if asked.type == "alert" else asked.accept()
        )
        context.on(
            "request", lambda sent: sent.url.startswith("http://127.0.0.1:") or problems.append(sent.url)
        )
        yield context.new_page()
    assert not problems


@pytest.fixture
def logs(library, sample_folder, colors):
    assert drivecap("index", sample_folder, "--library", library.root).exit_code == 0


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """A log with one cut-in, and an uploaded video from a fixed camera."""
    folder = tmp_path_factory.mktemp("slips")
    library = open_or_start(folder / "library")
    video = write_road(library.root / "01_raw/uploads/one/north.mp4", 6, red=(1, 5))
    with pytest.MonkeyPatch.context() as patch, contextmanager(serving_a_model)() as mock:
        see_colors(patch)
        log = write_monday(folder / "monday")
        assert drivecap("index", log, video, "--library", library.root).exit_code == 0
        ids = {each.log_id: each.id for each in Store(library).recordings().values()}
        endpoint = {"url": f"http://127.0.0.1:{mock.server_port}/v1"}
        with serving(library, models={"vlms": {"smolvlm2": {"endpoint": endpoint}}}) as address:
            yield SimpleNamespace(address=address, library=library, log=ids["monday"], video=ids["north.mp4"])
