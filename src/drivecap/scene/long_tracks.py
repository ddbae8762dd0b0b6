"""The tracks of a log of any length, in memory that does not grow with the samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.scene.sample_store import SampleStore
from drivecap.scene.tracks import BYTES_PER_TRACK, MAX_GAP_S, STEP_S, Tracks

SAMPLE = np.dtype([("time_s", "f8"), ("center_m", "f8", 3), ("heading_rad", "f8"), ("track", "i4")])
# Both count tracks times ticks. Above the first, a log's tracks stay on disk until a window is asked for.
_MOST_CELLS_KEPT_IN_MEMORY = 1_000_000
# Above the second, asking for all of them at once is refused.
_MOST_CELLS_AT_ONCE = 10_000_000
_TICKS_PER_PIECE = 300


def numbered(names: np.ndarray | pd.Series, numbers: dict[str, int]) -> np.ndarray:
    """Return each name's number in `numbers`, to which new names are added."""
    codes, distinct = pd.factorize(names)
    return np.array([numbers.setdefault(name, len(numbers)) for name in distinct.tolist()], int)[codes]


class TrackSamples:
    """A reader's samples of road users, in batches of any size and order, from which `Tracks` are made.

    Every reader uses this, whatever the length of its logs. Many samples go to a temporary file.

    >>> from drivecap.scene.tracks import clock
    >>> samples = TrackSamples()
    >>> for time_s in (1.0, 0.0):  # one batch for each message, or for each part of a table
    ...     samples.add(
    ...         track=samples.numbers(["van", "car"]),
    ...         time_s=np.full(2, time_s),
    ...         center_m=np.array([[10 * time_s, 3.5, 1.0], [10 * time_s, 0.0, 0.8]]),
    ...         heading_rad=np.zeros(2),
    ...     )
    >>> samples.ids.tolist()
    ['van', 'car']
    >>> tracks = samples.to_tracks(
    ...     clock(1.0),
    ...     ids=samples.ids,
    ...     categories=np.array(["BOX_TRUCK", "REGULAR_VEHICLE"], dtype=object),
    ...     size_m=np.array([[6.0, 2.2, 2.0], [4.5, 1.9, 1.6]]),
    ... )
    >>> tracks.ids.tolist(), tracks.center_m[0, 5].tolist()
    (['car', 'van'], [5.0, 0.0, 0.8])
    """

    def __init__(self) -> None:
        self._store = SampleStore(SAMPLE, key=itemgetter("time_s"))
        self._numbers: dict[str, int] = {}
        self._first_s = np.zeros(0)
        self._last_s = np.zeros(0)

    @property
    def ids(self) -> np.ndarray:
        """The ids that `numbers` has met, in the order of their numbers."""
        return np.array(list(self._numbers), dtype=object)

    def numbers(self, ids: Sequence[str] | np.ndarray) -> np.ndarray:
        """Return a number for each id, which stays the same in later batches. New ids count up from 0.

        A reader that numbers its tracks itself need not call this.
        """
        return numbered(np.asarray(ids, dtype=object), self._numbers)

    def add(
        self, *, track: np.ndarray, time_s: np.ndarray, center_m: np.ndarray, heading_rad: np.ndarray
    ) -> None:
        """Add N samples in the city frame, on the scene's clock. Those with a NaN or infinity are dropped.

        `track` (N,) holds numbers from 0, which index the arrays that `to_tracks` is given.
        """
        samples = np.empty(len(track), SAMPLE)
        samples["track"] = track
        samples["time_s"] = time_s
        samples["center_m"] = np.reshape(center_m, (-1, 3))
        samples["heading_rad"] = heading_rad
        samples = samples[np.isfinite(samples["center_m"].sum(axis=1) + time_s + heading_rad)]
        if not len(samples):
            return
        if (missing := int(samples["track"].max()) + 1 - len(self._first_s)) > 0:
            room = (0, max(missing, len(self._first_s)))
            self._first_s = np.pad(self._first_s, room, constant_values=np.inf)
            self._last_s = np.pad(self._last_s, room, constant_values=-np.inf)
        np.minimum.at(self._first_s, samples["track"], samples["time_s"])
        np.maximum.at(self._last_s, samples["track"], samples["time_s"])
        self._store.add(samples)

    def to_tracks(
        self,
        ticks_s: np.ndarray,
        *,
        ids: np.ndarray,
        categories: np.ndarray,
        size_m: np.ndarray,
        max_gap_s: float = MAX_GAP_S,
    ) -> Tracks:
        """Return the tracks at these ticks, with gaps up to `max_gap_s` bridged.

        `ids` (K,), `categories` (K,) and `size_m` (K, 3) describe the tracks by their numbers. A track with
        no sample is left out. For a long log the result is a `LongTracks`, which is read by the window.
        """
        numbers = np.flatnonzero(np.isfinite(self._first_s))
        numbers = numbers[np.argsort(ids[numbers])]
        samples = _Samples(self._store, self._first_s, self._last_s, max_gap_s)
        described = (ids[numbers], categories[numbers], np.reshape(size_m, (-1, 3))[numbers])
        tracks = LongTracks(ticks_s, *described, numbers, samples)
        if len(numbers) * len(ticks_s) <= _MOST_CELLS_KEPT_IN_MEMORY:
            return tracks.in_memory
        self._store.flush()
        return tracks


