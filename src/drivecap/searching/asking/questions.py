"""The parser of questions: what one asks for, and the words of a query for that."""

import re
from dataclasses import dataclass
from typing import Literal

from drivecap.errors import InputError
from drivecap.searching.parser import lexicon

MAX_QUESTION_CHARACTERS = 2000

Form = Literal[
    "whether",
    "how_many",
    "more",
    "most_common",
    "which_way",
    "when",
    "busiest",
    "quietest",
    "how_close",
    "how_fast",
    "how_long",
    "color",
    "what",
    "what_happens",
    "looks",  # an open question about appearance
    "beyond",  # neither facts nor looks can answer it
]

_DO = "(?:do|does|did|is|are|was|were|has|have|had|am)"
_FOOTAGE = "video|clip|footage|log|recording|scene|stretch|drive|picture|frames?|view|image"
_SAYS_NOTHING = (
    rf"(?:in|during|throughout|over) (?:the|this|that)(?: whole| entire)? (?:{_FOOTAGE})|in (?:view|sight)"
    r"|at (?:any|some) (?:point|time)|in (?:total|all)|at all|altogether|overall|ever|anywhere|here|please"
    r"|(?:can|could) be seen|(?:can|could|do|did) (?:you|we|i) see(?= *$| [a-z]+ing\b)"
    rf"|(?<=\w )(?:are|were) there|(?:{_DO} )?(?:visible|shown|present|seen)(?= *$| in\b)"
    r"|(?<!what )(?:appears?|happens?|happened|occurs?|occurred|takes? place|shows? up)"
)
_REWORDINGS = [
    (r"any(?:one|body)|somebody", "someone"),
    (r"the (?:camera|dashcam|recording) (?:car|vehicle)|the driver|our car|my car", "the ego"),
    (r"(?:any |much |some )?(?<!of )(?<!against )(?<!with )(?<!the )traffic(?= *$)", "vehicles"),
    (r"(?:pass(?:ed|es)?|go(?:es)?|went|drives?|drove)(?: (?:by|past|through)|(?= *$))(?= *$)", "moving"),
    (r"(?:come|coming|came) from(?= *$)|(?:go|going|went|head|heading|headed)(?= *$)", ""),
    (r"(?:anything|something) (?=dangerous)", ""),
    (r"(?:we|i|the ego) (?:have|had|has) (?=an? (?:near|close|crash|collision|accident))", ""),
    (r"any", "a"),
]
# No single frame shows a cause, a verdict, the future, or who someone is.
_BEYOND = (
    r"why|should|would|will|could have|fault|blame|guilty|(?:number|licen[cs]e|registration) plates?|who"
    r"|how old|violat\w+|allowed|law|rules?|run(?:s|ning)?|ran|jump\w*|obey\w*"
    r"|busy|congested|how many lanes|\w+[- ]lanes? (?:road|street|highway)|(?:road|street) \w+[- ]lane"
)
_SIDES = "(?:to |from )?(?:the )?(?:left|right) or (?:to |from )?(?:the )?(?:left|right)"
_FORMS: list[tuple[Form, str]] = [
    (
        "what_happens",
        r"what(?:'s| is| was)? (?:happen\w*|going on)|(?:summari[sz]e|describe)(?: what happens)?(?: "
        r"it| this)?",
    ),
    (
        "what_happens",
        rf"(?:summari[sz]e|describe) (?:the|this) (?:video|clip|footage|log|drive)|what {_DO} the ego "
        r"do(?:ing)?",
    ),
    ("busiest", r"(?:when|at what time) .*\b(?:busiest|heaviest|most crowded|peak)\b.*"),
    ("busiest", r"(?:when|at what time) .*\bthe most (?P<about>.+)"),
    ("quietest", r"(?:when|at what time) .*\b(?:quietest|emptiest|lightest|least busy)\b.*"),
    ("how_many", rf"how (?:many times|often) (?:{_DO} )?(?:there )?(?P<about>.+)"),
    ("how_many", r"how many (?P<object>.+?) (?:do|does|did|have|has) (?P<about>(?:we|i|the ego) .+)"),
    ("how_many", r"(?:how many|count(?: the)?|what is the number of) (?P<about>.+)"),
    ("more", rf"{_DO} there more (?P<about>.+?) (?:than|or) (?:more )?(?P<other>.+)"),
    (
        "most_common",
        r"(?:(?:apart from|besides|other than|except(?: for)?) (?P<other>[\w ]+),? )?wh(?:ich|at) "
        r".*\bmost (?:common|frequent)(?:,? (?:apart from|besides|other than|except(?: for)?) "
        r"(?P<about>.+)| \w+)?",
    ),
    (
        "which_way",
        rf"(?:(?:in|from|to|on) )?wh(?:ich|at) (?:way|direction|side) {_DO} (?P<about>.+?)(?: from)?",
    ),
    ("which_way", rf"where {_DO} (?P<about>.+?) from"),
    ("which_way", rf"{_DO} (?P<about>.+?) {_SIDES}"),
    ("when", rf"(?:when|at what time|what time) {_DO} (?:there )?(?P<about>.+)"),
    (
        "how_close",
        rf"how (?:close|near|far(?: away)?) {_DO} (?P<about>.+?)(?: (?:come|get|away))?(?: (?:to"
        r"|from) (?:us|me|the ego|the car))?",
    ),
    ("how_fast", rf"how fast {_DO} (?P<about>.+?)(?: (?:drive|driving|move|moving|travel\w*))?"),
    ("how_fast", r"what(?:'s| is| was) the (?:top |highest )?speed(?: of (?P<about>.+))?"),
    ("how_long", rf"(?:for )?how long {_DO} (?P<about>.+?)(?: last| for)?"),
    ("color", rf"wh(?:at|ich) colou?r {_DO} (?P<about>.+)"),
    (
        "what",
        r"(?:what|who)(?:'s| is| was) (?P<about>(?:following|ahead|behind|in front|beside|next to"
        r"|passing|overtaking).*)",
    ),
    ("beyond", rf".*\b(?:{_BEYOND})\b.*"),
    ("whether", rf"(?:{_DO} there|(?:can|do|did) (?:you|we|i) see|{_DO}(?= )|(?=a )) ?(?P<about>.+)"),
    ("looks", r"(?:what|which|where|describe|how (?:is|are|does|do))\b.*"),
]


