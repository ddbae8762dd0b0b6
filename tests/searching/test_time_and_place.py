"""When and where things happened: in words, in filters, in tags and on maps."""

import json
import re
import shlex
import shutil
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import drivecap as api
from drivecap.errors import InputError
from drivecap.maneuvers import detect
from drivecap.searching.parser import dates
from drivecap.searching.parser.parse import parse_text
from drivecap.sources.parts.gps import Fixes
from tests.fixes import TIME_S, degrees, gpx, town_drive
from tests.running import drivecap, search
from tests.sources.test_gps import SETTINGS, video
from tests.videos import write_road

GUIDE = Path(__file__).parents[2] / "docs" / "time-and-place.md"
# By name, which is local time, two hours ahead of the track. Today is Wednesday, 18 June 2025.
DRIVES = (
    "van7/20250609_073000_F",
    "van7/20250613_170000_F",
    "van9/20250615_235945_F",
    "van9/20250616_080000_F",
)


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setattr(dates, "now", lambda: datetime(2025, 6, 18, 10, 30))


def write_fleet(folder):
    for number, name in enumerate(DRIVES):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        start_s = datetime.strptime(name[5:20], "%Y%m%d_%H%M%S").replace(tzinfo=UTC).timestamp() - 7200
        path_m = town_drive()[1] * (1 + number / 10) * 1j**number
        fixes = Fixes(TIME_S[::10], *degrees(path_m[::10], (48.1, 11.9 + number / 200)))
        video(folder / f"{name}.mp4")
        (folder / f"{name}.gpx").write_text(gpx(fixes, start_s))
    write_road(folder / "yard" / "undated.mp4", 6, red=(1, 3))
    write_road(folder / "yard" / "2025_0610_085955.mp4", red=(1, 3), green=(8, 11))


@pytest.mark.parametrize(
    ("words", "limits"),
    [
        ("last week", "from 2025-06-09 through 2025-06-15"),
        ("in the last 3 days", "from 2025-06-15 through 2025-06-18"),
        ("yesterday evening", "on 2025-06-17, between 18:00 and 24:00"),
        ("on Monday between 7 and 9", "on Mondays, between 07:00 and 09:00"),
        ("last Tuesday from 7 to 9 pm", "on 2025-06-17, between 19:00 and 21:00"),
        ("not on weekdays after 10pm", "on Saturdays or Sundays, between 22:00 and 24:00"),
        ("since Monday", "since 2025-06-16"),
        ("on the 3rd of June", "on 2025-06-03"),
        ("on Dec 24, 2024", "on 2024-12-24"),
        ("on 03.06.2025", "on 2025-06-03"),
        ("on 6/13/2025", "on 2025-06-13"),
        ("between 1 and 5 May 2024", "from 2024-05-01 through 2024-05-05"),
        ("in August", "from 2024-08-01 through 2024-08-31"),
        ("within 2 km of 51.5 N, 0.12 W", "within 2000 m of 51.5, -0.12"),
        ("in the box 52, 1, 51, -1", "in the box from 51, -1 to 52, 1"),
    ],
)
def test_times_and_places_are_read_and_read_back(words, limits):
    for text in (f"a truck cuts in {words}", f"{words}, a truck cuts in"):
        reading = parse_text(text)
        assert reading.query.unlimited == parse_text("a truck cuts in").query and not reading.not_understood
        assert (
            reading.sentence.endswith(f", {limits}.") and parse_text(reading.sentence).query == reading.query
        )


@pytest.mark.parametrize("words", ["03/06/2025", "on 31 June", "yesterday or last week", "near 95.0, 10.0"])
def test_a_doubtful_time_or_place_is_refused(words):
    with pytest.raises(InputError, match="cannot be used"):
        parse_text(f"hard braking {words}")


@pytest.mark.parametrize(
    "text",
    [
        "cut-in with TTC between 1 and 2",
        "cut-in between 1,000 and 2,000 m",
        "cut-in between 7 and 9 m",
        'a sign "Monday"',
    ],
)
def test_other_numbers_and_quoted_words_are_no_times(text):
    assert (query := parse_text(text).query) == query.unlimited


