"""A road user that a query refers to, with what has been said of it so far."""

from dataclasses import dataclass, field

from drivecap.maneuvers import Kind
from drivecap.maneuvers.language.things import SCENE
from drivecap.searching.parser.lexicon import IS_EGO
from drivecap.searching.query.form import Anyone, Condition, Ego, Is, Link, Range, Related, all_of

# This stands for the missing object of words such as "ahead", until it is known whom they are about.
HOST = Is(any_of=(SCENE,))


@dataclass
class Referent:
    """The conditions on one road user, as they are read."""

    conditions: list[Condition] = field(default_factory=list)
    things: tuple[str, ...] = ()
    words: str = ""  # its noun phrase as typed, less the article
    count: Range | None = None
    is_plural: bool = False
    is_ego: bool = False
    # It is the actor of an event that was named with no subject, or with the ego as its subject. Further
    # verbs are then about the ego.
    is_egos_counterpart: bool = False
    may_be_ego: bool = False  # as "a vehicle" may
    kind: Kind | None = None  # of the event that it was last said to act in

    @classmethod
    def ego(cls) -> "Referent":
        """Return the recording car, of which nothing is said yet."""
        return cls([IS_EGO], is_ego=True)

    @property
    def speaks_of_ego(self) -> bool:
        """Whether a verb that follows is about the ego."""
        return self.is_ego or self.is_egos_counterpart

    def condition(self) -> Condition:
        """Return all that is said of it."""
        return all_of(*self.conditions)

    def take_placements(self) -> list[Related]:
        """Remove and return what is said of where it is, with no word on from whom."""
        placements = [each for each in self.conditions if isinstance(each, Related) and each.other is HOST]
        self.conditions = [each for each in self.conditions if not any(each is one for one in placements)]
        return placements

    def related(self, links: tuple[Link, ...], distance_m: Range | None, inverse: bool = False) -> Related:
        """Return the condition that a subject is so linked to as many of these as were asked for."""
        count = self.count or Range(min=1)
        return Related(
            other=self.condition(), links=links, inverse=inverse, distance_m=distance_m, count=count
        )

    def elsewhere(self) -> Condition:
        """Return the condition that there is such a road user, whoever else is the subject."""
        if self.is_ego:
            return Ego(condition=all_of(*(self.conditions[1:] or self.conditions)))
        return Anyone(who=self.condition(), count=self.count or Range(min=1))
