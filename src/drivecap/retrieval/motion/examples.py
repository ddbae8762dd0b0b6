"""Generated tokens and sentences, with all that tells which fit each other."""

from dataclasses import dataclass

import numpy as np

from drivecap.progress import progress_bar
from drivecap.retrieval.motion import network
from drivecap.retrieval.motion.filming import film
from drivecap.retrieval.motion.labels import SIDES, Truth, grades
from drivecap.retrieval.motion.tokens import CAMERA, CLASSES, WINDOW_TICKS
from drivecap.retrieval.motion.wordings import ANY_WORD, draw_sentences
from drivecap.retrieval.motion.words import UNKNOWN, numbered, words_of
from drivecap.scene.tracks import EGO_SIZE_M
from drivecap.sources.sample.traffic import TIME_S, draw_traffic

_WINDOWS = 3  # of each drive
_DRIVES_AT_ONCE = 500


@dataclass(frozen=True)
class Windows:
    """N tokens, and what each shows."""

    tokens: np.ndarray
    classes: np.ndarray  # (N,) the true number in CLASSES, or CAMERA
    grades: np.ndarray  # (N, motions * SIDES)
    motions: list[str]


@dataclass(frozen=True)
class Sentences:
    """N sentences, and what each asks for."""

    words: np.ndarray
    topics: np.ndarray
    classes: np.ndarray  # (N, CLASSES and then the camera) which may show it
    asked: np.ndarray  # (N, motions * SIDES) any of these
    numbers: dict[str, int]  # of the stems and meanings


def draw_windows(drives: int, seed: int) -> Windows:
    """Generate drives, film each with a camera of its own, and judge some windows of each."""
    parts = []
    for start in progress_bar(range(0, drives, _DRIVES_AT_ONCE), "Generating drives", unit="batch"):
        numbers = range(start, min(start + _DRIVES_AT_ONCE, drives))
        drawn = (_one_drive(np.random.default_rng([seed, number])) for number in numbers)
        tokens, classes, truth = map(np.concatenate, zip(*drawn, strict=True))
        judged = grades(Truth(*truth.swapaxes(0, 1)))
        parts.append((tokens, classes, np.hstack(list(judged.values()))))
    tokens, classes, graded = map(np.concatenate, zip(*parts, strict=True))
    return Windows(tokens, classes, graded, list(judged))


def draw_texts(count: int, seed: int, motions: list[str]) -> Sentences:
    """Draw sentences about these motions, and some about none."""
    sentences = draw_sentences(count, seed)
    clauses = [words_of(each.text) for each in sentences]
    known = {name for clause in clauses for word in clause for name in word} - {"", ANY_WORD}
    numbers = {name: number for number, name in enumerate(sorted(known), UNKNOWN + 1)}
    nouns = {noun: words_of(noun)[0][0] for noun in {each.actor for each in sentences} - {""}}
    topics = np.full(count, network.NO_MOTION)
    classes = np.ones((count, len(CLASSES) + 1), bool)
    asked = np.zeros((count, len(motions), len(SIDES)), bool)
    for row, sentence in enumerate(sentences):
        for motion in sentence.motions:
            asked[row, motions.index(motion)] = [side in sentence.sides for side in SIDES]
            topics[row] = network.OF_EGO if motion.startswith("ego_") else network.OF_ROAD_USER
        if topics[row] == network.OF_ROAD_USER:
            named = nouns[sentence.actor].strip("<>").split() if sentence.actor else CLASSES
            classes[row] = [*(name in named for name in CLASSES), False]
    return Sentences(numbered(clauses, numbers), topics, classes, asked.reshape(count, -1), numbers)


def _one_drive(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return some tokens, the true class of each, and its Truth as an (N, fields, ticks) array."""
    traffic = draw_traffic(rng)
    ego, others = traffic.ego_motion, traffic.motions
    lane_share = np.where(ego.course_rad == 0, 0.5 - ego.place_m.imag / traffic.lane_width_m, np.nan)
    filmed = film(traffic.ego, traffic.tracks, lane_share, rng)
    tokens = filmed.tokens(np.sort(rng.integers(len(TIME_S) - WINDOW_TICKS + 1, size=_WINDOWS)))
    # The last row is the camera's, which has no road user.
    truth = np.full((len(filmed.tracks) + 1, len(Truth._fields), len(TIME_S)), np.nan, np.float32)
    truth[:, 4:] = ego.place_m.imag, ego.speed_mps, ego.course_rad, traffic.road_heading_rad
    classes = np.full(len(truth), CAMERA)
    for number, track in enumerate(filmed.tracks):
        row, seen = int(track.id), slice(track.first_tick, track.first_tick + len(track.edges))
        length_m = traffic.tracks.size_m[row, 0] * abs(np.cos(others.course_rad[row]))
        gap_m = (others.place_m[row] - ego.place_m).real - (length_m + EGO_SIZE_M[0]) / 2
        its = np.array([gap_m, others.place_m[row].imag, others.speed_mps[row], others.course_rad[row]])
        truth[number, :4, seen] = its[:, seen]
        classes[number] = CLASSES.index(traffic.tracks.categories[row])
    ticks = tokens.first_ticks[:, None, None] + np.arange(WINDOW_TICKS)
    windows = np.take_along_axis(truth[tokens.tracks], ticks, axis=2)
    return tokens.values.astype(np.float16), classes[tokens.tracks], windows
