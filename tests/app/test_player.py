"""Watching, labelling and asking in Chromium."""

import threading

import pandas as pd
from playwright.sync_api import expect

from drivecap.library.notes import Label, add_label, read_notes
from drivecap.library.store import Store
from drivecap.searching.asking.answer import Answer
from tests.app.browsing import HAS_COLOR, comes_to_show, open_at, pause_at, play, search
from tests.running import drivecap
from tests.videos import remux, write_road

IS_IN_SIGHT = """(row) => {
    const { x, y, height } = row.getBoundingClientRect();
    return row.contains(document.elementFromPoint(x + 40, y + height / 2));
}"""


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


def test_the_view_from_above_recovers_from_a_failed_request(page, serve, logs):
    page.route("**/birdseye/*", lambda route: route.abort(), times=1)
    page.goto(serve())
    page.locator(".card").first.click()
    assert comes_to_show(page, "#birdseye", [61, 155, 255])
