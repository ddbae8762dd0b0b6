"""One pass of the detector and the tracker over a piece of footage."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from drivecap.models.image_text import ImageTextEncoder, embed_all, load_encoder
from drivecap.models.objects import load_detector
from drivecap.parallel import Lazy
from drivecap.perception.driving.odometry import MOTION_COLUMNS, Frame, Odometry, measure_motion
from drivecap.perception.driving.view import PinholeView
from drivecap.perception.mount import mount_probabilities
from drivecap.perception.observation import Observation
from drivecap.perception.schedule import detect_on_schedule
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.appearance import SMALLEST_CROP_PX, appearance_of
from drivecap.perception.tracking.backward import extend_backward
from drivecap.perception.tracking.candidates import PERSON, classes_of
from drivecap.perception.tracking.finishing import box_table, whole_tracks
from drivecap.perception.tracking.tracklets import Tracker, Tracklet
from drivecap.scene import Camera
from drivecap.scene.perception import BOX_COLUMNS, EDGES
from drivecap.tables import table

# Without blue, yellow paint is as bright as white.
_GRAY_WEIGHTS = np.array([[0.5, 0.5, 0.0]])


class Models:
    """The loaded detector and encoder."""

    def __init__(self, settings: PerceptionSettings, encoder: Lazy[ImageTextEncoder] | None = None) -> None:
        self.detector = load_detector(settings.detector, settings.int8)
        classes_of(self.detector)  # A detector that knows no road user is refused before any work.
        self.encoder = encoder.value if encoder else load_encoder(settings.encoder, settings.int8)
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
    tracker = Tracker(settings.sure_score)
    frames: list[Frame] = []
    detections = []
    middle_picture = None
    for frame, found in detect_on_schedule(nearest, ticks, models.detector, settings):
        time_s, picture = frame.time_s, frame.picture
        gray = frames[-1].gray if frame.is_still else cv2.transform(frame.small, _GRAY_WEIGHTS)
        tracker.update(time_s, picture, gray, found)
        frames.append(Frame(time_s, gray, frame.is_still))
        detections.append(found)
        if middle_picture is None or frame.tick <= ticks[len(ticks) // 2]:
            middle_picture = picture
    if middle_picture is None:
        return Observation(table([], BOX_COLUMNS), Odometry(table([], MOTION_COLUMNS), None, None))
    tracks = whole_tracks(tracker.tracklets(), settings.sure_score)
    extend_backward(tracks, [each.time_s for each in frames], [each.gray for each in frames], detections)
    boxes, crops = _described(tracks, models)
    aspect = middle_picture.height / middle_picture.width
    guess = PinholeView.of(camera, aspect, settings.field_of_view_deg)
    looks = mount_probabilities(models.encoder.pictures([middle_picture])[0], models.embed_texts)
    return Observation(boxes, measure_motion(frames, boxes, guess, camera is not None), aspect, looks, crops)


def _described(tracks: Sequence[Tracklet], models: Models) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tracks that are road users, as the encoder reads them, and their crops' vectors."""
    crops = []
    kept = []
    appearances = []
    readable = {
        row: track.crop for row, track in enumerate(tracks) if track.crop and _is_worth_reading(track)
    }
    vectors = dict(zip(readable, embed_all(models.encoder, list(readable.values())), strict=True))
    for row, track in enumerate(tracks):
        crop = vectors.get(row)
        if appearance := appearance_of(track, crop, models.embed_texts):
            kept.append(track)
            appearances.append(appearance)
            crops += [] if crop is None else [(*track.crop_view, crop.astype(np.float32))]
    return box_table(kept, appearances), pd.DataFrame(crops, columns=["time_s", *EDGES, "vector"])


def _is_worth_reading(track: Tracklet) -> bool:
    """Tell whether a crop is large enough to read. People are never described, and only told from riders."""
    is_plainly_on_foot = track.votes[PERSON] == track.votes.sum() and np.nanmedian(track.scores) > 0.95
    return track.crop is not None and max(track.crop.size) >= SMALLEST_CROP_PX and not is_plainly_on_foot
