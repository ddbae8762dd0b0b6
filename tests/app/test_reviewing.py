"""A day of reviewing in Chromium, with the shipped settings and models that see colors."""

import json
import re
from urllib.parse import quote

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from drivecap.library.notes import Label, add_label, read_notes, save_moment
from drivecap.library.store import Store
from drivecap.scene.scene import FRONT
from drivecap.searching.index import vectors
from tests.running import drivecap
from tests.videos import COLORS, road, write_road, write_video

DROP = """async ([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""
HAS_COLOR = """(canvas, [red, green, blue]) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(data.buffer);
    return pixels.includes((0xff000000 | (blue << 16) | (green << 8) | red) >>> 0);
}"""

IS_IN_SIGHT = """(row) => {
    const { x, y, height } = row.getBoundingClientRect();
    return row.contains(document.elementFromPoint(x + 40, y + height / 2));
}"""


@pytest.fixture
def logs(library, sample_folder, colors):
    assert drivecap("index", sample_folder, "--library", library.root).exit_code == 0


def search(page, words):
    page.locator("#query").fill(words)
    page.keyboard.press("Enter")


def pause_at(page, time_s):
    expect(page.locator("#video-state")).to_be_empty()
    page.evaluate("import('./playback.js').then((playback) => playback.setPlaying(false))")
    page.locator("#seek").fill(f"{time_s:g}")


def open_at(page, address, source_id, time_s):
    moment = {"source_id": source_id, "camera": FRONT, "start_s": time_s - 0.4, "end_s": time_s + 0.4}
    page.goto("about:blank")
    page.goto(f"{address}#{quote(json.dumps({'open': moment | {'time_s': time_s}}))}")
    expect(page.locator("#title")).not_to_be_empty()


def comes_to_show(page, canvas, color):
    return any(
        page.locator(canvas).evaluate(HAS_COLOR, color) or page.wait_for_timeout(100) for _ in range(200)
    )


def test_uploads_from_an_empty_library_on(page, serve, library, tmp_path, monkeypatch):
    page.goto(serve())
    expect(page.locator("#notice code")).to_have_text(f"drivecap index PATH --library {library.root}")
    red, blue = (write_road(tmp_path / f"{color}.mp4", 5, **{color: (1, 4)}) for color in ("red", "blue"))
    with library.writing():
        page.locator("#videos").set_input_files([red, blue])
        expect(page.locator("#jobs li")).to_have_count(2)
        page.reload()
        expect(page.locator("#jobs li")).to_have_count(2)
    expect(page.locator("#heading")).to_have_text("2 sources in this library")
    search(page, "a red car")
    expect(page.locator(".card b")).to_have_text(["red.mp4"])
    page.evaluate(DROP, ["again.mp4", list(red.read_bytes())])
    expect(page.locator(".toast.error")).to_contain_text("already in the library, as red.mp4")

    with monkeypatch.context() as patch:
        patch.setattr("drivecap.app.jobs.add_sources", lambda *_: 1 / 0)
        page.locator("#videos").set_input_files(write_road(tmp_path / "green.mp4", 2, green=(0, 2)))
        expect(page.locator("#jobs")).to_contain_text("Failed")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#jobs li")).to_have_count(0)

    page.get_by_role("button", name="Library").click()
    expect(page.locator("#source-list .tag")).to_have_text(["upload"] * 3)
    page.get_by_role("button", name="Remove red.mp4").click()
    expect(page.locator("#figures-headline")).to_contain_text("2 sources")
    assert sorted(path.name for path in library.root.glob("01_raw/uploads/*/*")) == ["blue.mp4", "green.mp4"]


def test_conditions_change_and_every_state_has_an_address(page, serve, logs, tmp_path):
    page.goto(address := serve())
    search(page, "a bus cuts in from the right")
    expect(page.locator("#heading")).to_have_text("Nothing fits")
    expect(page.locator("#results > :first-child")).to_contain_text("Near misses")
    page.locator(".condition summary").last.click()
    page.locator(".condition").get_by_label("Side").select_option("left")
    page.get_by_role("button", name="Apply").click()
    expect(page.locator("#heading")).to_have_text("1 moment")
    page.get_by_role("button", name="Remove: a bus").click()
    expect(page.locator(".condition")).to_have_count(1)

    page.locator(".card").first.click()
    page.reload()
    expect(page.locator("#title")).to_contain_text("synthetic")
    assert comes_to_show(page, "#drawing", [255, 138, 43])
    page.get_by_role("button", name="More like this").click()
    page.reload()
    expect(page.locator("#examples")).to_contain_text("Like synthetic")
    page.go_back()
    expect(page.locator("#player")).to_be_visible()
    page.go_back()
    expect(page.locator("#player")).to_be_hidden()

    page.goto(address)
    Image.new("RGB", (64, 48), COLORS["red"]).save(tmp_path / "red.png")
    page.locator("#images").set_input_files(tmp_path / "red.png")
    expect(page.locator("#heading")).to_have_text("The most alike moments")
    (other := page.context.new_page()).goto(page.url)
    expect(other.locator("#heading")).to_have_text("The most alike moments")
    page.goto(f"{address}#{quote(json.dumps({'filters': {'weather': 'rain'}}))}")
    expect(page.locator("#notice")).to_contain_text("There is no filter 'weather'")

    page.get_by_role("button", name="Start over").click()
    page.locator("#source-filter summary").click()
    page.get_by_label(re.compile("Folder .*/val")).check()
    page.get_by_label("synthetic-0-0000").check()
    expect(page.locator(".card")).to_have_count(4)


def test_labels_are_kept_apart_undone_exactly_and_agree_in_all_tabs(page, serve, logs, library):
    page.goto(serve())
    search(page, "a bus cuts in")
    expect(page.locator("#heading")).to_have_text("1 moment")
    (other := page.context.new_page()).goto(page.url)
    expect(other.locator("#heading")).to_have_text("1 moment")
    page.locator(".card").click()
    verdicts = page.locator("#events .verdict")
    page.get_by_label("Kind of event").select_option("pedestrian_crossing")
    for count, time_s in enumerate((3, 3.88, 4.8), 1):
        pause_at(page, time_s)
        page.get_by_role("button", name="Add at this time").click()
        expect(verdicts).to_have_count(count)
    page.keyboard.press("Space")
    expect(page.locator("#play")).to_have_text("Pause")
    expect(page.locator("#events .chosen")).to_contain_text("0:04.8 A pedestrian crosses")
    for key in "ruru":
        page.keyboard.press(key)
    page.locator("#marks div[title*='bus cuts in']").click()
    page.keyboard.press("e")
    expect(verdicts).to_have_count(4)
    page.keyboard.press("u")
    expect(verdicts).to_have_count(3)
    assert sorted(read_notes(Store(library)).labels["time_s"]) == [3, 3.88, 4.8]

    (detected,) = (
        pd.read_parquet(library.root / "03_primary/events.parquet").query("category == 'BUS'").itertuples()
    )
    page.get_by_label("Kind of event").select_option("cut_in")
    page.get_by_label("Road user of event").select_option("TRUCK")
    pause_at(page, round(detected.time_s))
    page.get_by_role("button", name="Add at this time").click()
    expect(verdicts).to_have_text(["added"] * 4)
    expect(page.locator("#events .chosen")).to_contain_text("A truck cuts in")
    page.locator("#events .go", has_text="bus cuts in").click()
    page.keyboard.press("r")
    expect(page.locator("#events .rejected")).to_contain_text("bus cuts in")
    page.keyboard.press("Escape")
    for tab in (page, other):
        expect(tab.locator("#heading")).to_have_text("Nothing fits")
    search(page, "a pedestrian crosses")
    expect(page.locator(".card", has_text="synthetic-0-0000").first).to_be_visible()


def test_events_added_at_one_time_are_results_of_their_own(page, serve, library, tmp_path):
    drivecap("index", write_road(tmp_path / "road.mp4", 6), "--library", library.root)
    page.goto(serve())
    page.locator(".card .open").click()
    pause_at(page, 3)
    page.get_by_label("Kind of event").select_option("cut_in")
    for category in ("TRUCK", "BUS", "BUS"):
        page.get_by_label("Road user of event").select_option(category)
        page.get_by_role("button", name="Add at this time").click()
    expect(page.locator(".toast")).to_have_text("This event has been added already.")
    expect(page.locator("#events .go")).to_contain_text(["A truck cuts in", "A bus cuts in"])
    page.keyboard.press("Escape")
    search(page, "cut-ins")
    expect(page.locator("#heading")).to_have_text("2 moments")
    first, second = page.locator(".card .told").all_text_contents()
    page.locator(".card").first.click()
    expect(page.locator("#events .chosen")).to_contain_text(first)
    page.keyboard.press("n")
    expect(page.locator("#events .chosen")).to_contain_text(second)


def test_keys_act_on_an_event_that_is_in_sight_and_keep_their_place(page, serve, logs, library):
    store = Store(library)
    source_id = min(store.recordings())
    for time_s in (1, 1.5, 2, 2.5, 3, 3.5, 7.5, 8, 8.5):
        add_label(store, source_id, Label(verdict="added", kind="stop", time_s=time_s))
    page.set_viewport_size({"width": 1366, "height": 768})
    chosen, verdicts = page.locator("#events .chosen"), page.locator("#events .verdict")
    open_at(page, address := serve(), source_id, 0.4)
    page.keyboard.press("r")
    expect(page.locator(".toast")).to_contain_text("No event is chosen")

    open_at(page, address, source_id, 8)
    expect(chosen).to_contain_text("0:08.0")
    pause_at(page, 1)
    assert chosen.evaluate(IS_IN_SIGHT)
    for count, key, next_time in ((8, "k", "0:07.5"), (7, "j", "0:08.5")):
        page.keyboard.press("r")
        expect(verdicts).to_have_count(count)
        page.keyboard.press(key)
        expect(chosen).to_contain_text(next_time)

    kinds = page.get_by_label("Kind of event")
    kinds.click()
    for key in ("ArrowDown", "Enter", "e", "s"):
        page.keyboard.press(key)
    expect(verdicts).to_have_count(8)
    expect(page.locator(".toast")).to_contain_text("Saved to")
    for key in ("Tab", "Shift+Tab"):
        page.keyboard.press(key)
    page.keyboard.type("pedestrian")
    expect(kinds).to_have_value("pedestrian_crossing")
    expect(page.get_by_label("Road user of event")).to_have_value("PEDESTRIAN")
    assert len(read_notes(store).labels) == 8


def test_a_collection_loses_one_stretch_to_a_double_click_and_gets_it_back(page, serve, logs, library):
    store = Store(library)
    for start_s in range(3):
        save_moment(store, "Kept", min(store.recordings()), start_s, start_s + 1)
    page.goto(serve())
    page.locator("#collections").select_option("Kept")
    page.locator(".drop").first.dblclick()
    expect(page.locator("#heading")).to_have_text("Kept: 2 moments")
    page.locator(".card .open").last.click()
    pause_at(page, 3)
    page.keyboard.press("e")
    expect(page.locator("#events .verdict")).to_have_text("added")
    with page.expect_response("**/saved?*"):
        page.keyboard.press("Escape")
    expect(page.locator(".card").last).to_contain_text("changes lanes")
    expect(page.locator(".drop")).to_have_text(["Removed. Undo", "Remove", "Remove"])
    page.get_by_role("button", name="Removed. Undo").click()
    expect(page.locator("#heading")).to_have_text("Kept: 3 moments")
    page.reload()
    expect(page.locator(".card")).to_have_count(3)


def test_more_only_adds_and_the_export_holds_all_under_an_approximate_index(
    page, serve, library, tmp_path, monkeypatch
):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 100)
    draw = road(red=(1, 3))
    video = write_video(tmp_path / "busy.mp4", range(0, 270_000, 500), draw=lambda time_s: draw(time_s % 9))
    drivecap("index", video, "--library", library.root, "--params", "perception.enabled=false")
    assert list(library.root.rglob("_indices/*"))
    page.goto(serve())
    search(page, "red")
    expect(page.locator("#heading")).to_have_text("30 moments")
    first_page = page.locator(".card .span").all_text_contents()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".card")).to_have_count(30)
    assert len(first_page) == 24 and page.locator(".card .span").all_text_contents()[:24] == first_page
    page.get_by_text("Export all 30 moments").focus()
    with page.expect_download() as download:
        for key in ("ArrowDown", "ArrowDown", "Enter"):
            page.keyboard.press(key)
    assert len(pd.read_parquet(download.value.path())) == 30


def test_a_long_fixed_camera_zooms_takes_a_line_and_keeps_its_talk(page, serve, library, tmp_path, server):
    video = write_road(tmp_path / "camera" / "north.mp4", 130, red=(1, 5))
    drivecap("index", video, "--library", library.root)
    endpoint = {"url": f"http://127.0.0.1:{server.server_port}/v1"}
    page.goto(serve(models={"vlms": {"smolvlm2": {"endpoint": endpoint}}}))
    search(page, "a red car")
    expect(page.locator("#heading")).to_have_text("1 moment")
    page.locator(".card").click()
    expect(page.locator("#shown-time")).to_have_text("0:00.0 – 2:00.0")  # noqa: RUF001
    page.keyboard.press("-")
    expect(page.locator("#shown-time")).to_be_empty()

    page.get_by_role("button", name="Draw a line").click()
    size = page.locator("#drawing").bounding_box()
    for share in (0.97, 0.1):
        page.locator("#drawing").click(position={"x": size["width"] / 2, "y": size["height"] * share})
    page.keyboard.type("north exit\n")
    expect(page.locator("#events")).to_contain_text('crosses the line "north exit" from left to right')
    page.locator("#events li", has_text="north exit").get_by_role("button", name="Reject").click()
    expect(page.locator("#events .rejected")).to_have_count(1)
    assert read_notes(Store(library)).labels["marking"].tolist() == ["north exit"]
    assert "north exit" in video.with_name("north.zones.yml").read_text()

    server.rule = lambda _: "hang"
    page.locator("#question").fill("What is the weather like?")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".answer")).to_have_text("(Stopped.)")
    page.keyboard.press("Escape")
    page.locator(".card").click()
    expect(page.locator(".asked")).to_have_text("What is the weather like?")


def test_the_view_from_above_recovers_from_a_failed_request(page, serve, logs):
    page.route("**/birdseye/*", lambda route: route.abort(), times=1)
    page.goto(serve())
    page.locator(".card").first.click()
    assert comes_to_show(page, "#birdseye", [61, 155, 255])
