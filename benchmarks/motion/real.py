"""Scores on the side of a crossing or a turn, in real clips of recordings that a model has not seen."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from benchmarks.motion.data import LabelledClips, labelled_clips
from benchmarks.motion.synthetic import BOOTSTRAP_SAMPLES, accuracy, trained, with_interval
from drivecap.errors import InputError
from drivecap.evaluation.annotations import labelled_sides
from drivecap.files import atomic, file_digest
from drivecap.library.features import FrozenEncoder
from drivecap.library.folder import Library
from drivecap.maneuvers.language.facts import Fact
from drivecap.maneuvers.language.sentences import phrase
from drivecap.retrieval.embedding import Embedder, ZeroShot
from drivecap.retrieval.queries import short_queries
from drivecap.retrieval.scoring import ZERO_SHOT, short_query_scores
from drivecap.retrieval.settings import TrainingSettings
from drivecap.sources import find_sources

_FOLDERS = ("jaad/JAAD_clips", "kitti_raw", "dashcam")
_SIDES = ("left", "right")
_FOLDS = 3
# The few real clips would be lost among the drawn ones.
_REAL_REPEATS = 5


def benchmark_real_motion(
    data: Path, drawn: LabelledClips, frozen: FrozenEncoder, settings: TrainingSettings
) -> pd.DataFrame:
    """Score each real clip and its mirror image, by models that did not learn from its recording.

    Models learn from the detector's events. The true sides are those of JAAD's and `video_events.csv`.
    """
    library = frozen.library
    sources = [source for name in _FOLDERS if (data / name).is_dir() for source in find_sources(data / name)]
    if not sources:
        raise InputError(f"{data} has none of the folders {', '.join(_FOLDERS)}.")
    real = labelled_clips(sources, library)
    sides = pd.DataFrame(_true_sides(data, real.clips), columns=["clip_id", "kind", "side"])
    # A log's windows overlap, so only its first and last are kept, and any with a true side.
    is_inner = real.clips["log_id"].duplicated() & real.clips["log_id"].duplicated(keep="last")
    is_overlapping = real.clips["start_s"] < real.clips.groupby("log_id")["end_s"].shift()
    is_kept = ~(is_inner & is_overlapping) | real.clips["clip_id"].isin(sides["clip_id"])
    clips = real.clips[is_kept].reset_index(drop=True)
    sides = _with_other_sides(sides[sides["clip_id"].isin(clips["clip_id"])])
    facts = _with_other_sides(real.facts[real.facts["clip_id"].isin(clips["clip_id"])])
    both = pd.concat([clips, _mirror_images(clips, library)], ignore_index=True)
    names = np.random.default_rng(0).permutation(sorted(set(clips["log_id"])))
    folds = both["log_id"].map({name: place % _FOLDS for place, name in enumerate(names)}).to_numpy()

    def with_real_clips(fold: int) -> Embedder:
        learned = clips[(folds[: len(clips)] != fold) & clips["text"].notna()]
        return trained(
            pd.concat([drawn.clips, *[learned] * _REAL_REPEATS], ignore_index=True), frozen, settings
        )

    contestants: dict[str, list[Embedder]] = {
        ZERO_SHOT: [ZeroShot(frozen)] * _FOLDS,
        "drawn drives": [trained(drawn.clips, frozen, settings)] * _FOLDS,
        "and real clips": [with_real_clips(fold) for fold in range(_FOLDS)],
    }
    return pd.DataFrame(
        {"model": name, "sided": len(sides), "clips": len(both)} | _figures(models, folds, both, sides, facts)
        for name, models in contestants.items()
    )


def _figures(
    models: list[Embedder], folds: np.ndarray, clips: pd.DataFrame, sides: pd.DataFrame, facts: pd.DataFrame
) -> dict[str, str]:
    queries = short_queries(list(clips["clip_id"]), facts)
    pairs = [
        phrase(Fact(kind, side, letter="A"), "a pedestrian") for kind in sides["kind"] for side in _SIDES
    ]
    scores = np.zeros((len(queries.texts) + len(pairs), len(clips)))
    for fold, model in enumerate(models):
        scores[:, folds == fold] = model.texts([*queries.texts, *pairs]) @ model.clips(clips[folds == fold]).T
    columns = pd.Index(clips["clip_id"]).get_indexer(sides["clip_id"])
    by_side = scores[len(queries.texts) :].reshape(len(sides), 2, -1)[np.arange(len(sides)), :, columns]
    worlds = clips["log_id"].to_numpy()
    (mean_ap, *_) = short_query_scores(scores[: len(queries.texts)], queries, worlds, BOOTSTRAP_SAMPLES)
    return {
        "side": accuracy(sides["side"].map(_SIDES.index).to_numpy(), by_side.argmax(axis=1), worlds[columns]),
        "map": with_interval(mean_ap["value"], mean_ap["low"], mean_ap["high"]),
    }


def _true_sides(data: Path, clips: pd.DataFrame) -> Iterator[tuple[str, str, str]]:
    for clip in clips.drop_duplicates("log_id").itertuples():
        path = data / "jaad" / "annotations" / f"{Path(clip.log_id).stem}.xml"
        if path.is_file() and len(sides := labelled_sides(path)[0]) == 1:
            yield clip.clip_id, "pedestrian_crossing", min(sides)
    events = pd.read_csv(data / "video_events.csv")
    for event in events[events["event"].str.startswith("ego_turn_")].itertuples():
        its = clips[[log_id in event.file for log_id in clips["log_id"]]]
        if len(its):
            off_s = (its["start_s"] + its["end_s"] - event.start_s - event.end_s).abs()
            yield its.loc[off_s.idxmin(), "clip_id"], "turn", event.event.rpartition("_")[2]


def _with_other_sides(rows: pd.DataFrame) -> pd.DataFrame:
    other = rows["side"].replace(dict(zip(_SIDES, _SIDES[::-1], strict=True)))
    return pd.concat(
        [rows, rows.assign(clip_id=rows["clip_id"] + " mirrored", side=other)], ignore_index=True
    )


def _mirror_images(clips: pd.DataFrame, library: Library) -> pd.DataFrame:
    def mirror_image(path: str) -> str:
        new = library.root / "01_raw" / "motion-mirrored" / f"{file_digest(library.root / path)}.png"
        if not new.exists():
            with Image.open(library.root / path) as picture, atomic(new) as scratch:
                ImageOps.mirror(picture).save(scratch, compress_level=1)
        return library.relative(new)

    frames = [list(map(mirror_image, paths)) for paths in clips["frames"]]
    return clips.assign(clip_id=clips["clip_id"] + " mirrored", frames=frames)
