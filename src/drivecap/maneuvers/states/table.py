"""Any scene's states, what it cannot tell, and the best view of each road user."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from drivecap.maneuvers import DetectionSettings
from drivecap.maneuvers.roadside.street import PARKED, STANDING, Street
from drivecap.maneuvers.states.columns import CAMERA, STATE_COLUMNS, TICK_S, TOO_COARSE, VIEW_COLUMNS
from drivecap.maneuvers.states.driving import driving_states
from drivecap.scene import EGO, STEP_S, Scene
from drivecap.scene.perception import EDGES, Perception
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import VEHICLES, typical_size_m
from drivecap.scene.visibility import boxes_in_view, unhidden_shares
from drivecap.tables import joined, table

# In smaller pictures, the detector takes many buses, trucks and motorcycles for cars, or misses them.
_FEWEST_PIXELS = 200_000
_ANY_SIDE_PX = 1024
_FLAGS = ["is_scaled", "is_oriented", "others_known"]
_SMALLEST_VIEW = 0.03  # of the picture's height
_LARGE_VIEW = 0.3
_LEAST_UNHIDDEN = 0.6
_LEAST_TRAVEL_M = 2.0


def state_parts(scene: Scene) -> Iterator[pd.DataFrame]:
    """Yield the rows of STATE_COLUMNS in parts of bounded size."""
    yield table([], STATE_COLUMNS)
    ticks = np.arange(int(scene.duration_s / TICK_S + 1e-6) + 1)
    others_known = _others_known(scene, ticks * TICK_S)
    lacks_ego = np.ones(len(ticks), dtype=bool)
    seen = _seen_rows(scene.perception) if scene.perception else None
    for rows in driving_states(scene) if scene.ego is not None else ():
        rows = rows[rows["tick"].between(0, ticks[-1])]
        is_ego = rows["track_id"] == EGO
        lacks_ego[rows.loc[is_ego, "tick"].to_numpy(int)] = False
        if seen is not None:
            # The ground also has where one is guessed to go on beyond the picture, and lacks the far ones.
            placed = rows[~is_ego].drop(columns=["category", "prominence"])
            is_here = seen["tick"].between(rows["tick"].min(), rows["tick"].max())
            here = seen.loc[is_here, ["track_id", "tick", "category", "prominence"]].merge(placed, "left")
            rows, seen = pd.concat([rows[is_ego], here]), seen[~is_here]
        yield _completed(rows.assign(others_known=others_known[rows["tick"].to_numpy(int)]))
    category = CAMERA if scene.perception and scene.ego is None else "REGULAR_VEHICLE"
    ego = pd.DataFrame({"track_id": EGO, "tick": ticks, "category": category, "others_known": others_known})
    yield _completed(ego[lacks_ego])
    if seen is not None:
        yield _completed(seen[seen["tick"] <= ticks[-1]])


def what_is_lacking(scene: Scene) -> dict[str, str]:
    """Return the reason for each thing that a query may need, and that the scene lacks wholly."""
    mount = scene.perception.mount if scene.perception else ""
    is_calibrated = bool(scene.perception and scene.perception.calibration)
    hint = "; ground points in a zones file would calibrate it" * (mount == "fixed")
    causes = {
        "tracks": (
            scene.perception is None and (scene.tracks is None or scene.ego is None),
            "its road users are not known",
        ),
        "ego": (
            scene.ego is None,
            "the camera is fixed" if mount == "fixed" else "the recording car's motion is not known",
        ),
        "meters": (scene.ego is None and not is_calibrated, f"its footage gives no meters{hint}"),
        "speeds": (
            (scene.ego is None or "ego" in scene.estimated) and not is_calibrated,
            f"video alone gives speeds too roughly{hint}",
        ),
        "headings": (bool(mount), "video alone shows too roughly which way others face"),
        "map": (scene.lanes is None or "lanes" in scene.estimated, "it has no map"),
        "detail": (_is_coarse(scene), TOO_COARSE),
        "surroundings": (
            scene.tracks_only_ahead or mount == "vehicle",
            "only the road users ahead are known",
        ),
    }
    return {need: reason for need, (is_lacking, reason) in causes.items() if is_lacking}


def _is_coarse(scene: Scene) -> bool:
    """Tell whether vehicles were tracked in pictures too small to tell their kinds apart."""
    if not (scene.perception and scene.perception.boxes["category"].isin(list(VEHICLES)).any()):
        return False
    frame = next(scene.footage[FRONT].frames([scene.perception.boxes["time_s"].iat[0]], _ANY_SIDE_PX))
    return frame is not None and frame[1].width * frame[1].height < _FEWEST_PIXELS


def best_views(scene: Scene) -> pd.DataFrame:
    """Return the time and box of the best view of each road user that the front camera shows well."""
    camera = scene.cameras.get(FRONT)
    if scene.perception:
        boxes = _at_ticks(scene.perception.boxes)
        # Tracking has read all who are large enough, unless an earlier release did it.
        boxes = boxes[boxes["confidence"].notna() | (boxes["detector"] == "")]
        frames = (of_tick for _, of_tick in boxes.groupby("tick"))
    elif camera and FRONT in scene.footage and scene.tracks and scene.poses:
        tracks, poses = scene.tracks, scene.poses
        times_s = np.arange(0, scene.duration_s, TICK_S)
        frames = (boxes_in_view(tracks, poses, camera, time_s).assign(time_s=time_s) for time_s in times_s)
    else:
        return table([], VIEW_COLUMNS)
    best: dict[str, tuple[float, ...]] = {}
    for boxes in frames:
        edges = boxes[EDGES].to_numpy()
        for track_id, time_s, quality, box in zip(
            boxes["track_id"], boxes["time_s"], _qualities(edges), edges, strict=True
        ):
            if quality > best.get(track_id, (0,))[0]:
                best[track_id] = (quality, time_s, *box)
    views = table(((track_id, *view[1:]) for track_id, view in best.items()), VIEW_COLUMNS)
    return views.sort_values("time_s")


def _qualities(edges: np.ndarray) -> np.ndarray:
    """Return how well each box of one frame shows its road user, which is 0 if it is tiny or hidden."""
    sizes = edges[:, 2:] - edges[:, :2]
    unhidden = unhidden_shares(edges)
    is_cut_off = (edges[:, :2].min(axis=1) < 0.005) | (edges[:, 2:].max(axis=1) > 0.995)
    quality = np.minimum(np.sqrt(sizes.prod(axis=1)), _LARGE_VIEW) * unhidden**2 / (1 + 2 * is_cut_off)
    return quality * (sizes[:, 1] >= _SMALLEST_VIEW) * (unhidden >= _LEAST_UNHIDDEN)


def _others_known(scene: Scene, times_s: np.ndarray) -> np.ndarray:
    if not scene.perception:
        return (times_s >= scene.tracks_from_s - STEP_S / 2) & (
            scene.tracks is not None and scene.ego is not None
        )
    known = np.ones(len(times_s), dtype=bool)
    for spot in scene.perception.blind_spots:
        known &= (spot.part != "tracks") | (times_s < spot.start_s) | (times_s > spot.end_s)
    return known


def _at_ticks(boxes: pd.DataFrame) -> pd.DataFrame:
    return boxes[boxes["time_s"] % TICK_S == 0].assign(tick=lambda rows: rows["time_s"] / TICK_S)


def _seen_rows(perception: Perception) -> pd.DataFrame:
    """Return what the picture alone tells of each road user."""
    boxes = perception.boxes
    area = (boxes["right"] - boxes["left"]) * (boxes["bottom"] - boxes["top"])
    rows = boxes[["track_id", "time_s", "category"]].assign(
        prominence=(np.sqrt(area) / _LARGE_VIEW).clip(upper=1)
    )
    if perception.mount == "fixed" and len(rows):
        rows = pd.concat(
            [rows, pd.concat(_on_the_street(Street(perception, DetectionSettings())), ignore_index=True)],
            axis=1,
        )
    return _at_ticks(rows)


def _on_the_street(street: Street) -> Iterator[pd.DataFrame]:
    """Yield each road user's places. Unless `is_scaled`, they only tell what is beside what."""
    for user in street.users:
        states = pd.Series(street.states(user))
        heading_rad = pd.Series(np.nan, states.index)
        if len(user.stations) > 2:
            heading_rad[user.stations] = np.angle(user.courses)
        length_m, width_m, _ = typical_size_m(user.category)
        rows = pd.DataFrame(
            {
                "x_m": user.place_m.real,
                "y_m": user.place_m.imag,
                "length_m": length_m,
                "width_m": width_m,
                **dict.fromkeys(("heading_rad", "course_rad"), heading_rad.ffill().bfill()),
                "moving": user.moves,
                "parked": (states == PARKED)
                .astype("boolean")
                .mask((states == STANDING) & (user.category in VEHICLES)),
                "turning": 0,
                "is_oriented": True,
            }
        )
        if street.calibration:
            motion = street.motion(user)
            heading_rad = np.angle(motion.direction) if motion.travel_m[-1] > _LEAST_TRAVEL_M else np.nan
            rows = rows.assign(
                x_m=motion.position_m.real,
                y_m=motion.position_m.imag,
                length_m=motion.length_m,
                width_m=motion.width_m,
                **dict.fromkeys(("heading_rad", "course_rad"), heading_rad),
                speed_mps=street.measures(user)["speed_mps"],
                is_scaled=motion.valid,
            )
        yield rows


def _completed(rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.reindex(columns=list(STATE_COLUMNS))
    return joined([rows.assign(**{name: rows[name].eq(True) for name in _FLAGS})], STATE_COLUMNS)
