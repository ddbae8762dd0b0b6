"""Kedro wiring: thin nodes around the jobs. Nodes import torch when they run, so others start quickly."""

BY_DEFAULT = (
    "preprocessing",
    "perception",
    "detection",
    "captioning",
    "finetuning",
    "evaluation",
    "indexing",
)
ON_REQUEST = ("explanation", "geolocalization", "motion")
