"""Which GPUs' drivers are installed, told without importing torch, which takes seconds."""

import shutil
import sys
from pathlib import Path


def has_nvidia_driver() -> bool:
    """Tell whether NVIDIA's driver is installed."""
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def may_have_gpu() -> bool:
    """Tell whether torch could find a GPU."""
    return sys.platform != "linux" or has_nvidia_driver() or Path("/dev/kfd").exists()  # AMD's driver
