"""Movement counts and the traffic study, on drawn streets and with a detector that sees colors."""

import base64
import io
import re
from dataclasses import replace
from datetime import datetime
from types import SimpleNamespace

import av
import numpy as np
import pandas as pd
import pytest

import drivecap as api
from drivecap.errors import InputError
from drivecap.library.video_series import TrackedFile, VideoSeries
from drivecap.maneuvers import DetectionSettings
from drivecap.reports.traffic import study as studying
from drivecap.reports.traffic.counts import count_table, peak_hour
from drivecap.scene.perception import BlindSpot, Place
from drivecap.scene.world import WallClock
from tests.perception.streets import drive, street
from tests.running import drivecap
from tests.videos import write_road

LINES = "lines:\n  =west: [[0.3, 1], [0.3, 0]]\n  <b>east: [[0.7, 0], [0.7, 1]]\n"
ARMS = {
    "south": [[0.2, 0.7], [0.8, 0.7]],
    "north": [[0.3, 0.25], [0.7, 0.25]],
    "east": [[0.8, 0.3], [0.8, 0.65]],
}


class Drawn(VideoSeries):
    """A drawn street as one file. As in tracked footage, each window numbers its tracks anew."""

    def __init__(self, scene, duration_s=None, start=None):
        clock = start and WallClock(datetime.fromisoformat(start))
        source = SimpleNamespace(log_id="street")
        super().__init__([TrackedFile(source, duration_s or scene.duration_s, clock, None)], [])
        self.scene = scene

    def window(self, start_s, end_s):
        boxes = self.scene.perception.boxes.query("@start_s <= time_s <= @end_s")
        ids = pd.factorize(boxes["track_id"])[0].astype(str)
        boxes = boxes.assign(time_s=(boxes["time_s"] - start_s).round(1), track_id=ids)
        return replace(self.scene, perception=replace(self.scene.perception, boxes=boxes))


def studied(scene, window_s=10_000, **options):
    return studying.study_series(Drawn(scene, **options), DetectionSettings(), window_s)


def lines(step=1):
    return tuple(Place(name, np.array(ends[::step]), False) for name, ends in ARMS.items())


def movements(study):
    return study.movements.groupby(["from", "to"]).size().to_dict()


def junction(places=(), copies=1):
    ways = {"on": (10j, 50j), "back": (-3 + 50j, -3 + 10j), "turns": (10j, 22j, 14 + 22j)}
    tracks = {
        f"{name}{copy}": drive(*way, start_s=30 * copy + 9 * number)
        for copy in range(copies)
        for number, (name, way) in enumerate(ways.items())
    }
    return street(places=places, stops=drive(-6 + 10j, -3 + 20j), noise=0.01, **tracks)


@pytest.mark.parametrize("step", [1, -1])
def test_each_road_user_counts_once_whichever_way_the_lines_are_drawn(step):
    expected = [("south", "north"), ("north", "south"), ("south", "east"), ("south", "")]
    assert movements(studied(junction(lines(step)))) == dict.fromkeys(expected, 1)


def test_one_who_waits_for_longer_than_a_window_sees_counts_once():
    waits = drive(10j, 22j, 50j, start_s=20, waits={1: 170})
    scene = street(places=lines(), early=drive(-3 + 50j, -3 + 10j), waits=waits)
    assert movements(studied(scene, window_s=70)) == {("north", "south"): 1, ("south", "north"): 1}


def test_without_lines_the_main_flows_are_counted_and_a_broken_track_counts_once():
    scene = junction(copies=3)
    boxes = scene.perception.boxes
    boxes.loc[(boxes["track_id"] == "back0") & (boxes["time_s"] > 13.5), "track_id"] = "rest"
    counts = movements(studied(scene))
    # The one who stops early passes the cross-section only if that lies near the camera.
    assert counts.pop(("near", "far")) in (3, 4)
    assert counts == {("far", "near"): 3, ("near", "right"): 3}


def test_intervals_follow_the_clock_and_an_unjudged_one_has_no_count():
    starts_s = (10, 400, 1300, 1400, 1500, 2200, 3100, 4000, 4100)
    scene = street(places=lines(), **{f"car{each}": drive(10j, 50j, start_s=each) for each in starts_s})
    dark = (BlindSpot("tracks", 4800, 5700, "the footage is too dark"),)
    scene = replace(scene, perception=replace(scene.perception, blind_spots=dark))
    study = studied(scene, duration_s=6000, start="2025-06-15T07:10:00")
    rows = count_table(study, 900)
    assert rows["clock_time"].str[11:16].tolist()[:3] == ["07:00", "07:15", "07:30"]
    assert rows["start_s"].tolist()[:3] == [0, 300, 1200]
    assert rows["count"].tolist() == [1, 1, 3, 1, 1, 2, pd.NA, 0]
    assert rows["judged_s"].tolist() == [300, 900, 900, 900, 900, 900, 0, 300]
    assert peak_hour(study) == (1200, 7, pytest.approx(7 / 12))
    assert peak_hour(studied(junction(lines()))) is None


