"""The data, the models and the clips set aside, which the parts of the perception benchmark share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from PIL import Image

from drivecap.library.observations import Perceiver
from drivecap.maneuvers import DetectionSettings, detect
from drivecap.scene import Footage, Scene
from drivecap.scene.scene import FRONT
from drivecap.sources import find_sources

# No threshold was chosen on these clips, nor on every third of KITTI's label files.
_SET_ASIDE = (
    *("drive_0009", "udacity_queue_stop", "none_night", "highway_02", "london_02", "london_05"),
    *("video_0032", "video_0046", "video_0050", "video_0060", "video_0304"),
    *("dada_1_021", "dada_3_006", "dada_5_027", "dada_5_046", "dada_6_004", "dada_8_008"),
)
DEVELOPMENT, SET_ASIDE = "development", "set aside"

Row = dict[str, Any]
Edit = Callable[[float, Image.Image], Image.Image]


class Bench:
    """The clips under `data`, each perceived once and from its pictures alone."""

    def __init__(
        self, data: Path, perceiver: Perceiver, detection: DetectionSettings, sets: Sequence[str]
    ) -> None:
        self.data = data
        self.perceiver = perceiver
        self.detection = detection
        self.sets = sets
        self._scenes: dict[Path, Scene] = {}

    def among(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Row]]:
        """Yield the files of the wanted sets, each with the first cells of its row."""
        for path in sorted(paths):
            name = path.relative_to(self.data).as_posix()
            its_set = SET_ASIDE if any(part in name for part in _SET_ASIDE) else DEVELOPMENT
            if its_set in self.sets:
                yield path, {"set": its_set, "clip": path.parts[-3] if path.stem == "video" else path.stem}

    def scene(self, path: Path, edit: Edit | None = None) -> Scene:
        """Return what is perceived in a video, after each of its frames has gone through `edit`."""
        if not edit and path in self._scenes:
            return self._scenes[path]
        read = find_sources(path)[0].read()
        footage = _Edited(read.footage[FRONT], edit) if edit else read.footage[FRONT]
        scene = self.perceiver.perceived(Scene(read.log_id, read.duration_s, footage={FRONT: footage}))
        return scene if edit else self._scenes.setdefault(path, scene)

    def events(self, path: Path, edit: Edit | None = None) -> pd.DataFrame:
        """Return the events of `scene`."""
        return detect(self.scene(path, edit), self.detection)


def boxes_px(scene: Scene, width_px: int, height_px: int) -> pd.DataFrame:
    """Return a perceived scene's boxes in pixels."""
    assert scene.perception is not None
    boxes = scene.perception.boxes
    return boxes.assign(
        **{edge: boxes[edge] * width_px for edge in ("left", "right")},
        **{edge: boxes[edge] * height_px for edge in ("top", "bottom")},
    )


@dataclass(frozen=True)
class _Edited:
    footage: Footage
    edit: Edit

    def frames(
        self, times_s: Sequence[float], longest_side_px: int
    ) -> Iterator[tuple[float, Image.Image] | None]:
        for frame in self.footage.frames(times_s, longest_side_px):
            yield frame and (frame[0], self.edit(*frame))
