"""Adding, listing and removing sources in Chromium."""

import re
from dataclasses import replace

from playwright.sync_api import expect

from drivecap.library.notes import save_moment
from drivecap.library.store import Store
from tests.app.browsing import search, visit
from tests.logs import write_monday
from tests.running import drivecap
from tests.videos import write_road

DROP = """async ([name, bytes]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
}"""


def test_uploads_from_an_empty_library_on(page, serve, library, tmp_path, monkeypatch):
    page.goto(serve())
    expect(page.locator("#notice code")).to_have_text(f"drivecap index PATH --library {library.root}")
    red, blue = (write_road(tmp_path / f"{color}.mp4", 5, **{color: (1, 4)}) for color in ("red", "blue"))
    with library.writing():
        page.locator("#videos").set_input_files([red, blue])
        expect(page.locator("#jobs li")).to_have_count(1)
        page.reload()
        expect(page.locator("#jobs li")).to_have_count(1)
    expect(page.locator("#totals")).to_contain_text("2 sources")
    search(page, "a red car")
    expect(page.locator(".card b")).to_have_text(["red.mp4"])
    page.evaluate(DROP, ["again.mp4", list(red.read_bytes())])
    expect(page.locator(".toast.error")).to_contain_text("already in the library, as red.mp4")

    with monkeypatch.context() as patch:
        patch.setattr("drivecap.app.jobs.add_sources", lambda *_: 1 / 0)
        page.locator("#videos").set_input_files(write_road(tmp_path / "green.mp4", 2, green=(0, 2)))
        expect(page.locator("#jobs")).to_contain_text("Failed")
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#jobs li")).to_have_count(0)

    page.get_by_role("link", name="Library").click()
    expect(page.locator("#source-list .source .quiet")).to_have_text(["Upload"] * 3)
    page.get_by_role("button", name="Remove red.mp4").click()
    expect(page.locator("#library-heading")).to_contain_text("2 sources")
    assert sorted(path.name for path in library.root.glob("01_raw/uploads/*/*")) == ["blue.mp4", "green.mp4"]


def test_a_library_is_not_called_empty_while_its_first_video_is_added(page, serve):
    job = {"id": "1", "name": "a.mp4", "state": "running", "message": "Indexing", "share": None}
    jobs = [job]
    page.route("**/api/jobs", lambda route: route.fulfill(json=jobs))
    page.goto(serve())
    expect(page.locator("#notice h2")).to_have_text("Your footage is being added")
    job["state"] = "failed"
    expect(page.locator("#notice h2")).to_have_text("This library is empty")


def test_sources_are_listed_in_pages_and_a_loss_of_labels_is_shown(page, serve, library, tmp_path):
    drivecap("index", write_monday(tmp_path / "logs" / "monday"), "--library", library.root)
    store = Store(library)
    (monday,) = store.recordings().values()
    others = [replace(monday, id=f"id{n}", log_id=f"log{n:03}", first_name=f"log{n}") for n in range(250)]
    store.save_recordings([monday, *others])
    save_moment(store, "Mine", monday.id, 1, 2)
    (library.root / "notes.db").unlink()
    page.goto(serve())
    expect(page.locator("#losses")).to_contain_text("notes.db was gone, so its 1 note")
    page.get_by_role("button", name="Dismiss").click()
    expect(page.locator("#losses")).to_be_hidden()

    page.locator("#source-filter summary").click()
    expect(page.locator("#source-choices label")).to_have_count(201)
    page.locator("#source-name").fill("monday")
    page.get_by_label("monday", exact=True).check()
    page.reload()
    expect(page.locator("#source-filter summary")).to_have_text("monday")

    page.locator("#open-library").click()
    for shown in ("1 to 50", "51 to 100", "101 to 150", "151 to 200", "201 to 250"):
        expect(page.locator("#source-list")).to_contain_text(f"{shown} of 251 sources")
        page.locator("#source-list").get_by_role("button", name="Next").click()
    expect(page.locator("#source-list tr")).to_have_count(1 + 1)
    page.locator("#find-source").fill("log00")
    expect(page.locator("#source-list tr")).to_have_count(1 + 10)


def test_removing_an_upload_names_the_lines_that_go_with_it(page, app):
    line = {"name": "north exit", "points": [[0.5, 0.1], [0.5, 0.97]], "is_zone": False}
    assert page.request.put(f"{app.address}api/sources/{app.video}/zones", data=[line]).ok
    page.route("**/ground", lambda route: route.fulfill(json={"ground": {"A": {}}}))
    page.add_init_script("window.confirm = (words) => void (document.title = words)")
    visit(page, app, view="library")
    page.get_by_label("Choose north.mp4").check()
    page.get_by_role("button", name="Remove north.mp4").click()
    expect(page).to_have_title(
        re.compile("for good, with its calibration and its lines and zones: .north exit")
    )
    page.locator("#source-order").select_option("risk")
    expect(page.locator("#source-list tr").last).to_contain_text("north.mp4")
    expect(page.get_by_label("Choose north.mp4")).to_be_checked()


def test_an_upload_whose_time_a_copy_has_changed_can_be_indexed_again(page, app):
    next(app.library.root.glob("01_raw/uploads/*/north.mp4")).touch()
    visit(page, app, view="library", find="north")
    expect(page.locator("#source-list .source .tag")).to_have_text("changed")
    page.get_by_role("button", name="Index").click()
    expect(page.locator("#source-list .source .tag")).to_have_count(0)


def test_empty_lists_say_so(page, app):
    visit(page, app, collection="Nothing")
    expect(page.locator("#notice h2")).to_have_text("Nothing is empty")
    visit(page, app)
    page.locator("#source-filter summary").click()
    page.locator("#source-name").fill("zeppelin")
    expect(page.locator("#source-choices")).to_have_text("No source or folder fits.")
    page.locator("#open-library").click()
    page.locator("#find-source").fill("zeppelin")
    expect(page.locator("#source-list")).to_contain_text("No source has that name")
