"""The two ways over a line in a fixed camera's picture, which do not depend on how the line was drawn."""

from typing import Any, NamedTuple

from drivecap.scene.perception import Place

DIRECTION_WORDS = {
    "left_to_right": "left to right",
    "right_to_left": "right to left",
    "toward_camera": "toward the camera",
    "away_from_camera": "away from the camera",
}
SIDEWAYS = frozenset({"left_to_right", "right_to_left"})


class Way(NamedTuple):
    """One way over a line. Its fields are columns of the events table."""

    direction: str  # a key of DIRECTION_WORDS, or empty if it is not known
    direction_name: str = ""  # the user's

    @classmethod
    def of(cls, direction: Any, direction_name: Any) -> "Way":
        """Return the way for two cells of the events table, which may be missing."""
        return cls(*(each if isinstance(each, str) else "" for each in (direction, direction_name)))

    @property
    def words(self) -> str:
        """The user's name for it, or else the picture's, such as "left to right"."""
        return self.direction_name or DIRECTION_WORDS.get(self.direction, "")


def direction_called(text: str) -> str | None:
    """Return the picture's direction that some words name, however they are joined, or None."""
    words = text.lower().replace("_", " ").replace("-", " ").replace("towards", "toward").split()
    key = "_".join(word for word in words if word != "the").removeprefix("from_")
    return key if key in DIRECTION_WORDS else None


def ways_over(line: Place, aspect: float) -> dict[str, Way]:
    """Return a line's two ways, by the `side` that each comes from as seen from the line's first point.

    One that is steeper than 45 degrees is crossed sideways, unless the user has named the other pair.
    """
    names = dict(line.direction_names)
    rightward, downward = (line.points[1] - line.points[0]) * (1, aspect)
    if SIDEWAYS & names.keys() or (not names and abs(downward) >= abs(rightward)):
        pair, is_in_order = ("left_to_right", "right_to_left"), downward < 0
    else:
        pair, is_in_order = ("toward_camera", "away_from_camera"), rightward > 0
    sides = ("left", "right") if is_in_order else ("right", "left")
    return {side: Way(each, names.get(each, "")) for side, each in zip(sides, pair, strict=True)}


def direction_phrase(direction: str) -> str:
    """Return what follows "crosses the line" for a direction of the picture, or for a user's name."""
    if direction in DIRECTION_WORDS:
        return "from " * (direction in SIDEWAYS) + DIRECTION_WORDS[direction]
    return 'in the direction "' + direction.replace('"', "'") + '"'
