"""Find and describe what happens in driving video.

`open_library`, `read`, `detect`, `traffic` and `search` are the Python API; their docstrings have examples.
"""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from drivecap.api import detect, open_library, read, search, traffic

__all__ = ["__version__", "detect", "open_library", "read", "search", "traffic"]
__version__ = "0.3.0"

# Set before any dependency is imported: each reads its switch once.
os.environ.update(
    # Or transformers sends the name of a model whose weights it cannot find to a conversion service.
    DISABLE_SAFETENSORS_CONVERSION="1",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    KEDRO_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    OPENVINO_TELEMETRY_OPTOUT="1",
    RAY_USAGE_STATS_ENABLED="0",
    # Or a model that is loaded onto a GPU fetches code from the hub and runs it, even one from a folder.
    USE_HUB_KERNELS="NO",
)
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("LANCEDB_LOG", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
if not (sys.stderr and sys.stderr.isatty()):
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")


def __getattr__(name: str) -> Any:
    """Import the API when it is first used, so that commands start quickly."""
    if name not in __all__:
        raise AttributeError(f"module 'drivecap' has no attribute '{name}'")
    from drivecap import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
