"""Small formats that stand for the ways in which datasets are laid out."""

import json

import numpy as np

from drivecap.errors import InputError
from drivecap.scene import Poses, Scene, Tracks
from drivecap.scene.geometry import yaw_quaternion
from drivecap.scene.tracks import clock
from drivecap.sources.reader import DatasetReader

STEADY = [15.0] * 100
BRAKING = np.clip(15 - 6 * (clock(9.9) - 4), 0, 15).tolist()


def straight_drive(log_id, speeds_mps):
    time_s = clock((len(speeds_mps) - 1) / 10)
    position_m = np.outer(np.cumsum(speeds_mps) / 10, [1, 0, 0])
    poses = Poses(time_s, yaw_quaternion(0 * time_s), position_m)
    return Scene(log_id, time_s[-1], poses, Tracks.of_ego(poses, time_s, 1.4))


def load(path):
    try:
        return json.loads(path.read_text())
    except (OSError, ValueError) as error:
        raise InputError(f"{path.name} cannot be read") from error


class FleetReader(DatasetReader):
    """A folder with an index of drives, a subfolder for each, and a scale that lies above the folder."""

    name = "fleet"

    def claims_folder(self, names):
        return {"fleet.json", "drives/"} <= names

    def members(self, path):
        return load(path / "fleet.json")

    def files(self, path, member):
        return [path / "drives" / member / "speeds.json", path.parent.parent / "scale.json"]

    def read(self, path, member, log_id):
        speeds, scale = self.files(path, member)
        return straight_drive(log_id, np.array(load(speeds)) * (load(scale) if scale.exists() else 1))

    def patterns(self, names, cameras):
        return ["fleet.json", "drives/*/speeds.json"]

    def stated_split(self, path, member):
        return load(path / "fleet.json")[member]


class TripsReader(DatasetReader):
    """One file that holds the speeds of several drives."""

    name = "trips"

    def claims_file(self, name):
        return name.endswith(".trips")

    def members(self, path):
        return load(path)

    def files(self, path, member):
        return [path]

    def read(self, path, member, log_id):
        return straight_drive(log_id, load(path)[member])


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


def write_fleet(folder):
    write(folder / "fleet.json", {"steady": "train", "braking": "val"})
    write(folder / "drives/steady/speeds.json", STEADY)
    write(folder / "drives/braking/speeds.json", BRAKING)
    write(folder / "drives/braking/lidar.json", [])
    return folder


def register(monkeypatch):
    from drivecap.sources.formats import READERS

    for reader in (FleetReader(), TripsReader()):
        monkeypatch.setitem(READERS, reader.name, reader)
