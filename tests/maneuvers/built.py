"""Roads and drives built from formulas. Points are complex numbers, x + iy, in meters."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import STEP_S, LaneGraph, Polylines, Poses, Scene, Tracks
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.tracks import clock, typical_size_m

T = clock(14.0)
WIDTH_M = 3.5
AXLE_M = 1.42


def found(scene, *kinds, **settings):
    """(kind, track, side) of each event, of the given kinds or of all."""
    events = detect(scene, DetectionSettings.parse(settings))
    rows = zip(events["kind"], events["track_id"], events["side"], strict=True)
    return [row for row in rows if not kinds or row[0] in kinds]


def ease(values, middle, span):
    """From 0 to 1, smoothly, over `span` around `middle`."""
    return (1 + np.sin(np.pi * np.clip((values - middle) / span, -0.5, 0.5))) / 2


def xy(points):
    return np.column_stack([np.real(points), np.imag(points)])


@dataclass(frozen=True)
class Lane:
    center: np.ndarray
    width_m: float = WIDTH_M
    junction: bool = False
    kind: str = "VEHICLE"
    marks: tuple[str, str] = ("DASHED_WHITE", "DASHED_WHITE")

    def edge(self, side):
        tangent = np.gradient(self.center, edge_order=2)
        return self.center + side * 1j * tangent / abs(tangent) * self.width_m / 2


def line(start, end):
    return np.linspace(start, end, 12, dtype=complex)


def curve(start, corner, end):
    share = np.linspace(0, 1, 25)
    return (1 - share) ** 2 * start + 2 * share * (1 - share) * corner + share**2 * end


def strip(y_m, start_m=-60, end_m=300, **style):
    """One straight lane, in segments of 30 m."""
    stops = np.linspace(start_m, end_m, round(abs(end_m - start_m) / 30) + 1) + 1j * y_m
    return [Lane(line(a, b), **style) for a, b in pairwise(stops)]


def graph(lanes):
    """Lanes are linked where their ends touch, and are neighbors where they share an edge."""
    left, right = ([lane.edge(side) for lane in lanes] for side in (1, -1))
    middles = [np.array([edge.mean() for edge in edges]) for edges in (left, right)]

    def neighbors(side):
        shared = (abs(middles[side][:, None, None] - np.stack(middles, axis=1)) < 0.2).any(axis=2)
        np.fill_diagonal(shared, False)
        return np.where(shared.any(axis=1), shared.argmax(axis=1), -1)

    starts, ends = (np.array([lane.center[end] for lane in lanes]) for end in (0, -1))
    return LaneGraph(
        ids=np.arange(1, len(lanes) + 1).astype(object),
        left=Polylines.of([xy(edge) for edge in left]),
        right=Polylines.of([xy(edge) for edge in right]),
        left_marks=np.array([lane.marks[0] for lane in lanes], dtype=object),
        right_marks=np.array([lane.marks[1] for lane in lanes], dtype=object),
        lane_types=np.array([lane.kind for lane in lanes], dtype=object),
        in_junction=np.array([lane.junction for lane in lanes]),
        left_neighbors=neighbors(0),
        right_neighbors=neighbors(1),
        successions=np.argwhere(abs(ends[:, None] - starts) < 0.01),
        crossings=Polylines.of([]),
        drivable_areas=Polylines.of([]),
    )


def highway(width_m=WIDTH_M):
    """Three lanes along x, the middle one on y = 0, and an oncoming lane to their left."""
    return graph(
        strip(-width_m, width_m=width_m, marks=("DASHED_WHITE", "SOLID_WHITE"))
        + strip(0, width_m=width_m)
        + strip(width_m, width_m=width_m, marks=("DOUBLE_SOLID_YELLOW", "DASHED_WHITE"))
        + strip(2 * width_m, 300, -60, width_m=width_m, marks=("DOUBLE_SOLID_YELLOW", "SOLID_WHITE"))
    )


# Crossroads at the origin, two lanes each way. Traffic from the west drives on these two lines.
INNER, OUTER, BOX_M = -0.5j * WIDTH_M, -1.5j * WIDTH_M, 14
FROM_WEST, FROM_SOUTH, FROM_EAST, FROM_NORTH = 1, 1j, -1, -1j
LEFT_TURN = curve(-BOX_M + INNER, INNER + 1j * INNER, 1j * (BOX_M + INNER))
RIGHT_TURN = curve(-BOX_M + OUTER, OUTER - 1j * OUTER, -1j * (BOX_M + OUTER))


def crossroads():
    arm = [Lane(center, junction=True, marks=("NONE", "NONE")) for center in (LEFT_TURN, RIGHT_TURN)]
    for lane, marks in (
        (INNER, ("DOUBLE_SOLID_YELLOW", "DASHED_WHITE")),
        (OUTER, ("DASHED_WHITE", "SOLID_WHITE")),
    ):
        arm += strip(lane.imag, -BOX_M - 120, -BOX_M, marks=marks) + strip(
            lane.imag, BOX_M, BOX_M + 120, marks=marks
        )
        arm.append(Lane(line(-BOX_M + lane, BOX_M + lane), junction=True, marks=("NONE", "NONE")))
    return graph([replace(lane, center=lane.center * 1j**turn) for turn in range(4) for lane in arm])


def through(connector, travel_m):
    """Positions `travel_m` past the start of a connector, on straight lines before and after it."""
    first, last = np.gradient(connector, edge_order=2)[[0, -1]]
    way = np.array(
        [connector[0] - 200 * first / abs(first), *connector, connector[-1] + 200 * last / abs(last)]
    )
    return np.interp(travel_m + 200, np.cumsum(abs(np.diff(way, prepend=way[0]))), way)


def travel(times_s, speeds_mps):
    return np.cumsum(np.interp(T, times_s, speeds_mps)) * STEP_S


@dataclass(frozen=True)
class Actor:
    position: np.ndarray
    category: str = "REGULAR_VEHICLE"
    seen_s: tuple[float, float] = (0, np.inf)


def heading_rad(position):
    """The direction of travel, held while standing."""
    steps = np.gradient(position)
    moving = np.flatnonzero(abs(steps) > 1e-4)
    if not len(moving):
        return np.zeros(len(position))
    return np.interp(np.arange(len(position)), moving, np.unwrap(np.angle(steps[moving])))


def _ego(position, heading, time_s):
    axle = position - AXLE_M * np.exp(1j * heading)
    poses = Poses(time_s, yaw_quaternion(heading), np.column_stack([xy(axle), 0 * time_s]))
    return {"poses": poses, "ego": Tracks.of_ego(poses, time_s, AXLE_M)}


def scene(lanes, ego, **others):
    """`ego` and each of the others is a position for every tick; others may also be an Actor."""
    time_s, ego = np.arange(len(ego)) * STEP_S, ego + 0j
    names = sorted(others)
    actors = [others[name] if isinstance(others[name], Actor) else Actor(others[name]) for name in names]
    shape = (len(actors), len(time_s))
    size_m = np.array([typical_size_m(actor.category) for actor in actors]).reshape(-1, 3)
    position = np.array([actor.position for actor in actors], complex).reshape(shape)
    seen_s = np.array([actor.seen_s for actor in actors]).reshape(-1, 2)
    tracks = Tracks(
        time_s,
        np.array(names, dtype=object),
        np.array([actor.category for actor in actors], dtype=object),
        size_m,
        np.stack([position.real, position.imag, np.broadcast_to(size_m[:, 2:] / 2, shape)], axis=-1),
        np.array([heading_rad(row) for row in position]).reshape(shape),
        (time_s >= seen_s[:, :1] - 1e-6) & (time_s <= seen_s[:, 1:] + 1e-6),
    )
    return Scene("built", time_s[-1], tracks=tracks, lanes=lanes, **_ego(ego, heading_rad(ego), time_s))


def moved(original, turn_rad=0.0, shift_m=0j, mirror=False):
    """The same drive in a world that is mirrored, then turned, then shifted."""

    def points(array):
        placed = (array[..., 0] + (-1j if mirror else 1j) * array[..., 1]) * np.exp(1j * turn_rad) + shift_m
        return np.concatenate([np.stack([placed.real, placed.imag], axis=-1), array[..., 2:]], axis=-1)

    def tracks(old):
        heading = (-1 if mirror else 1) * old.heading_rad + turn_rad
        return replace(old, center_m=points(old.center_m), heading_rad=heading)

    lanes = original.lanes
    if lanes is not None:
        lines = {name: getattr(lanes, name) for name in ("left", "right", "crossings", "drivable_areas")}
        lanes = replace(
            lanes, **{name: Polylines(points(old.points_m), old.offsets) for name, old in lines.items()}
        )
        for part in ("", "_marks", "_neighbors") if mirror else ():
            left, right = f"left{part}", f"right{part}"
            lanes = replace(lanes, **{left: getattr(lanes, right), right: getattr(lanes, left)})
    old = original.poses
    quaternion = old.quaternion * ((1, -1, 1, -1) if mirror else 1)
    w, x, y, z = quaternion.T
    cos, sin = np.cos(turn_rad / 2), np.sin(turn_rad / 2)
    quaternion = np.column_stack([cos * w - sin * z, cos * x - sin * y, cos * y + sin * x, cos * z + sin * w])
    poses = Poses(old.time_s, quaternion, points(old.translation_m))
    return replace(
        original, poses=poses, ego=tracks(original.ego), tracks=tracks(original.tracks), lanes=lanes
    )


def noisy(original, seed, sigma_m=0.1):
    """The same drive with independent noise on every position, the ego's too."""
    random = np.random.default_rng(seed)

    def shaken(tracks):
        return replace(tracks, center_m=tracks.center_m + random.normal(0, sigma_m, tracks.center_m.shape))

    return replace(original, ego=shaken(original.ego), tracks=shaken(original.tracks))
