"""Marking results in the browser, and saving them as a concept."""

from playwright.sync_api import expect

from tests.running import drivecap
from tests.videos import write_road


def test_marks_reorder_the_results_and_become_a_concept(page, serve, library, tmp_path):
    for number, color in enumerate(["red", "red", "green", "green"]):
        write_road(tmp_path / "videos" / f"{color}{number}.mp4", 6, **{color: (1, 3 + number / 2)})
    drivecap("index", tmp_path / "videos", "--library", library.root)
    page.goto(serve())
    page.locator("#query").fill("a vehicle")
    page.keyboard.press("Enter")
    expect(page.locator("#heading")).to_have_text("4 moments")
    page.locator(".card", has_text="green2").get_by_role("button", name="Wrong").click()
    expect(page.locator("#heading")).to_have_text("3 moments")
    page.locator(".card", has_text="red0").get_by_role("button", name="Right").click()
    expect(page.locator(".card b")).to_have_text(["red1.mp4", "green3.mp4"])
    page.get_by_label("Name of the concept").fill("<red>")
    page.get_by_role("button", name="Save concept").click()
    expect(page.locator("#examples")).to_have_text("Concept <red>✕")
    page.reload()
    expect(page.locator(".card b")).to_have_text(["red1.mp4", "green3.mp4"])
    page.get_by_role("button", name="Delete concept").click()
    expect(page.locator("#concepts")).to_be_hidden()
