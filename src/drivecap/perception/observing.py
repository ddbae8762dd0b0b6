"""One pass of the detector and the tracker over a piece of footage."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from drivecap.models.image_text import ImageTextEncoder, embed_all, load_encoder
from drivecap.models.objects import load_detector
from drivecap.parallel import Lazy
from drivecap.perception.bars import content_of
from drivecap.perception.close_look import closeness, missed_tracks, surges
from drivecap.perception.driving.odometry import MOTION_COLUMNS, Frame, Odometry, measure_motion
from drivecap.perception.driving.view import PinholeView
from drivecap.perception.mount import mount_probabilities
from drivecap.perception.observation import Observation
from drivecap.perception.schedule import detect_on_schedule, finder, new_frames
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.tracking.appearance import Appearance, appearance_of, is_in_doubt, relative_sizes
from drivecap.perception.tracking.backward import extend_backward
from drivecap.perception.tracking.candidates import BUS, classes_of
from drivecap.perception.tracking.finishing import box_rows, box_table, whole_tracks, without_doubles
from drivecap.perception.tracking.tracklets import Crop, Tracker, Tracklet
from drivecap.scene import Camera, Footage
from drivecap.scene.camera import HeldFootage
from drivecap.scene.perception import BOX_COLUMNS, EDGES, WHOLE_PICTURE, out_of_content
from drivecap.scene.views import cropped
from drivecap.tables import joined, table

_OPENING_FRAMES = 11
# Without blue, yellow paint is as bright as white.
_GRAY_WEIGHTS = np.array([[0.5, 0.5, 0.0]])


class Models:
    """The loaded detector and encoder."""

    def __init__(self, settings: PerceptionSettings, encoder: Lazy[ImageTextEncoder] | None = None) -> None:
        self.detector = load_detector(settings.detector, settings.int8)
        # A detector that knows no road user is refused here, before any work.
        self.tells_classes = BUS in classes_of(self.detector)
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
    meanwhile: Callable[[Footage], object] | None = None,
) -> Observation:
    """Track the road users and measure the camera's motion, given the frame that is nearest to each tick.

    `meanwhile` is given a small copy of the footage, which spares it decoding the file again.
    """
    whole_frames = new_frames(nearest, ticks)
    if not (opening := list(islice(whole_frames, _OPENING_FRAMES))):
        return Observation(table([], BOX_COLUMNS), Odometry(table([], MOTION_COLUMNS), None, None))
    # A calibration is of the whole picture.
    content = WHOLE_PICTURE if camera else content_of([picture for *_, picture in opening[::5]])
    inner_frames = (
        (tick, time_s, cropped(picture, content)) for tick, time_s, picture in chain(opening, whole_frames)
    )
    tracker = Tracker(settings.sure_score)
    frames: list[Frame] = []
    detections = []
    held = HeldFootage()
    for frame, found in detect_on_schedule(inner_frames, ticks[-1], models.detector, settings):
        gray = frames[-1].gray if frame.is_still else cv2.transform(frame.small, _GRAY_WEIGHTS)
        tracker.update(frame.time_s, frame.picture, gray, found)
        frames.append(Frame(frame.time_s, gray, frame.is_still))
        detections.append(found)
        held.keep(frame.time_s, frame.small)
    tracks = whole_tracks(tracker.tracklets(), settings.sure_score)
    tracks = without_doubles(tracks)
    extend_backward(tracks, [each.time_s for each in frames], [each.gray for each in frames], detections)
    aspect = frame.picture.height / frame.picture.width
    guess = PinholeView.of(camera, aspect, settings.field_of_view_deg)
    # The encoder reads while the motion is measured, since that takes one core only.
    with ThreadPoolExecutor(1) as pool:
        motion = pool.submit(measure_motion, frames, box_rows(tracks), guess, camera is not None)
        boxes, crops = (out_of_content(each, content) for each in _described(tracks, models))
        middle = held.pictures[len(held.pictures) // 2]
        looks = mount_probabilities(models.encoder.pictures([Image.fromarray(middle)])[0], models.embed_texts)
        if meanwhile and content == WHOLE_PICTURE:
            meanwhile(held)
    odometry = motion.result()
    if odometry.steps["speed"].gt(0).any() and (
        missed := _look_closely(odometry, held, frames, tracks, models, settings)
    ):
        more_boxes, more_crops = (out_of_content(each, content) for each in _described(missed, models))
        boxes = joined([boxes, more_boxes.assign(track_id="near " + more_boxes["track_id"])], BOX_COLUMNS)
        crops = pd.concat([crops, more_crops], ignore_index=True) if len(crops) else more_crops
    return Observation(boxes, odometry, aspect, looks, crops, content)


def _look_closely(
    odometry: Odometry,
    held: HeldFootage,
    frames: Sequence[Frame],
    tracks: Sequence[Tracklet],
    models: Models,
    settings: PerceptionSettings,
) -> list[Tracklet]:
    """Note each surge in the steps of a car that drives, and return the road users that were missed there."""
    steps = odometry.steps
    steps["surge"] = surges(steps)
    missed: list[Tracklet] = []
    for row, time_s in steps.dropna(subset="surge")["time_s"].items():
        steps.loc[row, "closeness"] = closeness(time_s, held, models.encoder, models.embed_texts)
        find = finder(models.detector, settings)
        missed += missed_tracks(time_s, held, frames, find, settings.sure_score, [*tracks, *missed])
    return missed


def _described(tracks: Sequence[Tracklet], models: Models) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the tracks that are road users, as the encoder reads them, and their best crops' vectors."""
    vectors: list[list[np.ndarray]] = [[] for _ in tracks]
    sizes = relative_sizes(tracks)

    def read(crops: list[tuple[int, Crop]]) -> list[Appearance | None]:
        embedded = embed_all(models.encoder, (crop.picture for _, crop in crops))
        for (row, _), vector in zip(crops, embedded, strict=True):
            vectors[row].append(vector.astype(np.float32))
        return [
            appearance_of(track, its_vectors, models.embed_texts, models.tells_classes, size)
            for track, its_vectors, size in zip(tracks, vectors, sizes, strict=True)
        ]

    at_first = read([(row, crop) for row, track in enumerate(tracks) for crop in track.crops[:1]])
    in_doubt = [row for row, appearance in enumerate(at_first) if is_in_doubt(appearance)]
    appearances = read([(row, crop) for row in in_doubt for crop in tracks[row].crops[1:]])
    kept = {row: appearance for row, appearance in enumerate(appearances) if appearance}
    boxes = box_table([tracks[row] for row in kept], list(kept.values()), models.detector.name)
    crops = [(crop.time_s, *crop.box, vectors[row][0]) for row in kept for crop in tracks[row].crops[:1]]
    return boxes, pd.DataFrame(crops, columns=["time_s", *EDGES, "vector"])
