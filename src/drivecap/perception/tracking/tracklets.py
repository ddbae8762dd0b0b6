"""The tracker, which follows road users through detections and the flow between them."""

from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np
from PIL import Image
from supervision import box_iou_batch

from drivecap.perception.flow import propagate_boxes
from drivecap.perception.tracking.association import ByteTracker
from drivecap.perception.tracking.candidates import CLASSES, FOUR_WHEELED, Detections
from drivecap.scene.visibility import unhidden_shares

# The tracker gives a box with this score to a track that it has, but begins no track with it.
_PROPAGATED_SCORE = 0.11
_LONGEST_PROPAGATION_S = 1.0
_COVERED_IOU = 0.4
_CROP_MARGIN = 0.08
_CROP_PX = 224
# A box with a smaller mean side shows too little to tell a color, or to overrule the detector.
_SMALLEST_CROP_PX = 18
_MOST_CROPS = 3
_CROPS_APART_S = 0.7


class Crop(NamedTuple):
    """One view of a road user."""

    quality: float
    time_s: float
    box: np.ndarray
    picture: Image.Image


@dataclass
class Tracklet:
    """One road user for as long as it is followed without a break."""

    times_s: list[float] = field(default_factory=list)
    boxes: list[np.ndarray] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)  # NaN for a box that flow propagated
    votes: np.ndarray = field(default_factory=lambda: np.zeros(len(CLASSES)))
    detected_s: float = 0.0  # when the detector last found it
    crops: list[Crop] = field(default_factory=list)  # its clearest views at different times, best first
    is_numbered: bool = False  # by the tracker

    def is_recent(self, time_s: float) -> bool:
        """Tell whether the detector found it so lately that flow may still carry its box."""
        return time_s - self.detected_s <= _LONGEST_PROPAGATION_S

    def end_at_last_detection(self) -> None:
        """Drop the boxes after the last detection, since flow goes on following whatever lies there."""
        count = int(np.flatnonzero(np.isfinite(self.scores))[-1]) + 1
        del self.times_s[count:], self.boxes[count:], self.scores[count:]

    def extend(self, later: "Tracklet") -> None:
        """Take in a later tracklet of the same road user."""
        self.times_s += later.times_s
        self.boxes += later.boxes
        self.scores += later.scores
        self.votes += later.votes
        self.add_crops(later.crops)

    def add_crops(self, crops: list[Crop]) -> None:
        """Keep those of the crops that are among its clearest."""
        kept: list[Crop] = []
        for crop in sorted(self.crops + crops, key=lambda each: -each.quality):
            if all(abs(crop.time_s - each.time_s) >= _CROPS_APART_S for each in kept):
                kept.append(crop)
        self.crops = kept[:_MOST_CROPS]


class Tracker:
    """A tracker that takes a camera's frames in order, some with detections, and gathers tracklets."""

    def __init__(self, confidence_threshold: float) -> None:
        # Vehicles and people have a tracker each, so that neither takes over the other's track.
        self._groups = [_ClassTracker(confidence_threshold, is_agile) for is_agile in (False, True)]
        self._gray: np.ndarray | None = None

    def update(self, time_s: float, picture: Image.Image, gray: np.ndarray, found: Detections | None) -> None:
        """Take in the next frame. `found` is None if the detector has not looked at it."""
        recent = [[each for each in group.current if each.is_recent(time_s)] for group in self._groups]
        boxes = np.reshape([each.boxes[-1] for each in chain(*recent)], (-1, 4))
        carried = iter(propagate_boxes(gray if self._gray is None else self._gray, gray, boxes))
        for group, wants_vehicles, its_recent in zip(self._groups, (True, False), recent, strict=True):
            its = found and found.select(np.isin(found.classes, FOUR_WHEELED) == wants_vehicles)
            group.update(time_s, picture, list(zip(its_recent, carried, strict=False)), its)
        self._gray = gray

    def tracklets(self) -> list[Tracklet]:
        """Return every tracklet so far, in order of appearance."""
        every = [tracklet for group in self._groups for tracklet in group.tracklets]
        return sorted(every, key=lambda tracklet: (tracklet.times_s[0], tracklet.boxes[0][0]))


