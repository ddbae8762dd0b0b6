"""Contextual calibration, which removes a VLM's bias: what it answers whatever it is shown."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from drivecap.models.vlm import Choice, Vlm

_BLANKS = ("gray", "white")
_BLANK_SIZE_PX = (512, 512)


class CalibratedVlm:
    """A VLM that scores each option by how much more a picture speaks for it than blank pictures do."""

    def __init__(self, vlm: Vlm) -> None:
        self._vlm = vlm
        self._biases: dict[tuple[Choice, ...], list[np.ndarray]] = {}

    def option_scores(self, picture: Path, choices: Sequence[Choice]) -> list[np.ndarray]:
        """Return, for each question, each option's logit less its logit on blank pictures."""
        if (key := tuple(choices)) not in self._biases:
            self._biases[key] = self._bias(choices)
        scores = self._vlm.option_scores(picture, choices)
        return [each - bias for each, bias in zip(scores, self._biases[key], strict=True)]

    def _bias(self, choices: Sequence[Choice]) -> list[np.ndarray]:
        by_blank = []
        with TemporaryDirectory() as folder:
            for color in _BLANKS:
                Image.new("RGB", _BLANK_SIZE_PX, color).save(path := Path(folder) / f"{color}.png")
                by_blank.append(self._vlm.option_scores(path, choices))
        return [np.mean(each, axis=0) for each in zip(*by_blank, strict=True)]
