import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drivecap.errors import InputError
from drivecap.sources.plain.lanes import read_lanes


def feature(coordinates, shape="LineString", **properties):
    geometry = {"type": shape, "coordinates": np.asarray(coordinates).tolist()}
    return {"type": "Feature", "properties": properties, "geometry": geometry}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("lanes") / "lanes.geojson"

    def read(*features, text=None):
        path.write_text(text or json.dumps({"type": "FeatureCollection", "features": features}))
        return read_lanes(path)

    return read


@settings(max_examples=15)
@given(st.floats(0, 6.3), st.floats(-5e6, 5e6))
def test_links_come_from_the_geometry_in_any_frame(read, turn_rad, shift_m):
    cos, sin = np.cos(turn_rad), np.sin(turn_rad)
    centers = [
        [(0, 0), (50, 0)],
        [(0, 3.5), (50, 3.5)],  # beside it
        [(50, 7), (0, 7)],  # oncoming
        [(50, 0), (70, 0)],  # through the junction
        [(70, 0), (120, 0)],  # beyond it
        [(60, -10), (60, 10)],  # across it
    ]
    lanes = read(*(feature(np.array(line) @ [[cos, sin], [-sin, cos]] + shift_m) for line in centers))
    assert lanes.successions.tolist() == [[0, 3], [3, 4]]
    assert list(lanes.left_neighbors) == [1, 2, 1, -1, -1, -1]
    assert list(lanes.right_neighbors) == [-1, 0, -1, -1, -1, -1]
    assert list(np.flatnonzero(lanes.in_junction)) == [3, 5]


def test_stated_links_outrank_the_geometry(read):
    lanes = read(
        feature([(0, 0), (50, 0)], id=1, left_neighbor=None, successors="2, 99", left_mark="Solid"),
        feature([(0, 3.5), (50, 3.5)], ID=2.0, Type="Bike"),
        feature([(50, 0), (90, 0)], in_junction="yes"),
        feature([[(0, 0), (1, 0), (1, 1), (0, 0)]], "Polygon", type="crosswalk"),
        feature((3, 3), "Point", type="sign"),
    )
    assert lanes.successions.tolist() == [[0, 1]]
    assert (lanes.left_neighbors[0], lanes.right_neighbors[1]) == (-1, 0)
    assert list(lanes.in_junction) == [False, False, True]
    assert list(lanes.left_marks) == ["SOLID_WHITE", "UNKNOWN", "UNKNOWN"]
    assert list(lanes.lane_types) == ["VEHICLE", "BIKE", "VEHICLE"]
    assert lanes.crossings[0].tolist() == [[0, 0], [1, 0], [1, 1]]


LEFT, RIGHT = [[0, 2], [50, 2]], [[0, -2], [50, -2]]


@pytest.mark.parametrize(
    "lane",
    [
        feature([(0, 0, 9), (0, 0, 9), (50, 0, 9)], width_m=4),
        feature([[(0, 0), (50, 0)]], "MultiLineString", width="4.0"),
        feature([LEFT, RIGHT], "MultiLineString"),
        feature([RIGHT, LEFT], "MultiLineString"),
        feature([LEFT, RIGHT[::-1]], "MultiLineString"),
    ],
)
def test_ways_to_give_one_lane(read, lane):
    lanes = read(lane)
    assert (lanes.left[0].tolist(), lanes.right[0].tolist()) == (LEFT, RIGHT)


def test_a_lane_keeps_its_width_around_a_corner(read):
    lanes = read(feature([(0, 0), (10, 0), (10, 10)], width_m=4))
    assert lanes.left[0].tolist() == [[0, 2], [8, 2], [8, 10]]


def test_a_map_without_lanes_is_no_map(read):
    assert read() is None


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ([feature([(11.5, 48.1), (11.501, 48.1)])], "longitude and latitude"),
        ([feature(LEFT), feature([(0, 0), (0, 0)])], "feature 2: it has too few"),
        ([feature([(0, 0), (None, 0)])], "feature 1: every point needs a number"),
        ([feature(LEFT, width_m=350)], "width_m is '350'"),
        ([feature(LEFT, type="sidewalk")], "type is 'sidewalk'"),
        ([feature([LEFT + RIGHT], "Polygon")], "a lane must be a line"),
        ([feature(LEFT, id="a"), feature(RIGHT, id="a")], "two lanes with id 'a'"),
        ([7], "not a GeoJSON feature"),
    ],
)
def test_mistakes_are_named(read, features, message):
    with pytest.raises(InputError, match=message):
        read(*features)


def test_a_file_cut_short_is_named(read):
    with pytest.raises(InputError, match="line 2: it is not valid JSON"):
        read(text='{"features":\n[{"geo')
