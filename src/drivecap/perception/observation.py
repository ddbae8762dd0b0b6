"""What one pass over a piece of footage has seen. All else is worked out from this, with no model."""

from dataclasses import astuple, dataclass, field, replace

import pandas as pd

from drivecap.errors import DamagedError
from drivecap.files import atomic
from drivecap.perception.driving.odometry import MOTION_COLUMNS, Odometry
from drivecap.perception.driving.view import PinholeView
from drivecap.scene.perception import BOX_COLUMNS, WHOLE_PICTURE, Box
from drivecap.slots import Slot, empty_folder, reading
from drivecap.tables import checked_parquet, write_parquet

_MOTION = "motion.parquet"
_CROPS = "crops.parquet"


@dataclass(frozen=True)
class Observation:
    """The road users in one piece of footage, and its camera's motion."""

    boxes: pd.DataFrame  # BOX_COLUMNS at the times of the frames; its track ids hold in this piece alone
    motion: Odometry
    aspect: float = 0.0  # the picture's height over its width; 0 if the piece has no frame
    looks: dict[str, float] = field(default_factory=dict)  # how much it looks like each mount's footage
    crops: pd.DataFrame | None = None  # the `time_s`, EDGES and `vector` of each crop that was read
    content: Box = WHOLE_PICTURE  # what lies within any black bars; `motion` and `aspect` are of that alone

    def during(self, start_s: float, end_s: float, shift_s: float) -> "Observation":
        """Return what was seen from `start_s` until before `end_s`, with `shift_s` added to its times."""
        boxes, steps = (
            rows.assign(time_s=rows["time_s"] + shift_s)[rows["time_s"].between(start_s - 1e-6, end_s - 1e-6)]
            for rows in (self.boxes, self.motion.steps)
        )
        return replace(self, boxes=boxes, motion=self.motion._replace(steps=steps))

    def save(self, slot: Slot) -> None:
        """Fill a slot with this observation."""
        steps, view, hood_y = self.motion
        write_parquet(slot.files / _MOTION, steps, MOTION_COLUMNS)
        if self.crops is not None and len(self.crops):
            with atomic(slot.files / _CROPS) as scratch:
                self.crops.to_parquet(scratch, index=False)
        details = {"aspect": self.aspect, "looks": self.looks, "content": self.content}
        slot.write_details(details | {"view": view and astuple(view), "hood_y": hood_y})
        slot.fill(lambda _: self.boxes)

    @classmethod
    def load(cls, slot: Slot) -> "Observation":
        """Return what `save` has put into a slot."""
        with reading(slot.files):
            details = slot.details()
            view = details["view"] and PinholeView(*details["view"])
            # Release 0.2 stored fewer columns, and not the content.
            steps = checked_parquet(slot.files / _MOTION).reindex(columns=list(MOTION_COLUMNS))
            motion = Odometry(steps, view, details["hood_y"])
            boxes = (
                slot.read().reindex(columns=list(BOX_COLUMNS)).astype(BOX_COLUMNS).fillna({"detector": ""})
            )
            content = tuple(details.get("content", WHOLE_PICTURE))
            return cls(boxes, motion, details["aspect"], details["looks"], content=content)


def read_crops(slot: Slot) -> pd.DataFrame | None:
    """Return the crops of the observation in a slot, which `load` leaves on the disk, if it has any."""
    with reading(path := slot.files / _CROPS):
        return checked_parquet(path) if path.exists() else None


def discard_if_damaged(slot: Slot) -> None:
    """Empty a slot whose observation cannot be read."""
    try:
        Observation.load(slot)
        read_crops(slot)
    except DamagedError:
        empty_folder(slot.path.parent)
