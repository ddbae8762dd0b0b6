"""ROS 1 bags, ROS 2 bags and MCAP files."""

from drivecap.sources.ros.reader import BagReader

READERS = (BagReader(),)
