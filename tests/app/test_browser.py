"""The app in Chromium, served by the real command with tiny models."""

import json
import re
import subprocess
import sys
from dataclasses import replace
from urllib.parse import quote

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from drivecap.library.notes import read_notes, save_moment
from drivecap.library.store import Store
from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import remux, write_road

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def served(library, tiny, tiny_perception, tmp_path):
    (tmp_path / "tiles").mkdir()
    for name in ("tile_47.5820_-122.3140", MARKUP):
        Image.effect_noise((32, 32), 50).save(tmp_path / "tiles" / f"{name}.png")
    options = [
        "--library",
        str(library.root),
        "--params",
        f"{tiny},{tiny_perception},ask.max_tokens=20",
    ]
    command = [
        sys.executable,
        "-m",
        "drivecap",
        "serve",
        "--port",
        "0",
        "--gallery",
        tmp_path / "tiles",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1], options
        finally:
            server.kill()


def test_search_play_ask_label_export_upload_and_locate(page, served, library, sample_folder, tmp_path):
    address, options = served
    page.goto(address)
    expect(page.locator("#notice")).to_contain_text("This library is empty")
    assert drivecap("index", sample_folder, *options).exit_code == 0
    page.reload()
    expect(page.locator("#heading")).to_have_text("7 sources in this library")

    page.locator("#query").fill("bus cuts in from the left")
    page.keyboard.press("Enter")
    expect(page.locator(".condition summary")).to_have_text(["a bus", "cuts in from the left"])
    expect(page.locator(".card")).to_contain_text("A bus cuts in from the left")
    page.locator(".card").first.click()
    expect(page.locator("#clock")).to_have_text(re.compile(r"0:0[5-9]\.\d / 0:10\.0"))
    assert page.locator("#video").evaluate("video => video.videoWidth") > 0
    ego = "c => [...c.getContext('2d').getImageData(c.width / 2, c.height * 0.74, 1, 1).data]"
    assert page.locator("#birdseye").evaluate(ego) == [61, 155, 255, 255]

    expect(page.locator("#action")).to_have_text("I will drive at a steady speed.")
    expect(page.locator("#overlay")).to_be_visible()

    page.keyboard.press("a")
    expect(page.locator("#events .verdict")).to_have_text("accepted")
    page.keyboard.press("e")
    expect(page.locator("#events li.accepted")).to_have_count(2)
    page.keyboard.press("r")
    expect(page.locator("#events li")).to_have_count(1)
    assert read_notes(Store(library)).labels[["kind", "verdict"]].values.tolist()[0] == ["cut_in", "accepted"]

    for turn, question in enumerate(["What happens?", MARKUP]):
        page.locator("#question").fill(question)
        page.keyboard.press("Enter")
        expect(page.locator(".answer").nth(turn)).not_to_be_empty()
        expect(page.locator("#send")).to_be_visible()
    expect(page.locator(".asked").last).to_have_text(MARKUP)
    expect(page.locator(".answer.error")).to_have_count(0)

    page.locator("#collection").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_have_text(f"Saved to {MARKUP}.")
    page.keyboard.press("Escape")
    page.locator("#collections").select_option(MARKUP)
    expect(page.locator("#heading")).to_have_text(f"{MARKUP}: 1 moment")
    page.get_by_text("Export all 1 moment").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert pd.read_csv(download.value.path())["source"].tolist() == ["synthetic-0-0000"]

    page.locator("#videos").set_input_files(write_road(tmp_path / f"{MARKUP}.avi", 23, red=(3, 5)))
    expect(page.locator(".toast").last).to_have_text(f"{MARKUP}.avi is ready to search.")
    page.get_by_role("button", name="Library").click()
    page.get_by_role("button", name=f"{MARKUP}.avi", exact=True).click()
    expect(page.locator(".card b")).to_have_text(f"{MARKUP}.avi")
    page.locator(".card").click()
    expect(page.locator("#clock")).to_contain_text("/ 0:23.0")
    page.locator("#seek").fill("19")
    expect(page.locator("#clock")).to_have_text("0:23.0 / 0:23.0")
    page.keyboard.press("Escape")
    page.get_by_label("Event", exact=True).select_option("cut_in")
    expect(page.get_by_role("heading", name="Nothing fits")).to_be_visible()

    page.get_by_role("link", name="Locate").click()
    page.wait_for_load_state()
    page.locator("#picture").set_input_files(max(sample_folder.rglob("*.jpg")))
    expect(page.locator("#candidates li")).to_have_count(2)
    for words in (MARKUP, "47.582000, -122.314000", "of the answers agree"):
        expect(page.locator("#candidates")).to_contain_text(words)


