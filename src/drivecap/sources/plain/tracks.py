"""`Tracks` from the rows of a plain log's table, built a group of tracks at a time."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.scene import EGO, STEP_S, Tracks, TrackSamples
from drivecap.scene.tracks import EGO_SIZE_M, MAX_GAP_S, ROAD_USERS
from drivecap.sources.parts.categories import KNOWN_CATEGORIES, category_of, commonest
from drivecap.sources.parts.motion import DRIVING_MPS, Samples, check_motion, ordered_rows
from drivecap.sources.parts.tracks import sizes_or_typical_m
from drivecap.sources.plain.compass import Convention
from drivecap.sources.plain.poses import EgoMotion
from drivecap.sources.plain.track_rows import TrackRows

_log = logging.getLogger(__name__)

_TRAVEL_M = 10
_SAMPLES_PER_PART = 300_000
_CAR_LENGTHS_M = (1.0, 12.0)


class TrackBuilder:
    """A builder of checked tracks in the city frame, on the ego's clock."""

    def __init__(self, rows: TrackRows, zero_s: float, motion: EgoMotion, ego: Tracks) -> None:
        self._rows = rows
        self._zero_s = zero_s
        self._motion = motion
        self._ego = ego
        self._ids = np.array(list(rows.ids), dtype=object)
        self._is_ego = np.array([name.lower() == EGO for name in rows.ids], bool)
        self._names = np.array(list(rows.category_names), dtype=object)
        self._samples = TrackSamples()
        # These are filled in for each track when its group is read.
        self._name = np.zeros(len(self._ids), int)
        self._categories = np.full(len(self._ids), "UNKNOWN", dtype=object)
        self._size_m = np.zeros((len(self._ids), 3))
        self._travels = np.zeros(len(self._ids), bool)
        self._first_line = np.zeros(len(self._ids), int)
        # The first group that can tell settles these for the others.
        self._period_s: float | None = None
        self._convention: Convention | None = None
        self._max_gap_s = MAX_GAP_S
        self._farthest_from_ego_m = 0.0
        self.extremes_m = np.zeros((0, 2))  # points whose bounding box is that of all the tracks

    def build(self) -> Tracks:
        """Return the tracks, or raise an `InputError` that says what is wrong with their table."""
        for group in self._rows.groups():
            self._add(group)
        if 0 < self._farthest_from_ego_m < 0.02:
            raise InputError(
                f"the positions in {self._rows.path.name} look like longitude and latitude; "
                "name their columns longitude and latitude, in the poses too"
            )
        self._check_categories()
        self._check_lengths()
        return self._samples.to_tracks(
            self._ego.time_s,
            ids=self._ids,
            categories=self._categories,
            size_m=self._size_m,
            max_gap_s=self._max_gap_s,
        )

    def _add(self, rows: np.ndarray) -> None:
        """Add a group that holds all the rows of its tracks."""
        track = rows["track"].astype(int)
        time_s = rows["time_s"] - self._zero_s
        position_m, heading = self._in_city(rows, time_s)
        self._describe(rows, position_m)
        position_m[(self._is_ego | (self._categories == "EGO_VEHICLE"))[track]] = np.nan
        position_m[time_s > 2 * self._ego.time_s[-1] + 60] = np.nan  # long past the last pose
        if (unknown := np.isnan(position_m[:, 2])).any():
            poses = self._motion.poses
            road_m = np.interp(time_s[unknown], poses.time_s, poses.translation_m[:, 2])
            position_m[unknown, 2] = road_m + self._size_m[track[unknown], 2] / 2

        time_s = np.round(time_s, 6)
        order = ordered_rows(track, time_s, position_m, rows["line"], self._rows.refuse)
        if not len(order):
            return
        angles_rad = np.column_stack([heading[order], np.zeros((len(order), 2))])
        samples = Samples(track[order], time_s[order], position_m[order], angles_rad, self._period_s)
        if self._period_s is None and (np.diff(samples.track) == 0).any():
            self._period_s = samples.period_s
            self._max_gap_s = samples.max_gap_s
        samples = self._from_the_x_axis(samples, rows["north_rad"][order].astype(float))
        check_motion(self._rows.path.name, samples)
        if np.isnan(samples.angles_rad[:, 0]).any():
            # What never moves is most likely parked along the ego's road.
            samples = samples.with_headings(self._nearest_ego_heading_rad(samples))
        xy_m = samples.position_m[:, :2]
        self.extremes_m = np.vstack([self.extremes_m, xy_m.min(axis=0), xy_m.max(axis=0)])
        for part in samples.in_parts(_SAMPLES_PER_PART):
            filled = part.filled_in()
            self._samples.add(
                track=filled.track,
                time_s=filled.time_s,
                center_m=filled.position_m,
                heading_rad=filled.angles_rad[:, 0],
            )

    def _in_city(self, rows: np.ndarray, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each row's position and heading in the city frame."""
        poses = self._motion.poses
        position_m = rows["position_m"].copy()
        if self._rows.place != "forward_m":
            if self._farthest_from_ego_m < 1:
                apart_m = np.abs(position_m - poses.at(time_s).translation_m)[
                    ~self._is_ego[rows["track"]], :2
                ]
                self._farthest_from_ego_m = np.nanmax(apart_m, initial=self._farthest_from_ego_m)
            return position_m, rows["heading"]
        position_m[:, 2] = np.nan_to_num(position_m[:, 2], nan=EGO_SIZE_M[2] / 2)
        ticks = np.minimum(np.rint(time_s / STEP_S), len(self._ego.time_s)).astype(int)
        position_m[~np.append(self._ego.valid[0], False)[ticks]] = np.nan
        city_SE3_ego = poses.at(time_s)
        return city_SE3_ego.apply(position_m), rows["heading"] + city_SE3_ego.yaw_rad

    def _describe(self, rows: np.ndarray, position_m: np.ndarray) -> None:
        """Note the category and the size of each track in a group."""
        numbers, track = np.unique(rows["track"], return_inverse=True)
        self._first_line[numbers] = pd.Series(rows["line"]).groupby(track).min()
        places_m = pd.DataFrame(position_m[:, :2]).groupby(track)
        travels = (places_m.max() - places_m.min()).max(axis=1).to_numpy() > _TRAVEL_M
        self._travels[numbers] = travels
        self._name[numbers] = commonest(track, rows["category"], self._names)
        names, name = np.unique(self._names[self._name[numbers]], return_inverse=True)
        has_names = any(self._names)
        categories = np.array([category_of(each if has_names else "car") for each in names], object)[name]
        if "regular_vehicle" not in self._rows.category_names:
            # Argoverse 2 boxes a bicycle and its rider apart; most others give both one box.
            categories[travels & (categories == "BICYCLE")] = "BICYCLIST"
        self._categories[numbers] = categories

        sizes_m = pd.DataFrame(rows["size_m"])
        stated_m = sizes_m.where(sizes_m > 0).groupby(track).median().to_numpy()
        self._size_m[numbers] = sizes_or_typical_m(categories, stated_m)

    def _from_the_x_axis(self, samples: Samples, north_rad: np.ndarray) -> Samples:
        """Turn headings that were given beside latitude and longitude into angles in the city frame."""
        column = self._rows.heading_column
        headings = samples.angles_rad[:, 0]
        if column is None or np.isnan(headings).all():
            return samples
        travel_rad = samples.course_rad(least_mps=DRIVING_MPS)
        self._convention = column.decide(
            headings, north_rad, travel_rad, self._convention or self._motion.convention
        )
        heading_rad = self._convention.heading_rad(headings, north_rad)
        return replace(samples, angles_rad=np.column_stack([heading_rad, samples.angles_rad[:, 1:]]))

    def _nearest_ego_heading_rad(self, samples: Samples) -> np.ndarray:
        """Return, for each sample, the ego's heading where it comes nearest to that track's start."""
        _, first, track = np.unique(samples.track, return_index=True, return_inverse=True)
        stride = int(np.clip(len(self._ego.time_s) // 500, 5, 72))
        route_m, tick = np.unique(self._ego.center_m[0, ::stride, :2], axis=0, return_index=True)
        nearest = KDTree(route_m).query(samples.position_m[first, :2])[1]
        return self._ego.heading_rad[0, ::stride][tick[nearest]][track]

    def _check_categories(self) -> None:
        """Refuse a table in which no category is known, and warn of the unknown ones in any other."""
        path = self._rows.path
        is_named = self._categories != "UNKNOWN"
        if {*ROAD_USERS, "EGO_VEHICLE"}.isdisjoint(self._categories) and (self._travels & is_named).any():
            problem = "and no row has a known one; use names such as car, truck, bus, cyclist and pedestrian"
            self._rows.refuse(int(self._first_line[self._travels & is_named].min()), "category", problem)
        is_unknown = np.array([category not in KNOWN_CATEGORIES for category in self._categories], bool)
        is_unknown |= self._travels & ~is_named
        if (is_unknown := is_unknown & ~self._is_ego).any():
            names = pd.Series(self._names[self._name[is_unknown]]).value_counts().index
            _log.warning(
                "%s: drivecap does not know the category %s, so events leave out %s. "
                "Use names such as car, truck, bus, cyclist and pedestrian.",
                path,
                " or ".join(repr(self._rows.spellings[name]) for name in names[:5]),
                counted(int(is_unknown.sum()), "track"),
            )

    def _check_lengths(self) -> None:
        """Warn if the usual car has a length that no car has, which is a sign of another unit."""
        lengths_m = self._size_m[self._categories == "REGULAR_VEHICLE", 0]
        if len(lengths_m) and not _CAR_LENGTHS_M[0] < (usual_m := np.median(lengths_m)) < _CAR_LENGTHS_M[1]:
            _log.warning(
                "%s: the usual car is %.3g m long. If that is not meters, name the unit, as in length_ft.",
                self._rows.path,
                usual_m,
            )
