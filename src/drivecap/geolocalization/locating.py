"""One picture against a gallery."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel

from drivecap.errors import InputError
from drivecap.geolocalization.datasets import read_places
from drivecap.geolocalization.features import AERIAL, GROUND, PlaceFeatures
from drivecap.geolocalization.questions import description
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.sources.discovery import source_root

RERANKERS_TABLE = "06_models/rerankers.parquet"
RERANKER_COLUMNS = dict.fromkeys(("features", "path"), "str")


class Comparison(BaseModel):
    question: str
    ground: str
    aerial: str


class Candidate(BaseModel):
    aerial: str
    score: float
    description: str
    latitude: float | None
    longitude: float | None
    agree: list[Comparison]
    differ: list[Comparison]


class Location(BaseModel):
    description: str  # of the query
    reranked: bool
    candidates: list[Candidate]
    unreadable: list[str]  # tiles that were left out


def read_gallery(path: object, settings: GeolocalizationSettings) -> pd.DataFrame:
    places = read_places(source_root(path), settings.vigor_area, settings.university_views)
    return places.tiles


def locate(picture: Path, tiles: pd.DataFrame, features: PlaceFeatures) -> Location:
    is_readable = np.array(features.readable(list(tiles["path"]), AERIAL))
    unreadable = [str(path) for path in tiles["path"][~is_readable]]
    if (tiles := tiles[is_readable & (tiles["path"] != picture)]).empty:
        raise InputError("The gallery has no readable tile besides the picture itself.")
    ground, aerial = features.embeddings([picture], GROUND), features.embeddings(list(tiles["path"]), AERIAL)
    best = np.argsort(-(aerial @ ground[0]), kind="stable")[: features.settings.candidates]
    tiles, aerial, scores = tiles.iloc[best], aerial[best], aerial[best] @ ground[0]
    answers = features.answers([picture, *tiles["path"]])
    if path := _reranker(features):
        from drivecap.geolocalization.reranker import Reranker, Vectors

        texts = features.texts(answers)
        vectors = Vectors(ground, texts[:1], aerial, texts[1:])
        scores = Reranker.load(path).scores(scores[None], vectors, np.array([0]), np.arange(len(best))[None])[
            0
        ]

    def candidate(tile: pd.Series, score: float, own: np.ndarray) -> Candidate:
        compared = [
            Comparison(question=question.ask, ground=question.options[seen], aerial=question.options[above])
            for question, seen, above in zip(features.questions, answers[0], own, strict=True)
        ]
        return Candidate(
            aerial=str(tile["path"]),
            score=round(float(score), 4),
            description=description(features.questions, own.tolist()),
            agree=[each for each in compared if each.ground == each.aerial],
            differ=[each for each in compared if each.ground != each.aerial],
            **{name: None if np.isnan(tile[name]) else tile[name] for name in ("latitude", "longitude")},
        )

    ranked = [
        candidate(tiles.iloc[row], scores[row], answers[1 + row])
        for row in np.argsort(-scores, kind="stable")
    ]
    return Location(
        description=description(features.questions, answers[0]),
        reranked=bool(path),
        candidates=ranked,
        unreadable=unreadable,
    )


def _reranker(features: PlaceFeatures) -> Path | None:
    root = features.library.root
    if not (root / RERANKERS_TABLE).exists():
        return None
    kept = pd.read_parquet(root / RERANKERS_TABLE)
    return next((root / path for path in kept.loc[kept["features"] == features.key, "path"]), None)
