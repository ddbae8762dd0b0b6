"""A text as a row of typed spans, each with the small words that lead up to it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from drivecap.maneuvers.language.reader.lexicon import TABLES, Vocabulary, own_phrases, phrases_of
from drivecap.maneuvers.language.reader.phrases import Match, Meaning, Phrases
from drivecap.maneuvers.language.reader.quantities import Quantity, read_quantity
from drivecap.maneuvers.language.reader.spelling import corrected, visibility
from drivecap.maneuvers.language.reader.tokens import Token, tokens_of

_COSTS = {"word": 3.0, "joint": 0.9, "line": 0.5, "zone": 0.5}
_DIMENSIONS = {"s": ("time", ""), "m": ("length",), "mps": ("speed",), "mps2": ("acceleration",)}


@dataclass(eq=False)
class Tag:
    """A span with one meaning. Its `type` is a table of the lexicon, `quantity`, `quote` or `word`."""

    type: str
    value: str = ""
    words: list[str] = field(default_factory=lambda: [""])
    start: int = 0
    end: int = 0
    joints: set[str] = field(default_factory=set)  # the meanings of the small words before it
    lead: list[Token] = field(default_factory=list)  # those words
    quantity: Quantity = field(default_factory=Quantity)
    name: str = ""  # what a user has put in quotes, or called a line or a zone
    adjectives: list["Tag"] = field(default_factory=list)  # of a noun

    @property
    def text(self) -> str:
        """Its words, in lower case and spelled right."""
        return " ".join(self.words)

    @property
    def is_a_count(self) -> bool:
        """Whether it is a whole number with no unit, which is neither "closer" nor "faster" than anything."""
        _, _, dimension, how, value = self.quantity
        return self.type == "quantity" and not (dimension or self.value or how.split()[2:] or value % 1)

    def is_a(self, names: str) -> bool:
        """Tell whether its type or its meaning is one of these."""
        return not {self.type, self.value}.isdisjoint(names.split())

    def after(self, joints: str) -> bool:
        """Tell whether one of these small words leads up to it."""
        return not self.joints.isdisjoint(joints.split())

    def only_after(self, joints: str) -> bool:
        """Tell whether no other small words than these lead up to it."""
        return self.joints.issubset(joints.split())

    def measures(self, number: "Tag") -> bool:
        """Tell whether it names a quantity that fits a number's unit. Only seconds need not be named."""
        dimensions = _DIMENSIONS.get(self.value.rpartition("_")[2], ("",))
        return self.type == "measure" and not number.value and number.quantity.dimension in dimensions


def tag_text(text: str, vocabulary: Vocabulary, corrections: dict[str, str] | None = None) -> list[Tag]:
    """Return a text's spans, and last an `end`. With `corrections`, spelling is mended and noted there."""
    own, tokens = own_phrases(vocabulary), list(tokens_of(text))
    if corrections is not None:
        tokens = corrected(text, tokens, own, corrections)
    tags: list[Tag] = []
    joints, lead = set[str](), list[Token]()
    tokens = list(_with_the_ego(tokens))
    spans = list(_spans(tokens, own))
    # "Toward the camera" is a way over a line only where one is crossed.
    if any(
        names_a_line(tag) or (tag.is_a("pedestrian_crossing") and vocabulary.has_lines) for tag, _ in spans
    ):
        spans = list(_spans(tokens, own_phrases(vocabulary, has_a_crossing=True)))
    for tag, its_tokens in spans:
        if tag.type == "joint":
            joints, lead = {*joints, *tag.value.split()}, [*lead, *its_tokens]
            continue
        tag.joints, tag.lead, joints, lead = joints, lead, set(), []
        typed = text[tag.start : tag.end]
        if tag.is_a("quote line zone") or (tag.type == "direction" and tag.value not in TABLES["direction"]):
            tag.name, tag.value = typed[1:-1] if tag.type == "quote" else tag.value, ""
        elif tag.type == "word" and corrections is not None:
            tag.value = visibility(tag.text)
            is_a_deed = tag.value == "unseen" and tag.text.endswith(("ing", "ed", "ly"))
            tag.type = "unseen" if is_a_deed or tag.value == "never" or tag.text[-1].isdigit() else "word"
            tag.value = "capitalized" if tag.start and typed.istitle() else tag.value.replace("unseen", "")
        if not (tags and _joined(tags[-1], tag)):
            tags.append(tag)
    return [*tags, Tag("end", "", [""], len(text), len(text), joints, lead)]


def names_a_line(tag: Tag) -> bool:
    """Tell whether a span is a line, or the crossing of one."""
    return tag.is_a("line line_crossing") or tag.text == '"line crossing"'


def _with_the_ego(tokens: list[Token]) -> Iterator[Token]:
    """Yield the tokens, with the one word `ego` for each of its names."""
    words, at = [token.word for token in tokens], 0
    while at < len(words):
        match = phrases_of("ego").match(words, at)
        yield Token("ego", tokens[at].start, tokens[match.end - 1].end) if match else tokens[at]
        at = match.end if match else at + 1


def _spans(tokens: list[Token], own: Phrases) -> Iterator[tuple[Tag, list[Token]]]:
    """Yield the fewest spans that cover the tokens, where an unknown word counts as several."""
    words, subject = [token.word for token in tokens], ""
    numbers = [read_quantity(words, at) for at in range(len(words))]
    options: list[list[Match]] = []
    for at, (word, number) in enumerate(zip(words, numbers, strict=True)):
        plain = (
            Meaning("thing", word) if word == "ego" else Meaning("quote" if word[0] == '"' else "word", "")
        )
        options.append([*own.matches(words, at, subject), *phrases_of().matches(words, at)])
        options[at] += [
            *([Match(Meaning("quantity", ""), number[1])] if number else []),
            Match(plain, at + 1),
        ]
        if word == "then" or any(each.meaning.type == "thing" for each in options[at]):
            subject = {"ego": "ego", "then": ""}.get(word, "other")
    costs = [0.0] * (len(words) + 1)
    for at in reversed(range(len(words))):
        totals = {it: costs[it.end] + _COSTS.get(it.meaning.type, 1) + len(it.gap) / 2 for it in options[at]}
        options[at].sort(key=lambda it: (round(totals[it], 1), -it.end))
        costs[at] = totals[options[at][0]]
    at = 0
    while at < len(words):
        (meaning, end, gap), number = options[at][0], numbers[at]
        said = [words[place] for place in range(at, end) if place not in gap]
        tag = Tag(meaning.type, meaning.value, said, tokens[at].start, tokens[end - 1].end)
        tag.quantity = number[0] if number and tag.type == "quantity" else tag.quantity
        yield tag, tokens[at:end]
        yield from _spans([tokens[place] for place in gap], own)
        at = end


def _joined(first: Tag, second: Tag) -> bool:
    """Make one span of a quantity and the name of what it measures, in either order, if these are such."""
    name, number = (first, second) if first.type == "measure" else (second, first)
    if number.type != "quantity" or second.after(
        "comma and or while not no" + " with at" * (number is first)
    ):
        return False
    name.value = "headway_s" if (name.value, number.quantity.dimension) == ("gap_m", "time") else name.value
    if not name.measures(number):
        return False
    first.quantity = (
        number.quantity._replace(dimension="time") if name.value[-2:] == "_s" else number.quantity
    )
    first.type, first.value, first.end = "quantity", name.value, second.end
    first.words += second.words
    return True