class _ClassTracker:
    def __init__(self, confidence_threshold: float, is_agile: bool) -> None:
        self.tracklets: list[Tracklet] = []
        self._confidence_threshold = confidence_threshold
        self._numbered: dict[int, Tracklet] = {}
        self.current: list[Tracklet] = []
        self._tracker = ByteTracker(confidence_threshold, is_agile)

    def update(
        self,
        time_s: float,
        picture: Image.Image,
        carried: list[tuple[Tracklet, np.ndarray]],
        found: Detections | None,
    ) -> None:
        found = found or Detections(np.zeros((0, 4)), np.zeros(0), np.zeros(0, dtype=int))
        boxes, origins = _with_carried_boxes(found.boxes, carried)
        scores = np.append(found.scores, np.full(len(boxes) - len(found.boxes), _PROPAGATED_SCORE))
        matched = self._tracker.update(time_s, boxes * np.tile(picture.size, 2), scores)
        unhidden = unhidden_shares(found.boxes)
        self.current = []
        for number, row in matched:
            if not (tracklet := self._tracklet(number, origins[row], scores[row])):
                continue
            is_detected = row < len(found.boxes)
            tracklet.times_s.append(time_s)
            tracklet.boxes.append(boxes[row])
            tracklet.scores.append(scores[row] if is_detected else np.nan)
            if is_detected:
                _note_detection(tracklet, time_s, picture, found, row, unhidden[row])
            self.current.append(tracklet)

    def _tracklet(self, number: int, origin: Tracklet | None, score: float) -> Tracklet | None:
        """Return the tracklet that a box belongs to. The tracker numbers a track only at its second box."""
        if number in self._numbered:
            return self._numbered[number]
        if number >= 0 and origin and not origin.is_numbered:
            tracklet = origin
        elif score >= self._confidence_threshold or (number >= 0 and score > _PROPAGATED_SCORE):
            tracklet = Tracklet()
            self.tracklets.append(tracklet)
        else:
            return None
        if number >= 0:
            tracklet.is_numbered = True
            self._numbered[number] = tracklet
        return tracklet


def _with_carried_boxes(
    detected: np.ndarray, carried: list[tuple[Tracklet, np.ndarray]]
) -> tuple[np.ndarray, list[Tracklet | None]]:
    """Return the detected boxes and then those that only flow gives, each with the tracklet it comes from."""
    boxes = list(detected)
    origins: list[Tracklet | None] = [None] * len(detected)
    carried = [(tracklet, box) for tracklet, box in carried if not np.isnan(box[0])]
    overlaps = box_iou_batch(np.reshape([box for _, box in carried], (-1, 4)), detected)
    for (tracklet, box), overlap in zip(carried, overlaps, strict=True):
        if overlap.max(initial=0) >= _COVERED_IOU:
            origins[overlap.argmax()] = tracklet
        else:
            boxes.append(box)
            origins.append(tracklet)
    return np.reshape(boxes, (-1, 4)), origins


def _note_detection(
    tracklet: Tracklet, time_s: float, picture: Image.Image, found: Detections, row: int, unhidden: float
) -> None:
    """Count the detection's vote, and keep its crop if that is among the largest clear views so far."""
    box = found.boxes[row]
    size_px = (box[2:] - box[:2]) * picture.size
    side_px = np.sqrt(size_px.prod())
    tracklet.detected_s = time_s
    tracklet.votes[found.classes[row]] += found.scores[row] * side_px
    is_cut_off = box[:2].min() < 0.005 or box[2:].max() > 0.995
    quality = min(side_px, _CROP_PX) * found.scores[row] * max(unhidden, 0.1) ** 2 / (1 + 2 * is_cut_off)
    is_better = len(tracklet.crops) < _MOST_CROPS or quality > tracklet.crops[-1].quality
    if is_better and side_px >= _SMALLEST_CROP_PX:
        margin = _CROP_MARGIN * (box[2:] - box[:2])
        edges_px = np.append(box[:2] - margin, box[2:] + margin).clip(0, 1) * np.tile(picture.size, 2)
        crop = picture.crop((*np.floor(edges_px[:2]), *np.ceil(edges_px[2:])))
        tracklet.add_crops([Crop(quality, time_s, box, crop.reduce(max(min(crop.size) // _CROP_PX, 1)))])
