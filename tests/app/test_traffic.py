"""A fixed camera's lines, zones, calibration and study, in Chromium and through the routes."""

import re
import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from drivecap.library.notes import read_notes
from drivecap.library.store import Store
from drivecap.perception.zones import read_zones, zones_file
from tests.app.browsing import pause_at, play, search
from tests.running import drivecap
from tests.videos import write_road

NAMED = ("kind", "side", "track_id", "category", "marking", "time_s")


def open_traffic(page):
    """Bring the open player's Traffic panel into view, and return it."""
    page.get_by_role("tab", name="Traffic").click()
    return page.locator("#zones")


def on_picture(page, x, y):
    page.locator("#drawing").scroll_into_view_if_needed()
    box = page.locator("#drawing").bounding_box()
    return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}


def touch(page, *points):
    """Put a finger on the picture at the first point, move it through the others, and lift it."""
    device = page.context.new_cdp_session(page)
    for number, point in enumerate(points):
        event = {"type": "touchMove" if number else "touchStart", "touchPoints": [on_picture(page, *point)]}
        device.send("Input.dispatchTouchEvent", event)
    device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


def test_a_new_line_says_that_it_is_counting_and_unknown_kinds_allow_for_listed_ones(page, app):
    play(page, app, filters={"sources": [app.video]})
    expect(page.locator("#video-state")).to_be_empty()
    panel = open_traffic(page)
    press(panel, "Draw a zone")
    page.keyboard.press("Escape")
    expect(page.locator("#name-zone")).to_be_hidden()
    press(panel, "Draw a line")
    page.keyboard.type("east")
    size = page.locator("#drawing").bounding_box()
    for share in (0.97, 0.1):
        page.locator("#drawing").click(position={"x": size["width"] * 0.6, "y": size["height"] * share})
    with app.library.writing():
        page.keyboard.press("Enter")
        expect(page.locator("#zone-state")).to_have_text("Counting…")
        expect(panel.locator(".count")).to_have_text(["counting…"] * 2)
    expect(page.locator("#zone-state")).to_be_empty()
    expect(page.locator("#events")).to_contain_text('crosses the line "east"')
    for time_s, so_far in ((1, 0), (5, 1)):
        pause_at(page, time_s)
        expect(panel.locator(".count")).to_have_text([f"{so_far} of 1", "0 of 0"])

    page.get_by_role("tab", name="Events").click()
    page.get_by_label("Kind of event").select_option("line_crossing")
    page.get_by_label("Line or zone of event").select_option("east, right to left")
    page.keyboard.press("e")
    expect(panel.locator(".count")).to_have_text(["1 of 1", "1 of 1"])
    page.keyboard.press("u")
    expect(panel.locator(".count")).to_have_text(["1 of 1", "0 of 0"])

    dark = {"unjudged": [{"start_s": 4, "end_s": 6, "reason": "the footage is too dark"}]}
    page.route("**/passages", lambda route: route.fulfill(json=route.fetch().json() | dark), times=1)
    page.get_by_label("Kind of event").select_option("cut_in")
    page.keyboard.press("e")
    expect(panel.locator(".count")).to_have_text(["1+ of 1+", "unknown"])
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

    press(open_traffic(page), "Draw a line")
    size = page.locator("#drawing").bounding_box()
    for share in (0.97, 0.1):
        page.locator("#drawing").click(position={"x": size["width"] / 2, "y": size["height"] * share})
    page.keyboard.type("north exit\n")
    expect(page.locator("#events")).to_contain_text('crosses the line "north exit" from left to right')
    page.get_by_role("tab", name="Events").click()
    page.locator("#events li", has_text="north exit").get_by_role("button", name="Reject").click()
    expect(page.locator("#events .rejected")).to_have_count(1)
    expect(open_traffic(page).locator(".count")).to_have_text(["0 of 0"] * 2)
    assert read_notes(Store(library)).labels["marking"].tolist() == ["north exit"]
    assert "north exit" in video.with_name("north.zones.yml").read_text()

    server.rule = lambda _: "hang"
    page.get_by_role("tab", name="Ask").click()
    page.locator("#question").fill("What is the weather like?")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".answer")).to_have_text("(Stopped.)")
    page.keyboard.press("Escape")
    page.locator(".card").click()
    expect(page.locator(".asked")).to_have_text("What is the weather like?")


