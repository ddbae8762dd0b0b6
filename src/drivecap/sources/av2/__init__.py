"""Argoverse 2 Sensor logs and Motion Forecasting scenarios."""
