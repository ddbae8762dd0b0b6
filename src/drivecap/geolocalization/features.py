"""Each picture's embedding and answers, kept in the library under the picture's content."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from drivecap.errors import InputError
from drivecap.files import digest, file_digest
from drivecap.geolocalization.questions import UNSURE, PlaceQuestion, sure_answer
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.stages import PLACE_FEATURES
from drivecap.models.calibration import CalibratedVlm
from drivecap.models.image_text import ImageTextEncoder, load_encoder
from drivecap.models.settings import ModelSettings, SearchEncoderSettings, VlmSettings
from drivecap.models.vlm import Choice, Vlm
from drivecap.sources.decoding.images import read_photo

if TYPE_CHECKING:
    from drivecap.models.timm_encoder import TimmEncoder

_log = logging.getLogger(__name__)

GROUND, AERIAL = "ground", "aerial"
_PHOTOS = {GROUND: "a street view photo of", AERIAL: "a satellite photo of"}


class PlaceFeatures:
    """Embeddings and descriptions of pictures. A model is loaded only if one of them is not stored yet."""

    def __init__(
        self,
        library: Library,
        settings: GeolocalizationSettings,
        models: ModelSettings,
        questions: Sequence[PlaceQuestion],
        load_vlm: Callable[[VlmSettings], Vlm],
        load_encoder: Callable[[SearchEncoderSettings], ImageTextEncoder] = load_encoder,
    ) -> None:
        self.library = library
        self.settings = settings
        self.questions = questions
        self._encoder = models.encoder(settings.encoder)
        self._encoder_key = self._encoder.key()
        self._vlm_settings = models.vlm(settings.vlm)
        self._load_vlm = load_vlm
        self._load_encoder = load_encoder
        if settings.timm.weights:
            if not (weights := Path(settings.timm.weights).expanduser()).is_file():
                raise InputError(f"There is no checkpoint at {weights}.")
            self._encoder_key = digest(settings.timm.model_dump(exclude={"weights"}), file_digest(weights))
        self._looks_by_view: dict[str, dict[PlaceQuestion, np.ndarray]] = {}
        asked = [(each.ask, each.options, each.looks) for each in questions]
        self._answers_key = digest(self._vlm_settings.key(), self._encoder.key(), asked)

    @property
    def key(self) -> str:
        """The key of these features. A reranker fits only those that it learned from."""
        wordings = [question.says for question in self.questions]
        return digest(self._encoder_key, self._answers_key, wordings, self.settings.sentence_encoder)

    def reranker_key(self, tiles: Sequence[Path]) -> str:
        """Return what a reranker was shown to help: these features, on the gallery of these tiles."""
        return digest(self.key, sorted(set(map(file_digest, tiles))))

    def embeddings(self, paths: Sequence[Path], view: str) -> np.ndarray:
        """Return a vector for each picture, which is a GROUND or an AERIAL `view`."""
        key = self._embedding_key(view)
        return self._stored(paths, key, partial(self._embed, view), "Embedding", 8, 0.1)

    def readable(self, paths: Sequence[Path], view: str) -> list[bool]:
        """Tell which pictures can be read, and name the others. One that is embedded is not decoded again."""

        def check(path: Path) -> bool:
            try:
                if not (os.access(path, os.R_OK) and self._file(path, self._embedding_key(view)).exists()):
                    read_photo(path, str(path), 64)
            except InputError as error:
                _log.warning(error.message)
                return False
            return True

        return list(map(check, paths))

    def answers(self, paths: Sequence[Path], view: str) -> np.ndarray:
        """Return the index of each chosen option, or UNSURE, with shape (pictures, questions)."""
        key = self._answers_key, view
        return self._stored(paths, key, lambda one: [self.answers_of(one[0], view)], "Describing", 1, 3.0)

    def answers_of(self, picture: Image.Image, view: str) -> list[int]:
        """Put all questions about one picture to the VLM and the encoder, without the cache."""
        with TemporaryDirectory() as folder:
            picture.save(path := Path(folder) / "picture.png", compress_level=1)
            by_vlm = self._vlm.option_scores(
                path, [Choice(each.ask, each.options) for each in self.questions]
            )
        looks = self._looks(view)
        vector = self._named_encoder.pictures([picture])[0] if looks else None
        return [
            sure_answer(scores, looks[question] @ vector if question.looks else None)
            for question, scores in zip(self.questions, by_vlm, strict=True)
        ]

    def texts(self, answers: np.ndarray) -> np.ndarray:
        """Return each description's vector: the mean of its sentences', so that no end is cut off."""
        firsts = np.cumsum([0, *(len(question.options) for question in self.questions[:-1])])
        is_sure = answers != UNSURE
        chosen = np.zeros((len(answers), len(self._sentences)), np.float32)
        shares = is_sure / is_sure.sum(axis=1, keepdims=True).clip(1)
        np.put_along_axis(chosen, answers.clip(0) + firsts, shares, axis=1)
        return chosen @ self._sentences

    def _looks(self, view: str) -> dict[PlaceQuestion, np.ndarray]:
        if view not in self._looks_by_view:
            self._looks_by_view[view] = {
                each: self._named_encoder.texts([f"{_PHOTOS[view]} {look}" for look in each.looks])
                for each in self.questions
                if each.looks
            }
        return self._looks_by_view[view]

    @cached_property
    def _vlm(self) -> CalibratedVlm:
        return CalibratedVlm(self._load_vlm(self._vlm_settings))

    @cached_property
    def _named_encoder(self) -> ImageTextEncoder:
        return self._load_encoder(self._encoder)

    @cached_property
    def _sentences(self) -> np.ndarray:
        from drivecap.models.sentences import embed_sentences

        sentences = [
            question.sentence(place) for question in self.questions for place in range(len(question.options))
        ]
        return embed_sentences(self.settings.sentence_encoder, sentences)

    @cached_property
    def _timm_encoder(self) -> "TimmEncoder":
        from drivecap.models.timm_encoder import TimmEncoder

        timm = self.settings.timm
        return TimmEncoder(timm.architecture, Path(timm.weights or "").expanduser())

    def _embed(self, view: str, pictures: Sequence[Image.Image]) -> np.ndarray:
        if not (timm := self.settings.timm).weights:
            return self._named_encoder.pictures(pictures)
        return self._timm_encoder.pictures(
            pictures, timm.aerial_size_px if view == AERIAL else timm.ground_size_px
        )

    def _embedding_key(self, view: str) -> object:
        return self._encoder_key, view if self.settings.timm.weights else ""

    def _file(self, path: Path, key: object) -> Path:
        try:
            return Cache(self.library).file(PLACE_FEATURES, key, file_digest(path), suffix=".npy")
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error

    def _stored(
        self,
        paths: Sequence[Path],
        key: object,
        compute: Callable[..., Any],
        label: str,
        batch: int,
        typical_s: float,
    ) -> np.ndarray:
        files = [self._file(path, key) for path in paths]
        Cache(self.library).fill_files(
            dict(zip(files, paths, strict=True)),
            lambda missing: compute([read_photo(path, str(path)) for path in missing]),
            lambda result, file: np.save(file, result),
            label=label,
            unit="picture",
            batch_size=batch,
            pace=(key, typical_s),
        )
        return np.array([np.load(file) for file in files])
