"""Sentences about what the detector could not tell."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from drivecap.counting import counted
from drivecap.maneuvers.findings import Findings
from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.rules import KINDS

HOW_TO_STATE_A_START = "a file NAME.start.yml beside a video can state its start"


class UnknownNotes:
    """What the detector could not tell in many logs, gathered so that each cause is said once."""

    def __init__(self) -> None:
        self._log_ids: dict[str, list[str | None]] = defaultdict(list)
        self._stretches: dict[str, list[tuple[str | None, float, float]]] = defaultdict(list)

    def add(self, log_id: str | None, findings: Findings) -> None:
        """Note the unknown kinds and stretches of one source."""
        for reason in dict.fromkeys(findings.unknown_kinds.values()):
            kinds = [kind for kind, why in findings.unknown_kinds.items() if why == reason]
            self._log_ids[_clause(reason, kinds)].append(log_id)
        for guess in filter(None, findings.events["clock_guess"].unique()):
            self._log_ids[f"clock_time is a guess from the {guess}; {HOW_TO_STATE_A_START}"].append(log_id)
        for stretch in findings.unknown_stretches:
            place = log_id, stretch.start_s, stretch.end_s
            self._stretches[_clause(stretch.reason, stretch.kinds)].append(place)

    def sentences(self) -> Iterator[str]:
        """Yield a sentence for each reason and set of kinds, which names the first log that it holds for."""
        for clause, (first, *others) in self._log_ids.items():
            yield f"In {first}{f' and {len(others)} more' if others else ''}, {clause}."
        for clause, ((log_id, start_s, end_s), *rest) in self._stretches.items():
            more = ""
            if rest:
                seconds = sum(end - start for _, start, end in rest)
                more = f", and for {seconds:,.0f} s in {counted(len(rest), 'more part')} of the logs"
            yield f"In {log_id} from {start_s:.1f} to {end_s:.1f} s{more}, {clause}."


def _clause(reason: str, kinds: Collection[str]) -> str:
    if set(kinds) >= set(KINDS) - ({"incident"} if reason == FIXED_CAMERA else set()):
        users = ", ".join(kind for kind in kinds if kind not in KINDS)
        every = "all kinds of a drive" if reason == FIXED_CAMERA else "all kinds"
        kinds = [f"{every}, including {users}" if users else every]
    return f"{reason}, so these are unknown: {', '.join(kinds)}"
