"""What people do in the browser."""

import json
from urllib.parse import quote

from playwright.sync_api import expect

from drivecap.scene.scene import FRONT

HAS_COLOR = """(canvas, [red, green, blue]) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const pixels = new Uint32Array(data.buffer);
    return pixels.includes((0xff000000 | (blue << 16) | (green << 8) | red) >>> 0);
}"""


def search(page, words):
    page.locator("#query").fill(words)
    page.keyboard.press("Enter")


def visit(page, app, **state):
    page.goto(f"{app.address}#{quote(json.dumps(state))}")


def play(page, app, **state):
    visit(page, app, **state)
    page.locator(".card .open").first.click()
    expect(page.locator("#title")).not_to_be_empty()


def pause_at(page, time_s):
    expect(page.locator("#video-state")).to_be_empty()
    page.evaluate("import('./player/playback.js').then((playback) => playback.setPlaying(false))")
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
