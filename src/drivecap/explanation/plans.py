"""A planner's output, as a CSV or JSON file, and the calibration that goes with it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.scene import Camera
from drivecap.scene.plan import Plan
from drivecap.scene.scene import FRONT
from drivecap.sources.plain.cameras import read_cameras
from drivecap.sources.plain.columns import POSITION_COLUMNS
from drivecap.sources.tabular.delimited import read_text
from drivecap.sources.tabular.headers import check_headers, name_key
from drivecap.sources.tabular.tables import CellTable, read_table

MAX_POINTS = 20_000
MAX_HORIZON_S = 60
_MAX_BYTES = 8 * 2**20
_COLUMNS = {
    "time_s": ("t", "seconds"),
    **POSITION_COLUMNS,
    "speed_mps": ("v", "velocity"),
    "line": (),
}


class NoPlanError(InputError):
    """The error for a moment without a plan to explain. Its `cause` leaves out what a command could do."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}; {remedy}." if remedy else f"{cause}.")
        self.cause = f"{cause}."


def read_plan(path: Path) -> Plan:
    """Read a plan from CSV or JSON. Rows whose `line` starts with lane or road outline those instead."""
    if path.is_file() and path.stat().st_size > _MAX_BYTES:
        raise InputError(
            f"{path.name} is over {_MAX_BYTES // 2**20} MB; a plan may have {MAX_POINTS:,} points"
        )
    table = _from_json(path) if path.suffix.lower() == ".json" else read_table(path, _COLUMNS, (), typed=True)
    lines = table.words("line")
    is_plan = lines.isin(("", "plan", "trajectory")).to_numpy()
    table.refuse(
        ~is_plan & ~lines.str.match("lane|road"), "line", "but must be plan, or start with lane or road"
    )
    if is_plan.sum() < 2 or len(table) > MAX_POINTS:
        raise InputError(
            f"The plan in {path.name} has {counted(is_plan.sum(), 'point')}; it needs 2 to {MAX_POINTS:,}."
        )
    table.require(["time_s", "x_m", "y_m"])
    if unit := next((name for name in table.cells if name.startswith("speed") and name != "speed_mps"), None):
        raise InputError(f"{path.name} has a column {unit}; give speeds as speed_mps, or leave them out")
    points_m = np.column_stack(
        [table.numbers("x_m"), table.numbers("y_m"), np.nan_to_num(table.numbers("z_m"))]
    )
    for name, values in zip(POSITION_COLUMNS, points_m.T, strict=True):
        table.refuse(~(np.abs(values) < 2000), name, "but must be in meters from the rear axle")
    time_s = table.numbers("time_s")
    speed_mps = table.numbers("speed_mps")
    table.refuse(is_plan & np.isnan(time_s), "time_s", "but every point of the plan needs its time")
    table.refuse(
        is_plan & pd.Series(time_s).where(is_plan).duplicated().to_numpy(), "time_s", "as in an earlier row"
    )
    rows = np.flatnonzero(is_plan)[np.argsort(time_s[is_plan])]
    if np.ptp(time_s[rows]) > MAX_HORIZON_S:
        raise InputError(f"The plan in {path.name} lasts over {MAX_HORIZON_S} s; give its times in seconds.")
    if np.linalg.norm(points_m[rows[0]]) > 30:
        raise InputError(f"The plan in {path.name} must start at the car; give it in the car's own frame.")
    derived_mps = np.linalg.norm(np.gradient(points_m[rows], time_s[rows], axis=0), axis=1)
    if abs(np.nanmean([*(np.abs(speed_mps[rows]) - derived_mps), 0])) > 1 + 0.25 * derived_mps.mean():
        raise InputError(f"The speeds in {path.name} do not fit its positions and times; give them in m/s.")
    moved_m = next((way for way in points_m[rows] - points_m[rows[0]] if np.linalg.norm(way) > 1), (0, 0))
    if abs(moved_m[1]) > 2 * abs(moved_m[0]):
        raise InputError(
            f"The plan in {path.name} sets off sideways; x must point forward, and y to the left."
        )
    return Plan(
        time_s[rows] - time_s[rows[0]],
        points_m[rows],
        np.where(np.isnan(speed_mps[rows]), derived_mps, np.abs(speed_mps[rows])),
        *(
            tuple(points_m[(lines == name).to_numpy()] for name in lines.unique() if name.startswith(start))
            for start in ("lane", "road")
        ),
    )


def _from_json(path: Path) -> CellTable:
    try:
        document = json.loads(read_text(path))
        if not isinstance(document, dict):
            document = {"plan": document}
        sections = {name_key(name): points for name, points in document.items()}
        lines = {"plan": sections["plan"]}
        for start, key in (("lane", "lanelines"), ("road", "roadboundaries")):
            lines |= {f"{start}{number}": points for number, points in enumerate(sections.get(key) or ())}
        cells = {line: pd.DataFrame([{**point} for point in points]) for line, points in lines.items()}
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        shape = '{"plan": [{"time_s": 0, "x_m": 0, "y_m": 0}, ...]}'
        raise InputError(f"{path.name} must be JSON of the form {shape} ({error}).") from error
    parts = []
    first_row = 1
    for line, points in cells.items():
        # Each line may name its columns, and state their units, in its own way.
        check_headers(path, list(points.columns), _COLUMNS)
        table = CellTable.of(path, points.set_axis(range(first_row, first_row + len(points))), _COLUMNS)
        numbers = {name: table.numbers(name) for name in table.headers if name != "line"}
        parts.append(table.cells.assign(**numbers, line=line))
        first_row += len(points)
    return CellTable(path, pd.concat(parts))


def read_front_camera(path: Path) -> Camera:
    """Read the front camera from a calibration table like a plain log's."""
    cameras, _ = read_cameras(path, [], [], 0, 0, np.inf)
    if FRONT not in cameras:
        raise InputError(f"{path.name} has no camera that is named front, or that alone looks ahead.")
    return cameras[FRONT]
