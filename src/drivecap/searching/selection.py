"""Selections: the moments of a saved collection, or all matches of a search."""

from typing import Self

from pydantic import model_validator

from drivecap.config import Settings

_KINDS = ("collection", "search")


class Selection(Settings):
    """The parameters under `selection`, which let a run work on those moments in place of a PATH."""

    collection: str | None = None
    search: str | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.collection is not None and self.search is not None:
            raise ValueError("give either a collection or a search")
        return self

    @property
    def name(self) -> str:
        """The library's name for a run on it, which is empty if it names nothing."""
        return next((f"{kind}::{value}" for kind in _KINDS if (value := getattr(self, kind)) is not None), "")

    @classmethod
    def named(cls, name: str) -> "Selection":
        """Return the selection that has this `name`, or an empty one if that is a PATH."""
        kind, has_both, value = name.partition("::")
        return cls.model_validate({kind: value} if has_both and kind in _KINDS else {})
