"""An image-text encoder reads an actor's color and body type from its crop."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from drivecap.features import FrozenEncoder, Picture
from drivecap.language.facts import ClipFacts, Fact
from drivecap.language.sentences import noun
from drivecap.models.zero_shot import body_of, color_of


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

    def embed(texts: Sequence[str]) -> np.ndarray:
        return encoder.texts(texts).float().cpu().numpy()

    def described(event: Fact) -> Fact:
        if event.crop not in crops:
            return event
        crop = encoder.pictures([crops[event.crop]]).embedding[0].float().cpu().numpy()
        # The annotation already tells a truck or a bus from a car.
        body = body_of(crop, embed) if noun(event.category) == "car" else ""
        return replace(event, color=color_of(crop, embed), body=body)

    return {
        clip_id: replace(known, events=tuple(map(described, known.events)))
        for clip_id, known in facts.items()
    }
