"""A search, and its results."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from PIL import Image

from drivecap.searching.coverage import unjudged_sentences
from drivecap.searching.filters import Filters
from drivecap.searching.moments import Moment
from drivecap.searching.parser.llm import ModelReading
from drivecap.searching.parser.parse import Reading
from drivecap.searching.query.form import Query

Sort = Literal["risk", "time", "unusual"]


class Example(NamedTuple):
    """A marked moment. A search finds more like a right one, fewer like a wrong one, and neither again."""

    recording_id: str
    start_s: float
    end_s: float
    camera: str = ""  # empty stands for the recording's main one
    is_right: bool = True


@dataclass(frozen=True)
class Search:
    """A request for moments. With no text, query, picture or moment, it lists what meets the filters."""

    text: str = ""
    pictures: Sequence[Image.Image] = ()
    like: Sequence[Example] = ()
    filters: Filters = field(default_factory=Filters)
    encoder: str | None = None
    query: Query | None = None  # in place of `text`
    similar: bool = False  # whether the nearest misses follow the matches
    sort: Sort | None = None  # the best match comes first without it
    concept: str | None = None  # the name of one whose marks and words are added

    @property
    def has_words(self) -> bool:
        """Whether it has a text or a typed query."""
        return bool(self.text.strip()) or self.query is not None

    @property
    def has_right_examples(self) -> bool:
        """Whether it has a picture, or a moment that is marked right."""
        return bool(self.pictures) or any(each.is_right for each in self.like)


class Results(list[Moment]):
    """The best moments, with how the query was read, and what the search could not tell.

    `total` counts all exact matches, and `unjudged` names the sources that may hold more, by the reason.
    """

    def __init__(
        self,
        moments: Iterable[Moment],
        reading: Reading,
        total: int,
        unjudged: dict[str, list[str]],
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(moments)
        self.reading = reading
        self.total = total
        self.unjudged = unjudged
        self.notes = list(notes)

    def caveats(self) -> Iterator[str]:
        """Yield a sentence for each thing that keeps these moments from being the whole answer."""
        if words := self.reading.not_understood:
            named = ", ".join(f"'{each}'" for each in words)
            yield (
                f"Not understood: {named}. So no moment is an exact match; ask for similar ones to see "
                "the rest."
            )
        yield from unjudged_sentences(self.unjudged)
        if isinstance(self.reading, ModelReading):
            yield "A language model read these words, and may be wrong; check the reading."
        yield from self.notes

    def summary(self) -> dict[str, Any]:
        """Return all but the moments, as JSON."""
        unjudged = {reason: len(names) for reason, names in self.unjudged.items()}
        return self.reading.as_json() | {
            "total": self.total,
            "unjudged": unjudged,
            "caveats": list(self.caveats()),
        }