def test_the_guide_gives_the_riskiest_of_last_week_by_vehicle_on_a_map(tmp_path, monkeypatch, colors):
    monkeypatch.chdir(tmp_path)
    write_fleet(tmp_path / "fleet")
    table, commands = re.findall(r"```(?:csv|sh)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL)[:2]
    Path("vehicles.csv").write_text(
        "Our fleet\n\n" + table.replace(",", ";").replace("Ben", "<b>Ben"), "utf-16"
    )
    for line in commands.splitlines():
        assert (result := drivecap(*shlex.split(line, comments=True)[1:])).exit_code == 0, result.output
    page = Path("riskiest.html").read_text("utf-8")
    assert page.count('class="rank"') == 10 and page.count("<polyline") == 3 and "://" not in page
    assert {*re.findall("<h2>(.*)</h2>", page)} == {"Van 7", "Van 9"} and "&lt;b&gt;Ben" in page
    assert "2025-06-16" not in page and "(undated.mp4) could not be judged" in page

    def times(*arguments):
        return [each["clock_time"][5:16] for each in search("data", *arguments, "--sort", "time")]

    # The drive across midnight brakes on Sunday, and turns on Monday.
    assert times("hard braking last week") == ["06-09T07:30", "06-13T17:00", "06-15T23:59"]
    assert times("we turn left on Monday between 0 and 8") == ["06-09T07:30", "06-16T00:00"]
    assert times("hard braking", "--since", "2025-06-14", "--until", "2025-06-15") == ["06-15T23:59"]
    assert times("hard braking", "--tag", "Driver=ana", "--weekday", "fri-sun") == ["06-13T17:00"]
    (braking,) = search("data", "hard braking within 40 m of 48.10058, 11.90201")
    assert re.fullmatch(r"2025-06-09T07:30:1[01]\.\d+\+02:00", braking["clock_time"])
    assert braking["tags"] == {"vehicle": "Van 7", "driver": "Ana"} and not braking["clock_guess"]
    assert not search("data", "we turn left within 40 m of 48.10058, 11.90201")

    library = api.open_library("data")
    with pytest.warns(UserWarning):
        (green,) = library.search("green on 10 June 2025 after 9 am")
        assert green.clock_guess == "file name" and green.clock_time.startswith("2025-06-10T09:00")
        assert not library.search("green on 10 June 2025 before 9 am")
        for words in ("green", "hard braking", "a red car", ""):
            assert not library.search(words, similar=True, sort="time", until="2020-01-01")
        (stretch,) = library.search("ego faster than 1 m/s", near="48.1,11.9", within_m=75)
        assert (stretch.start_s, stretch.end_s) == pytest.approx((0, 5), abs=0.5)
        rarest = library.search(sort="unusual", since="2025-06-16", hours="7-9")
        assert {each.source for each in rarest} == {"20250616_080000_F.mp4"}
    figures = library.statistics("vehicle", since="last week", until="last week", tags={"folder": "van*"})
    assert figures.hours * 3600 == pytest.approx(135, abs=3)
    assert {each.name: each.sources for each in figures.groups} == {"Van 7": 2, "Van 9": 1}

    drivecap("export", "hard braking", "--tag", "vehicle=Van 7", "--sort", "time", "--out", "a.geojson")
    first, _ = json.loads(Path("a.geojson").read_text("utf-8"))["features"]
    assert first["geometry"]["coordinates"] == pytest.approx([11.90201, 48.10058], abs=3e-4)
    assert first["properties"]["tag_driver"] == "Ana"
    drivecap(
        "stats", "--by", "driver", "--out", "all.html", "--tiles", "http://tiles.example/{z}/{x}/{y}.png"
    )
    page = Path("all.html").read_text("utf-8")
    assert "img-src data: http://tiles.example;" in page and page.count("<polyline") == 4


def test_a_start_file_says_what_the_files_cannot(tmp_path, caplog):
    time_s, path_m = town_drive()
    start_s = datetime(2025, 6, 15, 12, tzinfo=UTC).timestamp()
    (tmp_path / "clip.gpx").write_text(gpx(Fixes(time_s[::10], *degrees(path_m[::10])), start_s))
    clip = video(tmp_path / "clip.mp4", 20, created_s=start_s + 21)
    assert api.read(clip).wall_clock.guessed_from == "creation time" and "clip.start.yml" in caplog.text
    for text in ("Stamp: End", "offset_s: -21", "start: 2025-06-15 14:00:00\ntimezone: europe/berlin"):
        (tmp_path / "clip.start.yml").write_text(text)
        clock = api.read(clip).wall_clock
        assert clock.start.timestamp() == pytest.approx(start_s, abs=1) and not clock.guessed_from
    assert drivecap("detect", clip, "--out", tmp_path / "e.csv").exit_code == 0
    braking = pd.read_csv(tmp_path / "e.csv").set_index("kind").loc["hard_braking"]
    assert re.fullmatch(r"2025-06-15T14:00:1[01]\.\d+\+02:00", braking["clock_time"])
    np.testing.assert_allclose(
        braking[["latitude", "longitude"]].astype(float), (48.10058, 11.90201), atol=3e-4
    )
    (tmp_path / "clip.start.yml").write_text("start: noon")
    with pytest.raises(InputError, match=r"clip\.start\.yml"):
        api.read(clip)


@pytest.mark.parametrize("suffix", ["", "Z"])
def test_a_table_without_a_zone_is_not_taken_for_utc(tmp_path, suffix):
    stamps = pd.Timestamp("2025-06-15 12:00") + pd.to_timedelta(TIME_S, "s")
    latitude, longitude = degrees(town_drive()[1])
    times = stamps.strftime(f"%Y-%m-%dT%H:%M:%S.%f{suffix}")
    pd.DataFrame({"time": times, "latitude": latitude, "longitude": longitude}).to_csv(
        tmp_path / "poses.csv", index=False
    )
    scene = api.read(tmp_path)
    assert scene.wall_clock.at(1.5) == f"2025-06-15T12:00:01.500{suffix}"
    np.testing.assert_allclose(
        scene.route.at(np.array([30.0, 99.0])), [[latitude[300], longitude[300]], [np.nan] * 2], atol=1e-5
    )


def test_a_video_that_is_stamped_at_its_end_gives_its_events_once_that_is_said(shared_data, tmp_path, caplog):
    for path in (shared_data / "odd_drives" / "gpx_created_at_end").iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    assert detect(api.read(tmp_path / "clip.mp4"), SETTINGS).empty and "stamp: end" in caplog.text
    (tmp_path / "start.yml").write_text("stamp: end")
    assert list(detect(api.read(tmp_path / "clip.mp4"), SETTINGS)["kind"]) == ["turn", "stop", "pull_away"]
