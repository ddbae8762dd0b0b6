"""The limits on events that rest on footage."""

from collections.abc import Collection, Iterator
from math import nan
from typing import Any

from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.kinds import Kind
from drivecap.maneuvers.settings import DetectionSettings
from drivecap.scene import EGO, Scene
from drivecap.scene.perception import BlindSpot

VIDEO = "video"
# Further away, one pixel of a box is too much of a lane.
_VIDEO_RANGE_M = 35.0
# The speed that footage gives can be as low as this share of the true one.
_LOWEST_SPEED_SHARE = 0.7
_AT_THE_LINE_S = 0.5
_SPEED_COLUMNS = (
    "ego_speed_mps",
    "actor_speed_mps",
    "headway_s",
    "relative_speed_mps",
    "peak_deceleration_mps2",
)


def settings_for(scene: Scene, settings: DetectionSettings) -> DetectionSettings:
    """Return the settings with their range and speeds fitted to what footage can tell."""
    if "tracks" not in scene.estimated:
        return settings
    speeds, danger = settings.speeds, settings.danger
    if "ego" in scene.estimated:
        moving_mps = max(_LOWEST_SPEED_SHARE * speeds.moving_mps, speeds.stopped_mps)
        speeds = speeds.model_copy(update={"moving_mps": moving_mps})
        danger = danger.model_copy(update={"swerve_mps2": _LOWEST_SPEED_SHARE * danger.swerve_mps2})
    range_m = min(settings.range_m, _VIDEO_RANGE_M)
    return settings.model_copy(update={"range_m": range_m, "speeds": speeds, "danger": danger})


def blind_stretches(
    scene: Scene, kinds: Collection[Kind], span_s: tuple[float, float]
) -> Iterator[UnknownStretch]:
    """Yield the stretches within a span in which the footage does not show what some of the kinds need."""
    for spot in scene.perception.blind_spots if scene.perception else ():
        names = tuple(dict.fromkeys(kind.name for kind in kinds if spot.part in _parts_needed(kind)))
        start_s = round(float(max(spot.start_s, span_s[0])), 2)
        end_s = round(float(min(spot.end_s, span_s[1])), 2)
        if names and start_s <= end_s:
            yield UnknownStretch(start_s, end_s, names, spot.reason)


def as_far_as_seen(rows: list[dict[str, Any]], scene: Scene, kinds: Collection[Kind]) -> list[dict[str, Any]]:
    """Mark the events that rest on the footage, and empty the columns that it cannot give.

    An event is left out where the car's own motion or its lane could not be followed. One in the dark is
    kept, since darkness hides road users but invents none.
    """
    if not (scene.perception and scene.estimated):
        return rows
    needs = {kind.name: _parts_needed(kind) for kind in kinds}
    kept = []
    for row in rows:
        if any(_hides(spot, row, needs.get(row["kind"], {"ego"})) for spot in scene.perception.blind_spots):
            continue
        if row["track_id"] != EGO or scene.estimated & needs.get(row["kind"], {"ego"}):
            row["evidence"] = VIDEO
        else:
            # These are to the vehicle ahead, which only the footage shows.
            row |= dict.fromkeys(("gap_m", "headway_s", "min_ttc_s"), nan)
            row["evidence"] = "tracks" if "lanes" in scene.estimated else row["evidence"]
        if "ego" in scene.estimated:
            row |= dict.fromkeys(_SPEED_COLUMNS, nan)
        if "lanes" in scene.estimated:
            row["in_junction"] = None
        kept.append(row)
    return kept


def _parts_needed(kind: Kind) -> set[str]:
    implied = {"lanes": "course" in kind.needs, "surges": kind.name == "incident"}
    return {"ego", *kind.needs, *(part for part, is_needed in implied.items() if is_needed)}


def _hides(spot: BlindSpot, row: dict[str, Any], needs: set[str]) -> bool:
    if spot.part == "lanes":
        return "lanes" in needs and spot.overlaps(
            row["time_s"] - _AT_THE_LINE_S, row["time_s"] + _AT_THE_LINE_S
        )
    # A crash itself can make the camera lose its way.
    return spot.part == "ego" and row["kind"] != "incident" and spot.overlaps(row["start_s"], row["end_s"])
