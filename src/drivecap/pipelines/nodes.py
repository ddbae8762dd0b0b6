"""A short way to write a node."""

from collections.abc import Callable
from typing import Any

from kedro.pipeline import Node


def step(function: Callable[..., Any], inputs: str, outputs: str) -> Node:
    """Return a node that is named after its function. Spaces separate the names of its datasets."""
    names = outputs.split()
    return Node(function, inputs.split(), names if len(names) > 1 else outputs, name=function.__name__)
