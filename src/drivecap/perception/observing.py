"""This module does the costly part of perception: one pass over a piece of footage, with the models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from drivecap.models.image_text import load_encoder
from drivecap.models.objects import load_detector
from drivecap.perception.driving.odometry import MOTION_COLUMNS, Frame, Motion, measure_motion
from drivecap.perception.driving.view import View, focal_of
from drivecap.perception.mount import looks_of
from drivecap.perception.observation import Observation
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.appearance import SMALLEST_CROP_PX, appearance_of
from drivecap.perception.tracking.backward import extend_backward
from drivecap.perception.tracking.candidates import PERSON, Candidates, classes_of, road_users
from drivecap.perception.tracking.finishing import box_table, whole_tracks
from drivecap.perception.tracking.tracklets import Follower, Tracklet
from drivecap.scene import STEP_S, Camera
from drivecap.scene.changes import SIDE_PX, ClockFinder, SmallFrame, changes
from drivecap.scene.perception import BOX_COLUMNS, EDGES
from drivecap.tables import table

_GRAY_PX = 640
# Without blue, yellow paint is as bright as white.
_GRAY_WEIGHTS = np.array([[0.5, 0.5, 0.0]])
# Even footage that shows no change is looked at this often, since dusk comes too slowly to be one.
_LONGEST_REST_S = 30.0


class Models:
    """These are the detector and the encoder, loaded."""

    def __init__(self, settings: PerceptionSettings) -> None:
        self.detector = load_detector(settings.detector, settings.int8)
        self.classes = classes_of(self.detector)
        self.encoder = load_encoder(settings.encoder, settings.int8)
        self._texts: dict[tuple[str, ...], np.ndarray] = {}

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return the encoder's rows for the texts, which are computed once."""
        if (key := tuple(texts)) not in self._texts:
            self._texts[key] = self.encoder.texts(texts)
        return self._texts[key]


def observe(
    nearest: Iterable[tuple[float, Image.Image] | None],
    ticks: range,
    camera: Camera | None,
    models: Models,
    settings: PerceptionSettings,
) -> Observation:
    """Track the road users and measure the camera's motion, given the frame that is nearest to each tick."""
    follower = Follower(settings.sure_score)
    lookout = _Lookout(models, settings)
    frames: list[Frame] = []
    detections = []
    glimpse = None
    for tick, time_s, picture in _new_frames(nearest, ticks):
        pixels = np.asarray(picture)
        small = _shrunk(pixels, _GRAY_PX)
        found, is_still = lookout.look(tick, pixels, small, is_last=tick == ticks[-1])
        gray = frames[-1].gray if is_still else cv2.transform(small, _GRAY_WEIGHTS)
        follower.see(time_s, picture, gray, found)
        frames.append(Frame(time_s, gray, is_still))
        detections.append(found)
        if glimpse is None or tick <= ticks[len(ticks) // 2]:
            glimpse = picture
    if glimpse is None:
        return Observation(table([], BOX_COLUMNS), Motion(table([], MOTION_COLUMNS), None, None))
    tracks = whole_tracks(follower.tracklets(), settings.sure_score)
    extend_backward(tracks, [frame.time_s for frame in frames], [frame.gray for frame in frames], detections)
    boxes, crops = _described(tracks, models)
    aspect = glimpse.height / glimpse.width
    guess = View.of(camera) if camera else View(0.5, aspect / 2, focal_of(settings.field_of_view_deg))
    looks = looks_of(models.encoder.pictures([glimpse])[0], models.embed_texts)
    return Observation(boxes, measure_motion(frames, boxes, guess, camera is not None), aspect, looks, crops)


def _new_frames(
    nearest: Iterable[tuple[float, Image.Image] | None], ticks: range
) -> Iterator[tuple[int, float, Image.Image]]:
    """Yield each tick that has a frame of its own, with that frame's time and picture, all of one size."""
    last_s = -np.inf
    size = None
    for tick, frame in zip(ticks, nearest, strict=True):
        # A slow camera's frame is the nearest to many ticks, and belongs to the piece that holds its time.
        if frame and frame[0] > last_s and max(round(frame[0] / STEP_S), 0) in ticks:
            last_s, picture = frame
            size = size or picture.size
            yield tick, last_s, picture if picture.size == size else picture.resize(size)


def _shrunk(pixels: np.ndarray, longest_side_px: int) -> np.ndarray:
    scale = longest_side_px / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    size = [max(round(side * scale), 1) for side in pixels.shape[1::-1]]
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)


class _Lookout:
    """This runs the detector a few times a second, and not at all while the picture stays the same."""

    def __init__(self, models: Models, settings: PerceptionSettings) -> None:
        self._models = models
        self._lowest_score = settings.sure_score / 2
        self._period_ticks = round(1 / (settings.detections_per_s * STEP_S))
        self._due_tick = 0
        self._last: _Look | None = None
        self._watched = np.array(True)
        self._second = -1
        self._clocks: ClockFinder | None = None

    def look(
        self, tick: int, pixels: np.ndarray, small: np.ndarray, is_last: bool
    ) -> tuple[Candidates | None, bool]:
        """Return the road users if they are due, and whether the picture is as the detector last saw it."""
        time_s = tick * STEP_S
        now = SmallFrame(time_s, np.ascontiguousarray(_shrunk(small, SIDE_PX).transpose(2, 0, 1), np.int16))
        self._clocks = self._clocks or ClockFinder(now)
        if int(time_s) > self._second:
            self._second = int(time_s)
            self._watched = self._clocks.elsewhere(now)
        last = self._last
        is_still = last is not None and not changes(last.frame, now, self._watched).any()
        if tick < self._due_tick and not is_last:
            return None, is_still and last is not None and last.was_repeated
        self._due_tick = tick + self._period_ticks
        if last and is_still and time_s - last.frame.time_s < _LONGEST_REST_S:
            last.was_repeated = True
            return last.found, True
        objects = self._models.detector.objects(pixels, self._lowest_score)
        self._last = _Look(now, road_users(objects, self._models.classes))
        return self._last.found, False


@dataclass
class _Look:
    frame: SmallFrame
    found: Candidates
    was_repeated: bool = False  # at a later time that was due, the picture was still the same


def _described(tracks: Sequence[Tracklet], models: Models) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tracks that are road users, as the encoder reads them, and their crops' vectors."""
    crops = []
    kept = []
    appearances = []
    for track in tracks:
        crop = models.encoder.pictures([track.crop])[0] if track.crop and _is_worth_reading(track) else None
        if appearance := appearance_of(track, crop, models.embed_texts):
            kept.append(track)
            appearances.append(appearance)
            crops += [] if crop is None else [(*track.crop_view, crop.astype(np.float32))]
    return box_table(kept, appearances), pd.DataFrame(crops, columns=["time_s", *EDGES, "vector"])


def _is_worth_reading(track: Tracklet) -> bool:
    """Tell whether a crop is large enough to read. People are never described, and only told from riders."""
    is_plainly_on_foot = track.votes[PERSON] == track.votes.sum() and np.nanmedian(track.scores) > 0.95
    return track.crop is not None and max(track.crop.size) >= SMALLEST_CROP_PX and not is_plainly_on_foot
