"""The scenes of nuScenes, with the map expansion and the official splits."""

from drivecap.sources.nuscenes.dataset import NuScenesReader

READERS = (NuScenesReader(),)