def test_a_study_by_touch_from_its_lines_and_ground_points_to_a_conflicts_clip(
    page, serve, library, tmp_path
):
    video = write_road(tmp_path / "camera" / "north.mp4", 6, red=(1, 5))
    video.with_name("zones.yml").write_text("lines: {west: [[0.2, 1], [0.2, 0.3]]}")
    drivecap("index", video, "--library", library.root)
    ((source_id, recording),) = Store(library).recordings().items()
    app = SimpleNamespace(address=serve())
    api = f"{app.address}api/sources/{source_id}"
    page.request.post(f"{api}/labels", data={"verdict": "added", "kind": "incident", "time_s": 3})
    play(page, app, filters={"kinds": ["line_crossing"]})
    pause_at(page, 5)
    panel = open_traffic(page)

    def save():
        press(panel, "Save and count")
        expect(panel.locator("#draft")).to_be_hidden()

    press(panel, "Draw a line")
    touch(page, (0.7, 0.95)), touch(page, (0.1, 0.1))
    press(panel, "Take back a point")
    touch(page, (0.7, 0.3))
    panel.locator("#zone-name").fill("West")
    panel.get_by_label("left to right").fill("eastbound")
    press(panel, "Save and count")
    expect(panel.locator("#draft-refusal")).to_have_text("Two lines or zones are named 'west'.")
    panel.locator("#zone-name").fill("<b>east")
    save()
    press(panel, "Move west")
    touch(page, (0.2, 0.3), (0.3, 0.3), (0.4, 0.4))
    save()
    press(panel, "Rename <b>east")
    panel.locator("#zone-name").fill("east")
    save()
    west, east = read_zones(zones_file(recording.source))
    assert west.points.ravel() == pytest.approx([0.2, 1, 0.4, 0.4], abs=0.01)
    assert (east.name, east.direction_names) == ("east", (("left_to_right", "eastbound"),))

    press(panel, "Calibrate")
    for point in ((0.1, 0.95), (0.9, 0.95), (0.5, 0.95), (0.1, 0.3)):
        touch(page, point)
    panel.get_by_label("Width, A to B").fill("16")
    panel.get_by_label("Length, B to C").fill("10")
    expect(panel.locator("#ground-fit")).to_contain_text("lie on one line in the picture")
    touch(page, (0.5, 0.95), (0.7, 0.5), (0.9, 0.3))
    expect(panel.locator("#ground-fit")).to_contain_text("The grid has squares of 1 m")
    save()
    # The car takes 4 s for 104 of 128 pixels, and 0.8 of those are 16 m.
    expect(panel.locator(".flow", has_text="eastbound")).to_contain_text(re.compile(r"1[3-6] km/h\s*1 of 1"))
    press(panel, "Edit the points")
    expect(panel.get_by_label("Width, A to B")).to_have_value("16")
    press(panel, "Cancel")

    panel.get_by_text("Traffic study").click()
    expect(panel.locator("#movements li")).to_have_text([re.compile(r"west → east1car 1 · 1[3-6] km/h")])
    with page.expect_download() as download:
        panel.get_by_text("counts (CSV)").click()
    assert "north.mp4,0.0,west,east,REGULAR_VEHICLE,1," in download.value.path().read_text()
    with page.expect_popup() as popup:
        panel.get_by_text("Open the full study").click()
    expect(popup.value.locator("body")).to_have_css("margin", "0px")
    clip = popup.value.locator("video")
    clip.evaluate("(clip) => clip.play()")
    expect(clip).not_to_have_js_property("currentTime", 0)
    popup.value.close()

    press(panel, "Remove the calibration")
    expect(panel.locator("#movements li")).to_have_text(["west → east1car 1"])
    assert [each.name for each in read_zones(zones_file(recording.source))] == ["west", "east"]


def test_consecutive_files_share_their_lines_and_the_study_follows_verdicts(
    connect, library, tmp_path, detector
):
    """A car passes the cut at 6 s, and a bus follows."""
    folder, out = tmp_path / "camera", tmp_path / "counts.csv"
    write_road(folder / "20250615_071450.mp4", 6, red=(4, 8))
    write_road(folder / "20250615_071456.mp4", 6, red=(-2, 2), green=(2, 6))
    drivecap("index", folder, "--library", library.root)
    client, seen = connect(), detector.seen
    first, second = (
        f"/api/sources/{each.id}"
        for each in sorted(Store(library).recordings().values(), key=lambda it: it.log_id)
    )
    lines = [
        {"name": name, "points": [[x, 0], [x, 1]], "is_zone": False} for name, x in (("=w", 0.3), ("e", 0.7))
    ]
    with library.writing():
        client.put(f"{first}/zones", json=lines).raise_for_status()
        waiting = client.get(f"{second}/passages").json()
    assert (waiting["flows"], waiting["is_current"]) == ({}, False)
    while jobs := client.get("/api/jobs").json():
        assert jobs[0]["state"] != "failed", jobs
        time.sleep(0.05)

    def movements():
        study = client.get(f"{first}/study").json()
        return {each["name"]: each["counts"] for each in study["whole"]["movements"]}

    def crossings():
        flows = client.get(f"{second}/passages").json()["flows"]
        return {name: sum(len(flow["times_s"]) for flow in its) for name, its in flows.items()}

    assert (movements(), crossings()) == ({"=w → e": {"car": 1, "bus": 1}}, {"=w": 1, "e": 2})
    counts = client.get(f"{second}/study.csv?every_s=5").text
    assert detector.seen == seen
    drivecap("traffic", folder, "--out", out, "--every", "5")
    assert counts == out.read_text()

    events = client.get(f"{second}/events").json()
    bus = next(each for each in events if (each["category"], each["marking"]) == ("BUS", "e"))
    client.post(f"{second}/labels", json={name: bus[name] for name in NAMED} | {"verdict": "rejected"})
    assert (movements(), crossings()) == ({"=w → e": {"car": 1}, "=w only": {"bus": 1}}, {"=w": 1, "e": 1})

    assert "interval must last" in client.get(f"{first}/study?every_s=0").text
    page, home = client.get(f"{first}/study.html"), client.get("/")
    assert "1 event that you have rejected or added" in page.text
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    assert "unsafe" not in home.headers["content-security-policy"]
