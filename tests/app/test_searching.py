"""Searching, filtering and marking results in Chromium."""

import json
import re
import time
from urllib.parse import quote

from PIL import Image
from playwright.sync_api import expect

from tests.app.browsing import comes_to_show, play, search, visit
from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import COLORS, write_road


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
    expect(page.locator("#totals")).to_contain_text("1 source")
    expect(page.locator("#query")).to_have_value("")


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


def test_what_must_not_follow_never_becomes_what_is_searched_for(page, app):
    visit(page, app, text="a cut-in not followed by hard braking")
    expect(page.locator(".condition summary").last).to_contain_text("not followed")
    page.locator(".condition > button").first.click()
    expect(page.locator("#totals")).to_contain_text("2 sources")
    expect(page.locator(".toast")).to_contain_text("was removed too")


def test_a_filter_says_when_its_events_share_a_moment(page, app):
    lines = [{"name": f"at {x}", "points": [[x, 0.1], [x, 0.97]], "is_zone": False} for x in (0.5, 0.52)]
    assert page.request.put(f"{app.address}api/sources/{app.video}/zones", data=lines).ok
    assert any(not page.request.get(f"{app.address}api/jobs").json() or time.sleep(0.1) for _ in range(300))
    visit(page, app, filters={"kinds": ["line_crossing"]})
    expect(page.locator("[name=kinds] :checked")).to_have_text("Line crossings (2 events)")
    expect(page.locator("#heading")).to_have_text("1 moment")
    expect(page.locator("#reading")).to_contain_text("share one moment")


def test_typed_words_join_a_filter_or_a_picture_and_leave_by_the_boxs_own_button(page, app, tmp_path):
    box = page.locator("#query")
    visit(page, app, images=["lost"])
    expect(page.locator("#notice")).to_contain_text("choose it again")
    box.fill("a car")
    Image.new("RGB", (64, 48), "red").save(tmp_path / "red.png")
    page.locator("#images").set_input_files(tmp_path / "red.png")
    expect(page.locator(".condition summary")).to_have_text(["a car"])
    page.get_by_title("Remove this image").click()
    box.fill("cut-ins")
    page.get_by_label("Side", exact=True).select_option("left")
    expect(page.locator("#reading")).to_contain_text("cuts in")
    expect(box).to_have_value("cut-ins")
    box.fill("not sent yet")
    page.locator("#show-map").click()
    expect(page.locator("#map-note")).to_contain_text("No position")
    expect(box).to_have_value("not sent yet")
    size = box.bounding_box()
    box.click(position={"x": size["width"] - 19, "y": size["height"] / 2})
    expect(page).not_to_have_url(re.compile("cut-ins"))


def test_a_wrong_value_in_the_reading_has_two_ways_out(page, app):
    visit(page, app, text="a car cuts in")
    for way_out in ("Undo the change", "Search"):
        page.locator(".condition summary").first.click()
        page.locator(".condition input").first.fill("zeppelin")
        page.keyboard.press("Enter")
        expect(page.locator("#notice")).to_contain_text("zeppelin")
        page.get_by_role("button", name=way_out, exact=True).click()
        expect(page.locator("#heading")).to_have_text("1 moment")
    page.locator(".condition summary").last.click()
    expect(page.locator(".condition option:checked").first).to_have_text("Cut-ins")
    page.keyboard.press("Escape")
    expect(page.locator(".condition details[open]")).to_have_count(0)


def test_conditions_change_and_every_state_has_an_address(page, serve, logs, tmp_path):
    page.goto(address := serve())
    search(page, "a bus cuts in from the right")
    expect(page.locator("#heading")).to_have_text("Nothing fits")
    expect(page.locator("#results > :first-child")).to_contain_text("Similar moments")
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
    expect(page.locator("#heading")).to_have_text("4 sources")


def test_a_number_is_edited_in_the_unit_that_it_was_typed_in(page, app):
    visit(page, app, text="cut-ins faster than 30 mph closer than 50 ft")
    page.locator(".condition summary").click()
    expect(page.get_by_label("Distance at most (ft)")).to_have_value("50")
    speed = page.get_by_label("Ego speed at least (mph)")
    expect(speed).to_have_value("30")
    speed.fill("12")
    page.keyboard.press("Enter")
    expect(page.locator(".condition summary")).to_contain_text(re.compile("12 mph.*50 ft|50 ft.*12 mph"))
    page.locator("summary", has_text=re.compile("^Speed")).click()
    page.locator("[name=max_speed_mps]").fill("50")
    with page.expect_response("**/api/find") as answer:
        page.keyboard.press("Tab")
    assert "at most 50 km/h" in answer.value.json()["reading"]
    page.locator("[name=min_speed_mps]").fill("80")
    page.keyboard.press("Tab")
    expect(page.locator("#notice")).to_contain_text("from 80 to 50 km/h")
    visit(page, app, filters={"sources": ["gone"]})
    expect(page.locator("#notice")).to_contain_text("no source named 'gone'")
    expect(page.get_by_role("button", name="Try again")).to_have_count(0)


def test_a_search_that_overtakes_the_closing_of_the_player_is_not_undone(page, app):
    play(page, app, text="cut-ins")
    page.evaluate("""() => new Promise((done) => {
        addEventListener("popstate", () => setTimeout(done), { once: true });
        document.getElementById("close").click();
        document.getElementById("query").value = "a bus";
        document.getElementById("search").requestSubmit();
    })""")
    expect(page.locator(".condition summary")).to_have_text(["a bus"])
    expect(page.locator("#player")).to_be_hidden()