@dataclass(frozen=True)
class ParsedQuestion:
    """A question as it was typed, with its form. `about` and `other` are the words of queries."""

    text: str
    form: Form
    about: str = ""
    other: str = ""

    @property
    def can_be_seen(self) -> bool:
        """Whether it has none of the words for what no picture shows."""
        return not re.search(rf"\b(?:{lexicon.NOT_VISIBLE})\b", self.text.lower().replace("next to", ""))


def check_question(text: str) -> None:
    """Refuse a question that is empty or too long."""
    if not text.strip():
        raise InputError("The question is empty.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"A question must have 1 to {MAX_QUESTION_CHARACTERS:,} characters.")


def parse_question(text: str, has_ego: bool) -> ParsedQuestion:
    """Read a question. Where a car carries the camera, "the car" and no more is that car."""
    check_question(text)
    words = _tidy(re.sub(r"^(?:and|so|ok|now),? ", "", _tidy(text.lower().replace("\u2019", "'"))))
    words = _tidy(re.sub(rf"\b(?:{_SAYS_NOTHING})\b", "", words))
    if has_ego:
        placed = r"ahead|in front|behind|beside|next|that|which|who|on|in|to the|with|from"
        words = re.sub(rf"\bthe (?:car|vehicle)\b(?! (?:{placed})\b)", "the ego", words)
    words = re.sub(r"^any ", "a ", re.sub(r"\bthe (?:camera|dashcam) car\b", "the ego", words))
    for form, pattern in _FORMS:
        if match := re.fullmatch(pattern, words):
            parts = {name: _reworded(value or "") for name, value in match.groupdict().items()}
            about = f"{parts.get('about', '')} {parts.get('object', '')}".strip()
            return ParsedQuestion(text.strip(), form, about, parts.get("other", ""))
    return ParsedQuestion(text.strip(), "beyond")


def _reworded(words: str) -> str:
    for pattern, replacement in _REWORDINGS:
        words = _tidy(re.sub(rf"\b(?:{pattern})\b", replacement, words))
    return re.sub(rf" {_DO}$", "", words)


def _tidy(words: str) -> str:
    return " ".join(words.split()).strip(" ?.!")
