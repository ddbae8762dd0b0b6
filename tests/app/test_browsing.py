"""The home page, the statistics and the map in Chromium, on the sample and a small fleet."""

import json
from itertools import combinations
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from playwright.sync_api import expect

from drivecap.library.opening import open_or_start
from drivecap.searching.parser.parse import parse_text
from tests.app.browsing import search, visit
from tests.app.conftest import serving
from tests.running import drivecap
from tests.searching.test_time_and_place import write_fleet
from tests.videos import see_colors

ZONES = "size: [100, 100]\nlines:\n  Gate 2, north: [[50, 10], [50, 97]]\n"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory, sample_folder):
    folder = tmp_path_factory.mktemp("fleet")
    library = open_or_start(folder / "library")
    write_fleet(folder / "fleet")
    (folder / "fleet/yard/undated.zones.yml").write_text(ZONES)
    with pytest.MonkeyPatch.context() as patch:
        see_colors(patch)
        assert drivecap("index", folder / "fleet", sample_folder, "--library", library.root).exit_code == 0
        with serving(library) as address:
            yield SimpleNamespace(address=address, library=library)


def ask(page, fleet, path, body=None):
    address = f"{fleet.address}api/{path}"
    response = page.request.get(address) if body is None else page.request.post(address, data=body)
    assert response.ok, response.text()
    return response.json()


def test_the_home_page_leads_with_the_riskiest_and_each_of_its_searches_finds_something(page, fleet):
    visit(page, fleet)
    expect(page.locator("#totals")).to_contain_text("13 sources")
    blind = sum(ask(page, fleet, "find", {"text": "near misses"})["unjudged"].values())
    expect(page.locator(".total").last).to_contain_text(f"found; {blind} sources may hold more")
    risks = [each["risk"] for each in ask(page, fleet, "library")["sources"] if each["risk"]]
    first = page.locator("#shelf-risk .card").first
    expect(first).to_contain_text(f"Risk {max(risks):.2f}")
    expect(first.locator("img")).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#shelf-unusual .why").first).to_be_visible()
    expect(page.locator("#shelf-risk .why")).to_have_count(0)
    moments = [
        json.loads(unquote(each.get_attribute("href")[1:]))["open"]
        for each in page.locator("#shelf-risk .open").all()
    ]
    for one, other in combinations(moments, 2):
        assert one["source_id"] != other["source_id"] or not one["start_s"] <= other["time_s"] <= one["end_s"]
    first.click()
    expect(page.locator("#title")).not_to_be_empty()
    page.keyboard.press("Escape")
    texts = page.locator("#suggestions a").all_text_contents()
    assert len(texts) >= 5 and all(ask(page, fleet, "find", {"text": each})["total"] for each in texts)
    page.locator("#suggestions a").last.click()
    expect(page.locator("#query")).to_have_value(texts[-1])


def test_every_bar_of_events_opens_as_many_as_it_counts(page, fleet):
    charts = ask(page, fleet, "stats/charts", {})["charts"]
    assert {"What happens", "Crossings of lines", "Risk"} <= {each["title"] for each in charts}
    for bar in (bar for each in charts for bar in each["bars"] if bar["query"]["find"]["type"] == "event"):
        body = {"query": bar["query"], "filters": {"sources": bar["sources"]}, "k": 1000}
        assert sum(len(it["events"]) for it in ask(page, fleet, "find", body)["moments"]) == bar["count"], bar

    visit(page, fleet, view="statistics")
    page.locator("summary", has_text="Date").click()
    page.locator("[name=since]").fill("2025-06-16")
    page.locator("[name=until]").fill("2025-06-16")
    expect(page.locator("#statistics-heading")).to_contain_text("2 sources")
    with page.expect_download() as download:
        page.get_by_role("button", name="Save as a page").click()
    assert "2 sources" in download.value.path().read_text()
    page.locator(".chart-bar", has_text="pull-aways").click()
    expect(page.locator("#heading")).to_have_text("2 moments")
    expect(page.locator(".card b")).to_contain_text(["202506", "202506"])


