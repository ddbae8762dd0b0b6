"""Watching, labelling and asking in Chromium."""

import re
import threading
from types import SimpleNamespace

import pandas as pd
import pytest
from playwright.sync_api import expect

from drivecap.library.notes import Label, add_label, read_notes
from drivecap.library.store import Store
from drivecap.searching.asking.answer import Answer
from tests.app.browsing import HAS_COLOR, comes_to_show, open_at, pause_at, play, search, visit
from tests.running import drivecap
from tests.videos import remux, write_road

IS_IN_SIGHT = """(row) => {
    const { x, y, height } = row.getBoundingClientRect();
    return row.contains(document.elementFromPoint(x + 40, y + height / 2));
}"""
# Whether the picture or its title was missing in any frame that is drawn from now on.
WATCH_FOR_BLANKS = """() => requestAnimationFrame(function look() {
    const $ = (id) => document.getElementById(id);
    window.wasBlank ||= !$("title").textContent || ($("still").hidden && $("video").readyState < 2);
    requestAnimationFrame(look);
})"""


def tab(page, name):
    return page.get_by_role("tab", name=name)


def close(page):
    page.keyboard.press("Escape")
    # The address goes back a moment later, and would undo a search that came before that.
    expect(page).not_to_have_url(re.compile("open"))


def play_the_only_source(page, address, library):
    play(page, SimpleNamespace(address=address), filters={"sources": list(Store(library).recordings())})


def change_the_detail(page, source_id, change):
    def answer(route):
        detail = route.fetch().json()
        route.fulfill(json=detail | change(detail))

    page.route(f"**/api/sources/{source_id}", answer)


