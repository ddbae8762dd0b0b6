"""The road users among a detector's objects: one box each, and a rider with the bike."""

from typing import NamedTuple

import numpy as np
from supervision import OverlapMetric, box_iou_batch

from drivecap.errors import InputError
from drivecap.models.objects import ObjectDetector, Objects

# From straight above, detectors take a car for a phone or a boat. Such a THING is left to the encoder.
CAR, TRUCK, BUS, MOTORCYCLE, BICYCLE, PERSON, THING = CLASSES = range(7)
FOUR_WHEELED = (CAR, TRUCK, BUS, THING)

_NAMES = {
    CAR: ("car", "van", "suv", "taxi", "pickup truck", "vehicle"),
    TRUCK: ("truck", "lorry", "trailer"),
    BUS: ("bus", "coach"),
    MOTORCYCLE: ("motorcycle", "motorbike", "motor", "scooter", "motorcyclist"),
    BICYCLE: ("bicycle", "bike", "cyclist"),
    PERSON: ("person", "pedestrian", "people", "rider"),
}
_SAME_IOU = 0.55
_PART_SHARE = 0.7
_FAINTER = np.array([0.9, 0.6, 0.6])  # for vehicles, bikes and people
_INSIDE_SHARE = 0.85
_SMALLEST_THING = 0.02  # of the picture's area
# A box that spans the picture's foot is the camera's own car, if it stays low or reaches both sides.
_HOOD_WIDTH = 0.7


class Detections(NamedTuple):
    """The N road users in one picture."""

    boxes: np.ndarray  # (N, 4) as shares of the picture
    scores: np.ndarray  # (N,)
    classes: np.ndarray  # (N,) one of CLASSES

    def select(self, rows: np.ndarray | list[int]) -> "Detections":
        """Return the candidates that a mask or a list of rows picks."""
        return Detections(self.boxes[rows], self.scores[rows], self.classes[rows])


def classes_of(detector: ObjectDetector) -> np.ndarray:
    """Return our class for each of the detector's labels, which is THING for all but road users."""
    by_name = {name: number for number, names in _NAMES.items() for name in names}
    classes = np.array([by_name.get(label.lower(), THING) for label in detector.labels])
    if (classes == THING).all():
        raise InputError("None of the detector's labels is a road user, such as car or person.")
    return classes


def road_users(objects: Objects, classes: np.ndarray) -> Detections:
    """Return the road users among the objects, the surest first. `classes` comes from `classes_of`."""
    found = Detections(objects.boxes.astype(float), objects.scores.astype(float), classes[objects.labels])
    left, top, right, bottom = found.boxes.T
    is_hood = (right - left > _HOOD_WIDTH) & (bottom > 0.95) & ((top > 0.5) | (right - left > 0.95))
    is_thing = found.classes == THING
    is_alone = (
        box_iou_batch(found.boxes, found.boxes[~is_thing], OverlapMetric.IOS).max(axis=1, initial=0) < 0.3
    )
    is_wanted = ~is_thing | (is_alone & ((right - left) * (bottom - top) > _SMALLEST_THING))
    found = found.select(is_wanted & (right > left) & (bottom > top) & ~is_hood)
    found = found.select(np.argsort(-found.scores, kind="stable"))
    return _without_passengers(_with_riders_mounted(_without_doubles(found)))


def _without_doubles(found: Detections) -> Detections:
    """Keep the surest of the boxes that show one thing. A van is often found as a car and as a truck."""
    group = np.select([np.isin(found.classes, FOUR_WHEELED), found.classes <= BICYCLE], [0, 1], 2)
    # In a row of parked cars, a faint box often covers parts of two.
    is_part = box_iou_batch(found.boxes, found.boxes, OverlapMetric.IOS) > _PART_SHARE
    is_part &= found.scores[:, None] < _FAINTER[group] * found.scores
    same = ((box_iou_batch(found.boxes, found.boxes) > _SAME_IOU) | is_part) & (group[:, None] == group)
    kept: list[int] = []
    for row in range(len(group)):
        if not same[row, kept].any():
            kept.append(row)
    return found.select(kept)


def _with_riders_mounted(found: Detections) -> Detections:
    """Join each bike with the people on it. A bicycle with nobody on it is parked, and is left out."""
    boxes = found.boxes.copy()
    scores = found.scores.copy()
    is_kept = found.classes != BICYCLE
    for bike in np.flatnonzero(np.isin(found.classes, (MOTORCYCLE, BICYCLE))):
        left, top, right, bottom = found.boxes[bike]
        height = bottom - top
        middle = (found.boxes[:, 0] + found.boxes[:, 2]) / 2
        rides = (
            (found.classes == PERSON)
            & is_kept
            & (np.abs(middle - (left + right) / 2) < 0.4 * (right - left))
            & (found.boxes[:, 1] < top + 0.2 * height)
            & (found.boxes[:, 1] > top - 1.8 * height)
            & (found.boxes[:, 3] > top + 0.1 * height)
            & (found.boxes[:, 3] < bottom + 0.1 * height)
        )
        if rides.any():
            together = found.boxes[[bike, *np.flatnonzero(rides)]]
            boxes[bike] = *together[:, :2].min(axis=0), *together[:, 2:].max(axis=0)
            scores[bike] = max(scores[bike], scores[rides].max())
            is_kept[rides] = False
            is_kept[bike] = True
    return Detections(boxes, scores, found.classes).select(is_kept)


def _without_passengers(found: Detections) -> Detections:
    """Leave out people who are seen through a vehicle's windows."""
    inside = box_iou_batch(found.boxes, found.boxes, OverlapMetric.IOS) > _INSIDE_SHARE
    _, top, _, bottom = found.boxes.T
    above_the_wheels = bottom[:, None] < top + 0.7 * (bottom - top)
    is_passenger = (inside & above_the_wheels & (found.classes <= BUS)).any(axis=1)
    return found.select(~(is_passenger & (found.classes == PERSON)))