def test_a_cameras_files_are_counted_as_one_and_a_new_line_runs_no_model(tmp_path, detector):
    """A car passes the cut at 6 s, and the third file repeats the bus of the second."""
    folder, out = tmp_path / "camera", tmp_path / "counts.csv"
    write_road(folder / "20250615_071450.mp4", 6, red=(4, 8))
    write_road(folder / "20250615_071456.mp4", 6, red=(-2, 2), green=(3, 7))
    write_road(folder / "20250615_071500.mp4", 6, green=(-1, 3))
    (folder / "broken.mp4").write_bytes(b"no video")
    (folder / "zones.yml").write_text(LINES)
    result = drivecap("traffic", folder, "--out", out)
    assert result.exit_code == 1 and "broken.mp4" in result.output
    rows = pd.read_csv(out)
    assert set(zip(rows["from"], rows["to"], strict=True)) == {("'=west", "<b>east")}
    assert rows.groupby("category")["count"].sum().to_dict() == {"BUS": 1, "REGULAR_VEHICLE": 1}
    assert rows["clock_time"].str[11:19].unique().tolist() == ["07:00:00", "07:15:00"]

    seen = detector.seen
    (folder / "zones.yml").write_text("lines:\n  gate: [[0.5, 0], [0.5, 1]]\n")
    with pytest.warns(UserWarning) as caught:
        rows = api.traffic(folder, 3600)
    assert any("2 of 2 road users crossed one line only" in str(each.message) for each in caught)
    assert rows[["from", "to", "count"]].to_numpy().tolist() == [["gate", "", 1]] * 2
    assert detector.seen == seen > 0


def test_the_page_shows_meters_and_conflicts_where_there_are_any(tmp_path, monkeypatch):
    video, out = write_road(tmp_path / "camera" / "a.mp4", 5, red=(0.5, 4.5)), tmp_path / "study.html"

    def page():
        result = drivecap("traffic", video, "--out", out)
        assert result.exit_code == 0, result.output
        return out.read_text(encoding="utf-8")

    plain = page()
    assert "too little traffic" in plain and "ground points" in plain and 'from above"' not in plain

    rows_of, examine = studying.perceived_rows, studying.examine

    def with_incident(scene, settings):
        findings = examine(scene, settings)
        incident = findings.events[:1].assign(kind="incident", pet_s=0.8, risk=0.75)
        return replace(findings, events=pd.concat([findings.events, incident], ignore_index=True))

    def with_meters(scene):
        return rows_of(scene).assign(x_m=lambda rows: 40 * rows["left"], y_m=2.0, speed_mps=10.0)

    monkeypatch.setattr(studying, "examine", with_incident)
    monkeypatch.setattr(studying, "perceived_rows", with_meters)
    video.with_name("zones.yml").write_text(LINES)
    full = page()
    assert "=west → &lt;b&gt;east" in full and "<b>east" not in full
    assert "<td>36.0</td>" in full and 'from above"' in full and "Post-encroachment time: 0.8 s" in full
    (clip,) = re.findall(r'data:video/mp4;base64,([^"]+)', full)
    with av.open(io.BytesIO(base64.b64decode(clip))) as container:
        assert container.streams.video[0].frames > 30
    assert not re.search(r'(src|href)="(?!data:|#)', full)


def test_what_cannot_be_studied_is_refused_with_its_cause(tmp_path, sample_folder):
    video, out = write_road(tmp_path / "camera" / "a.mp4", 2), tmp_path / "counts.csv"
    for arguments, cause in (
        ((video, "--out", out, "--params", "perception.mount=vehicle"), "needs a fixed camera"),
        ((sample_folder / "train" / "synthetic-0-0000", "--out", out), "a log from a vehicle"),
        ((video, "--out", out.with_suffix(".pdf")), "must end in .csv"),
    ):
        result = drivecap("traffic", *arguments)
        assert result.exit_code == 1 and cause in result.output, result.output
    assert not out.exists()
    with pytest.raises(InputError, match="interval must last"):
        api.traffic(video, float("nan"))
