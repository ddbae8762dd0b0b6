"""This module takes out a VLM's lean, which is what it answers to a question whatever it is shown."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from drivecap.models.vlm import Choice, Vlm

_BLANKS = ("gray", "white")
_BLANK_SIZE_PX = (512, 512)


class CalibratedVlm:
    """Scores each option by how much a picture speaks for it, beyond what blank pictures do."""

    def __init__(self, vlm: Vlm) -> None:
        self._vlm = vlm
        self._leans: dict[tuple[Choice, ...], list[np.ndarray]] = {}

    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return, for each question, each option's logit less its logit on blank pictures."""
        if (key := tuple(choices)) not in self._leans:
            self._leans[key] = self._lean(choices)
        scores = self._vlm.option_scores(picture, choices)
        return [each - lean for each, lean in zip(scores, self._leans[key], strict=True)]

    def _lean(self, choices: Sequence[Choice]) -> list[np.ndarray]:
        by_blank = []
        with TemporaryDirectory() as folder:
            for color in _BLANKS:
                Image.new("RGB", _BLANK_SIZE_PX, color).save(path := Path(folder) / f"{color}.png")
                by_blank.append(self._vlm.option_scores(path, choices))
        return [np.mean(each, axis=0) for each in zip(*by_blank, strict=True)]
