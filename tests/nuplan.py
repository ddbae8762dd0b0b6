"""Writing a scene as a nuPlan log, with its map and pictures in the standard layout."""

import pickle
import sqlite3
import struct
from contextlib import closing

import numpy as np
import shapely
from pyproj import Transformer

NAME = "2021.09.13.19.54.06_veh-45_00781_00843"
CITY = "us-pa-pittsburgh-hazelwood"
START_US = 1_631_563_698_350_071
ORIGIN_M = np.array([589_000.0, 4_474_000.0, 200.0])
AXLE_HEIGHT_M = 0.35
SIZE_PX = (480, 270)
LENS = [[386.0, 0.0, 240.0], [0.0, 386.0, 140.0], [0.0, 0.0, 1.0]]
DISTORTION = [-0.356, 0.172, -0.002, 0.0005, -0.052]


def write_nuplan(scene, root, split="mini", category="vehicle"):
    """Write a level drive and return the log's file. It lists one picture, `NAME/CAM_F0/a.jpg`, at 1 s."""
    times_us = (START_US + np.rint(scene.ego.time_s * 1e6).astype(int)).tolist()
    poses = scene.poses.at(scene.ego.time_s)
    axles_m = poses.translation_m + ORIGIN_M + (0, 0, AXLE_HEIGHT_M)
    tracks = scene.tracks
    mount = [list(np.array(values)) for values in ([1.7, 0.0, 1.5], [0.5, -0.5, 0.5, -0.5])]
    calibration = [pickle.dumps(values, 5) for values in (*mount, LENS, DISTORTION)]
    tables = {
        "log(logfile, map_version)": [(NAME, CITY)],
        "ego_pose(timestamp, x, y, z, qw, qx, qy, qz)": [
            (time_us, *axle_m, np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))
            for time_us, axle_m, yaw in zip(times_us, axles_m, poses.yaw_rad, strict=True)
        ],
        "lidar_pc(token, timestamp)": list(enumerate(times_us)),
        "category(token, name)": [(1, category)],
        "track(token, category_token, length, width, height)": [
            (bytes([row]), 1, *size_m) for row, size_m in enumerate(tracks.size_m)
        ],
        "lidar_box(track_token, lidar_pc_token, x, y, z, yaw, vx, vy)": [
            (
                bytes([row]),
                tick,
                *ORIGIN_M + tracks.center_m[row, tick],
                tracks.heading_rad[row, tick],
                *speed,
            )
            for row, tick in np.argwhere(tracks.valid).tolist()
            for speed in [tracks.velocity_mps[row, tick]]
        ],
        "camera(token, channel, width, height, translation, rotation, intrinsic, distortion)": [
            (1, "CAM_F0", *SIZE_PX, *calibration)
        ],
        "image(camera_token, filename_jpg, timestamp)": [(1, f"{NAME}/CAM_F0/a.jpg", START_US + 1_000_000)],
    }
    return write_database(root / "nuplan-v1.1" / "splits" / split / f"{NAME}.db", tables)


def write_nuplan_map(root, version="9.17.1937", backward=(), has_baselines=True):
    """Write two lanes, 3.5 m apart along x. The right one goes on through a junction from 300 to 320 m.

    The boundaries whose numbers are in `backward` run against the traffic.
    """
    to_degrees = Transformer.from_crs(32617, 4326, always_xy=True)

    def blob(shape):
        shape = shapely.transform(
            shape, lambda xy: np.column_stack(to_degrees.transform(*(xy + ORIGIN_M[:2]).T))
        )
        return b"GP\0\3" + struct.pack("<i4d", 4326, *np.array(shape.bounds)[[0, 2, 1, 3]]) + shape.wkb

    def line(start_m, end_m, y_m):
        return blob(shapely.LineString([(start_m, y_m), (end_m, y_m)]))

    lines = [(-20, 300, 5.25, 2), (-20, 300, 1.75, 0), (-20, 300, -1.75, 2)]
    lines += [
        (start_m, end_m, y_m, 3) for start_m, end_m in ((300, 320), (320, 400)) for y_m in (1.75, -1.75)
    ]
    lines += [(5000, 5100, y_m, 2) for y_m in (1.75, -1.75)]
    tables = {
        "meta(key, value)": [("projectedCoordSystem", "epsg:32617")],
        "boundaries(fid, geom, boundary_type_fid)": [
            (i, line(*(row[1::-1] if i in backward else row[:2]), row[2]), row[3])
            for i, row in enumerate(lines)
        ],
        "lanes_polygons(lane_fid, left_boundary_fid, right_boundary_fid, lane_type_fid)": [
            *[(10, 0, 1, 0), (11, 1, 2, 0), (12, 5, 6, 0), (13, 7, 8, 0)]
        ],
        "lane_connectors(fid, exit_lane_fid, entry_lane_fid, intersection_fid)": [(20, 11, 12, 1)],
        "gen_lane_connectors_scaled_width_polygons"
        "(lane_connector_fid, left_boundary_fid, right_boundary_fid)": [(20, 3, 4)],
        "road_segments(fid, geom)": [(1, blob(shapely.box(-20, -1.75, 300, 5.25)))],
        "intersections(fid, geom)": [(1, blob(shapely.MultiPolygon([shapely.box(300, -9, 320, 9)])))],
        "crosswalks(fid, geom)": [],
    }
    if has_baselines:
        paths = [
            (-20, 300, 3.5, 10, None),
            (-20, 300, 0, 11, None),
            (320, 400, 0, 12, None),
            (300, 320, 0, None, 20),
        ]
        tables["baseline_paths(fid, geom, lane_fid, lane_connector_fid)"] = [
            (i, line(*row[:3]), *row[3:]) for i, row in enumerate(paths)
        ]
    return write_database(root / "maps" / CITY / version / "map.gpkg", tables)


def write_database(path, tables):
    """Write rows under each table's declaration, in WAL mode, in which even a reader may make files."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            database.execute(f"CREATE TABLE {table}")
            database.executemany(f"INSERT INTO {table} VALUES (?{', ?' * table.count(',')})", rows)
    return path
