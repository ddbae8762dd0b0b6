"""Road users' colors and the scenery, as an image-text encoder reads them from pictures."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from drivecap.library.features import FrozenEncoder, Picture
from drivecap.maneuvers.language.facts import ClipFacts, Fact, RoadUser
from drivecap.maneuvers.language.scenery import CHOICES, WEATHER, Option
from drivecap.maneuvers.language.sentences import noun
from drivecap.models.zero_shot import body_of, color_of

# By how much an option's cosine must beat the next one's.
_LEAST_MARGIN = 0.012

Who = TypeVar("Who", Fact, RoadUser)


class AppearanceReader:
    """A judge of clips' pictures. The encoder's outputs are stored, so each is computed once."""

    def __init__(self, encoder: FrozenEncoder) -> None:
        self._encoder = encoder

    def added_to(
        self, facts: Mapping[str, ClipFacts], frames: Mapping[str, Sequence[str]]
    ) -> dict[str, ClipFacts]:
        """Return the facts, by clip id, with the colors, body types and scenery of which it is sure."""
        crops = [who.crop for known in facts.values() for who in _vehicles(known)]
        self._encoder.prepare(
            pictures=map(Picture, [*crops, *(path for each in facts for path in frames[each])])
        )
        return {clip_id: self._with_looks(known, frames[clip_id]) for clip_id, known in facts.items()}

    def shows(self, frames: Sequence[str], thing: str) -> bool:
        """Tell whether most frames look more like a road with the thing than like one without it."""
        texts = self._embed([f"a road lined with {thing}", f"a road without {thing}"])
        with_it, without_it = texts @ self._pictures(frames).T
        return bool(np.median(with_it - without_it) > 0)

    def _with_looks(self, known: ClipFacts, frames: Sequence[str]) -> ClipFacts:
        tracked = {user.track_id: user for user in known.road_users or ()}
        events = tuple(self._described(each, tracked.get(each.track_id)) for each in known.events)
        actors = {event.track_id: event for event in events if event.color}
        users = known.road_users and tuple(
            replace(user, color=actors[user.track_id].color)
            if user.track_id in actors
            else self._described(user, user)
            for user in known.road_users
        )
        return replace(known, events=events, road_users=users, scenery=self._scenery(self._pictures(frames)))

    def _described(self, who: Who, tracked: RoadUser | None) -> Who:
        """Add a color and a body. Where tracking has read one too, the two readings must agree."""
        if not _is_a_cropped_vehicle(who):
            return replace(who, color="", body="")
        crop = self._pictures([who.crop])[0]
        color = color_of(crop, self._embed)
        # The annotation already tells a truck or a bus from a car.
        body = body_of(crop, self._embed) if noun(who.category) == "car" else ""
        if tracked and tracked.is_perceived:
            color, body = color * (color == tracked.color), body * (body == tracked.body)
        return replace(who, color=color, body=body)

    def _scenery(self, frames: np.ndarray) -> tuple[str, ...]:
        chosen: list[str] = []
        for choice in CHOICES:
            # The sky says little in the dark.
            if choice is WEATHER and "day" not in chosen:
                continue
            fits = np.array([self._fit(option, frames) for option in choice])
            second, best = np.argsort(fits)[-2:]
            if fits[best] - fits[second] >= _LEAST_MARGIN:
                chosen.append(choice[best].name)
        return tuple(chosen)

    def _fit(self, option: Option, frames: np.ndarray) -> float:
        texts = self._embed([f"a photo of {each}" for each in option.pictures])
        return float((frames @ texts.T).max(axis=1).mean()) - option.lean

    def _pictures(self, paths: Sequence[str]) -> np.ndarray:
        return self._encoder.pictures(list(map(Picture, paths))).embedding.float().cpu().numpy()

    def _embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._encoder.texts(texts).float().cpu().numpy()


def _vehicles(known: ClipFacts) -> list[Fact | RoadUser]:
    everyone: list[Fact | RoadUser] = [*known.events, *(known.road_users or ())]
    return list(filter(_is_a_cropped_vehicle, everyone))


def _is_a_cropped_vehicle(who: Fact | RoadUser) -> bool:
    return bool(who.crop) and noun(who.category) not in ("pedestrian", "cyclist", "motorcycle")
