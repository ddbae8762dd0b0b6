"""The stability of a description under a small crop or a change of light."""

import re
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import ImageEnhance, ImageOps

from drivecap.geolocalization.features import PlaceFeatures
from drivecap.geolocalization.questions import description
from drivecap.progress import progress_bar
from drivecap.sources.decoding.images import read_photo
from drivecap.tables import table

STABILITY_COLUMNS = {
    "change": "str",
    **dict.fromkeys(
        ("same_answers", "cosine", "jaccard", "length_words", "length_change", "time_s"), "float64"
    ),
}
_CHANGES = {
    "crop": lambda picture: ImageOps.crop(picture, tuple(round(0.05 * side) for side in picture.size)),
    "light": lambda picture: ImageEnhance.Brightness(picture).enhance(0.75),
}


def stability(features: PlaceFeatures, paths: Sequence[Path], views: Sequence[str]) -> pd.DataFrame:
    """Measure how much the pictures' descriptions change, with one row for each kind of change.

    The row `another_picture` shows the figures when nothing but the template is shared.
    """
    originals = np.vstack([features.answers([path], view) for path, view in zip(paths, views, strict=True)])
    rows = []

    def compare(change: str, pair: np.ndarray, time_s: float) -> None:
        first, second = (
            re.findall(r"\w+", description(features.questions, answers).lower()) for answers in pair
        )
        vectors = features.texts(pair)
        cosine = vectors[0] @ vectors[1] / max(np.linalg.norm(vectors, axis=1).prod(), 1e-9)
        jaccard = len({*first} & {*second}) / max(len({*first, *second}), 1)
        same = (pair[0] == pair[1]).mean()
        rows.append((change, same, cosine, jaccard, len(second), abs(len(second) - len(first)), time_s))

    for number, path in enumerate(progress_bar(paths, "Checking stability", unit="picture", delay=2)):
        for name, change in _CHANGES.items():
            picture = change(read_photo(path, str(path)))
            started_s = time.perf_counter()
            answers = features.answers_of(picture, views[number])
            compare(name, np.array([originals[number], answers]), time.perf_counter() - started_s)
        if number:
            compare("another_picture", originals[number - 1 : number + 1], np.nan)
    return table(rows, STABILITY_COLUMNS).groupby("change", as_index=False, sort=False).mean()
