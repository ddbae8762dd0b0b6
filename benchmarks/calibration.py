"""A fixed camera's speeds and conflicts, on 3D boxes that are projected with noise, or drawn and tracked."""

from dataclasses import replace

import click
import numpy as np
import pandas as pd
import shapely

from benchmarks.rendered_street import tracked
from drivecap.cli.benchmark import show
from drivecap.maneuvers import DetectionSettings, examine
from drivecap.perception.ground_points import GroundPoint, calibration_of
from drivecap.reports.export.tracks import track_table
from drivecap.scene import Camera, Scene
from drivecap.scene.perception import EDGES
from tests.perception.streets import SIZES_M, pole, street

_TIME_S = np.arange(101) / 10
_MEET_S = 5.0
_SIZE_SPREAD = 0.07
# Shares of a box: of each frame's edges, and of each detection's, which last until the next.
_FRAME_NOISE, _DETECTION_NOISE = 0.01, 0.02
_PICK_PX = 1.0
CROSSINGS = ("crossing", "walker")
CONFLICTS = (*CROSSINGS, "rear_end")
SAFE = ("late_crossing", "following", "next_lane", "oncoming", "corner", "gentle_stop", "broken", "hidden")


def ground_points(camera: Camera, spot: complex, random: np.random.Generator) -> dict[str, GroundPoint]:
    """Return five points around a spot, each picked about a pixel off."""
    places = spot + np.array([-5 - 6j, 5 - 6j, 7 + 10j, -7 + 10j, 1 + 1j])
    points_m = np.column_stack([places.real, places.imag, np.zeros(len(places))])
    pixels = camera.project(camera.ego_SE3_camera.inverse().apply(points_m))
    seen = (pixels + random.normal(0, _PICK_PX, pixels.shape)) / (1280, 720)
    return {
        name: GroundPoint(at=at, meters=on[:2]) for name, at, on in zip("ABCDE", seen, points_m, strict=True)
    }


def _outline(place: complex | np.ndarray, velocity: complex, size_m: np.ndarray) -> np.ndarray:
    corners = (np.array([1, 1, -1, -1]) * size_m[0] + 1j * np.array([1, -1, -1, 1]) * size_m[1]) / 2
    return place + corners * velocity / abs(velocity)


def _clearing_s(velocities: tuple[complex, complex], sizes_m: list[np.ndarray]) -> float:
    """Return the greatest delay of the second at which two straight ways through one spot still collide."""
    first, second = velocities
    ends = [_outline((first - second) * time_s, first, sizes_m[0]) for time_s in (-30, 30)]
    swept = shapely.MultiPoint([(each.real, each.imag) for each in np.concatenate(ends)]).convex_hull
    delays_s = np.arange(0, 5, 0.01)
    late = _outline(-second * delays_s[:, None], second, sizes_m[1])
    return delays_s[shapely.intersects(swept, shapely.polygons(np.dstack([late.real, late.imag])))].max()


def _ways(family: str, sizes_m: list[np.ndarray], random: np.random.Generator) -> tuple[list, float]:
    """Return two ways near the origin, and their true post-encroachment time or time to collision."""
    time_s, speed = _TIME_S - _MEET_S, random.uniform(6, 12)
    bumpers_m = (sizes_m[0][0] + sizes_m[1][0]) / 2
    if family in (*CROSSINGS, "late_crossing"):
        across = np.exp(1j * np.radians(random.choice([-1, 1]) * random.uniform(65, 115)))
        first = across * (random.uniform(1.2, 1.8) if family == "walker" else random.uniform(6, 12))
        pet_s = random.uniform(1.6, 3) if family == "late_crossing" else random.uniform(0.3, 0.8)
        delay_s = _clearing_s((first, speed), sizes_m) + pet_s
        return [first * (time_s + delay_s / 2), speed * (time_s - delay_s / 2) + 0j], pet_s
    if family in ("rear_end", "gentle_stop"):
        speed, mps2 = (
            random.uniform(10, 13),
            random.uniform(*((6, 8) if family == "rear_end" else (1.5, 2.5))),
        )
        braking_s = np.clip(1 - time_s, 0, speed / mps2)
        gap_m = random.uniform(1, 2) + mps2 * braking_s**2 / 2 + speed * (1 - time_s - braking_s).clip(0)
        ahead = 5 + (time_s - 3).clip(0) ** 2 + 0j
        return [ahead, 5 - bumpers_m - gap_m + 0j], (gap_m / np.maximum(mps2 * braking_s, 1e-9)).min()
    along = speed * time_s + 0j
    behind = along - bumpers_m - speed * random.uniform(0.5, 1.2)
    if family == "corner":
        bends = [(each.real / 2 + 5).clip(0, 3.5 * np.pi) for each in (along, behind)]
        return [
            7j - 7j * np.exp(1j * bend / 7) + (each.real / 2 + 5 - bend) * np.exp(1j * bend / 7)
            for each, bend in zip((along, behind), bends, strict=True)
        ], np.nan
    others = {"next_lane": 1.6 * along + 3j, "oncoming": 3j - along}
    return [along, others.get(family, behind)], np.nan