@dataclass(frozen=True)
class _Samples:
    """A log's samples, with the first and last time of each track by its number."""

    store: SampleStore
    first_s: np.ndarray
    last_s: np.ndarray
    max_gap_s: float
    added: Tracks | None = None  # tracks that are in memory; their number is -1


class LongTracks(Tracks):
    """Tracks that are too many to hold at every tick. Read them with `window` or `pieces`.

    `time_s`, `ids`, `categories`, `size_m` and `select` cost little. The arrays over tracks and ticks are
    built when they are first asked for, and are refused if they would be very large.
    """

    def __init__(
        self,
        time_s: np.ndarray,
        ids: np.ndarray,
        categories: np.ndarray,
        size_m: np.ndarray,
        numbers: np.ndarray,
        samples: _Samples,
    ) -> None:
        vars(self).update(time_s=time_s, ids=ids, categories=categories, size_m=size_m)
        self._numbers = numbers
        self._samples = samples

    def __repr__(self) -> str:
        return f"LongTracks({len(self):,} tracks, {len(self.time_s):,} ticks)"

    @property
    def center_m(self) -> np.ndarray:
        """The (K, T, 3) centers over the whole log."""
        return self.in_memory.center_m

    @property
    def heading_rad(self) -> np.ndarray:
        """The (K, T) headings over the whole log."""
        return self.in_memory.heading_rad

    @property
    def valid(self) -> np.ndarray:
        """Whether each track is known at each tick of the whole log, as (K, T)."""
        return self.in_memory.valid

    @cached_property
    def in_memory(self) -> Tracks:
        """Every track at every tick, unless that would take too much memory."""
        return self._resampled(np.arange(len(self.time_s)), np.arange(len(self)), [(-np.inf, np.inf)])

    @property
    def memory_bytes(self) -> int:
        """The approximate memory that the tracks take, without their samples, which are on disk."""
        return len(self) * BYTES_PER_TRACK

    def spans_s(self) -> list[tuple[float, float]]:
        """Return the first and last time of short windows that hold each tick once."""
        parts = np.split(self.time_s, range(_TICKS_PER_PIECE, len(self.time_s), _TICKS_PER_PIECE))
        return [(float(part[0]), float(part[-1])) for part in parts]

    def select(self, rows: np.ndarray | list[int]) -> Tracks:
        """Return the tracks that a list of rows or a mask picks, without reading them."""
        per_track = (self.ids, self.categories, self.size_m, self._numbers)
        ids, categories, size_m, numbers = (values[rows] for values in per_track)
        return LongTracks(self.time_s, ids, categories, size_m, numbers, self._samples)

    def together_with(self, other: Tracks) -> Tracks:
        """Return these tracks and a few others on the same clock, sorted by id."""
        earlier = self._samples.added
        added = earlier.together_with(other.in_memory) if earlier else other.in_memory
        both = LongTracks(
            self.time_s,
            np.concatenate([self.ids, other.ids]),
            np.concatenate([self.categories, other.categories]),
            np.concatenate([self.size_m, other.size_m]),
            np.concatenate([self._numbers, np.full(len(other), -1)]),
            replace(self._samples, added=added),
        )
        return both.select(np.argsort(both.ids))

    def present(self, start_s: float, end_s: float) -> np.ndarray:
        """Return (K,) which tracks may be known from `start_s` to `end_s`, by their first and last time."""
        samples = self._samples
        present = (samples.first_s <= end_s + STEP_S) & (samples.last_s >= start_s - STEP_S)
        return np.append(present, True)[self._numbers]

    def at_ticks(self, ticks: np.ndarray, keep_unknown: bool = False) -> Tracks:
        """Read the ticks with these rising indices, and the tracks that are known at any of them."""
        if keep_unknown:
            return self.in_memory.at_ticks(ticks, keep_unknown)
        ticks_s = self.time_s[ticks]
        reach_s = self._samples.max_gap_s + STEP_S
        parts = np.split(ticks_s, np.flatnonzero(np.diff(ticks_s) > 2 * reach_s) + 1)
        spans_s = [(part[0] - reach_s, part[-1] + reach_s) for part in parts]
        tracks = self._resampled(ticks, np.flatnonzero(self.present(ticks_s[0], ticks_s[-1])), spans_s)
        known = np.asarray(tracks.valid.any(axis=1))
        return tracks if known.all() else tracks.select(known)

    def _resampled(self, ticks: np.ndarray, rows: np.ndarray, spans_s: list[tuple[float, float]]) -> Tracks:
        """Return, at these ticks, those of the rows that have a sample in one of the spans of time."""
        samples = self._samples
        if len(rows) * len(ticks) > _MOST_CELLS_AT_ONCE:
            start_s, end_s = self.time_s[ticks[[0, -1]]]
            raise InputError(
                f"it has {len(rows):,} tracks from {start_s:,.0f} to {end_s:,.0f} s, and "
                f"{_MOST_CELLS_AT_ONCE // len(ticks):,} are the most that can be held for so long at once; "
                "drop short or distant tracks, or in Python take a shorter scene.window(start_s, end_s)"
            )
        stored = rows[self._numbers[rows] >= 0]
        row_of = np.full(len(samples.first_s), -1)
        row_of[self._numbers[stored]] = stored
        first_s = samples.first_s[self._numbers[stored]].min(initial=np.inf)
        last_s = samples.last_s[self._numbers[stored]].max(initial=-np.inf)
        batches = [
            batch[row_of[batch["track"]] >= 0]
            for from_s, to_s in spans_s
            for batch in samples.store.between(max(from_s, first_s), min(to_s, last_s))
        ]
        found = np.concatenate([np.zeros(0, SAMPLE), *batches])
        used, track = np.unique(row_of[found["track"]], return_inverse=True)
        tracks = Tracks.from_samples(
            self.time_s[ticks],
            ids=self.ids[used],
            categories=self.categories[used],
            size_m=self.size_m[used],
            track=track,
            time_s=found["time_s"],
            center_m=found["center_m"],
            heading_rad=found["heading_rad"],
            max_gap_s=samples.max_gap_s,
        )
        if samples.added is None:
            return tracks
        added = samples.added.select(np.isin(samples.added.ids, self.ids[self._numbers < 0]))
        return tracks.together_with(added.at_ticks(ticks, keep_unknown=True))
