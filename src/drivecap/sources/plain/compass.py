"""The convention by which headings beside latitude and longitude are counted.

Receivers count clockwise from north, and robots counterclockwise from east. Both call it heading, so the
direction of travel must tell.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.geometry import wrap_angle
from drivecap.sources.plain.angles import LARGEST_RAD, read_angles
from drivecap.sources.tabular.headers import name_key
from drivecap.sources.tabular.tables import CellTable

_DEGREE_RAD = np.pi / 180
_FEWEST_ROWS = 3
_WORST_FIT_RAD = 20 * _DEGREE_RAD
_CLEARLY_BETTER_RAD = 2 * _DEGREE_RAD
_SAME_RAD = 5 * _DEGREE_RAD


@dataclass(frozen=True)
class Convention:
    """The way in which a column of headings is counted."""

    is_compass: bool  # clockwise from north, rather than counterclockwise from east
    unit_rad: float

    def heading_rad(self, values: np.ndarray, north_rad: np.ndarray) -> np.ndarray:
        """Return angles from the x axis, where true north lies at `north_rad` from it."""
        angle_rad = values * self.unit_rad
        return wrap_angle(north_rad - angle_rad if self.is_compass else north_rad - np.pi / 2 + angle_rad)


@dataclass(frozen=True)
class HeadingColumn:
    """A column of headings, and the conventions that its header leaves open."""

    path: Path
    header: str
    conventions: tuple[Convention, ...]
    usual: Convention | None = None  # what the header means where nothing moves

    def decide(
        self,
        values: np.ndarray,
        north_rad: np.ndarray,
        travel_rad: np.ndarray,
        hint: Convention | None = None,
    ) -> Convention:
        """Return the convention that fits the direction of travel, which is NaN for slow rows.

        If several fit and give different headings, `hint` settles it, or else the table is refused.
        """
        known = ~np.isnan(values)
        largest = np.abs(values[known]).max(initial=0)
        fitting = [c for c in self.conventions if largest * c.unit_rad < LARGEST_RAD] or [*self.conventions]
        if (fast := known & ~np.isnan(travel_rad)).sum() >= _FEWEST_ROWS:
            off_rad = [wrap_angle(c.heading_rad(values, north_rad) - travel_rad)[fast] for c in fitting]
            misfit_rad = np.minimum(np.abs(off_rad), np.pi / 2).mean(axis=1)
            if misfit_rad.min() > _WORST_FIT_RAD:
                raise InputError(
                    f"{self.header} in {self.path.name} does not follow the direction of travel; give "
                    "bearing_deg, clockwise from north, or leave the column out"
                )
            best_first = np.argsort(misfit_rad, kind="stable")
            fitting = [
                fitting[i] for i in best_first if misfit_rad[i] < misfit_rad.min() + _CLEARLY_BETTER_RAD
            ]
        best, *others = (each.heading_rad(values[known], north_rad[known]) for each in fitting)
        if all((np.abs(wrap_angle(other - best)) < _SAME_RAD).all() for other in others):
            return fitting[0]
        for convention in (self.usual, hint):
            if convention is not None and convention in fitting:
                return convention
        raise InputError(
            f"{self.header} in {self.path.name} could count from north or from east, and too little moves to "
            "tell; name it bearing_deg (clockwise from north) or yaw_deg (counterclockwise from east)"
        )


def read_headings(table: CellTable) -> tuple[np.ndarray, HeadingColumn]:
    """Return the headings beside latitudes and longitudes as they are written, or NaN for none."""
    if "qw" in table:
        from_east = Convention(False, 1.0)
        both = (from_east, Convention(True, 1.0))
        return read_angles(table)[:, 0], HeadingColumn(table.path, "the quaternion", both, from_east)
    if "heading_rad" not in table:
        header = table.headers["bearing_deg"].text if "bearing_deg" in table else ""
        bearing_deg = table.numbers("bearing_deg")
        bearing_deg[bearing_deg == -1] = np.nan  # Phones write this where they do not know.
        return bearing_deg, HeadingColumn(table.path, header, (Convention(True, _DEGREE_RAD),))
    header = table.headers["heading_rad"].text
    units_rad = [scale] if (scale := table.scale("heading_rad")) else [_DEGREE_RAD, 1.0]
    conventions = tuple(Convention(is_compass, unit) for unit in units_rad for is_compass in (True, False))
    usual = conventions[-1] if name_key(header).startswith("yaw") else None
    return table.bare_numbers("heading_rad"), HeadingColumn(table.path, header, conventions, usual)