def test_the_player_changes_the_camera_and_keeps_the_time(page, serve, library, tmp_path):
    streams = [write_road(tmp_path / f"{color}.mp4", 4, **{color: (0, 4)}) for color in ("red", "blue")]
    assert (
        drivecap("index", remux(tmp_path / "dashcam.mkv", *streams), "--library", library.root).exit_code == 0
    )
    play_the_only_source(page, serve(), library)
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
    tab(page, "Ask").click()
    page.keyboard.type("Why?")
    page.locator("#send").dblclick()
    page.keyboard.type("are ")
    expect(page.locator(".answer")).to_be_empty()
    page.locator("#stop").click()
    page.keyboard.type("there ")
    page.locator(".asked").click()
    page.keyboard.type("any ")
    for elsewhere, word in (("#video", "red "), ("#play", "trucks")):
        page.locator(elsewhere).click()
        page.keyboard.type(word)
    expect(page.locator("#question")).to_have_value("are there any red trucks")
    asked[0].abort()

    tab(page, "Events").click()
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
    tab(page, "Plan").click()
    expect(page.locator("#overlay")).to_be_visible()
    tab(page, "Ask").click()
    page.locator("#question").fill("What color is it?")
    page.keyboard.press("Enter")
    expect(page.locator(".answer.error")).to_have_text("It is The answer broke off. Ask again.")
    for part in ("#video", ".answer", "#question"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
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
        page.keyboard.type("/Hang")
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
    visit(page, SimpleNamespace(address=serve()), text="a bus cuts in")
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
    play_the_only_source(page, serve(), library)
    pause_at(page, 3)
    tab(page, "Events").click()
    page.get_by_label("Kind of event").select_option("cut_in")
    for category in ("TRUCK", "BUS", "BUS"):
        page.get_by_label("Road user of event").select_option(category)
        page.get_by_role("button", name="Add at this time").click()
    expect(page.locator(".toast")).to_have_text("This event has been added already.")
    expect(page.locator("#events .go")).to_contain_text(["A truck cuts in", "A bus cuts in"])
    close(page)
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
    page.set_viewport_size({"width": 1366, "height": 650})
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


def test_the_view_from_above_recovers_from_a_failed_request(page, app):
    page.route("**/birdseye/*", lambda route: route.abort(), times=1)
    play(page, app, text="cut-ins")
    assert comes_to_show(page, "#birdseye", [61, 155, 255])


@pytest.mark.parametrize("name", ["log", "video"])
def test_picture_timeline_and_chosen_event_stay_in_view_among_thousands(page, app, name):
    (cut_in,) = page.request.get(f"{app.address}api/sources/{app.log}/events").json()
    times_s = [round(0.002 * place, 3) for place in range(3000)]
    events = [cut_in | {"time_s": each, "start_s": each, "end_s": each} for each in times_s]
    change_the_detail(page, getattr(app, name), lambda _: {"events": events})
    page.set_viewport_size({"width": 1366, "height": 650})
    open_at(page, app.address, getattr(app, name), 4)
    rows = page.locator("#events li")
    expect(page.locator("#events .chosen")).to_have_attribute("aria-posinset", "2001")
    expect(page.locator("#events .chosen .risk")).to_have_text(f"{cut_in['risk']:.2f}")
    assert rows.count() < 100 and page.locator("#marks .mark").count() < 400

    page.locator("#event-scroller").evaluate("list => list.scrollTo(0, list.scrollHeight)")
    expect(rows.last).to_have_attribute("aria-posinset", "3000")
    page.keyboard.press("j")
    assert page.locator("#events [aria-posinset='2002'].chosen").evaluate(IS_IN_SIGHT)
    tab(page, "Ask").click()
    parts = ["#video", "#timeline", "#play", "#save", "#chosen", "#question"]
    for part in parts + ["#birdseye"] * (name == "log"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator("#video").bounding_box()["height"] > 360
    assert page.locator(".watch").evaluate("pane => pane.scrollHeight <= pane.clientHeight")


def test_the_timeline_tells_speed_and_risk_and_where_they_are_unknown(page, app):
    def with_gaps(detail):
        speeds = [None if 16 <= tick < 20 else each for tick, each in enumerate(detail["speed"]["low_mps"])]
        return {
            "start_time": "2025-06-15T23:59:55.000+02:00",
            "speed": detail["speed"] | {"low_mps": speeds, "high_mps": speeds},
            "unknown_stretches": [{"start_s": 8, "end_s": 10, "kinds": ["incident"], "reason": "it is dark"}],
        }

    change_the_detail(page, app.log, with_gaps)
    play(page, app, text="cut-ins")
    speed, risk = page.locator("#speed"), page.locator("#risk")
    pause_at(page, 5.6)
    expect(page.locator("#wall-clock")).to_have_text("2025-06-16 00:00:00 +02:00")
    expect(risk).to_have_text(page.locator("#events .risk").inner_text())
    expect(speed).to_have_text("54 km/h")
    speed.click()
    expect(speed).to_have_text("34 mph")
    pause_at(page, 9)
    expect(page.locator("#speed, #risk")).to_have_text(["unknown"] * 2)
    expect(page.locator("#speed-gaps .unknown, #risk-gaps .unknown")).to_have_count(2)
    pause_at(page, 1)
    expect(risk).to_have_text("no event")


def test_the_clock_runs_and_can_be_set_where_there_is_no_footage(page, app):
    change_the_detail(page, app.log, lambda _: {"filmed_s": [[1, 2], [9, 10]]})
    notice, clock = page.locator("#no-footage"), page.locator("#clock")
    open_at(page, app.address, app.log, 0.4)
    expect(clock).to_contain_text(re.compile(r"^0:0(0\.[89]|1\.[012])"))
    expect(page.locator("#play")).to_have_text("Play")
    pause_at(page, 0.6)
    expect(notice).to_contain_text("Skip to 0:01.0")
    page.locator("#end").fill("12")
    page.locator("#play").click()
    expect(notice).to_contain_text("Skip to 0:09.0")
    assert page.locator("#video").evaluate("video => video.played.length")

    pause_at(page, 5)
    expect(clock).to_have_text("0:05.0 / 0:11.8")
    expect(page.locator("#drawing")).to_be_hidden()
    assert comes_to_show(page, "#birdseye", [61, 155, 255])
    page.get_by_role("button", name="Skip to").click()
    expect(notice).to_be_hidden()
    expect(clock).to_contain_text("0:09.0")
    page.keyboard.type(">> ")
    expect(clock).to_have_text("0:11.8 / 0:11.8")
    expect(page.locator("#play")).to_have_text("Play")
    expect(notice).to_contain_text("There is no footage here.")


def test_n_fetches_more_results_and_shows_one_that_was_fetched_ahead_without_a_blank(page, app):
    play(page, app, text="a car", count=1)
    expect(page.locator("#place")).to_have_text("1 of 1+")
    page.keyboard.press("n")
    expect(page.locator("#place")).to_have_text("2 of 2")
    close(page)

    cards = page.locator(".card .open")
    other, name = (app.video, "north.mp4") if "monday" in cards.first.inner_text() else (app.log, "monday")
    with page.expect_request(re.compile(f"{other}/(video|preview)")):
        cards.first.click()
    page.route(f"**/api/sources/{other}", lambda route: route.abort())
    page.evaluate(WATCH_FOR_BLANKS)
    page.keyboard.press("n")
    expect(page.locator("#title")).to_have_text(name)
    expect(page.locator("#video-state")).to_be_empty()
    assert page.evaluate("window.wasBlank") is False


def test_a_slow_verdict_leaves_the_next_choice_alone(page, app):
    (cut_in,) = page.request.get(f"{app.address}api/sources/{app.log}/events").json()
    later, held = cut_in | {"time_s": 9, "start_s": 9}, []
    change_the_detail(page, app.log, lambda _: {"events": [cut_in, later]})
    page.route("**/labels", lambda route: held.append(route))
    play(page, app, text="cut-ins")
    with page.expect_request("**/labels"):
        page.keyboard.type("aj")
    expect(page.locator("#events .chosen")).to_contain_text("0:09.0")
    held[0].fulfill(json=[cut_in | {"verdict": "accepted"}, later])
    expect(page.locator("#events .verdict")).to_have_text("accepted")
    expect(page.locator("#events .chosen")).to_contain_text("0:09.0")


def test_keys_step_frames_change_the_rate_and_reach_the_tabs_and_the_help(page, app):
    open_at(page, app.address, app.video, 3)
    expect(tab(page, "Traffic")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("tab")).to_have_text(["Events", "Ask", "Traffic"])
    page.keyboard.type("<")
    assert page.locator("#video").evaluate("video => video.playbackRate") == 0.5
    expect(page.locator("#play")).to_have_text("Play")
    # The frame rate is learned from playing.
    page.keyboard.type("> ")
    expect(page.locator("#clock")).to_contain_text(re.compile(r"^0:0[56]"))
    pause_at(page, 2)
    page.keyboard.type("....,")
    expect(page.locator("#clock")).to_contain_text("0:02.3")

    page.keyboard.type("?")
    expect(page.locator("#keys")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#keys")).to_be_hidden()
    tab(page, "Traffic").focus()
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("are")
    expect(page.locator("#question")).to_have_value("are")
    expect(page.locator("#clock")).to_contain_text("0:02.3")


def test_what_is_unknown_follows_a_change_to_the_library(page, app):
    play(page, app, text="cut-ins")
    expect(page.locator("#risk-gaps")).to_be_empty()
    blind = {"unknown_kinds": ["incident"], "unknown_reasons": {"incident": "it is dark"}}
    blind["unknown_stretches"] = [{"start_s": 0, "end_s": 12, "kinds": ["cut_in"], "reason": "of fog"}]
    page.route(f"**/sources/{app.log}", lambda route: route.fulfill(json=route.fetch().json() | blind))
    page.evaluate("import('./library.js').then((library) => library.announceChange())")
    expect(page.locator("#risk-gaps")).to_have_text("Incidents are unknown")
    expect(page.locator("#event-notes p", has_text="fog")).to_contain_text("more than are listed from 0:00.0")
