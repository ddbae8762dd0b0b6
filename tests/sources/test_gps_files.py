"""GPS tracks in subtitles and tables beside a video, and those that are named as left out."""

import shutil
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.sources import find_one_scene, find_sources
from drivecap.sources.parts.gps import Fixes
from drivecap.sources.video.sidecars import read_sidecar
from tests.fixes import START_S, assert_events, degrees, nmea, town_drive
from tests.videos import write_video


def rows(rate_hz=1):
    """A drive in the south-west, where a lost sign or a swap mirrors the turn. Fixes come once a second."""
    time_s, position_m = (values[::10] for values in town_drive())
    velocity_mps = np.gradient(town_drive()[1], 0.1)[::10]
    places = np.column_stack(degrees(position_m, (-34.6, -58.4)))
    for at_s in np.arange(60 * rate_hz + 1) / rate_hz:
        lat, lon = places[int(at_s)]
        speed, course = abs(velocity_mps[int(at_s)]), (90 - np.angle(velocity_mps[int(at_s)], deg=True)) % 360
        fix = Fixes(*np.array([[time_s[int(at_s)]], [lat], [lon], [speed], [course]]))
        moment = datetime.fromtimestamp(START_S + at_s, UTC)
        yield SimpleNamespace(t=at_s, at=moment, lat=lat, lon=lon, mps=speed, kmh=3.6 * speed, fix=fix)


def sexagesimal(value):
    return f"{int(-value)}°{int(-value * 60 % 60)}'{-value * 3600 % 60:.3f}\""


def minutes(value):
    return f"{int(-value) * 100 + -value % 1 * 60:.5f}"


def srt(cue, rate_hz=1):
    return "".join(
        f"{number}\r\n00:{r.t // 60:02.0f}:{r.t % 60:06.3f} --> 00:01:01,000\r\n{cue(r)}\r\n\r\n"
        for number, r in enumerate(rows(rate_hz), 1)
    )


def table(header, row, rate_hz=1):
    return "\n".join([header, *map(row, rows(rate_hz))])


SUBTITLES = {
    "DJI, each frame": lambda: srt(
        lambda r: (
            f'<font size="28">{r.at}\n[fnum: 2.8] [latitude: {r.lat:.6f}] [longtitude: {r.lon:.6f}]</font>'
        ),
        10,
    ),
    "DJI, older": lambda: srt(
        lambda r: f"HOME(1.0001,2.0001) GPS ({r.lon:.6f}, {r.lat:.6f}, 14), H.S {r.mps:.2f}m/s"
    ),
    "DJI, swapped": lambda: srt(lambda r: f"GPS({r.lat:.6f},{r.lon:.6f},14) V.S 0.0m/s H.S {r.mps:.2f}m/s"),
    "letters first": lambda: srt(lambda r: f"{r.at:%Y/%m/%d %X} {r.kmh:.0f}KM/H W{-r.lon:.6f} S{-r.lat:.6f}"),
    "letters last": lambda: srt(lambda r: f"{-r.lat:.6f} S {-r.lon:.6f} W {r.mps / 0.44704:.0f} mph"),
    "seconds of arc": lambda: srt(lambda r: f"{sexagesimal(r.lat)}S, {sexagesimal(r.lon)}W"),
    "bare": lambda: srt(lambda r: f"{r.kmh:.0f} km/h {r.lat:.6f}, {r.lon:.6f}" if r.t > 3 else "no GPS"),
    "NMEA": lambda: srt(lambda r: nmea(r.fix).strip()),
}
TABLES = {
    "ISO": lambda: table(
        "time,lat,lon,speed", lambda r: f"{r.at.isoformat()},{r.lat:.7f},{r.lon:.7f},{r.kmh:.1f}"
    ),
    "seconds, fast": lambda: table(
        "Time (s)\tLatitude (°)\tLongitude (°)", lambda r: f"{r.t}\t{r.lat}\t{r.lon}", 20
    ),
    "Unix ms": lambda: table("timestamp,lng,lat", lambda r: f"{r.at.timestamp() * 1000:.0f},{r.lon},{r.lat}"),
    "German spreadsheet": lambda: table(
        "Trip 7;;;\n\nDate;Time;LATITUDE;LONGITUDE",
        lambda r: f"{r.at:%d.%m.%Y;%X};" + f"{r.lat:.7f};{r.lon:.7f}".replace(".", ","),
    ),
    "hemispheres apart": lambda: table(
        "INDEX,UTC DATE,UTC TIME,VALID,LATITUDE,N/S,LONGITUDE,E/W,SPEED",
        lambda r: f"1,{r.at:%Y/%m/%d,%X},SPS,{-r.lat:.6f},S,{-r.lon:.6f},W,{r.kmh:.1f} km/h",
    ),
    "as the receiver says": lambda: table(
        "DATE,TIME,LATITUDE N/S,LONGITUDE E/W",
        lambda r: f"250302,{1200 + r.t // 60:.0f}{r.t % 60:02.0f},{minutes(r.lat)}S,{minutes(r.lon)}W",
    ),
}


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("minute") / "a.mp4", range(0, 60_001, 1000))
    return path


