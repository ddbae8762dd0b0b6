"""Answers about all of a stretch: what happens, and what there is most of."""

from collections import Counter

import numpy as np

from drivecap.maneuvers.kinds import FIXED_CAMERA
from drivecap.maneuvers.language.sentences import listed, noun, plural
from drivecap.maneuvers.states.columns import TICK_S
from drivecap.scene import EGO
from drivecap.scene.tracks import ROAD_USERS
from drivecap.searching.asking.answer import Answer, cannot_tell
from drivecap.searching.asking.evidence import Evidence, QueryMatches
from drivecap.searching.asking.fact_answers import count_of
from drivecap.searching.candidates import Candidate

_MOST_EVENTS_TOLD = 20
_AROUND_EVENT_S = 1.5
# Traffic is compared in windows of this share of the stretch, and at least this long.
_WINDOW_SHARE = 0.05
_SHORTEST_WINDOW_S = 1.5
# Tracking's counts are too rough to tell apart two that differ by less than this share.
_ROUGH_SHARE = 0.2


def what_happens(evidence: Evidence) -> Answer:
    """Tell any incident, then the other events in order, and who is there."""
    events = sorted(evidence.events, key=lambda event: event["kind"] != "incident")
    sentences = evidence.timed_sentences(events[:_MOST_EVENTS_TOLD]) or ["No event was found."]
    if len(events) > _MOST_EVENTS_TOLD:
        sentences.append(f"That is the first {_MOST_EVENTS_TOLD} of {len(events):,} events.")
    if census := road_users_told(evidence):
        sentences.append(census)
    if (unknown := evidence.unknown_kinds) and evidence.lacks.get("ego") != FIXED_CAMERA:
        names = listed([kind.replace("_", " ") for kind in unknown])
        sentences.append(f"These cannot be told, or not throughout: {names}.")
    candidates = [
        Candidate(
            each["recording_id"],
            each["start_s"] - _AROUND_EVENT_S,
            each["end_s"] + _AROUND_EVENT_S,
            each["time_s"],
            events=[each],
            track_ids=[each["track_id"]],
        )
        for each in events
    ]
    return Answer([" ".join(sentences)], len(events), moments=evidence.moments(candidates))


def road_users_told(evidence: Evidence) -> str:
    """Return a sentence that counts the stretch's road users, if it has any."""
    users = (user for user in evidence.known.road_users or () if user.category in ROAD_USERS)
    counts = Counter(noun(user.category) for user in users).most_common()
    told = _tally(counts)
    return f"The tracks hold {'about ' if evidence.is_estimate else ''}{told}." if counts else ""


def busiest(evidence: Evidence, found: QueryMatches, is_reversed: bool) -> Answer:
    """Tell when most of the found road users are there at once, or with `is_reversed` fewest."""
    ticks = evidence.states.filter("others_known")["tick"].unique().sort().to_numpy()
    if not len(ticks):
        return cannot_tell(found.doubt or "its road users are not known")
    times_s = ticks * TICK_S
    first_s, last_s = (np.sort(found.rows[name].to_numpy()) for name in ("first_s", "last_s"))
    counts = np.searchsorted(first_s, times_s, "right") - np.searchsorted(last_s, times_s)
    width = min(len(ticks), round(max(_WINDOW_SHARE * np.ptp(times_s), _SHORTEST_WINDOW_S) / TICK_S))
    means = np.convolve(counts, np.ones(width) / width, "valid")
    if np.ptp(means) < 1:
        return Answer([f"It is much the same throughout, with about {means.mean():.0f} at a time."])
    best = int(means.argmin() if is_reversed else means.argmax())
    start_s, end_s = times_s[best], times_s[best + width - 1]
    time_s = round(float(start_s + end_s) / 2, 1)
    words = (
        f"At about {time_s:.0f} s, with {means[best]:.0f} at a time, against {counts.mean():.0f} on average."
    )
    candidate = Candidate(evidence.subject.recording.id, start_s, end_s + TICK_S, time_s)
    return Answer([words], time_s, moments=evidence.moments([candidate]))


def most_common(evidence: Evidence, found: QueryMatches) -> Answer:
    """Tell which kind most of the found road users are."""
    others = [each for each in found.track_ids if each != EGO]
    counts = Counter(map(noun, evidence.categories(others))).most_common()
    if not counts:
        return cannot_tell(found.doubt) if found.doubt else Answer(["There are none."])
    told = _tally(counts)
    if len(counts) > 1 and _are_alike(evidence, counts[0][1], counts[1][1]):
        return cannot_tell(f"there are {'about ' if evidence.is_estimate else ''}{told}")
    name = plural(counts[0][0])
    return Answer(
        [f"{name.capitalize()}. The tracks hold {told}."], name, moments=evidence.moments(found.candidates)
    )


def more(evidence: Evidence, found: QueryMatches, other: QueryMatches) -> Answer:
    """Tell whether the first query finds more than the other."""
    if doubt := found.doubt or other.doubt:
        return cannot_tell(doubt)
    first, second = count_of(found), count_of(other)
    told = f"{'About ' if evidence.is_estimate else ''}{first} against {second}."
    if first != second and _are_alike(evidence, first, second):
        return cannot_tell(told.lower())
    moments = evidence.moments(found.candidates + other.candidates)
    return Answer([f"{'Yes' if first > second else 'No'}. {told}"], first > second, moments=moments)


def _tally(counts: list[tuple[str, int]]) -> str:
    return listed([f"{count} {name if count == 1 else plural(name)}" for name, count in counts])


def _are_alike(evidence: Evidence, first: int, second: int) -> bool:
    return abs(first - second) <= _ROUGH_SHARE * max(first, second) * evidence.is_estimate
