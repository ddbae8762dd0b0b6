"""Clips of a square that crosses the picture, for training tests."""

import numpy as np
import pandas as pd
from PIL import Image

TEXTS = (
    "A bus cuts in from the left.",
    "A bus cuts out to the left.",
    "A bus cuts in from the right.",
    "A bus cuts out to the right.",
)
PATHS_PX = ((0, 0, 20, 20), (20, 20, 0, 0), (40, 40, 20, 20), (20, 20, 40, 40))


def toy_examples(library, count=8):
    rows = []
    for number in range(count):
        rng = np.random.default_rng(number)
        background = rng.integers(0, 60, (56, 56, 3), dtype=np.uint8)
        frames = []
        for left_px in PATHS_PX[number % 4]:
            picture = Image.fromarray(background)
            picture.paste("white", (left_px, 20, left_px + 16, 36))
            frames.append(f"{number}-{left_px}.png")
            picture.save(library.root / frames[-1])
        kinds = ["cut_out" if number % 2 else "cut_in"]
        rows.append(
            {
                "log_id": str(number),
                "start_s": 0.0,
                "end_s": 10.0,
                "frames": frames,
                "text": TEXTS[number % 4],
                "kinds": kinds,
            }
        )
    return pd.DataFrame(rows)
