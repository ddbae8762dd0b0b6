"""A recording in several video files is one drive."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import drivecap as api
from benchmarks.loop_files import compared, write_day
from drivecap.library import notes
from drivecap.library.standalone import detect_sources
from drivecap.library.store import Store
from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.parts import NOT_JOINED
from drivecap.perception.settings import PerceptionSettings
from drivecap.sources import find_sources
from drivecap.sources.parts.gps import Fixes
from drivecap.sources.video import shared_track
from drivecap.sources.video.series import neighbors_of
from tests.fixes import assert_events, gpx, receive, town_drive
from tests.ingesting import ingested
from tests.running import drivecap, stored_work
from tests.videos import road, write_dated_video, write_video

NOON_S = datetime(2025, 6, 15, 12, tzinfo=UTC).timestamp()
LINE = "lines:\n  gate: [[0.5, 1], [0.5, 0]]\n"


def clip(folder, start_s, seconds, name="{}.mp4"):
    folder.mkdir(exist_ok=True)
    path = folder / name.format(f"{datetime.fromtimestamp(NOON_S + start_s, UTC):%Y%m%d_%H%M%S}")
    return write_video(path, range(0, seconds * 1000, 500))


def street_clip(folder, start_s, seconds, **passes):
    """The passes are timed on the clock of the whole recording."""
    folder.mkdir(exist_ok=True)
    (folder / "zones.yml").write_text(LINE)
    path, draw = folder / f"north_20250615_1200{start_s:02d}.mp4", road(**passes)
    return write_video(path, range(0, seconds * 1000, 100), draw=lambda time_s: draw(time_s + start_s))


def fixes_between(start_s, end_s):
    fixes = receive(*town_drive())
    return Fixes(*(values[start_s : end_s + 1] for values in list(vars(fixes).values())[:3]))


def detected(path, is_tracked=False):
    results = detect_sources(path, DetectionSettings(), PerceptionSettings(enabled=is_tracked))
    return {each.log_id: each.value for each in results if each.value}


def on_one_clock(found, starts_s):
    tables = zip((each.events for each in found.values()), starts_s, strict=True)
    return pd.concat(events.assign(time_s=events["time_s"] + start_s) for events, start_s in tables)


def unjoined(findings):
    return [(each.start_s, each.end_s) for each in findings.unknown_stretches if each.reason == NOT_JOINED]


def test_loop_files_give_the_events_of_the_whole_drive_and_their_track_is_parsed_once(tmp_path, monkeypatch):
    fixes, parsed, read = write_day(tmp_path, 7), [], shared_track.read_sidecar
    monkeypatch.setattr(shared_track, "read_sidecar", lambda path: parsed.append(path) or read(path))
    counts = compared(pd.concat(each.events for each in detected(tmp_path).values()), fixes)
    assert counts["over_a_cut"] > 0 and (counts["missed"], counts["extra"], len(parsed)) == (0, 0, 1)


def test_one_gpx_file_for_two_loop_files(shared_data):
    found = detected(shared_data / "odd_drives/gpx_one_for_many")
    times = [time[:19] for each in found.values() for time in each.events["clock_time"]]
    assert [time[:18] for time in times] == [f"2025-06-15T12:00:{tens}" for tens in (1, 2, 3)]
    events = on_one_clock(found, (0, 20))
    assert_events(events, [("turn", "right", 12), ("stop", "", 25.8), ("pull_away", "", 31.2)])


@pytest.mark.parametrize("overlap_s", [0, 3])
def test_files_with_their_own_tracks_show_each_event_at_a_cut_once(tmp_path, overlap_s):
    for start_s, end_s in ((0, 11 + overlap_s), (11, 42 + overlap_s), (42, 60)):
        path = clip(tmp_path, start_s, end_s - start_s)
        path.with_suffix(".gpx").write_text(gpx(fixes_between(start_s, end_s), NOON_S))
    found = detected(tmp_path)
    assert_events(on_one_clock(found, (0, 11, 42)))
    assert all(each.events["start_s"].ge(0).all() and not unjoined(each) for each in found.values())


@pytest.mark.parametrize(
    ("first", "second", "start_s", "is_joined"),
    [
        ("{}_NF.mp4", "{}_EF.mp4", 6, True),
        ("{}_0001F.MP4", "{}_0002F.MP4", 5, True),
        ("{}_NF.mp4", "{}_NR.mp4", 0, False),
        ("{}_NF.mp4", "{}_NR.mp4", 6, False),
        ("cam1_{}.mp4", "cam2_{}.mp4", 6, False),
        ("{}.mp4", "{}.mp4", 2, False),
        ("{}.mp4", "{}.mp4", 30, False),
    ],
)
def test_only_one_cameras_consecutive_files_are_parts(tmp_path, first, second, start_s, is_joined):
    one, other = clip(tmp_path, 0, 6, first), clip(tmp_path, start_s, 6, second)
    assert neighbors_of(one) == ({other: start_s} if is_joined else {})
    assert neighbors_of(other) == ({one: -start_s} if is_joined else {})


def test_long_files_are_joined_by_their_creation_times(tmp_path):
    """The town drive begins 88 s into the first file, so its turn lies at the cut."""
    time_s, place_m = town_drive()
    lead_in_s = np.arange(-88, 0, 0.1)
    path_m = np.append(15 * lead_in_s * np.exp(0.4j), place_m)
    (tmp_path / "clip9.gpx").write_text(gpx(receive(np.append(lead_in_s, time_s) + 88, path_m), NOON_S))
    write_dated_video(tmp_path / "clip9.mp4", 129, NOON_S)
    write_dated_video(tmp_path / "clip10.mp4", 17, NOON_S + 130)
    assert_events(on_one_clock(detected(tmp_path), (42, -88)).sort_values("time_s"))


def test_what_a_gap_between_files_hides_is_unknown(tmp_path):
    for start_s, end_s in ((0, 38), (46, 60)):
        track = clip(tmp_path, start_s, end_s - start_s).with_suffix(".gpx")
        track.write_text(gpx(fixes_between(start_s, end_s), NOON_S))
    spans_s = [
        [(each.start_s, each.end_s) for each in findings.unknown_stretches if "turn" in each.kinds]
        for findings in detected(tmp_path).values()
    ]
    assert spans_s == [[(33.1, 38)], [(0, 5)]]


def test_a_rear_camera_does_not_repeat_the_drives_events(tmp_path):
    for name in ("{}_F.mp4", "{}_R.mp4"):
        clip(tmp_path, 0, 42, name), clip(tmp_path, 42, 18, name)
    (tmp_path / "trip.gpx").write_text(gpx(fixes_between(0, 60), NOON_S))
    assert_events(on_one_clock(detected(tmp_path), (0, 0, 42, 42)))


def test_a_track_that_fits_in_several_zones_is_named_and_not_guessed(tmp_path, caplog):
    clip(tmp_path, 0, 6)
    fixes = fixes_between(0, 60)
    (tmp_path / "day.gpx").write_text(gpx(replace(fixes, time_s=fixes.time_s * 240), NOON_S - 3 * 3600))
    assert find_sources(tmp_path)[0].read().poses is None
    assert "day.gpx is left out: it fits the videos' clocks in several time zones" in caplog.text


def test_a_cut_that_cannot_be_examined_is_unknown(tmp_path):
    first, second = clip(tmp_path, 0, 42), clip(tmp_path, 42, 18)
    first.with_suffix(".gpx").write_text(gpx(fixes_between(0, 42), NOON_S))
    for path in (first, tmp_path):
        assert unjoined(detected(path)[first.name]) == [(37, 42)]
    second.write_bytes(second.read_bytes()[:200])
    assert unjoined(detected(tmp_path)[first.name]) == [(37, 42)]


def test_a_track_that_grows_with_its_files_leaves_earlier_ones_alone(tmp_path, library):
    card = tmp_path / "card"
    for start_s in (0, 14, 28):
        clip(card, start_s, 14)
    (card / "trip.gpx").write_text(gpx(fixes_between(0, 42), NOON_S))
    ids = [each.id for each in ingested(find_sources(card), library)]
    before = stored_work(library.root)
    newest = clip(card, 42, 18)
    (card / "trip.gpx").write_text(gpx(fixes_between(0, 60), NOON_S))
    ingested(find_sources(newest), library)
    assert list(Store(library).recordings())[:3] == ids
    redone = {
        path.parts[-3] + path.parts[-2][:15]
        for path in before.keys() - stored_work(library.root).keys()
        if path.suffix == ".parquet"
    }
    assert redone == {"events20250615_120028"}
    events = api.open_library(library.root).events()
    assert_events(events.assign(time_s=events["time_s"] + events["log_id"].str[13:15].astype(int)))


def test_a_crossing_at_a_cut_is_found_once_everywhere_and_labels_stay(tmp_path, library, colors, detector):
    """The bus crosses at 2 s, the car at 6 s, where the files meet, and the person in their overlap."""
    passes = {"green": (0.5, 3.5), "red": (4.2, 7.8), "blue": (9, 14)}
    camera, options = tmp_path / "camera", ("--params", "perception.mount=fixed")

    def crossings(events):
        times_s = events["time_s"] + events["log_id"].str[-6:-4].astype(int)
        return sorted(zip(times_s.round(), events["category"], strict=True))

    def index(path):
        detector.seen = 0
        assert drivecap("index", path, "--library", library.root, *options).exit_code == 0
        return api.open_library(library.root)

    opened = index(street_clip(camera, 0, 6, **passes))
    (bus,) = opened.events().itertuples()
    label = notes.Label(
        kind=bus.kind, side=bus.side, track_id=bus.track_id, category="BUS", time_s=2, verdict="rejected"
    )
    notes.add_label(Store(library), opened.logs()["recording_id"][0], label)
    index(street_clip(camera, 6, 7, **passes))
    opened = index(last := street_clip(camera, 11, 6, **passes))
    looks = detector.seen
    expected = [(2, "BUS"), (6, "REGULAR_VEHICLE"), (pytest.approx(11.5, abs=0.5), "PEDESTRIAN")]
    assert crossings(opened.events()) == expected[1:]
    columns = ["log_id", "track_id", "category"]
    tracks = opened.tracks().rename(columns={"source": "log_id"})[columns].drop_duplicates()
    assert len(opened.events()[columns].merge(tracks)) == 2

    detector.seen = 0
    detected(last, is_tracked=True)
    assert detector.seen == looks
    assert drivecap("detect", camera, "--out", tmp_path / "e.csv", *options).exit_code == 0
    assert crossings(pd.read_csv(tmp_path / "e.csv")) == expected
    other = tmp_path / "other"
    assert drivecap("run", camera, "--library", other, "--pipeline", "detection", *options).exit_code == 0
    assert crossings(api.open_library(other).events()) == expected


def test_watching_indexes_each_file_once_it_is_whole(tmp_path, library, colors, monkeypatch):
    inbox = tmp_path / "inbox"
    inbox.mkdir()
    whole = write_video(tmp_path / "whole.mp4").read_bytes()
    other = write_video(tmp_path / "other.mp4", range(0, 2000, 100))
    held = []

    def camera():
        for size in (300, 600, len(whole)):
            (inbox / "a.mp4").write_bytes(whole[:size])
            yield
        (inbox / "b.mp4").write_bytes(whole[:500])
        yield from range(4)
        shutil.copy(other, inbox / "b.mp4")
        yield from range(2)
        (inbox / "a.mp4").unlink()
        yield from range(2)

    steps = camera()

    def between_rounds(_seconds):
        with library.writing():
            held.append("".join(each.log_id[0] for each in Store(library).recordings().values()))
        if next(steps, "end") == "end":
            raise KeyboardInterrupt

    monkeypatch.setattr("drivecap.searching.index.watching.sleep", between_rounds)
    result = drivecap("index", inbox, "--watch", "--library", library.root)
    assert held == ["", "", "", "", "a", "a", "a", "a", "a", "ab", "ab", "b"]
    assert (result.exit_code, result.stderr.count("a.mp4: "), result.stderr.count("b.mp4: ")) == (0, 0, 1)
    for refused in (["--remove", inbox], [tmp_path / "mistyped"], []):
        assert drivecap("index", "--watch", *refused, "--library", library.root).exit_code == 1
