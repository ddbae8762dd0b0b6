"""A library's events and captions as people have reviewed them. Search, the app and the API read these."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from drivecap.library.ledger import Progress
from drivecap.library.notes import Notes, read_notes
from drivecap.library.notes.markings import detected_events
from drivecap.library.reviews import REJECTED, borne_out, events_key, with_verdicts
from drivecap.library.schemas import BEST_FIRST, CAPTIONS, EVENTS, LOGS_PATH, PROGRESS_PATH
from drivecap.library.store import Store
from drivecap.library.tags import TAGS_PATH, tags_by_recording
from drivecap.library.tracks import stored_route
from drivecap.maneuvers import KINDS, ROADSIDE
from drivecap.maneuvers.findings import UnknownStretch
from drivecap.maneuvers.risk import risk_of
from drivecap.maneuvers.roadside.zones import AT_PLACES, LINE_CROSSING
from drivecap.scene.directions import Way
from drivecap.scene.world import Route, time_and_place

Record = dict[str, Any]

_NOT_DETECTED = "detection has not run on it"
# The columns of the captions table that search needs.
SEARCH_FIELDS = ("start_s", "end_s", "variant", "text", "verdict", "events_key")


def contents_of(store: Store) -> "Contents":
    """Return the library's contents as they are now. While nothing changes, it is the same object."""
    notes = read_notes(store)
    paths = [LOGS_PATH, PROGRESS_PATH, EVENTS.path, CAPTIONS.path, TAGS_PATH]
    return store.remembered("contents", paths, lambda: Contents(store, notes), also=notes)


