"""Pictures that are stored in 16 bits, of which a sensor often fills only the lowest 10, 12 or 14."""

import numpy as np

_DEPTHS = (8, 10, 12, 14)
# Hot pixels, and a row of the sensor's own notes, may hold any value.
_SOUND_SHARE = 0.995


def bit_depth(levels: np.ndarray) -> int:
    """Return the fewest bits of a usual sensor that hold these levels."""
    brightest = np.quantile(levels, _SOUND_SHARE)
    return next((bits for bits in _DEPTHS if brightest < 2**bits), 16)


def highest_bits(levels: np.ndarray, bits: int) -> np.ndarray:
    """Return levels of this depth in eight bits."""
    return np.minimum(levels >> (bits - 8), 255).astype(np.uint8)


def stored_levels(content: bytes) -> np.ndarray | None:
    """Return a picture file's gray or RGB levels, or None if it is damaged. Pillow keeps 8 bits of color."""
    import cv2  # Most pictures need not wait for this import.

    levels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return levels if levels is None or levels.ndim == 2 else levels[..., 2::-1]
