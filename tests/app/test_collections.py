"""Collections and exports in Chromium."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from drivecap.errors import InputError
from drivecap.library.contents import Contents, contents_of
from drivecap.library.notes import save_moment
from drivecap.library.notes.file import notes_file
from drivecap.library.store import Store
from drivecap.searching.index import vectors
from drivecap.searching.moments import collection
from tests.app.browsing import pause_at, search, visit
from tests.running import drivecap
from tests.videos import road, write_video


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
