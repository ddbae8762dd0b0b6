"""Argoverse 2 Sensor logs and Motion Forecasting scenarios."""

from drivecap.sources.av2.forecasting import ScenarioReader
from drivecap.sources.av2.sensor import SensorLogReader

READERS = (SensorLogReader(), ScenarioReader())