class Contents:
    """One state of a library. Its tables are read at once, and the rest is worked out on demand."""

    def __init__(self, store: Store, notes: Notes, only: str | None = None) -> None:
        self.store = store
        self.notes = notes
        self.recordings = store.recordings()
        self.tags = tags_by_recording(store)
        self._routes: dict[str, Route | None] = {}
        self._detections = store.progress(EVENTS.name)
        self._detected = detected_events(store, only) if only else store.rows(EVENTS)
        self._captions_of = store.remembered(
            "best captions",
            [LOGS_PATH, CAPTIONS.path],
            lambda: _ByRecording(searchable_captions(store.rows(CAPTIONS, SEARCH_FIELDS))),
        )
        self._best_captions: dict[str, list[Record]] = {}

    def of(self, recording_id: str) -> "Contents":
        """Return contents with the events and notes of one recording only, which cost no more than those."""
        return Contents(self.store, self.notes.of(recording_id), recording_id)

    @cached_property
    def events(self) -> pd.DataFrame:
        """The detected events, rejected ones included, and the events that people added."""
        events = with_verdicts(self._detected, self.notes.labels[self.notes.labels["placed"]])
        # Added events have no risk yet, nor have those of release 0.2.
        if len(unrated := events[events["risk"].isna()]):
            events.loc[unrated.index, "risk"] = [risk_of(each) for each in unrated.to_dict("records")]
        # Nor have they a time and a place.
        for recording_id, rows in events[events["clock_time"].isna()].groupby("recording_id")["time_s"]:
            for name, values in self.time_and_place(str(recording_id), rows.to_numpy()).items():
                events.loc[rows.index, name] = values
        # A label has only the side of its line, which tells the direction.
        for added in events[~events["detected"] & (events["kind"] == LINE_CROSSING.name)].itertuples():
            if way := self.ways(added.recording_id).get(added.marking, {}).get(added.side):
                events.loc[added.Index, list(Way._fields)] = list(way)
        return events

    def route(self, recording_id: str) -> Route | None:
        """Return where a recording's car was, if that is known."""
        if recording_id not in self._routes:
            self._routes[recording_id] = stored_route(self.recordings[recording_id], self.store.library)
        return self._routes[recording_id]

    def time_and_place(self, recording_id: str, time_s: np.ndarray) -> dict[str, list]:
        """Return the clock and the position at some of a recording's times."""
        return time_and_place(self.recordings[recording_id].wall_clock, self.route(recording_id), time_s)

    @cached_property
    def standing_events(self) -> pd.DataFrame:
        """The events that nobody has rejected."""
        return self.events[self.events["verdict"] != REJECTED]

    @cached_property
    def wordings(self) -> dict[str, str]:
        """The wording of each kind that a user's rule declared, which may be empty."""

        def gather() -> dict[str, str]:
            declared = (progress.details.get("wordings", {}) for progress in self._detections.values())
            return {kind: wording for each in declared for kind, wording in each.items()}

        return self.store.remembered("wordings", [LOGS_PATH, PROGRESS_PATH], gather)

    @cached_property
    def kinds(self) -> list[str]:
        """The built-in kinds, and then every other that a rule, an event or a label names."""
        named = (*self.wordings, *self._detected["kind"].unique(), *self.notes.labels["kind"].unique())
        return list(dict.fromkeys([*KINDS, *ROADSIDE, *named]))

    @cached_property
    def own_kinds(self) -> dict[str, str]:
        """The wording of each kind that is the user's own, which may be empty."""
        return {kind: "" for kind in self.kinds if kind not in KINDS and kind not in ROADSIDE} | self.wordings

    def unknown_kinds(self, recording_id: str) -> dict[str, str]:
        """Return the kinds that cannot be told in a recording, each with the reason."""
        progress = self._detection(recording_id)
        return progress.unknown_kinds if progress else dict.fromkeys(KINDS, _NOT_DETECTED)

    def why_unknown(self, recording_id: str, kind: str) -> str | None:
        """Return why one kind cannot be told anywhere in a recording, or None if it can."""
        if not (progress := self._detection(recording_id)):
            return _NOT_DETECTED
        details = progress.details
        if kind in progress.unknown_kinds or kind in KINDS or kind in details.get("wordings", {}):
            return progress.unknown_kinds.get(kind)
        if kind not in ROADSIDE:
            return "its rule has not run on it" if kind in self.wordings else None
        if details.get("mount") != "fixed":
            return "it is not from a fixed camera"
        return (
            "no lines or zones are named for it" if kind in AT_PLACES and not details.get("places") else None
        )

    @cached_property
    def places(self) -> dict[str, bool]:
        """Whether each name that is given for a fixed camera is that of a zone, and not of a line."""
        return {
            name: is_zone
            for each in self._detections.values()
            for name, is_zone in each.details.get("places", ())
        }

    def ways(self, recording_id: str) -> dict[str, dict[str, Way]]:
        """Return the two ways over each of a recording's lines, by their `side`. Release 0.2 kept none."""
        lines = self.detection_details(recording_id).get("ways", {})
        return {line: {side: Way(*way) for side, way in ways.items()} for line, ways in lines.items()}

    @cached_property
    def direction_names(self) -> tuple[str, ...]:
        """The names that users have given to the ways over their lines."""
        ways = (way for each in self._detections for its in self.ways(each).values() for way in its.values())
        return tuple(sorted({way.direction_name for way in ways} - {""}))

    def detection_details(self, recording_id: str) -> dict[str, Any]:
        """Return what was kept beside a recording's events, which is nothing before detection."""
        progress = self._detection(recording_id)
        return progress.details if progress else {}

    def unknown_stretches(self, recording_id: str) -> list[UnknownStretch]:
        """Return the parts of a recording in which further kinds cannot be told."""
        progress = self._detection(recording_id)
        return progress.unknown_stretches if progress else []

    def events_between(self, recording_id: str, start_s: float, end_s: float) -> list[Record]:
        """Return the events in a stretch of one recording in order of time, rejected ones included."""
        inside = (event for event in self._events_of[recording_id] if start_s <= event["time_s"] <= end_s)
        return sorted(inside, key=lambda event: event["time_s"])

    def captions(self) -> pd.DataFrame:
        """Return every caption but those that tell of an event which has since been rejected."""
        captions = self.store.rows(CAPTIONS)
        return captions[borne_out(captions, self._detected, self.notes.labels)]

    def best_captions(self, recording_id: str) -> list[Record]:
        """Return the best caption of each of a recording's clips, of those that `captions` would give."""
        if recording_id not in self._best_captions:
            events = [each for each in self._events_of[recording_id] if each["verdict"] != REJECTED]
            detected = [each for each in events if each["detected"]]
            self._best_captions[recording_id] = [
                caption
                for caption in self._captions_of[recording_id]
                if caption["events_key"]
                in (events_key(each, caption["start_s"], caption["end_s"]) for each in (events, detected))
            ]
        return self._best_captions[recording_id]

    def _detection(self, recording_id: str) -> Progress | None:
        """Return a recording's detection, unless that was of what the recording was before a change."""
        progress = self._detections.get(recording_id)
        return progress if progress and progress.details.get("recording_id") == recording_id else None

    @cached_property
    def _events_of(self) -> "_ByRecording":
        return _ByRecording(self.events)


def searchable_captions(captions: pd.DataFrame) -> pd.DataFrame:
    """Return each clip's best caption. One that failed its check would make a search find the wrong clip."""
    passed = captions[captions["verdict"] != "failed"]
    places = passed["variant"].map({variant: place for place, variant in enumerate(BEST_FIRST)}).astype(float)
    is_unbacked = passed["verdict"] != "passed"
    ranked = passed.loc[
        (places.fillna(len(BEST_FIRST)) + is_unbacked * len(BEST_FIRST)).sort_values(kind="stable").index
    ]
    return ranked.drop_duplicates(["recording_id", "start_s", "end_s"]).sort_index()


class _ByRecording:
    """A table's rows for one recording at a time, without the cost of a pandas call for each."""

    def __init__(self, rows: pd.DataFrame) -> None:
        self._positions = rows.groupby("recording_id").indices
        self._columns = {name: rows[name].to_numpy(object) for name in rows}

    def __getitem__(self, recording_id: str) -> list[Record]:
        return [
            {name: values[position] for name, values in self._columns.items()}
            for position in self._positions.get(recording_id, ())
        ]
