"""What is known about a clip, in the form that sentences, prompts and checks share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fact:
    """One event in a clip. `letter` marks its actor in the frames, and is empty for the ego."""

    kind: str
    side: str = ""
    category: str = "REGULAR_VEHICLE"
    letter: str = ""
    time_s: float = 0.0
    distance_m: float = float("nan")
    track_id: str = ""
    crop: str = ""
    color: str = ""
    body: str = ""
    wording: str = ""  # set for a kind that a user's rule declares
    is_estimate: bool = False  # its distance was read from the footage


@dataclass(frozen=True)
class RoadUser:
    """Someone who is in a clip's pictures. `color` and `body` are empty where they cannot be told."""

    track_id: str
    category: str
    color: str = ""
    body: str = ""
    prominence: float = 0.0  # its largest height as a share of the picture's, or 0 if it is never seen well
    crop: str = ""
    is_perceived: bool = False  # it was found in the footage, with its color and body


@dataclass(frozen=True)
class ClipFacts:
    """Everything that is known about one clip. Its events are in order of time, but for incidents first."""

    events: tuple[Fact, ...] = ()
    unknown_kinds: frozenset[str] = frozenset()  # kinds that the source cannot show either way
    ego_speed_mps: float | None = None  # None if the ego's motion is unknown
    marked_frames: tuple[str, ...] = ()
    road_users: tuple[RoadUser, ...] | None = None  # the most prominent first; None if they are unknown
    lanes: int | None = None  # in the ego's direction, by the map
    scenery: tuple[str, ...] = ()  # the options of `language.scenery` of which the encoder is sure

    @property
    def wordings(self) -> dict[str, str]:
        """The kind of each event, with its wording if a user's rule declared one."""
        return {fact.kind: fact.wording for fact in self.events}
