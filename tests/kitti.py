"""Writing a scene in KITTI's layouts. This shares no code with the readers, so that it can check them."""

import numpy as np
from PIL import Image
from pyproj import Geod
from scipy.spatial.transform import Rotation

DATE = "2011_09_26"
START = np.datetime64("2011-09-26T13:00:00", "ns")
TRACKING_PACE = 1.035
SIZE_PX = (124, 38)
FOCAL_PX = 72.0
# In the ego frame, by KITTI's drawing of the car. Camera 2 is 6 cm left of camera 0.
IMU_M = np.array([-0.05, 0.32, 0.93])
LIDAR_M = np.array([0.76, 0.0, 1.73])
CAMERA_M = np.array([1.03, 0.0, 1.65])
LEFT_OF_CAMERA_0_M = (0.0, -0.54, 0.06, -0.48)
EGO_TO_CAMERA = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])
# Far larger than the real turns, so that a reader which left one out would be seen to.
EGO_TO_LIDAR = Rotation.from_euler("z", 0.2).as_matrix()
RECTIFICATION = Rotation.from_euler("xyz", [0.05, -0.1, 0.03]).as_matrix()
TYPES = {"REGULAR_VEHICLE": "Car", "BICYCLIST": "Cyclist", "PEDESTRIAN": "Pedestrian", "TRUCK": "Truck"}


def write_kitti_raw(scene, folder, pictures=False):
    """Write a date's folder with one drive, and return the drive's folder.

    KITTI has no lanes, and its track ids are places in a list. With `pictures`, frame N is gray of level N.
    """
    drive = folder / DATE / f"{DATE}_drive_0001_sync"
    times_s = scene.ego.time_s
    for frame, packet in enumerate(_packets(scene)):
        _write(drive / "oxts" / "data" / f"{frame:010}.txt", [packet])
    stamps = [str(START + round(time_s * 1e9)).replace("T", " ") for time_s in times_s]
    _write(drive / "oxts" / "timestamps.txt", stamps)
    if pictures:
        _write(drive / "image_02" / "timestamps.txt", stamps)
        _write_pictures(drive / "image_02" / "data", len(times_s), digits=10)
    for name, matrix in zip(("imu_to_velo", "velo_to_cam"), _mounts(), strict=True):
        lines = ["calib_time: 15-Mar-2012 11:37:16", f"R: {_row(matrix[:, :3])}", f"T: {_row(matrix[:, 3])}"]
        _write(drive.parent / f"calib_{name}.txt", lines)
    lenses = [f"R_rect_00: {_row(RECTIFICATION)}"]
    for number in range(4):
        lenses += [f"S_rect_0{number}: {_row(SIZE_PX)}", f"P_rect_0{number}: {_row(_projection(number))}"]
    _write(drive.parent / "calib_cam_to_cam.txt", lenses)
    if scene.tracks is not None:
        items = [_tracklet(scene, row) for row in range(len(scene.tracks))]
        _write(drive / "tracklet_labels.xml", ["<boost_serialization><tracklets>", *items])
        with (drive / "tracklet_labels.xml").open("a") as file:
            file.write("</tracklets></boost_serialization>\n")
    return drive


def write_kitti_tracking(scene, folder, sequence="0000", pictures=False):
    """Write one sequence into a folder such as `training`, and return that folder.

    Each tick becomes a frame, so the drive is read back `TRACKING_PACE` times as long.
    """
    _write(folder / "oxts" / f"{sequence}.txt", _packets(scene))
    lidar_from_imu, camera_from_lidar = _mounts()
    lines = [f"P{number}: {_row(_projection(number))}" for number in range(4)]
    lines += [f"R_rect {_row(RECTIFICATION)}", f"Tr_velo_cam {_row(camera_from_lidar)}"]
    _write(folder / "calib" / f"{sequence}.txt", [*lines, f"Tr_imu_velo {_row(lidar_from_imu)}"])
    if pictures:
        _write_pictures(folder / "image_02" / sequence, len(scene.ego.time_s), digits=6)
    if scene.tracks is not None:
        labels = ["0 -1 DontCare -1 -1 -10 219 188 245 218 -1000 -1000 -1000 -10 -1 -1 -1"]
        for row in range(len(scene.tracks)):
            frames = np.flatnonzero(scene.tracks.valid[row])
            bottom_m, forward = _boxes(scene, row, frames, CAMERA_M, EGO_TO_CAMERA)
            turn_rad = np.arctan2(-forward[:, 2], forward[:, 0])
            head = f"{row} {_type(scene, row)} 0 0 0 0 0 1 1 {_row(scene.tracks.size_m[row, ::-1])}"
            labels += [
                f"{f} {head} {_row(b)} {r}" for f, b, r in zip(frames, bottom_m, turn_rad, strict=True)
            ]
        _write(folder / "label_02" / f"{sequence}.txt", labels)
    return folder


