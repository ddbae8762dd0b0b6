"""Kedro wiring: thin nodes around the jobs. Nodes import torch when they run, so others start quickly."""
