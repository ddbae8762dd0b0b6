"""Find and describe what happens in driving video."""

import os

# Stored events and frames are keyed by this too: raise it with any change to what they would be.
__version__ = "0.1.0"

# Set before any dependency is imported: each reads its switch once.
os.environ.update(
    # Or transformers sends the name of a model whose weights it cannot find to a conversion service.
    DISABLE_SAFETENSORS_CONVERSION="1",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    KEDRO_DISABLE_TELEMETRY="1",
    MLFLOW_DISABLE_TELEMETRY="true",
    RAY_USAGE_STATS_ENABLED="0",
)
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("LANCEDB_LOG", "error")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
