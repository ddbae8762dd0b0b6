"""Slips of the hand and dead ends in Chromium. The tests share one served library."""

import json
import re
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import quote

import pytest
from PIL import Image
from playwright.sync_api import expect

from drivecap.errors import InputError
from drivecap.library.contents import Contents, contents_of
from drivecap.library.notes import read_notes, save_moment
from drivecap.library.notes.file import notes_file
from drivecap.library.opening import open_or_start
from drivecap.library.store import Store
from drivecap.searching.asking.answer import Answer
from drivecap.searching.moments import collection
from tests.app.conftest import serving
from tests.app.test_reviewing import HAS_COLOR, comes_to_show
from tests.endpoint import serving as serving_a_model
from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import see_colors, write_road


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


def visit(page, app, **state):
    page.goto(f"{app.address}#{quote(json.dumps(state))}")


def play(page, app, **state):
    visit(page, app, **state)
    page.locator(".card .open").first.click()
    expect(page.locator("#title")).not_to_be_empty()


def test_words_meant_for_the_chat_and_repeated_presses_store_nothing(page, app):
    asked = []
    page.route("**/ask", lambda route: asked.append(route))
    play(page, app, text="cut-ins")
    page.locator("#question").fill("Why?")
    page.locator("#send").dblclick()
    page.keyboard.type("are ")
    expect(page.locator(".answer")).to_be_empty()
    page.locator("#stop").click()
    page.keyboard.type("there ")
    page.locator(".asked").click()
    page.keyboard.type("trucks")
    expect(page.locator("#question")).to_have_value("are there trucks")
    asked[0].abort()

    page.get_by_role("button", name="Add at this time").dblclick()
    expect(page.locator("#events .verdict")).to_have_count(1)
    page.keyboard.press("u")
    for _ in range(3):
        page.keyboard.down("e")
        page.keyboard.press("ArrowRight")
    page.keyboard.up("e")
    for _ in range(2):
        page.keyboard.press("u")
    # Changes are made in turn, so this is the first message only if each gesture made one change.
    expect(page.locator(".toast").first).to_have_text("There is nothing to undo here.")
    notes = read_notes(Store(app.library))
    assert notes.labels.empty and "Saved" not in set(notes.saved["collection"])


def test_removing_an_upload_names_the_lines_that_go_with_it(page, app):
    line = {"name": "north exit", "points": [[0.5, 0.1], [0.5, 0.97]], "is_zone": False}
    assert page.request.put(f"{app.address}api/sources/{app.video}/zones", data=[line]).ok
    page.add_init_script("window.confirm = (words) => void (document.title = words)")
    visit(page, app, view="library")
    page.get_by_role("button", name="Remove north.mp4").click()
    expect(page).to_have_title(re.compile("deleted for good, with its lines and zones: .north exit"))


def test_what_must_not_follow_never_becomes_what_is_searched_for(page, app):
    visit(page, app, text="a cut-in not followed by hard braking")
    expect(page.locator(".condition summary").last).to_contain_text("not followed")
    page.locator(".condition > button").first.click()
    expect(page.locator("#heading")).to_have_text("2 sources in this library")
    expect(page.locator(".toast")).to_contain_text("was removed too")


def test_an_export_says_what_it_left_out(page, app):
    for source_id in (app.log, app.video):
        save_moment(Store(app.library), "Mixed", source_id, 1, 2)
    visit(page, app, collection="Mixed")
    page.get_by_text("Export all 2 moments").click()
    page.get_by_role("button", name="OpenSCENARIO").click()
    expect(page.locator(".toast.error")).to_contain_text(re.compile("1 of 2 moments.*north.mp4 at 1 s: ."))


def test_a_saved_stretch_tells_only_of_its_own_events_and_can_always_be_seen(app, monkeypatch):
    store = Store(app.library)
    clip = {"start_s": 0, "end_s": 12, "text": "The clip's caption."}
    monkeypatch.setattr(Contents, "best_captions", lambda *_: [clip])
    with pytest.raises(InputError, match="must last at least"):
        save_moment(store, "Short", app.log, 1, 1.001)
    for stretch in ((1, 2), (3, 9)):
        save_moment(store, "Short", app.log, *stretch)
    with notes_file(app.library).writing() as sql:
        sql.execute("INSERT INTO saved_moments VALUES (NULL, ?, 'Short', 1, 1, '')", [app.log])
    assert [each.caption for each in collection(contents_of(store), "Short")] == ["", clip["text"], ""]


