"""Pairs of pictures to candidates and descriptions, and those to a reranker and its scores."""

import logging
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from kedro.pipeline import Pipeline
from pydantic import SecretStr

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.files import file_digest
from drivecap.geolocalization.candidates import NONE, TileCandidates, retrieve
from drivecap.geolocalization.datasets import read_places
from drivecap.geolocalization.features import AERIAL, GROUND, PlaceFeatures
from drivecap.geolocalization.locating import RERANKER_COLUMNS
from drivecap.geolocalization.places import Places
from drivecap.geolocalization.questions import agreement, description
from drivecap.geolocalization.scores import SCORE_COLUMNS, score_stage
from drivecap.geolocalization.settings import GeolocalizationSettings
from drivecap.geolocalization.stability import STABILITY_COLUMNS, stability
from drivecap.library.cache import Cache
from drivecap.library.stages import STABILITY
from drivecap.models.settings import ModelSettings
from drivecap.models.vlm import load_vlm
from drivecap.parameters import place_questions
from drivecap.pipelines.mlflow_runs import log_figures
from drivecap.pipelines.nodes import step
from drivecap.sources.discovery import source_root
from drivecap.tables import table

_log = logging.getLogger(__name__)

_PICTURES_COMPARED = 100
DESCRIPTION_COLUMNS = {"path": "str", "view": "str", "description": "str", "answers": "object"}


def read_pairs(source: str | None, settings: GeolocalizationSettings) -> Places:
    """Read the pairs of ground pictures and aerial tiles."""
    if not source:
        raise InputError("Give the PATH of a pairs file, or of VIGOR, CVUSA or University-1652.")
    places = read_places(source_root(source), settings.vigor_area, settings.university_views)
    if len(places.queries) < 2:
        raise InputError(
            f"{source} pairs {counted(len(places.queries), 'ground picture')} with tiles, and it takes two."
        )
    _log.info(
        "%s and %s.", counted(len(places.queries), "ground picture"), counted(len(places.tiles), "tile")
    )
    return places.check_files()


def choose_models(
    model_cache: Cache, settings: GeolocalizationSettings, models: ModelSettings, api_key: SecretStr
) -> PlaceFeatures:
    """Set up the encoder and the VLM, which are loaded only when a result is not stored."""
    return PlaceFeatures(
        model_cache.library, settings, models, place_questions(settings), partial(load_vlm, api_key=api_key)
    )


def _embeddings(places: Places, features: PlaceFeatures) -> tuple[np.ndarray, np.ndarray]:
    return features.embeddings(list(places.queries["path"]), GROUND), features.embeddings(
        list(places.tiles["path"]), AERIAL
    )


def retrieve_tiles(places: Places, features: PlaceFeatures) -> TileCandidates:
    """Find the tiles that look most like each ground picture."""
    return retrieve(places, *_embeddings(places, features), features.settings.candidates)


def _described_tiles(candidates: TileCandidates) -> np.ndarray:
    return np.setdiff1d(candidates.tiles, [NONE])


def describe_places(places: Places, candidates: TileCandidates, features: PlaceFeatures) -> pd.DataFrame:
    """Describe the ground pictures, and then the tiles that are a candidate for any of them."""
    tiles = _described_tiles(candidates)
    paths = {GROUND: list(places.queries["path"]), AERIAL: list(places.tiles["path"].iloc[tiles])}
    answers = {view: features.answers(each, view) for view, each in paths.items()}
    _log_agreement(places, tiles, answers[GROUND], answers[AERIAL])
    rows = [
        {"path": str(path), "view": view, "description": description(features.questions, its), "answers": its}
        for view in paths
        for path, its in zip(paths[view], answers[view].tolist(), strict=True)
    ]
    return table(rows, DESCRIPTION_COLUMNS)


def _log_agreement(places: Places, tiles: np.ndarray, ground: np.ndarray, aerial: np.ndarray) -> None:
    """Say how much better the first pictures' answers agree with their own tiles' than with the others'."""
    rights = places.queries["right"].iloc[:_PICTURES_COMPARED]
    is_own = np.array([np.isin(tiles, right) for right in rights])
    own, other = (
        agreement(ground[pictures], aerial[columns])
        for pictures, columns in (is_own.nonzero(), (~is_own).nonzero())
    )
    _log.info(
        "Sure answers agree with a picture's own tile in %.0f%%, and with others in %.0f%%.",
        100 * own,
        100 * other,
    )


def rerank_tiles(
    places: Places, candidates: TileCandidates, descriptions: pd.DataFrame, features: PlaceFeatures
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Train and score a reranker, and keep it if it wins on validation."""
    from drivecap.geolocalization.reranker import Vectors
    from drivecap.geolocalization.study import Study, place_groups

    ground, aerial = _embeddings(places, features)
    texts = features.texts(np.stack(descriptions["answers"]))
    aerial_texts, library = np.zeros((len(aerial), texts.shape[1]), np.float32), features.library
    aerial_texts[_described_tiles(candidates)] = texts[len(ground) :]
    vectors = Vectors(ground, texts[: len(ground)], aerial, aerial_texts)
    outcome = Study(places, candidates, vectors, features.settings, library).run()
    groups, split = (
        place_groups(places)[outcome.reported.queries],
        places.queries["split"][outcome.reported.queries[0]],
    )
    rows = [
        row | {"stage": stage, "tiles": places.tiles["split"].isin(("", split)).sum()}
        for stage, scores in outcome.scores.items()
        for row in score_stage(places, outcome.reported, scores, groups)
    ]
    _log.info(
        "The reranker %s.",
        "won on validation, and is kept" if outcome.kept else "has not won on validation, and is not used",
    )
    key = features.reranker_key(list(places.tiles["path"]))
    kept = [{"features": key, "path": library.relative(outcome.kept)}] if outcome.kept else []
    scores = table(rows, SCORE_COLUMNS)
    log_figures(scores[["stage", "metric", "value"]], outcome.kept)
    return table(kept, RERANKER_COLUMNS), scores


def check_stability(descriptions: pd.DataFrame, features: PlaceFeatures) -> pd.DataFrame:
    """Measure how much the descriptions change when a picture changes a little."""
    count = min(features.settings.stability_pictures, len(descriptions))
    chosen = descriptions.iloc[np.linspace(0, len(descriptions) - 1, count).astype(int)]
    paths = list(map(Path, chosen["path"]))
    if not paths:
        return table([], STABILITY_COLUMNS)
    slot = Cache(features.library).slot(STABILITY, "stability", features.key, list(map(file_digest, paths)))
    figures = slot.table(lambda _: stability(features, paths, list(chosen["view"])))
    log_figures(figures)
    return figures


def create_pipeline() -> Pipeline:
    """Return the geolocalization pipeline."""
    found = "places place_candidates"
    return Pipeline(
        [
            step(read_pairs, "params:source params:geolocalization", "places"),
            step(choose_models, "model_cache params:geolocalization params:models vlm_key", "place_features"),
            step(retrieve_tiles, "places place_features", "place_candidates"),
            step(describe_places, f"{found} place_features", "place_descriptions"),
            step(rerank_tiles, f"{found} place_descriptions place_features", "rerankers place_scores"),
            step(check_stability, "place_descriptions place_features", "place_stability"),
        ]
    )