def test_the_player_changes_the_camera_and_keeps_the_time(page, serve, library, tmp_path):
    streams = [write_road(tmp_path / f"{color}.mp4", 4, **{color: (0, 4)}) for color in ("red", "blue")]
    assert (
        drivecap("index", remux(tmp_path / "dashcam.mkv", *streams), "--library", library.root).exit_code == 0
    )
    page.goto(serve())
    page.locator(".card").click()
    expect(page.locator("#clock")).to_have_text("0:04.0 / 0:04.0")
    page.locator("#seek").fill("2")
    shows = """channel => {
        const context = new OffscreenCanvas(128, 96).getContext("2d");
        context.drawImage(document.getElementById("video"), 0, 0, 128, 96);
        return context.getImageData(64, 72, 1, 1).data[channel] > 200;
    }"""
    for label, channel in (("camera 2", 2), ("front", 0)):
        page.get_by_label("Camera", exact=True).select_option(label=label)
        expect(page.locator("#video-state")).to_be_empty()
        assert any(page.evaluate(shows, channel) or page.wait_for_timeout(100) for _ in range(100))
        expect(page.locator("#clock")).to_have_text("0:02.0 / 0:04.0")


def test_a_link_that_cannot_be_read_says_so(page, serve):
    address = serve()
    for saved, words in (
        ('{"text":"a bu', "cut off"),
        ('{"filter":{"side":"left"}}', "filter\u201d, which is none of"),
        ('{"images":"a"}', 'cannot be "a"'),
    ):
        page.goto(f"{address}#{quote(saved)}")
        expect(page.locator("#notice h2")).to_have_text("This link cannot be read")
        expect(page.locator("#notice")).to_contain_text(words)
    page.get_by_role("button", name="Start over").click()
    expect(page.locator("#notice h2")).to_have_text("This library is empty")


def test_edited_conditions_hold_until_the_words_change(page, serve, library, tmp_path):
    assert drivecap("index", write_monday(tmp_path / "monday"), "--library", library.root).exit_code == 0
    words, conditions = "a bus cuts in", page.locator(".condition summary")
    page.goto(f"{serve()}#{quote(json.dumps({'text': words}))}")
    page.get_by_label("Remove: a bus").click()
    expect(page.locator("#reading")).to_contain_text("Edited to")
    expect(page.locator("#query")).to_have_value(words)
    with page.expect_response("**/api/find") as answer:
        page.get_by_role("button", name="Search", exact=True).click()
    assert answer.value.json()["reading"] == "Someone cuts in."
    page.locator("#query").fill("a truck")
    page.keyboard.press("Enter")
    expect(conditions).to_have_text(["a truck"])
    page.get_by_label("Remove: a truck").click()
    expect(page.locator("#heading")).to_have_text("1 source in this library")
    expect(page.locator("#query")).to_have_value("")


def test_a_library_is_not_called_empty_while_its_first_video_is_added(page, serve):
    job = {"id": "1", "name": "a.mp4", "state": "running", "message": "Indexing", "share": None}
    jobs = [job]
    page.route("**/api/jobs", lambda route: route.fulfill(json=jobs))
    page.goto(serve())
    expect(page.locator("#notice h2")).to_have_text("Your video is being added")
    job["state"] = "failed"
    expect(page.locator("#notice h2")).to_have_text("This library is empty")


def test_sources_are_listed_in_pages_and_a_loss_of_labels_is_shown(page, serve, library, tmp_path):
    drivecap("index", write_monday(tmp_path / "logs" / "monday"), "--library", library.root)
    store = Store(library)
    (monday,) = store.recordings().values()
    others = [replace(monday, id=f"id{n}", log_id=f"log{n:03}", first_name=f"log{n}") for n in range(250)]
    store.save_recordings([monday, *others])
    save_moment(store, "Mine", monday.id, 1, 2)
    (library.root / "notes.db").unlink()
    page.goto(serve())
    expect(page.locator("#losses")).to_contain_text("notes.db was gone, so its 1 note")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#losses")).to_be_hidden()

    page.locator("#source-filter summary").click()
    expect(page.locator("#source-choices label")).to_have_count(201)
    page.locator("#source-name").fill("monday")
    page.get_by_label("monday", exact=True).check()
    page.reload()
    expect(page.locator("#source-filter summary")).to_have_text("monday")

    page.locator("#open-sources").click()
    for shown in ("1 to 100", "101 to 200"):
        expect(page.locator("#source-list")).to_contain_text(f"{shown} of 251 sources")
        page.locator("#source-list").get_by_role("button", name="Next").click()
    expect(page.locator("#source-list tr")).to_have_count(1 + 51)
    page.locator("#find-source").fill("log00")
    expect(page.locator("#source-list tr")).to_have_count(1 + 10)
