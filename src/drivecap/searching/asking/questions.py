"""What a question asks for, when, and of whom. The rest of its words are read as a query."""

from dataclasses import dataclass, field

from drivecap.errors import InputError
from drivecap.maneuvers.language.reader.lexicon import Vocabulary, own_phrases, phrases_of
from drivecap.maneuvers.language.reader.quantities import read_quantity
from drivecap.maneuvers.language.reader.spelling import corrected
from drivecap.maneuvers.language.reader.tagging import tag_text
from drivecap.maneuvers.language.reader.tokens import tokens_of

MAX_QUESTION_CHARACTERS = 2000
# These stand in a question's words for one who was spoken of, and for "the car".
IT, THE_CAR = "\0", "\1"


@dataclass
class Question:
    """A question. Its `form` and `extreme` are keys of the lexicon's `asking`, or a form is a measure."""

    form: str = ""
    words: list[str] = field(default_factory=list)
    extreme: str = ""
    when: str = ""
    seconds: float = 0.0  # of `when`
    pronoun: str = ""  # as it was typed
    nth: str = ""  # the index among the events that were found before, as for "the second one"
    unit: str = ""  # in which to answer, if not the usual one


def check_question(text: str) -> None:
    """Refuse a question that is empty or too long."""
    if not text.strip():
        raise InputError("The question is empty.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question must have 1 to {MAX_QUESTION_CHARACTERS:,} characters.")


def parse_question(text: str, vocabulary: Vocabulary) -> Question:
    """Take the words that make one sentence a question out of it."""
    tokens = corrected(text, list(tokens_of(text)), own_phrases(vocabulary), {})
    words, question, at = ["^", *(each.word for each in tokens if each.word not in ".?!"), "$"], Question(), 1
    while at < len(words) - 1:
        match = phrases_of("asking").match(words, at)
        role, _, value = match.meaning.value.partition(" ") if match else ("", "", "")
        end = match.end if match else at + 1
        if match and role == "timed":
            number = read_quantity(words, end)
            role, end = ("when", number[1]) if number and number[0].dimension == "time" else ("", end)
            question.seconds = number[0].value if number and role else question.seconds
            end += role == "when" and words[end] == "mark"
        if value == "nearest":
            value, question.extreme = "distance_m", "least"
        if (
            role == "form"
            and question.form in ("", "whether", "looks", "what", "when")
            and not (question.form and value == "whether")
        ):
            question.form = value if not (question.form and value == "looks") else question.form
        elif role in ("when", "extreme", "unit", "nth"):
            setattr(question, role, value)
        elif role == "word":
            question.words.append(value)
        elif role == "who":
            question.words.append(IT if value == "it" else THE_CAR)
            question.pronoun = question.pronoun or words[end - 1]
        if not role or value == "beyond":
            question.words += words[at:end]
        question.words += [words[place] for place in match.gap] if match else []
        at = end
    rest = " ".join(question.words)
    if name := next((each for each in tag_text(rest, vocabulary) if each.type == "measure"), None):
        question.form = question.form if question.form in ("beyond", "when") else name.value
        question.words = f"{rest[: name.start]} {rest[name.end :]}".split()
    return question
