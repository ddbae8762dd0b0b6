"""Ordinary things to search for in traffic footage."""

import numpy as np

from drivecap.models.image_text import ImageTextEncoder

TYPICAL_QUERIES = (
    *("a car", "a vehicle", "a truck", "a bus", "a van", "a motorcycle", "a parked car", "a person"),
    *("a road", "a street", "a junction", "a highway", "a sidewalk", "road markings", "traffic"),
    *("cars on a road", "a road sign", "a traffic light", "a traffic camera"),
    *("a building", "a city", "trees", "the sky", "a photo"),
)


def query_center(encoder: ImageTextEncoder) -> np.ndarray:
    """Return what to subtract from a text's vector, so that pictures which suit any query stop winning."""
    return 0.5 * encoder.texts(TYPICAL_QUERIES).mean(axis=0)


def centered(vectors: np.ndarray, center: np.ndarray) -> np.ndarray:
    """Subtract the typical query from text vectors, and give them unit length again."""
    return unit(vectors - center)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector to unit length."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
