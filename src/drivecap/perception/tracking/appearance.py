"""A road user's class, body and color, from the detector's votes and its clearest crops."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import siegelslopes

from drivecap.models.objects.interface import SURE_SCORE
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
    "an SUV": CAR,
    "a truck": TRUCK,
    "a box truck": TRUCK,
    "a lorry": TRUCK,
    "a bus": BUS,
    "a coach": BUS,
    "a double-decker bus": BUS,
    "a motorcycle": MOTORCYCLE,
    "a person riding a motor scooter": MOTORCYCLE,
    "a person riding a bicycle": BICYCLE,
    "a pedestrian": PERSON,
    "a person walking": PERSON,
    "a parked bicycle": _NOBODY,
    "an empty road": _NOBODY,
    "road markings": _NOBODY,
    "a building": _NOBODY,
    "a sidewalk": _NOBODY,
    "a bus shelter": _NOBODY,
    "a traffic bollard": _NOBODY,
    "a road sign on a pole": _NOBODY,
    "bushes": _NOBODY,
    "a dashboard": _NOBODY,
}
# A class that the detector never gave keeps this much of a chance, if it is of the same build, or not.
_KIN_PRIOR = 0.15
_STRANGER_PRIOR = 0.005
# The detector calls many cars and vans trucks, so its vote for a truck counts in part for a car.
_TRUCK_VOTES_FOR_CARS = 0.5
# A detector that says only "vehicle" or "bike" leaves the rest to the encoder, which leans to trucks.
_IF_UNTOLD = np.array([[1, 0.5, 1, 0, 0, 0], [0, 0, 0, 1, 1, 0]])
# No view rules a class out, since the encoder is too sure of itself.
_LEAST_CHANCE = 0.02
_SURE_OF_THE_CLASS = 0.5
_SURELY_SOMEBODY_SCORE = 0.95
_SURE_OF_NOBODY = 0.6
_DOUBT_OF_A_FIXTURE = 0.2
_FIXTURE_TRAVEL = 0.01
_WIDEST_FIXTURE = 0.75
_SURE_OF_A_CAR = 0.8
_FEWEST_TO_COMPARE = 4
_SIZE_ODDS = (0.4, 5)


class Appearance(NamedTuple):
    """What a road user is. `body` and `color` are empty where they cannot be told."""

    category: str
    confidence: float = np.nan  # in the category, if the encoder has read it
    body: str = ""
    color: str = ""


def relative_sizes(tracks: Sequence[Tracklet]) -> np.ndarray:
    """Return how much taller each vehicle is than is usual where it stands, or 1 if that cannot be told.

    On a flat road, a box's height grows in line with the row of its foot. Most vehicles are cars.
    """
    sizes = np.ones(len(tracks))
    rows = [row for row, track in enumerate(tracks) if track.crops and track.votes.argmax() <= BUS]
    boxes = np.reshape([tracks[row].crops[0].box for row in rows], (-1, 4))
    feet, heights = boxes[:, 3], boxes[:, 3] - boxes[:, 1]
    if len(np.unique(feet)) >= _FEWEST_TO_COMPARE:
        slope, intercept = siegelslopes(heights, feet)
        sizes[rows] = heights / np.maximum(slope * feet + intercept, heights.min())
    return sizes


def is_in_doubt(appearance: Appearance | None) -> bool:
    """Tell whether what one crop shows calls for a look at more. Only cars and pedestrians are common."""
    is_common = appearance is not None and appearance.category in (CATEGORIES[CAR], CATEGORIES[PERSON])
    return not (appearance and is_common and appearance.confidence >= _SURE_OF_THE_CLASS)


def appearance_of(
    track: Tracklet, crops: Sequence[np.ndarray], embed: EmbedTexts, tells_classes: bool, size: float
) -> Appearance | None:
    """Return what a track shows, or None if it is no road user.

    `crops` are the embeddings of its clearest crops, best first. The detector `tells_classes` if it knows
    buses and trucks from cars. `size` is one of `relative_sizes`.
    """
    is_thing = track.votes[THING] > track.votes.sum() / 2
    belief = _belief(track.votes[:THING] + track.votes[THING] * (np.arange(THING) == CAR), tells_classes)
    if not crops:
        return None if is_thing else Appearance(CATEGORIES[int(belief.argmax())])
    texts = [f"a photo of {description}" for description in _DESCRIPTIONS]
    seen = np.mean(
        [np.bincount(list(_DESCRIPTIONS.values()), chances(each, texts, embed)) for each in crops], 0
    )
    if _is_scenery(track, seen[_NOBODY]):
        return None
    # The encoder is offered few other things, so the detector must have seen a vehicle in it too.
    if is_thing and (seen[CAR] < _SURE_OF_A_CAR or not track.votes[: BUS + 1].any()):
        return None
    belief *= seen[:_NOBODY] + _LEAST_CHANCE
    belief[[TRUCK, BUS]] *= np.clip(size**3, *_SIZE_ODDS)
    chosen = int(belief.argmax())
    return Appearance(
        CATEGORIES[chosen],
        float(belief[chosen] / belief.sum() * (1 - seen[_NOBODY])),
        body_of(crops[0], embed) if chosen == CAR else "",
        color_of(crops[0], embed) if chosen <= BUS else "",
    )


def _is_scenery(track: Tracklet, chance_of_nobody: float) -> bool:
    """Tell whether the detector has taken signs, or a whole street, for a road user."""
    score = np.nanmedian(track.scores)
    first, last = track.boxes[0], track.boxes[-1]
    travel = np.abs(last - first).reshape(2, 2).min(axis=0).max()
    if track.votes.argmax() <= BUS and travel < _FIXTURE_TRAVEL:
        is_wide = last[2] - last[0] > _WIDEST_FIXTURE and score < _SURELY_SOMEBODY_SCORE
        if is_wide or (score < SURE_SCORE and chance_of_nobody > _DOUBT_OF_A_FIXTURE):
            return True
    return bool(chance_of_nobody > _SURE_OF_NOBODY and score < _SURELY_SOMEBODY_SCORE)


def _belief(votes: np.ndarray, tells_classes: bool) -> np.ndarray:
    """Return how likely each class is by the detector alone."""
    shares = votes / votes.sum()
    # It often finds the rider and misses the bike, but seldom a bike that is not there.
    shares[[MOTORCYCLE, BICYCLE]] *= 3
    shares[CAR] += _TRUCK_VOTES_FOR_CARS * shares[TRUCK]
    if not tells_classes:
        shares = np.maximum(shares, shares[[CAR, BICYCLE]] @ _IF_UNTOLD)
    is_kin = (np.arange(len(votes)) <= BUS) == (votes.argmax() <= BUS)
    return shares + np.where(is_kin, _KIN_PRIOR, _STRANGER_PRIOR)