def _write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines))


def _row(numbers):
    return " ".join(map(repr, np.ravel(numbers).tolist()))


def _write_pictures(folder, count, digits):
    folder.mkdir(parents=True)
    for frame in range(count):
        Image.new("RGB", SIZE_PX, (frame % 256,) * 3).save(folder / f"{frame:0{digits}}.png")


def _packets(scene):
    poses = scene.poses.at(scene.ego.time_s)
    east_m, north_m, up_m = (poses.apply(IMU_M) - poses.apply(IMU_M)[0]).T
    zeros = np.zeros_like(east_m)
    bearing = np.degrees(np.arctan2(east_m, north_m))
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(
        zeros + 8.4, zeros + 49, bearing, np.hypot(east_m, north_m)
    )
    angles_rad = Rotation.from_matrix(poses.rotation).as_euler("xyz")
    return map(_row, np.column_stack([latitude, longitude, up_m + 112, angles_rad, *[zeros] * 24]))


def _mounts():
    """Return the 3 x 4 matrices from the IMU to the lidar, and from the lidar to the unrectified camera."""
    to_camera = RECTIFICATION.T @ EGO_TO_CAMERA
    return (
        np.column_stack([EGO_TO_LIDAR, EGO_TO_LIDAR @ (IMU_M - LIDAR_M)]),
        np.column_stack([to_camera @ EGO_TO_LIDAR.T, to_camera @ (LIDAR_M - CAMERA_M)]),
    )


def _projection(number):
    lens = np.array([[FOCAL_PX, 0, SIZE_PX[0] / 2], [0, FOCAL_PX, SIZE_PX[1] / 2], [0, 0, 1]])
    return np.column_stack([lens, lens @ (LEFT_OF_CAMERA_0_M[number], 0, 0)])


def _type(scene, row):
    category = scene.tracks.categories[row]
    return TYPES.get(category, category.capitalize())


def _boxes(scene, row, frames, sensor_m, ego_to_sensor):
    """Return the middle of a track's bottom, and the way that it faces, in a sensor's frame."""
    tracks = scene.tracks
    ego_SE3_city = scene.poses.at(tracks.time_s[frames]).inverse()
    bottom_m = ego_SE3_city.apply(tracks.center_m[row, frames]) - (0, 0, tracks.size_m[row, 2] / 2)
    heading_rad = tracks.heading_rad[row, frames]
    forward = ego_SE3_city.rotate(
        np.column_stack([np.cos(heading_rad), np.sin(heading_rad), 0 * heading_rad])
    )
    return (bottom_m - sensor_m) @ ego_to_sensor.T, forward @ ego_to_sensor.T


def _tracklet(scene, row):
    """Return a track as XML, with a tracklet for each unbroken run of frames, since one has no gaps."""
    known = np.flatnonzero(scene.tracks.valid[row])
    length_m, width_m, height_m = scene.tracks.size_m[row]
    items = []
    for frames in filter(len, np.split(known, np.flatnonzero(np.diff(known) > 1) + 1)):
        bottom_m, forward = _boxes(scene, row, frames, LIDAR_M, EGO_TO_LIDAR)
        poses = "".join(
            f"<item><tx>{x}</tx><ty>{y}</ty><tz>{z}</tz><rx>0</rx><ry>0</ry><rz>{yaw}</rz></item>"
            for (x, y, z), yaw in zip(bottom_m, np.arctan2(forward[:, 1], forward[:, 0]), strict=True)
        )
        items.append(
            f"<item><objectType>{_type(scene, row)}</objectType><h>{height_m}</h><w>{width_m}</w>"
            f"<l>{length_m}</l><first_frame>{frames[0]}</first_frame><poses>{poses}</poses></item>"
        )
    return "\n".join(items)
