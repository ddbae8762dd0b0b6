"""The project's own measurements. Run one from a checkout with `python -m benchmarks NAME`."""

# First, since it turns off the telemetry of the libraries that benchmarks import.
import drivecap  # noqa: F401
