"""An image-text encoder reads an actor's color and body type from its crop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from drivecap.features import FrozenEncoder, Picture
from drivecap.language.actors import COLORS
from drivecap.language.facts import ClipFacts, Fact
from drivecap.language.sentences import noun

_COLORS = sorted(set(COLORS.values()))
_CAR_BODIES = ("sedan", "SUV", "van", "pickup truck", "hatchback")
_TEMPERATURE = 0.01
# Below these probabilities a caption says nothing, which is better than saying something false.
_SURE_OF_COLOR = 0.5
_SURE_OF_BODY = 0.8


def with_appearance(facts: Mapping[str, ClipFacts], encoder: FrozenEncoder) -> dict[str, ClipFacts]:
    """Return the facts with each vehicle's color and body type, where the encoder is sure of them.

    `facts` are keyed by clip id.
    """
    crops = {
        event.crop: Picture(event.crop)
        for known in facts.values()
        for event in known.events
        if event.crop and noun(event.category) not in ("pedestrian", "cyclist")
    }
    encoder.prepare(pictures=crops.values())

    def choose(crop: str, template: str, options: Sequence[str], sure: float) -> str:
        texts = encoder.texts([template.format(option) for option in options])
        chances = (texts @ encoder.pictures([crops[crop]]).embedding[0] / _TEMPERATURE).softmax(0)
        return options[int(chances.argmax())] if chances.max() >= sure else ""

    def described(event: Fact) -> Fact:
        if event.crop not in crops:
            return event
        color = choose(event.crop, "a photo of a vehicle that is painted {}", _COLORS, _SURE_OF_COLOR)
        # The annotation already tells a truck or a bus from a car.
        is_car = noun(event.category) == "car"
        body = choose(event.crop, "a photo of a {}", _CAR_BODIES, _SURE_OF_BODY) if is_car else ""
        return replace(event, color=color, body=body)

    return {
        clip_id: replace(known, events=tuple(map(described, known.events)))
        for clip_id, known in facts.items()
    }
