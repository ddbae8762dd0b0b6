"""Moments: the signals' hits fused, with what the library knows of each stretch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from pydantic import BaseModel

from drivecap.index.catalog import Database
from drivecap.index.sources import indexed_sources
from drivecap.index.views import REGIONS, Box
from drivecap.query.event_signal import sentence
from drivecap.query.hits import EVENT, PICTURE, Hit


class KnownEvent(BaseModel):
    kind: str
    side: str
    track_id: str
    category: str
    time_s: float
    start_s: float
    end_s: float
    distance_m: float | None
    ego_speed_mps: float | None
    min_ttc_s: float | None
    visible: bool | None
    sentence: str
    detected: bool  # false for one that a person added
    verdict: str  # accepted, rejected or empty
    label_id: int | None


class Moment(BaseModel):
    source: str
    start_s: float
    end_s: float
    score: float
    caption: str
    events: list[KnownEvent]
    why: list[str]
    time_s: float
    box: Box | None  # the part of the picture that matched
    origin: str
    path: str
    source_id: str
    saved_id: int | None = None  # in a collection


@dataclass
class Stretch:
    source_id: str
    start_s: float
    end_s: float
    time_s: float
    hits: dict[str, Hit] = field(default_factory=dict)  # the strongest of each signal
    saved_id: int | None = None

    @property
    def score(self) -> float:
        return sum(hit.strength for hit in self.hits.values())

    def overlaps(self, hit: Hit) -> bool:
        return hit.start_s < self.end_s and self.start_s < hit.end_s

    def take(self, hit: Hit) -> None:
        if hit.signal not in self.hits or hit.strength > self.hits[hit.signal].strength:
            self.hits[hit.signal] = hit


def fuse(founding: Iterable[Hit], supporting: Iterable[Hit] = ()) -> list[Stretch]:
    """A hit joins the stretches that it overlaps. A founding one that overlaps none starts its own."""
    stretches: dict[str, list[Stretch]] = defaultdict(list)
    for founds, hits in ((True, founding), (False, supporting)):
        for hit in hits:
            met = [stretch for stretch in stretches[hit.source_id] if stretch.overlaps(hit)]
            if founds and not met:
                met = [Stretch(hit.source_id, hit.start_s, hit.end_s, hit.time_s)]
                stretches[hit.source_id] += met
            for stretch in met:
                # A second event beside the first must not be cut off.
                if founds and len(met) == 1 and set(stretch.hits) == {hit.signal} == {EVENT}:
                    stretch.start_s, stretch.end_s = (
                        min(stretch.start_s, hit.start_s),
                        max(stretch.end_s, hit.end_s),
                    )
                stretch.take(hit)
    return [stretch for own in stretches.values() for stretch in own]


def events_between(sql: Connection, source_id: str, start_s: float, end_s: float) -> list[KnownEvent]:
    """Rejected ones too."""
    query = "SELECT * FROM reviewed_events WHERE source_id = ? AND time_s BETWEEN ? AND ? ORDER BY time_s"
    return [
        KnownEvent(**row, sentence=sentence(row)) for row in sql.execute(query, [source_id, start_s, end_s])
    ]


def described(database: Database, stretches: Sequence[Stretch]) -> list[Moment]:
    """Those whose source has left the index are dropped."""
    known, moments = indexed_sources(database, {stretch.source_id for stretch in stretches}), []
    with database() as sql:
        for stretch in (stretch for stretch in stretches if stretch.source_id in known):
            held, picture = known[stretch.source_id], stretch.hits.get(PICTURE)
            start_s, end_s = (
                round(max(0.0, stretch.start_s), 2),
                round(min(held.duration_s, stretch.end_s), 2),
            )
            if start_s >= end_s:
                continue
            in_stretch = events_between(sql, held.id, start_s, end_s)
            events = [event for event in in_stretch if event.verdict != "rejected"]
            # A caption would still tell of a rejected event.
            caption = _caption(sql, held.id, stretch.time_s) if len(events) == len(in_stretch) else ""
            moments.append(
                Moment(
                    source=held.name,
                    start_s=start_s,
                    end_s=end_s,
                    score=round(stretch.score, 4),
                    caption=caption or " ".join(event.sentence for event in events),
                    events=events,
                    why=[hit.reason for hit in stretch.hits.values() if hit.reason],
                    time_s=round(min(max(stretch.time_s, start_s), end_s), 2),
                    box=REGIONS[picture.region]
                    if picture and picture.region and picture.time_s == stretch.time_s
                    else None,
                    origin=held.origin,
                    path=str(held.source.path),
                    source_id=held.id,
                    saved_id=stretch.saved_id,
                )
            )
    return moments


def collection(database: Database, name: str) -> list[Moment]:
    with database() as sql:
        query = (
            "SELECT min(s.id), start_s, end_s, m.id FROM saved_moments m JOIN sources s USING (footage) "
            "WHERE collection = ? GROUP BY m.id ORDER BY m.id"
        )
        rows = sql.execute(query, [name]).fetchall()
    return described(database, [Stretch(s, a, b, (a + b) / 2, saved_id=saved) for s, a, b, saved in rows])


def _caption(sql: Connection, source_id: str, time_s: float) -> str:
    row = sql.execute(
        "SELECT text FROM captions WHERE source_id = :id AND :t BETWEEN start_s AND end_s "
        "ORDER BY abs(start_s + end_s - 2 * :t) LIMIT 1",
        {"id": source_id, "t": time_s},
    ).fetchone()
    return row[0] if row else ""
