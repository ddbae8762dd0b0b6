"""`Kind` and `finds`, with which a rule declares the kinds of event that it reports."""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass
from typing import Any, TypeVar

from drivecap.errors import InputError
from drivecap.maneuvers.wording import ACTOR, EGO_CAR, SIDE, check_wording
from drivecap.scene import Scene

# Each need is given here with the reason that is shown when a scene lacks it.
NEEDS = {
    "ego": "the recording car's motion is not given",
    "tracks": "other road users are not annotated",
    "lanes": "there is no map with lanes",
    "course": "there is no map with lanes, and no traffic to infer them from",
    "surroundings": "only the road users ahead are annotated",
    "speed": "video alone gives the car's speed too roughly",
    "headings": "video alone shows too roughly which way others face",
}
FIXED_CAMERA = "the camera is fixed"
_NO_DRIVE = {
    "fixed": FIXED_CAMERA,
    "other": "the camera is neither fixed nor looking ahead from a car",
}
_Rule = TypeVar("_Rule", bound=Callable[..., Any])


@dataclass(frozen=True)
class Kind:
    """A kind of event, with everything that detection, captions and search need to know about it.

    The first three fields are enough, and are the only ones that a user's rule can set.

    Attributes:
        name: The value of the `kind` column.
        needs: What a scene must know besides the ego's motion: "tracks", "lanes" (a map),
            "course" (a map, or tracks from which to infer the lanes),
            "surroundings" (tracks beside and behind the ego too), "speed" (the ego's, measured) or
            "headings" (of others, measured).
        wording: The clause that states the event, such as "{actor} cuts in[ from the {side}]".
        label: The name in a VLM's prompt, if that is not `name` with spaces.
        ahead: Whether a sentence ends with how far ahead the actor is.
        synonyms: The phrases that state the event in searches, questions and captions, in the notation of
            `language.reader.phrases`. Without any, its name and its wording do.
        opposite: A verb, its particle and the particle that reverses it, for hard negatives.
        cause: The sentence that gives the event as the reason why the ego slows down.
    """

    name: str
    needs: Collection[str] = ()
    wording: str = ""
    _: KW_ONLY
    label: str = ""
    ahead: bool = False
    synonyms: str = ""
    opposite: tuple[str, str, str] | None = None
    cause: str = ""

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name):
            raise InputError(f"The name of a kind must be text, not {self.name!r}.")
        several = isinstance(self.needs, Collection) and not isinstance(self.needs, str)
        object.__setattr__(self, "needs", tuple(self.needs) if several else (self.needs,))
        for need in self.needs:
            if need not in list(NEEDS):
                raise InputError(
                    f"The kind '{self.name}' needs {need!r}, which is none of {', '.join(NEEDS)}."
                )
        if not isinstance(self.wording, str):
            raise InputError(f"The wording of the kind '{self.name}' must be text, not {self.wording!r}.")
        if self.wording:
            check_wording(self.wording)

    @property
    def by_ego(self) -> bool:
        """Whether the ego car is the subject of the wording."""
        return self.wording.lower().startswith(EGO_CAR)

    @property
    def by_actor(self) -> bool:
        """Whether the actor is the subject of the wording."""
        return self.wording.startswith(ACTOR)

    @property
    def actor_is_object(self) -> bool:
        """Whether the wording names the actor after the verb, as the one who is passed or followed."""
        return ACTOR in self.wording and not self.by_actor

    @property
    def comes_from(self) -> bool:
        """Whether the side is the one that the actor comes from."""
        return f"from the {SIDE}" in self.wording


def finds(*kinds: Kind) -> Callable[[_Rule], _Rule]:
    """Declare the kinds of event that the decorated rule reports.

    The rule is then not run on a scene that lacks what they need, and they are listed as unknown there.

    >>> @finds(Kind("reversing", wording="the ego car reverses"))
    ... def reversing(drive):
    ...     return []
    >>> [kind.name for kind in declared_kinds(reversing)]
    ['reversing']
    """
    if not kinds or not all(isinstance(kind, Kind) for kind in kinds):
        raise InputError('A rule is declared as @finds(Kind("name", needs=[...], wording="...")).')

    def declare(rule: _Rule) -> _Rule:
        vars(rule)["declared_kinds"] = (*kinds, *declared_kinds(rule))
        return rule

    return declare


def declared_kinds(rule: Callable[..., Any]) -> tuple[Kind, ...]:
    """Return the kinds that `finds` has declared for a rule, or none if it was not used."""
    return getattr(rule, "declared_kinds", ())


def why_unknown(scene: Scene, needs: Collection[str]) -> str | None:
    """Return why the scene cannot show a kind with these needs, or None if it can."""
    has = {need: getattr(scene, need) is not None for need in ("ego", "tracks", "lanes")}
    has["course"] = has["lanes"] or has["tracks"]
    has["surroundings"] = has["tracks"] and not scene.tracks_only_ahead
    has["speed"] = "ego" not in scene.estimated
    has["headings"] = "tracks" not in scene.estimated
    if scene.ego is None and scene.perception:
        return _NO_DRIVE[scene.perception.mount]
    lacking = (need for need in NEEDS if need in ("ego", *needs) and not has[need])
    return next((NEEDS[need] for need in lacking), None)
