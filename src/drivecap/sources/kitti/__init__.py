"""KITTI's raw drives and its tracking sequences."""

from drivecap.sources.kitti.raw import RawDriveReader
from drivecap.sources.kitti.tracking import TrackingReader

READERS = (TrackingReader(), RawDriveReader())
