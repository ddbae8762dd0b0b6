"""Redraws the pictures in docs/reference/kinds.md: `python -m tests.maneuvers.pictures`."""

from pathlib import Path

from PIL import Image

from drivecap.maneuvers import DetectionSettings, detect
from drivecap.rendering.birdseye import draw_event
from tests.maneuvers.cases import SHOWN

FOLDER = Path(__file__).parents[2] / "docs" / "images" / "events"

if __name__ == "__main__":
    for kind, shown in SHOWN.items():
        events = detect(shown.scene, DetectionSettings())
        picture = draw_event(shown.scene, events[events["kind"] == kind].to_dict("records")[0])
        picture.quantize(96, Image.Quantize.FASTOCTREE).save(FOLDER / f"{kind}.png", optimize=True)