def test_an_answer_that_breaks_off_says_so_in_plain_sight(page, app):
    page.set_viewport_size({"width": 390, "height": 700})
    page.route("**/ask", lambda route: route.fulfill(body='{"text": "It is"}\n'))
    play(page, app, text="cut-ins")
    expect(page.locator("#overlay")).to_be_visible()
    page.locator("#question").fill("What color is it?")
    page.keyboard.press("Enter")
    expect(page.locator(".answer.error")).to_have_text("It is The answer broke off. Ask again.")
    expect(page.locator("#question")).to_be_in_viewport(ratio=0.9)
    page.evaluate("import('./dom.js').then((dom) => void dom.toast('Busy'))")
    toast, answer = (page.locator(each).bounding_box() for each in (".toast", ".answer"))
    assert toast["y"] + toast["height"] < answer["y"]


def test_a_stopped_question_to_a_hanging_endpoint_holds_up_no_other(page, app, monkeypatch):
    reached, released = threading.Event(), threading.Event()

    def ask(_subject, question, *_):
        if question == "Hang":
            reached.set()
            released.wait(60)
        return Answer(["Done."])

    monkeypatch.setattr("drivecap.searching.asking.answering.ask", ask)
    play(page, app, text="cut-ins")
    try:
        page.locator("#question").fill("Hang")
        page.keyboard.press("Enter")
        assert reached.wait(30)
        page.locator("#stop").click()
        expect(page.locator("#send")).to_be_visible()
        page.keyboard.type("Next\n")
        expect(page.locator(".answer")).to_have_text(["(Stopped.)", "Done."])
    finally:
        released.set()


def test_the_mark_and_the_caption_follow_the_chosen_event(page, app):
    orange = [255, 138, 43]
    play(page, app, text="cut-ins")
    assert comes_to_show(page, "#birdseye", orange)
    page.get_by_label("Kind of event").select_option("hard_braking")
    page.keyboard.press("e")
    expect(page.locator("#caption")).to_have_text("The ego car brakes hard.")
    page.evaluate("new Promise(requestAnimationFrame)")
    assert not page.locator("#birdseye").evaluate(HAS_COLOR, orange)
    page.locator("#events .go", has_text="cuts in").click()
    expect(page.locator("#caption")).to_contain_text("cuts in")
    assert comes_to_show(page, "#birdseye", orange)
    page.keyboard.press("u")
    expect(page.locator("#events .verdict")).to_have_count(0)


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


def test_a_filter_says_when_its_events_share_a_moment(page, app):
    lines = [{"name": f"at {x}", "points": [[x, 0.1], [x, 0.97]], "is_zone": False} for x in (0.5, 0.52)]
    assert page.request.put(f"{app.address}api/sources/{app.video}/zones", data=lines).ok
    assert any(not page.request.get(f"{app.address}api/jobs").json() or time.sleep(0.1) for _ in range(300))
    visit(page, app, filters={"kinds": ["line_crossing"]})
    expect(page.locator("[name=kinds] :checked")).to_have_text("Line crossing (2 events)")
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
    expect(page.locator(".condition option:checked").first).to_have_text("Cut in")
    page.keyboard.press("Escape")
    expect(page.locator(".condition details[open]")).to_have_count(0)


def test_empty_lists_say_so(page, app):
    visit(page, app, collection="Nothing")
    expect(page.locator("#notice h2")).to_have_text("Nothing is empty")
    visit(page, app)
    page.locator("#source-filter summary").click()
    page.locator("#source-name").fill("zeppelin")
    expect(page.locator("#source-choices")).to_have_text("No source or folder fits.")
    page.locator("#open-sources").click()
    page.locator("#find-source").fill("zeppelin")
    expect(page.locator("#source-list")).to_contain_text("No source has that name")
