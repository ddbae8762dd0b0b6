"""A GPS receiver with a real one's faults, and the files that dashcams write."""

from datetime import UTC, datetime
from functools import reduce
from operator import xor

import numpy as np
from pyproj import Geod

from drivecap.scene import Scene, Tracks
from drivecap.scene.tracks import clock
from drivecap.sources.parts.gps import Fixes, poses_from_fixes

START_S = datetime(2025, 3, 1, 23, 59, 40, tzinfo=UTC).timestamp()
TIME_S = clock(60)
# It brakes hard from 10 s, stands from 13 to 28 s, and turns left around 42 s.
EVENTS = [("hard_braking", "", 11), ("stop", "", 13), ("pull_away", "", 28.3), ("turn", "left", 42)]


def town_drive():
    speed_mps = np.interp(TIME_S, [0, 10, 13, 28, 33, 46, 50], [15, 15, 0, 0, 7, 7, 12])
    heading_rad = 0.4 + np.interp(TIME_S, [40, 44], [0, np.pi / 2])
    return TIME_S, np.cumsum(speed_mps * np.exp(1j * heading_rad)) / 10


def degrees(position_m, origin=(48.1, 11.9)):
    """Places east + i north meters on the ellipsoid, with no map projection."""
    start = [np.full(len(position_m), value) for value in origin[::-1]]
    azimuth_deg = 90 - np.angle(position_m, deg=True)
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(*start, azimuth_deg, np.abs(position_m))
    return latitude, longitude


def receive(time_s, position_m, seed=0, white_m=0.3, drift_m=2.0, jumps=0, doppler=False, period_s=1.0):
    """Noise is white, plus a drift that forgets itself in 30 s, plus jumps that last 1 to 20 s."""
    rng = np.random.default_rng(seed)
    at_s = np.arange(0, time_s[-1] + 1e-6, period_s)

    def noise():
        return rng.normal(size=(len(at_s), 2)) @ (1, 1j)

    keep = np.exp(-period_s / 30)
    drift = noise()
    for row in range(1, len(at_s)):
        drift[row] = keep * drift[row - 1] + np.sqrt(1 - keep**2) * drift[row]
    seen_m = np.interp(at_s, time_s, position_m) + white_m * noise() + drift_m * drift
    for start_s in rng.uniform(0, time_s[-1], jumps):
        jumped = (at_s >= start_s) & (at_s < start_s + rng.choice([1, 2, 5, 20]))
        seen_m[jumped] += rng.uniform(5, 30) * np.exp(1j * rng.uniform(0, 7))
    if not doppler:
        return Fixes(at_s, *degrees(seen_m))
    velocity_mps = np.interp(at_s, time_s, np.gradient(position_m, time_s)) + 0.15 * noise()
    return Fixes(at_s, *degrees(seen_m), np.abs(velocity_mps), (90 - np.angle(velocity_mps, deg=True)) % 360)


def scene_of(fixes):
    poses = poses_from_fixes(fixes)
    return Scene("gps", fixes.time_s[-1], poses, Tracks.of_ego(poses, clock(fixes.time_s[-1]), 0))


def assert_events(events, expected=EVENTS, late_s=0):
    assert list(zip(events["kind"], events["side"].fillna(""), strict=True)) == [one[:2] for one in expected]
    np.testing.assert_allclose(events["time_s"], [one[2] + late_s for one in expected], atol=1.3)


def gpx(fixes, start_s=START_S):
    points = "".join(
        f'<trkpt lat="{latitude:.7f}" lon="{longitude:.7f}">'
        f"<time>{datetime.fromtimestamp(start_s + time_s, UTC).isoformat()}</time></trkpt>"
        for time_s, latitude, longitude in zip(*list(vars(fixes).values())[:3], strict=True)
    )
    return f'<gpx xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'


def nmea(fixes, no_fix=(), camera_start_s=None):
    def angle(value, width, signs):
        return f"{int(abs(value)):0{width}d}{abs(value) % 1 * 60:08.5f},{signs[int(value < 0)]}"

    lines = []
    for row, (time_s, latitude, longitude, speed, course) in enumerate(
        zip(*vars(fixes).values(), strict=True)
    ):
        moment = datetime.fromtimestamp(START_S + time_s, UTC)
        body = (
            f"GNRMC,{moment:%H%M%S.%f}"[:-3] + f",A,{angle(latitude, 2, 'NS')},{angle(longitude, 3, 'EW')},"
            f"{speed * 3600 / 1852:.2f},{course:.1f},{moment:%d%m%y},,,A"
        )
        body = "GNRMC,,V,,,,,,,,,,N" if row in no_fix else body
        stamp = "" if camera_start_s is None else f"[{round((camera_start_s + time_s) * 1000)}]"
        lines.append(f"{stamp}${body}*{reduce(xor, body.encode()):02X}\r\n$GSENSORD,0.2,0.0,-0.1\r\n")
    return "".join(lines)
