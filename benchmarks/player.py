"""How long the player takes to show the next result of a search."""

import json
import shutil
from urllib.parse import quote

import click
import numpy as np

# Resolves with the milliseconds from the next key to that result's first picture, and to its running video.
_TIME_A_KEY = """() => {
    const $ = (id) => document.getElementById(id);
    window.timed = new Promise((resolve) => addEventListener("keydown", ({ timeStamp }) => {
        let pictureMs;
        requestAnimationFrame(function look() {
            const [video, ms] = [$("video"), performance.now() - timeStamp];
            const isLoaded = $("title").textContent && !$("video-state").textContent;
            const isRunning = isLoaded && video.readyState > 1 && !video.seeking;
            if (isRunning || document.querySelector("#still.ahead:not([hidden])")) pictureMs ??= ms;
            if (isRunning || $("no-footage")?.checkVisibility()) resolve([pictureMs ?? ms, ms]);
            else requestAnimationFrame(look);
        });
    }, { once: true, capture: true }));
}"""


@click.command()
@click.argument("address")
@click.option("--text", default="a car", show_default=True, help="The search to go through.")
@click.option("--results", default=100, show_default=True)
@click.option("--look-s", default=1.0, show_default=True, help="How long each result is watched.")
def main(address: str, text: str, results: int, look_s: float) -> None:
    """Press N through a search in Chromium, at the ADDRESS that `drivecap serve` printed."""
    from playwright.sync_api import expect, sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1366, "height": 650})
        page.goto(f"{address}#{quote(json.dumps({'text': text, 'count': results + 1}))}")
        page.locator(".card .open").first.click(timeout=60_000)
        expect(page.locator("#title")).not_to_be_empty()
        times_ms = []
        for _ in range(page.locator(".card .open").count() - 1):
            page.wait_for_timeout(1000 * look_s)
            page.evaluate(_TIME_A_KEY)
            page.keyboard.press("n")
            times_ms.append(page.evaluate("window.timed"))
    click.echo(f"{len(times_ms)} results. Milliseconds at the median, the 90th percentile and the worst:")
    for name, column in zip(("first picture", "running video"), np.transpose(times_ms), strict=True):
        click.echo(f"{name}: {np.percentile(column, [50, 90, 100]).round().astype(int).tolist()}")
