"""The test of whether a picture looks like some words, against a fixed bar."""

import re
from collections.abc import Iterator

import numpy as np

from drivecap.maneuvers.language.reader.lexicon import COLORS
from drivecap.maneuvers.language.scenery import QUERY_CONDITIONS
from drivecap.models.zero_shot import EmbedTexts
from drivecap.searching.index.typical import TYPICAL_QUERIES, unit

_TEMPLATES = ("{}", "a photo of {}", "this is a photo of {}.", "a street scene with {}")
# These were set for SigLIP 2 on real footage. benchmarks/README.md has what they let through.
_FRAME_BAR = 0.08
_CROP_BAR = 0.04
_BAR_IN_CONTEXT = 0.058
# An unusual name must beat the ordinary ones by this much. A color or a body may trail another by this much.
_LEAD = 0.016
_SLACK = 0.004
_CONDITION_LEAD = 0.008
_TYPICAL_MARGIN = 0.03
# A word of one of these groups must fit better than each of the others in its place.
_PAINTS = (*sorted(set(COLORS.values())), "pink", "purple")
_PAINT_NAMES = COLORS | {paint: paint for paint in _PAINTS}
_ROAD_USERS = ("car", "van", "truck", "bus", "taxi", "suv", "motorcycle", "cyclist", "pedestrian")
_SAME_THING = {
    "coach": "bus",
    "lorry": "truck",
    "person": "pedestrian",
    "people": "pedestrian",
    "bicycle": "cyclist",
    "bike": "cyclist",
    "motorbike": "motorcycle",
    "vehicle": "",
}
_LEADS_IN = r"^(?:(?:in|on|at|with|near|next|to|by|beside|under|along|of|front|behind|through) )+"
_SAYS_NOTHING = r"\b(?:at|by|in|on|during|the|an?|and|when|while|it|is|it's|heavy|light)\b"


class AppearanceMatcher:
    """A test of pictures against words. A margin of 0 or more means that a picture looks like them."""

    def __init__(
        self, words: str, embed: EmbedTexts, of_a_crop: bool = False, is_in_context: bool = False
    ) -> None:
        """Take words, which `is_in_context` are about the surroundings of one whom the facts have found."""
        self._embed = embed
        self._of_a_crop = of_a_crop
        self._words = " ".join(words.lower().split())
        self._conditions = [] if of_a_crop else list(_conditions(self._words))
        rest = re.sub(
            "|".join(rf"\b(?:{pattern})\b" for group in QUERY_CONDITIONS for pattern in group.values()),
            "",
            self._words,
        )
        self.is_only_conditions = bool(self._conditions) and not re.sub(_SAYS_NOTHING, "", rest).strip()
        # A bright patch looks like snow, and a dark one like night or a tunnel.
        self.needs_whole_frames = self.is_only_conditions or (
            is_in_context and self._words.startswith(("in ", "inside ", "through "))
        )
        self._is_in_context = is_in_context
        what = re.sub(_LEADS_IN, "", self._words) if is_in_context else self._words
        self.vector = self._vector(f"a street {self._words}" if self.is_only_conditions else what)

    def margins(self, pictures: np.ndarray) -> np.ndarray:
        """Return the margin of each of (N, D) embeddings, which is the least of those of all its tests."""
        fit = pictures @ self.vector
        tests = [
            self._lead(pictures, f"a street {named}", [f"a street {each}" for each in others])
            for named, others in self._conditions
        ]
        paints = [word for word in self._words.split() if word in _PAINT_NAMES]
        if len(paints) == 1:
            painted = {paint: re.sub(rf"\b{paints[0]}\b", paint, self._words) for paint in _PAINTS}
            own = painted.pop(_PAINT_NAMES[paints[0]])
            tests.append(self._lead(pictures, own, list(painted.values())) + _SLACK * self._of_a_crop)
        if self._of_a_crop:
            tests += self._among_road_users(pictures, paints)
        elif self.is_only_conditions:
            return np.min(tests, axis=0) - _CONDITION_LEAD
        bar = _CROP_BAR if self._of_a_crop else _BAR_IN_CONTEXT if self._is_in_context else _FRAME_BAR
        # What the words share with any street is no evidence for them.
        typical = self._embed(TYPICAL_QUERIES).mean(axis=0)
        margins = fit - (typical @ self.vector) * (pictures @ typical) - bar
        # The other tests only veto, so that the best likeness still comes first.
        return np.min([margins, *(np.where(test >= 0, np.inf, test) for test in tests)], axis=0)

    def _among_road_users(self, crops: np.ndarray, paints: list[str]) -> Iterator[np.ndarray]:
        """Yield by how much the words, less their color, fit better than the names of ordinary road users."""
        words = [
            word
            for word in self._words.split()
            if word not in paints and word not in ("dark", "light", "pale", "bright")
        ]
        name = " ".join(words)
        singular = next(
            (each for each in (*_ROAD_USERS, *_SAME_THING) if name in (each, f"{each}s", f"{each}es")), None
        )
        if singular is None:
            yield self._lead(crops, self._words, [" ".join([*paints, each]) for each in _ROAD_USERS]) - _LEAD
        elif (ordinary := _SAME_THING.get(singular, singular)) in ("van", "taxi", "suv") or not paints:
            yield (
                self._lead(crops, f"a {singular}", [f"a {each}" for each in _ROAD_USERS if each != ordinary])
                + 2 * _SLACK
            )

    def _lead(self, pictures: np.ndarray, words: str, rivals: list[str]) -> np.ndarray:
        scores = pictures @ self._embed([f"a photo of {each}" for each in (words, *rivals)]).T
        return scores[:, 0] - scores[:, 1:].max(axis=1)

    def _vector(self, words: str) -> np.ndarray:
        return unit(self._embed([template.format(words) for template in _TEMPLATES]).sum(axis=0))


def strength_of(margins: np.ndarray) -> np.ndarray:
    """Turn margins into strengths from 0 to 1, which depend on no other picture."""
    margins = np.maximum(margins, 0)
    return (margins + _TYPICAL_MARGIN / 4) / (margins + _TYPICAL_MARGIN)


def _conditions(words: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each kind of light or weather that the words name, with the others of its group."""
    for group in QUERY_CONDITIONS:
        # "Dark" is also a shade of paint.
        named = [
            name
            for name, pattern in group.items()
            if re.search(rf"\b(?:{pattern})\b(?! (?:{'|'.join(_PAINT_NAMES)})\b)", words)
        ]
        if len(named) == 1:
            yield named[0], [name for name in group if name != named[0]]
