"""The app in Chromium, served by the real command with tiny models."""

import re
import subprocess
import sys

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from drivecap.library.notes import read_notes
from drivecap.library.store import Store
from tests.running import drivecap
from tests.videos import write_road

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
    expect(page.locator("#totals")).to_contain_text("7 sources")

    page.locator("#query").fill("bus cuts in from the left")
    page.keyboard.press("Enter")
    expect(page.locator(".condition summary")).to_have_text(["a bus", "cuts in from the left"])
    expect(page.locator(".card")).to_contain_text("A bus cuts in from the left")
    page.locator(".card").first.click()
    expect(page.locator("#clock")).to_have_text(re.compile(r"0:0[5-9]\.\d / 0:10\.0"))
    assert page.locator("#video").evaluate("video => video.videoWidth") > 0
    ego = "c => [...c.getContext('2d').getImageData(c.width / 2, c.height * 0.74, 1, 1).data]"
    assert page.locator("#birdseye").evaluate(ego) == [61, 155, 255, 255]

    page.get_by_role("tab", name="Plan").click()
    expect(page.locator("#action")).to_have_text("I will drive at a steady speed.")
    expect(page.locator("#overlay")).to_be_visible()

    page.keyboard.press("a")
    expect(page.locator("#events .verdict")).to_have_text("accepted")
    page.keyboard.press("e")
    expect(page.locator("#events li.accepted")).to_have_count(2)
    page.keyboard.press("r")
    expect(page.locator("#events li")).to_have_count(1)
    assert read_notes(Store(library)).labels[["kind", "verdict"]].values.tolist()[0] == ["cut_in", "accepted"]

    page.get_by_role("tab", name="Ask").click()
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
    page.get_by_role("link", name="Library").click()
    page.get_by_role("link", name=f"{MARKUP}.avi").click()
    expect(page.locator("#clock")).to_contain_text("/ 0:23.0")
    page.locator("#seek").fill("19")
    expect(page.locator("#clock")).to_have_text("0:23.0 / 0:23.0")
    page.keyboard.press("Escape")
    page.locator("#home").click()
    page.get_by_label("Road user", exact=True).select_option("trailer")
    expect(page.get_by_role("heading", name="Nothing fits")).to_be_visible()

    page.get_by_role("link", name="Locate").click()
    page.wait_for_load_state()
    page.locator("#picture").set_input_files(max(sample_folder.rglob("*.jpg")))
    expect(page.locator("#candidates li")).to_have_count(2)
    for words in (MARKUP, "47.582000, -122.314000", "of the answers agree"):
        expect(page.locator("#candidates")).to_contain_text(words)
