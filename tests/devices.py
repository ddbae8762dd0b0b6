"""Running on the CPU or on the GPU of a machine that has both."""

from contextlib import contextmanager

import pytest
import torch
from accelerate.state import AcceleratorState

from drivecap.models.device import best_device


@contextmanager
def on(device):
    """Models that are made and used in this block find only this device, and only `cuda` uses a GPU."""

    def allocations():
        return torch.cuda.memory_stats().get("allocation.all.allocated", 0)

    before = allocations()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: device == "cuda")
        best_device.cache_clear()
        AcceleratorState._reset_state(True)
        try:
            yield
        finally:
            best_device.cache_clear()
            AcceleratorState._reset_state(True)
    assert (allocations() > before) == (device == "cuda")