def filmed(
    family: str, random: np.random.Generator, is_rendered: bool = False
) -> tuple[Scene, pd.DataFrame, float]:
    """Return a calibrated scene from a random pole, its true speeds and places, and its true measure."""
    tilt_deg, height_m = random.uniform(16, 30), random.uniform(8, 13)
    camera, spot = pole(tilt_deg, height_m), 1j * height_m / np.tan(np.radians(tilt_deg))
    names = ["walker" if family == "walker" else "first", "second"]
    usual_m = [SIZES_M["PEDESTRIAN" if name == "walker" else "REGULAR_VEHICLE"] for name in names]
    sizes_m = list(usual_m * random.normal(1, _SIZE_SPREAD, (2, 3)))
    ways, measure = _ways(family, sizes_m, random)
    turn = np.exp(2j * np.pi * random.random())
    places = {name: spot + turn * way for name, way in zip(names, ways, strict=True)}
    scene = street(
        camera,
        noise=0 if is_rendered else _FRAME_NOISE,
        seed=random.integers(2**32),
        sizes_m=dict(zip(names, sizes_m, strict=True)),
        **{name: (_TIME_S[way.imag > 4], way[way.imag > 4]) for name, way in places.items()},
    )
    scene = tracked(scene, random) if is_rendered else scene
    assert scene.perception
    boxes = scene.perception.boxes
    edges = boxes[EDGES].to_numpy()
    wander = pd.DataFrame(random.normal(0, 0 if is_rendered else _DETECTION_NOISE, edges.shape)[::3]).rename(
        lambda row: 3 * row
    )
    wander = wander.reindex(boxes.index).interpolate().to_numpy() * np.tile(edges[:, 2:] - edges[:, :2], 2)
    boxes[EDGES] = np.where((edges > 0) & (edges < 1), edges + wander, edges).clip(0, 1)
    is_late = boxes["time_s"] >= _MEET_S
    if family == "broken":  # The two tracks swap their vehicles.
        boxes["track_id"] = boxes["track_id"].mask(
            is_late, boxes["track_id"].map(dict(zip(names, names[::-1], strict=True)))
        )
    if family == "hidden":  # For a second, something hides the lower half of one.
        is_hidden = is_late & (boxes["time_s"] < _MEET_S + 1) & (boxes["track_id"] == "first")
        boxes.loc[is_hidden, "bottom"] = (boxes["top"] + boxes["bottom"]) / 2
    boxes = boxes.sort_values(["track_id", "time_s"], ignore_index=True)
    calibration = calibration_of(ground_points(camera, spot, random), [])
    truth = pd.concat(
        pd.DataFrame({"track_id": name, "time_s": _TIME_S, "place": way, "mps": 10 * abs(np.gradient(way))})
        for name, way in places.items()
    )
    return (
        replace(scene, perception=replace(scene.perception, boxes=boxes, calibration=calibration)),
        truth,
        measure,
    )


def outcomes(
    seed: int, count: int, families: tuple[str, ...], is_rendered: bool = False
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each scene's conflicts with and without ground points, and each measured tick's errors."""
    random = np.random.default_rng(seed)
    rows, ticks = [], []
    for number, family in enumerate(families * count):
        scene, truth, measure = filmed(family, random, is_rendered)
        assert scene.perception
        for is_calibrated in (True, False):
            seen = scene.perception if is_calibrated else replace(scene.perception, calibration=None)
            events = examine(replace(scene, perception=seen), DetectionSettings()).events
            told = events.loc[events["kind"] == "incident", "pet_s" if family in CROSSINGS else "min_ttc_s"]
            rows.append((family, is_calibrated, len(told), abs(told.min() - measure)))
        if family not in ("broken", "hidden"):
            ticks.append(track_table(scene).merge(truth).assign(scene=number))
    measured = pd.concat(ticks).query("mps > 1")
    return pd.DataFrame(rows, columns=["family", "calibrated", "found", "error_s"]), measured.assign(
        speed_error=measured["speed_mps"] / measured["mps"] - 1,
        place_error_m=np.abs(measured["x_m"] + 1j * measured["y_m"] - measured["place"]),
    )


@click.command()
@click.option("--seed", default=1, show_default=True, help="The rules were developed on seed 0.")
@click.option(
    "--count", type=click.IntRange(1, 10_000), default=30, show_default=True, help="In each family."
)
@click.option("--rendered", is_flag=True, help="Draw the crossings as videos, and track those.")
def main(seed: int, count: int, rendered: bool) -> None:
    """Score a fixed camera's speeds and conflicts on projected boxes."""
    conflicts, ticks = outcomes(
        seed, count, (*CROSSINGS, "late_crossing") if rendered else (*CONFLICTS, *SAFE), rendered
    )
    show(
        conflicts.groupby(["family", "calibrated"], sort=False)
        .agg(
            found=("found", "sum"),
            within=("error_s", lambda each: (each <= 0.3).sum()),
            worst_s=("error_s", "max"),
        )
        .reset_index()
    )
    known = ticks.dropna(subset="speed_error")
    means = known.groupby(["scene", "track_id"])["speed_error"].mean().abs()
    click.echo(f"{len(known) / len(ticks):.0%} of {len(ticks):,} moving ticks have a speed")
    for name, errors in (("Road users' mean speeds", means), ("Single speeds", known["speed_error"].abs())):
        click.echo(
            f"{name}: {errors.le(0.05).mean():.1%} of {len(errors):,} within 5%, median {errors.median():.1%}"
        )
    click.echo(
        "Places: median {:.2f} m off, 95% within {:.2f} m".format(
            *known["place_error_m"].quantile([0.5, 0.95])
        )
    )
