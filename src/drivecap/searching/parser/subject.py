"""What has been said so far of one road user in a query."""

from dataclasses import dataclass, field

from drivecap.maneuvers import Kind
from drivecap.maneuvers.language.things import SCENE
from drivecap.searching.parser.lexicon import IS_EGO
from drivecap.searching.query.form import Anyone, Condition, Ego, Is, Range, Related, all_of

# This stands for the missing object of words such as "ahead", until it is known whom they are about.
HOST = Is(any_of=(SCENE,))


@dataclass
class Subject:
    """Holds the conditions on one road user, as they are read."""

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
    def ego(cls) -> "Subject":
        """Return the recording car, of which nothing is said yet."""
        return cls([IS_EGO], is_ego=True)

    @property
    def speaks_of_ego(self) -> bool:
        """Tell whether a verb that follows is about the ego."""
        return self.is_ego or self.is_egos_counterpart

    def condition(self) -> Condition:
        """Return all that is said of it."""
        return all_of(*self.conditions)

    def take_placements(self) -> list[Related]:
        """Remove and return what is said of where it is, with no word on from whom."""
        placements = [each for each in self.conditions if isinstance(each, Related) and each.other is HOST]
        self.conditions = [each for each in self.conditions if not any(each is one for one in placements)]
        return placements

    def elsewhere(self) -> Condition:
        """Return the condition that there is such a road user, whoever else is the subject."""
        if self.is_ego:
            return Ego(condition=all_of(*(self.conditions[1:] or self.conditions)))
        return Anyone(who=self.condition(), count=self.count or Range(min=1))
