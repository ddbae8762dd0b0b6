"""Running all of a searcher's models on one thread.

Each thread that calls PyTorch gets workers of its own, and once they outnumber the cores all are slower.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from PIL import Image


class SingleThreadEncoder:
    """An encoder that is loaded and run on the given thread, whichever thread calls it."""

    def __init__(self, load: Callable[[], Any], thread: ThreadPoolExecutor) -> None:
        self._model, self._thread = thread.submit(load).result(), thread

    def pictures(self, pictures: Sequence[Image.Image]) -> np.ndarray:
        """Embed pictures."""
        return self._thread.submit(self._model.pictures, pictures).result()

    def texts(self, texts: Sequence[str]) -> np.ndarray:
        """Embed texts."""
        return self._thread.submit(self._model.texts, texts).result()
