"""A fixed camera's lines and zones in Chromium."""

from playwright.sync_api import expect

from drivecap.library.notes import read_notes
from drivecap.library.store import Store
from tests.app.browsing import play, search
from tests.running import drivecap
from tests.videos import write_road


def test_a_new_line_says_that_it_is_counting_and_unknown_kinds_allow_for_listed_ones(page, app):
    play(page, app, filters={"sources": [app.video]})
    expect(page.locator("#video-state")).to_be_empty()
    page.get_by_role("button", name="Draw a zone").click()
    page.keyboard.press("Escape")
    expect(page.locator("#name-zone")).to_be_hidden()
    page.get_by_role("button", name="Draw a line").click()
    page.keyboard.type("east")
    size = page.locator("#drawing").bounding_box()
    for share in (0.97, 0.1):
        page.locator("#drawing").click(position={"x": size["width"] * 0.6, "y": size["height"] * share})
    with app.library.writing():
        page.keyboard.press("Enter")
        expect(page.locator("#zone-state")).to_have_text("Counting…")
    expect(page.locator("#zone-state")).to_be_empty()
    expect(page.locator("#events")).to_contain_text('crosses the line "east"')

    page.get_by_label("Kind of event").select_option("cut_in")
    page.keyboard.press("e")
    expect(page.locator("#event-notes p", has_text="cut in")).to_contain_text("more than are listed")
    page.keyboard.press("u")
    expect(page.locator("#event-notes p", has_text="cut in")).to_contain_text("Unknown here")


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
