"""Zero-shot classification: an image-text encoder's choice among descriptions of a picture."""

from collections.abc import Callable, Sequence

import numpy as np

PAINTS = ("beige", "black", "blue", "brown", "gray", "green", "orange", "red", "white", "yellow")
_CAR_BODIES = ("sedan", "SUV", "van", "pickup truck", "hatchback")
_TEMPERATURE = 0.01
# Below these probabilities nothing is said, which is better than saying something false.
_MIN_COLOR_PROBABILITY = 0.5
_MIN_BODY_PROBABILITY = 0.8

# A function that returns a row of unit length for each text.
EmbedTexts = Callable[[Sequence[str]], np.ndarray]


def chances(picture: np.ndarray, texts: Sequence[str], embed: EmbedTexts) -> np.ndarray:
    """Return the probability of each text, given the embedding of a picture that one of them describes."""
    logits = embed(texts) @ picture / _TEMPERATURE
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


def color_of(crop: np.ndarray, embed: EmbedTexts) -> str:
    """Return the color of the vehicle whose crop has this embedding, or nothing if the encoder is unsure."""
    return _chosen(crop, "a photo of a vehicle that is painted {}", PAINTS, _MIN_COLOR_PROBABILITY, embed)


def body_of(crop: np.ndarray, embed: EmbedTexts) -> str:
    """Return the body type of the car whose crop has this embedding, or nothing if the encoder is unsure."""
    return _chosen(crop, "a photo of a {}", _CAR_BODIES, _MIN_BODY_PROBABILITY, embed)


def _chosen(
    picture: np.ndarray, template: str, options: Sequence[str], threshold: float, embed: EmbedTexts
) -> str:
    each = chances(picture, [template.format(option) for option in options], embed)
    return options[int(each.argmax())] if each.max() >= threshold else ""
