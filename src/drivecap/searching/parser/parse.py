"""The parsing of a query: from text, from a file, or from its typed form."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from drivecap.errors import InputError
from drivecap.searching.parser.clauses import Clauses
from drivecap.searching.parser.scanner import Scanner, Vocabulary
from drivecap.searching.parser.simplification import simplified
from drivecap.searching.query.description import describe_query
from drivecap.searching.query.form import Query
from drivecap.sources.yaml_files import read_yaml

MAX_QUERY_CHARACTERS = 1000


@dataclass(frozen=True)
class Reading:
    """A query in its typed form, with the words of its text that are not in it."""

    query: Query
    text: str = ""
    not_understood: tuple[str, ...] = ()
    without_filters: Query | None = None  # what was read, before a search's filters were added to it
    wordings: Mapping[str, str] = field(default_factory=dict, compare=False)  # of the users' own kinds

    @property
    def sentence(self) -> str:
        """The query in words."""
        return describe_query(self.query, self.wordings)

    def as_json(self) -> dict[str, Any]:
        """Return what `drivecap query --json` prints."""
        looks = [each.like for each in self.query.conditions() if each.type == "looks"]
        return {
            "query": self.query.as_json(),
            "reading": self.sentence,
            "appearance": " ".join(dict.fromkeys(filter(None, [*looks, self.query.appearance]))),
            "not_understood": list(self.not_understood),
        }


def parse_text(text: str, vocabulary: Vocabulary | None = None) -> Reading:
    """Read English. A negation, a number or an order that cannot be read is refused."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InputError(f"A query may have {MAX_QUERY_CHARACTERS:,} characters at most.")
    scanner = Scanner(text, vocabulary or Vocabulary())
    try:
        found = Clauses(scanner).sequence()
        appearance, unknown = (
            [words for what, words in scanner.aside if what == name]
            for name in ("appearance", "not_understood")
        )
        if found is None:
            # With no facts to be wrong about, all of it is left to the pictures.
            return Reading(Query(appearance=" ".join([*appearance, *unknown]).replace('"', "")), text)
        then = tuple(step.model_copy(update={"find": simplified(step.find)}) for step in found[1])
        query = Query(find=simplified(found[0]), then=then, appearance=" ".join(appearance).replace('"', ""))
    except ValidationError as error:
        raise InputError(
            f"The query cannot be used: {error.errors()[0]['msg'].removeprefix('Value error, ')}."
        ) from None
    except RecursionError:
        raise InputError("The query has too many parts; split it up.") from None
    return Reading(query, text, tuple(unknown), wordings=scanner.vocabulary.wordings)


def parse_form(values: Any, name: str = "query") -> Reading:
    """Read the typed form, or all that `drivecap query --json` has printed."""
    if isinstance(values, Query):
        return Reading(values)
    if not isinstance(values, Mapping):
        raise InputError(f"{name} must hold `find`, `appearance` or both.")
    return Reading(
        Query.parse(values["query"] if "reading" in values and "query" in values else values, name)
    )


def parse_file(path: Path) -> Reading:
    """Read the typed form from a YAML or JSON file."""
    return parse_form(read_yaml(path), path.name)