def test_each_completion_is_read_as_what_it_names(page, fleet):
    library = ask(page, fleet, "library")
    for kind, name in library["kind_names"].items():
        reading = parse_text(name)
        assert not reading.not_understood and not reading.query.appearance
        # A turning vehicle is also found where no camera is fixed.
        assert ("turning" if kind == "vehicle_turn" else repr(kind)) in repr(reading.query)
    visit(page, fleet)
    box, options = page.locator("#query"), page.get_by_role("listbox").get_by_role("option")
    box.press_sequentially("bu")
    page.keyboard.press("Tab")
    page.keyboard.type("cut i")
    expect(options).to_have_text(["cut-insevent"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(box).to_have_value("bus cut-ins ")
    box.fill("a car crosses gat")
    options.click()
    page.keyboard.press("Enter")
    expect(page.locator(".card")).to_contain_text(['crosses the line "Gate 2, north"'])


def test_a_fleet_is_tagged_filtered_sorted_and_narrowed_on_the_map(page, fleet):
    visit(page, fleet, view="library", order="date")
    first = page.locator("#source-list tr").nth(1)
    expect(first).to_contain_text("2025-06-16 08:00:00 +02:00")
    page.locator("#find-source").fill("van7")
    expect(page.locator("#library-heading")).to_have_text("2 of 13 sources")
    page.get_by_label("Choose all on this page").check()
    page.get_by_text("Tag 2 sources").click()
    page.locator("#tag-name").fill("Vehicle")
    page.locator("#tag-value").fill("<Van 7>")
    page.keyboard.press("Enter")
    expect(first).to_contain_text("Vehicle: <Van 7>")
    first.locator(".picture").click()
    expect(page.locator("#title")).to_have_text("20250613_170000_F.mp4")
    expect(page.locator("#events li").first).to_be_visible()
    expect(page.locator("#events .chosen")).to_have_count(0)
    page.keyboard.press("Escape")

    search(page, "stops")
    page.locator("#group-filter summary").click()
    page.get_by_label("Vehicle: <Van 7>").check()
    expect(page.locator("#heading")).to_have_text("2 moments")
    page.get_by_label("Order", exact=True).select_option("time")
    expect(page.locator(".card b")).to_have_text(["20250609_073000_F.mp4", "20250613_170000_F.mp4"])
    page.get_by_role("button", name="Clear filters").click()
    page.get_by_role("button", name="Map", exact=True).click()
    expect(page.locator(".pin")).to_have_count(4)
    pin = page.locator(".pin", has_text="20250613").locator("circle").bounding_box()
    page.mouse.move(pin["x"] - 4, pin["y"] - 4)
    page.mouse.down()
    page.mouse.move(pin["x"] + 26, pin["y"] + 26)
    page.mouse.up()
    expect(page.locator(".card b")).to_have_text(["20250613_170000_F.mp4"])
    page.locator(".pin").click()
    expect(page.locator("#title")).to_have_text("20250613_170000_F.mp4")
    visit(page, fleet, text="a bus cuts in", map=True)
    expect(page.locator("#map-note")).to_have_text("No position is known for 1 of 1 moment.")


@pytest.mark.parametrize("width", [390, 1366])
def test_no_page_is_wider_than_the_screen(page, fleet, width):
    page.set_viewport_size({"width": width, "height": 650})
    for state, shown in (
        ({}, "#shelf-risk img"),
        ({"view": "library"}, "#source-list img"),
        ({"view": "statistics"}, ".histogram"),
        ({"text": "stops", "map": True}, ".pin"),
    ):
        visit(page, fleet, **state)
        expect(page.locator(shown).first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, state


def test_tiles_are_fetched_only_from_a_server_that_the_user_has_named(connect):
    tiles = {"tiles": "http://127.0.0.1:1/{z}/{x}/{y}.png"}
    policies = [each.get("/").headers["Content-Security-Policy"] for each in (connect(), connect(app=tiles))]
    assert (
        "img-src 'self' data:;" in policies[0] and "img-src 'self' data: http://127.0.0.1:1;" in policies[1]
    )


def test_a_tag_is_set_on_its_own_sources_alone_and_can_be_taken_back(page, fleet):
    one, other, *_ = (each["id"] for each in ask(page, fleet, "library")["sources"])

    def tag(source_id, value, name="Driver"):
        return page.request.post(
            f"{fleet.address}api/tags", data={"ids": [source_id], "name": name, "value": value}
        )

    assert tag(one, "A").ok and tag(other, "?").ok and not tag(one, "x", "Folder").ok
    found = ask(page, fleet, "find", {"filters": {"tags": ["driver=?"]}})["moments"]
    assert [each["source_id"] for each in found] == [other]
    assert tag(other, " a ").ok and ask(page, fleet, "library")["tags"]["driver"] == {"A": 2}
    assert tag(one, "").ok and tag(other, "").ok and "driver" not in ask(page, fleet, "library")["tags"]
