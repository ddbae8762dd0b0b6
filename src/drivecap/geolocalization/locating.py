"""The ranking of a gallery's tiles for one picture."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from drivecap.errors import InputError
from drivecap.geolocalization.datasets import read_places
from drivecap.geolocalization.features import AERIAL, GROUND, PlaceFeatures
from drivecap.geolocalization.questions import UNSURE, PlaceQuestion, description
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.sources.discovery import source_root

RERANKERS_TABLE = "06_models/rerankers.parquet"
RERANKER_COLUMNS = dict.fromkeys(("features", "path"), "str")


class AnswerPair(BaseModel):
    """One question, with its answers for the ground picture and for an aerial tile."""

    question: str
    ground: str
    aerial: str
    ground_sentence: str
    aerial_sentence: str
    is_notable: bool  # false if both views only lack something

    @classmethod
    def of(cls, question: PlaceQuestion, ground: int, aerial: int) -> "AnswerPair":
        """Compare the options with these indices."""
        return cls(
            question=question.ask,
            ground=question.options[ground],
            aerial=question.options[aerial],
            ground_sentence=question.sentence(ground),
            aerial_sentence=question.sentence(aerial),
            is_notable=question.is_worth_saying(ground) or question.is_worth_saying(aerial),
        )


class RankedTile(BaseModel):
    """One aerial tile, with its score and the answers in which it agrees with the picture or differs."""

    aerial: str
    score: float
    description: str
    latitude: float | None
    longitude: float | None
    agree: list[AnswerPair]
    differ: list[AnswerPair]


class TileRanking(BaseModel):
    """The candidate tiles for one picture, best first."""

    description: str  # of the query
    reranked: bool
    candidates: list[RankedTile]
    unreadable: list[str]  # tiles that were left out


def read_gallery(path: object, settings: GeolocalizationSettings) -> pd.DataFrame:
    """Return the table of the aerial tiles at `path`."""
    places = read_places(source_root(path), settings.vigor_area, settings.university_views)
    return places.tiles


def locate(picture: Path, tiles: pd.DataFrame, features: PlaceFeatures) -> TileRanking:
    """Rank the tiles for a picture, with the library's reranker if it has one that won on this gallery."""
    is_readable = np.array(features.readable(list(tiles["path"]), AERIAL))
    unreadable = [str(path) for path in tiles["path"][~is_readable]]
    path = _reranker(features, list(tiles["path"][is_readable]))
    if (tiles := tiles[is_readable & (tiles["path"] != picture)]).empty:
        raise InputError("The gallery has no readable tile besides the picture itself.")
    ground = features.embeddings([picture], GROUND)
    aerial = features.embeddings(list(tiles["path"]), AERIAL)
    best = np.argsort(-(aerial @ ground[0]), kind="stable")[: features.settings.candidates]
    tiles, aerial, scores = tiles.iloc[best], aerial[best], aerial[best] @ ground[0]
    answers = np.vstack([features.answers([picture], GROUND), features.answers(list(tiles["path"]), AERIAL)])
    if path:
        from drivecap.geolocalization.reranker import Reranker, Vectors

        texts = features.texts(answers)
        vectors = Vectors(ground, texts[:1], aerial, texts[1:])
        reranker = Reranker.load(path)
        (scores,) = reranker.scores(scores[None], vectors, np.array([0]), np.arange(len(best))[None])

    def candidate(tile: pd.Series, score: float, tile_answers: np.ndarray) -> RankedTile:
        compared = [
            AnswerPair.of(question, seen, above)
            for question, seen, above in zip(features.questions, answers[0], tile_answers, strict=True)
            if UNSURE not in (seen, above)
        ]
        return RankedTile(
            aerial=str(tile["path"]),
            score=round(float(score), 4),
            description=description(features.questions, tile_answers.tolist()),
            agree=[each for each in compared if each.ground == each.aerial],
            differ=[each for each in compared if each.ground != each.aerial],
            **{name: None if np.isnan(tile[name]) else tile[name] for name in ("latitude", "longitude")},
        )

    ranked = [
        candidate(tiles.iloc[row], scores[row], answers[1 + row])
        for row in np.argsort(-scores, kind="stable")
    ]
    return TileRanking(
        description=description(features.questions, answers[0]),
        reranked=bool(path),
        candidates=ranked,
        unreadable=unreadable,
    )


def _reranker(features: PlaceFeatures, tiles: list[Path]) -> Path | None:
    root = features.library.root
    if not (root / RERANKERS_TABLE).exists():
        return None
    kept = pd.read_parquet(root / RERANKERS_TABLE)
    fitting = kept.loc[kept["features"] == features.reranker_key(tiles), "path"]
    return next((root / path for path in fitting), None)
