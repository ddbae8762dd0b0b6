"""The logs of nuPlan, each of which is one SQLite file."""

from drivecap.sources.nuplan.log import LogReader

READERS = (LogReader(),)