@pytest.mark.parametrize("style", SUBTITLES | TABLES)
def test_each_style_gives_the_drive(minute, tmp_path, caplog, style):
    shutil.copy(minute, tmp_path)
    path = tmp_path / ("A.SRT" if style in SUBTITLES else "a.csv")
    path.write_text((SUBTITLES | TABLES)[style](), "utf-16" if style == "letters last" else "utf-8-sig")
    fixes = read_sidecar(path).fixes
    assert (fixes.latitude_deg[5], fixes.longitude_deg[5]) == pytest.approx((-34.6, -58.4), abs=0.01)
    assert_events(detect(find_one_scene(tmp_path), DetectionSettings()))
    assert not caplog.messages


def test_gps_in_srt_of_odd_drives(shared_data, caplog):
    events = detect(find_one_scene(shared_data / "odd_drives" / "gps_in_srt"), DetectionSettings())
    assert_events(events, [("turn", "right", 12), ("stop", "", 25.8), ("pull_away", "", 31.2)])
    assert not caplog.messages


def test_a_guess_at_the_order_is_said(tmp_path, caplog):
    (path := tmp_path / "a.srt").write_text(srt(lambda r: f"GPS({r.lon:.6f},{r.lat:.6f},14)"))
    assert read_sidecar(path).fixes.latitude_deg[0] == pytest.approx(-34.6, abs=0.01)
    assert "the second is taken for it" in caplog.text


def test_speech_and_events_are_no_part_of_a_video(minute, tmp_path, caplog):
    video = shutil.copy(minute, tmp_path / "a.mp4")
    (tmp_path / "a.srt").write_text(srt(lambda r: "It is 12.50 now, and we go 30 mph."))
    (tmp_path / "a.csv").write_text(
        table("log_id,kind,time_s,latitude,longitude", lambda r: "a,stop,1,1.23456,2.34567")
    )
    assert [source.files() for source in find_sources(tmp_path)] == [[video]]
    assert not caplog.messages


def test_tracks_that_are_not_read_are_named(minute, tmp_path, caplog):
    video = shutil.copy(minute, tmp_path / "a.mp4")
    unread = {
        "a.kml": "<kml/>",
        "a.log": nmea(next(rows()).fix),
        "a.tsv": table("", lambda r: f"{r.t}\t{r.lat:.6f}\t{r.lon:.6f}"),
        "card/GPSData000001.txt": table("$V02", lambda r: f"1783850132,A,{r.lat:.6f},{r.lon:.6f},0,55"),
        "tracks/monday.gpx": "<gpx/>",
    }
    for name, text in unread.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for root, names in ((tmp_path, list(unread)), (video, list(unread)[:3])):
        caplog.clear()
        find_sources(root)
        named = {text.partition(" is left out: it looks like a GPS")[0] for text in caplog.messages}
        assert named == {str(tmp_path / name) for name in names}
    (tmp_path / "a.csv").write_text(table("lat,lon", lambda r: f"{r.lat},{r.lon}"))
    with video.open("ab") as file:
        file.write(b"\0\0\0\x10freeGPS \0\0\0\0")
    assert find_one_scene(video).poses is None
    assert "without a.csv: a.csv has no column time_s" in caplog.text
    assert "seems to hold a GPS track that is not read" in caplog.text
