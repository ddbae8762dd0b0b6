"""The usual sizes of road users, which give a picture its scale."""

from typing import NamedTuple


class SizePrior(NamedTuple):
    """A usual size, and how much the height varies among road users of that kind."""

    length_m: float
    width_m: float
    height_m: float
    height_spread_m: float


_BY_BODY = {
    "van": SizePrior(5.0, 1.95, 2.0, 0.3),
    "SUV": SizePrior(4.6, 1.85, 1.7, 0.12),
    "pickup truck": SizePrior(5.3, 1.9, 1.85, 0.15),
}
_BY_CATEGORY = {
    "REGULAR_VEHICLE": SizePrior(4.4, 1.8, 1.52, 0.15),
    "TRUCK": SizePrior(8.0, 2.4, 3.1, 0.7),
    "BUS": SizePrior(12.0, 2.55, 3.3, 0.5),
    "MOTORCYCLIST": SizePrior(2.0, 0.8, 1.6, 0.15),
    "BICYCLIST": SizePrior(1.7, 0.7, 1.72, 0.12),
    "PEDESTRIAN": SizePrior(0.6, 0.6, 1.7, 0.14),
}


def size_prior(category: str, body: str) -> SizePrior:
    """Return the usual size of a tracked road user. `body` may be empty."""
    return _BY_BODY.get(body) or _BY_CATEGORY[category]
