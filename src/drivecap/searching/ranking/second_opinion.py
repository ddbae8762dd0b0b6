"""A VLM's opinion of a search's best view, for when the encoder leaves it open whether anything fits."""

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from drivecap.errors import InputError
from drivecap.files import digest, staged
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.recordings import Recording
from drivecap.library.stages import CLOSE_UPS
from drivecap.models.vlm import Choice, NoProbabilitiesError, Vlm

_log = logging.getLogger(__name__)

# Beyond these log-odds either way, the encoder's word stands.
SURE = 1.6
_LEAN_TO_YES = 0.25


class SecondOpinion:
    """A VLM that is loaded when it is first needed. Its answers are kept with the recording's close-ups."""

    def __init__(self, library: Library, key: str, load: Callable[[], Vlm]) -> None:
        self._library, self._key, self._load = library, key, load

    def shift(self, sentence: str, log_odds: float, recording: Recording, picture: Image.Image) -> float:
        """Return what to add to all log-odds of a sentence, given the best of them and its picture.

        An encoder's bias goes with the sentence more than with the picture, so one look corrects them all.
        """
        name = digest(self._key, sentence, picture.tobytes().hex())
        path = Cache(self._library).file(CLOSE_UPS, name, suffix=".txt", folder=recording.folder)
        answer: float | None
        try:
            answer = float(path.read_text())
        except (OSError, ValueError):
            if (answer := self._asked(sentence, picture)) is None:
                return 0.0
            if self._library.is_writable:
                with suppress(OSError), staged(path) as scratch:
                    scratch.write_text(str(answer))
        return min(answer - _LEAN_TO_YES, SURE - log_odds)

    def _asked(self, sentence: str, picture: Image.Image) -> float | None:
        if self._vlm is None:
            return None
        with TemporaryDirectory() as folder, suppress(NoProbabilitiesError):
            picture.save(path := Path(folder) / "view.png")
            choice = Choice(f"Does this picture show {sentence}?", ("yes", "no"))
            yes, no = self._vlm.option_scores(path, [choice])[0]
            return float(yes - no)
        return None

    @cached_property
    def _vlm(self) -> Vlm | None:
        try:
            return self._load()
        except InputError as error:
            _log.warning("Doubtful matches get no second look: %s", error.message)
            return None
