"""A road user's class, body and color, from the detector's votes and its best crop."""

from typing import NamedTuple

import numpy as np

from drivecap.models.zero_shot import EmbedTexts, body_of, chances, color_of
from drivecap.perception.tracking.candidates import BICYCLE, BUS, CAR, MOTORCYCLE, PERSON, THING, TRUCK
from drivecap.perception.tracking.tracklets import Tracklet

CATEGORIES = {
    CAR: "REGULAR_VEHICLE",
    TRUCK: "TRUCK",
    BUS: "BUS",
    MOTORCYCLE: "MOTORCYCLIST",
    BICYCLE: "BICYCLIST",
    PERSON: "PEDESTRIAN",
}
_NOBODY = len(CATEGORIES)
_DESCRIPTIONS = {
    "a car": CAR,
    "a van": CAR,
    "a taxi": CAR,
    "a truck": TRUCK,
    "a lorry": TRUCK,
    "a bus": BUS,
    "a motorcycle": MOTORCYCLE,
    "a person riding a motor scooter": MOTORCYCLE,
    "a person riding a bicycle": BICYCLE,
    "a pedestrian": PERSON,
    "a person walking": PERSON,
    "an empty road": _NOBODY,
    "a building": _NOBODY,
    "a road sign on a pole": _NOBODY,
    "bushes": _NOBODY,
    "a dashboard": _NOBODY,
}
# A class that the detector never gave keeps this much of a chance, if it is of the same build, or not.
_KIN_PRIOR = 0.15
_STRANGER_PRIOR = 0.005
# The detector calls many cars and vans trucks, so its vote for a truck counts in part for a car.
_TRUCK_VOTES_FOR_CARS = 0.5
# A smaller crop shows too little to tell a color, or to overrule the detector.
SMALLEST_CROP_PX = 20
_SURELY_SOMEBODY_SCORE = 0.95
_SURE_OF_NOBODY = 0.9
_SURE_OF_A_CAR = 0.8


class Appearance(NamedTuple):
    """What a road user is. `body` and `color` are empty where they cannot be told."""

    category: str
    body: str = ""
    color: str = ""


def appearance_of(track: Tracklet, crop: np.ndarray | None, embed: EmbedTexts) -> Appearance | None:
    """Return what a track shows, or None if it is no road user. `crop` is the embedding of its best crop."""
    is_thing = track.votes[THING] > track.votes.sum() / 2
    belief = _belief(track.votes[:THING] + track.votes[THING] * (np.arange(THING) == CAR))
    if crop is None:
        return None if is_thing else Appearance(CATEGORIES[int(belief.argmax())])
    texts = [f"a photo of {description}" for description in _DESCRIPTIONS]
    seen = np.bincount(list(_DESCRIPTIONS.values()), chances(crop, texts, embed))
    if seen[_NOBODY] > _SURE_OF_NOBODY and np.nanmedian(track.scores) < _SURELY_SOMEBODY_SCORE:
        return None
    # The encoder is offered few other things, so the detector must have seen a vehicle in it too.
    if is_thing and (seen[CAR] < _SURE_OF_A_CAR or not track.votes[: BUS + 1].any()):
        return None
    chosen = int((belief * (seen[:_NOBODY] + 0.02)).argmax())
    return Appearance(
        CATEGORIES[chosen],
        body_of(crop, embed) if chosen == CAR else "",
        color_of(crop, embed) if chosen <= BUS else "",
    )


def _belief(votes: np.ndarray) -> np.ndarray:
    """Return how likely each class is by the detector alone."""
    shares = votes / votes.sum()
    # It often finds the rider and misses the bike, but seldom a bike that is not there.
    shares[[MOTORCYCLE, BICYCLE]] *= 3
    shares[CAR] += _TRUCK_VOTES_FOR_CARS * shares[TRUCK]
    is_kin = (np.arange(len(votes)) <= BUS) == (votes.argmax() <= BUS)
    return shares + np.where(is_kin, _KIN_PRIOR, _STRANGER_PRIOR)
