"""The Python API, which the package exports at its top level.

The examples run in a folder in which `drivecap run` has made the library `data` from the built-in sample.
"""

import math
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from PIL import Image

from drivecap import maneuvers
from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.notes.concepts import remove_concept
from drivecap.library.observations import Perceiver
from drivecap.library.opening import open_existing
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.recordings import Recording, logs_table
from drivecap.library.reviews import REJECTED
from drivecap.library.schemas import CLIPS, FACTS, PERCEIVED_COLUMNS, TRACK_COLUMNS
from drivecap.library.standalone import Detection, SourceResult, detect_sources
from drivecap.library.tracks import stored_tracks
from drivecap.maneuvers.unknown_notes import UnknownNotes
from drivecap.parameters import Setup
from drivecap.reports.pages.notebook import PicturedResults
from drivecap.reports.stats.summary import Statistics, statistics
from drivecap.reports.traffic import counts
from drivecap.reports.traffic.study import each_once, study_sources
from drivecap.scene import Scene
from drivecap.searching import concepts
from drivecap.searching.filters import OF_FOOTAGE, Filters
from drivecap.searching.index.previews import Playback
from drivecap.searching.moments import Moment, events_between
from drivecap.searching.parser.parse import parse_form
from drivecap.searching.query.form import Query
from drivecap.searching.ranking.stored_vectors import crop_vectors, frame_vectors, image_model
from drivecap.searching.results import Results, Search, Sort
from drivecap.sources import find_one_scene
from drivecap.sources.decoding.images import read_photo
from drivecap.tables import joined

_LOG_FIELDS = [
    "log_id",
    "path",
    "format",
    "duration_s",
    "origin",
    "recording_id",
    "start_time",
    "clock_guess",
]

Moments = Moment | str | Sequence[Moment | str]


class OpenLibrary:
    """A library's tables and its search. Each call sees the library as it is then."""

    def __init__(self, library: Library, setup: Setup) -> None:
        self.root = library.root
        self._searcher = setup.parameters.searcher(library, setup.api_key)
        self._store = self._searcher.store

    def __repr__(self) -> str:
        return f"<library at {self.root}, with {counted(len(self._store.recordings()), 'recording')}>"

    def logs(self) -> pd.DataFrame:
        """Return a row for each log and video, with the kinds and the stretches that are unknown in it."""
        contents = self._searcher.contents()
        logs = logs_table(contents.recordings.values(), self._store.library)[_LOG_FIELDS]
        unknown = [sorted(contents.unknown_kinds(each)) for each in logs["recording_id"]]
        stretches = [contents.unknown_stretches(each) for each in logs["recording_id"]]
        return logs.assign(
            tags=pd.Series([contents.tags[each] for each in logs["recording_id"]], dtype=object),
            unknown_kinds=pd.Series(unknown, dtype=object),
            unknown_stretches=pd.Series(stretches, dtype=object),
        )

    def tracks(self, *log_ids: str) -> pd.DataFrame:
        """Return a row for each road user and tenth of a second, in the named logs or in all.

        Rows whose `evidence` is `video` were read from the footage, and their meters are estimates.

        >>> tracks = drivecap.open_library("data").tracks("synthetic-0-0000")
        >>> {"ego", "actor"} <= set(tracks["track_id"])
        True
        """
        by_name = {recording.log_id: recording for recording in self._store.recordings().values()}
        if strangers := [log_id for log_id in log_ids if log_id not in by_name]:
            raise InputError(f"The library holds no source named '{strangers[0]}'.")
        cache = Cache(self._store.library)
        schema = {"log_id": "str", **TRACK_COLUMNS, **PERCEIVED_COLUMNS, "evidence": "str"}
        parts = (
            read(by_name[name], cache).assign(log_id=name, recording_id=by_name[name].id, evidence=evidence)
            for name in log_ids or by_name
            for read, evidence in ((stored_tracks, "tracks"), (perceived_tracks, "video"))
        )
        return joined((part.reindex(columns=list(schema)) for part in parts), schema)

    def events(self, rejected: bool = False) -> pd.DataFrame:
        """Return the detected events and those that people added, each with its `verdict`.

        Events that someone rejected are left out, unless `rejected` is true.
        """
        contents = self._searcher.contents()
        return (contents.events if rejected else contents.standing_events).reset_index(drop=True)

    def kinds(self) -> list[str]:
        """Return the kinds of event that can be searched for, users' own included."""
        return list(self._searcher.contents().kinds)

    def source(self, name: str) -> dict[str, Any]:
        """Return one source's `events` in order of time, less rejected ones, and what is unknown in it."""
        contents, recording = self._searcher.contents(), self._recording(name)
        events = events_between(contents, recording.id, -math.inf, math.inf)
        return {
            "source": recording.log_id,
            "duration_s": recording.duration_s,
            "start_time": recording.start_time or None,
            "clock_guess": recording.clock_guess or None,
            "tags": contents.tags[recording.id],
            "unknown_kinds": dict(contents.unknown_kinds(recording.id)),
            "unknown_stretches": contents.unknown_stretches(recording.id),
            "events": [event for event in events if event.verdict != REJECTED],
        }

    def frame(
        self, source: str, time_s: float, camera: str | None = None, longest_side_px: int = 768
    ) -> Image.Image:
        """Return the frame nearest to a time. Its `info` has the `camera`, and whether it is `drawn`.

        A log without pictures is drawn from its tracks.
        """
        recording = self._recording(source)
        if not 0 <= time_s <= round(recording.duration_s + 0.005, 2):  # The times of moments are rounded.
            raise InputError(f"{source} lasts {recording.duration_s:.2f} s, so it has no time {time_s:g} s.")
        playback = Playback(self._store, recording, camera)
        picture = playback.frame_at(time_s, longest_side_px).copy()
        picture.info.update(camera=playback.camera, drawn=not recording.scene().footage)
        return picture

    def statistics(self, by: str | None = None, **filters: Any) -> Statistics:
        """Return the figures of `drivecap stats`, compared `by` folder, source or a tag.

        The filters are those of `search` that choose sources, times and places.
        """
        if others := sorted(filters.keys() - {*OF_FOOTAGE}):
            raise InputError(f"Statistics can be limited by {', '.join(OF_FOOTAGE)}, not by {others[0]}.")
        return statistics(self._searcher.facts(), _filters(filters), None, by)

    def clips(self) -> pd.DataFrame:
        """Return the clips. Their `frames` are paths under `root`."""
        return self._store.rows(CLIPS)

    def facts(self) -> pd.DataFrame:
        """Return a row for each event that each clip was captioned with."""
        return self._store.rows(FACTS)

    def captions(self) -> pd.DataFrame:
        """Return each variant's caption of each clip, less those that tell of a rejected event."""
        return self._searcher.contents().captions().reset_index(drop=True)

    def labels(self) -> pd.DataFrame:
        """Return people's labels. `placed` is false for one that no recording of the library fits now."""
        return self._searcher.contents().notes.labels.copy()

    def saved_moments(self) -> pd.DataFrame:
        """Return the stretches of every collection, with `placed` as for labels."""
        return self._searcher.contents().notes.saved.copy()

    def vectors(
        self, *log_ids: str, of: Literal["frames", "crops"] = "frames", encoder: str | None = None
    ) -> pd.DataFrame:
        """Return the unit vectors of the indexed frames, or of road users' best views, in some logs or all.

        `numpy.stack(rows["vector"])` makes a matrix of them.
        """
        if not (read := {"frames": frame_vectors, "crops": crop_vectors}.get(of)):
            raise InputError(f"There are vectors of frames and of crops, and not of '{of}'.")
        recordings = {*map(self._recording, log_ids)} or self._store.recordings().values()
        index = self._searcher.pictures
        return read(index, image_model(index, encoder), sorted(recordings, key=lambda each: each.log_id))

    def concepts(self) -> pd.DataFrame:
        """Return each concept's name and words, with its numbers of right, wrong and unplaced marks."""
        return concepts.concepts(self._searcher.contents())

    def save_concept(
        self,
        name: str,
        text: str | Query | Mapping[str, Any] = "",
        *,
        like: Moments = (),
        unlike: Moments = (),
    ) -> None:
        """Keep words and marked moments for `search(concept=name)`. A concept of that name gains them."""
        words, typed = _words_or_form(text)
        marks = concepts.marks(self._store, like, unlike)
        concepts.save_concept(self._store, name, Search(words, like=marks, query=typed))

    def remove_concept(self, name: str) -> None:
        """Delete a concept with its marks."""
        remove_concept(self._store, name)

    def search(
        self,
        text: str | Query | Mapping[str, Any] = "",
        k: int | None = 10,
        *,
        similar: bool = False,
        sort: Sort | None = None,
        images: Sequence[str | Path] = (),
        like: Moments = (),
        unlike: Moments = (),
        concept: str | None = None,
        encoder: str | None = None,
        **filters: Any,
    ) -> Results:
        """Return the `k` best moments that match the words or typed query, or with None all of them.

        The list also has the `reading`, the `total` and the `unjudged` sources. What was not understood or
        could not be judged gives a warning. `sort="risk"` puts the riskiest first, of all events if no words
        are given, `sort="time"` the earliest and `sort="unusual"` the rarest. A notebook shows the pictures.

        `like` and `unlike` mark moments as right and wrong. Each is a result, or text such as "a.mp4@3-5".
        `concept` adds the marks that were saved under that name, and its words unless others are given.

        The filters are `sources`, `kinds` and `categories` (each a name or a list), `side`, `from_s`, `to_s`,
        `min_distance_m`, `max_distance_m`, `min_speed_mps` and `max_speed_mps`; `tags` (a dict), `since`,
        `until`, `weekdays`, `hours` and `timezone`; and `near`, `within_m` and `box`. The encoder stays
        loaded between searches.
        """
        pictures = [read_photo(Path(path), str(path)) for path in images]
        words, typed = _words_or_form(text)
        marks = concepts.marks(self._store, like, unlike)
        search = Search(words, pictures, marks, _filters(filters), encoder, typed, similar, sort, concept)
        results = self._searcher.search(search, k)
        for caveat in results.caveats():
            warnings.warn(caveat, stacklevel=2)
        return PicturedResults(results, self._store.library)

    def _recording(self, name: str) -> Recording:
        for recording in self._store.recordings().values():
            if name in (recording.log_id, recording.id):
                return recording
        raise InputError(f"The library holds no source named '{name}'.")


def _words_or_form(text: str | Query | Mapping[str, Any]) -> tuple[str, Query | None]:
    return (text, None) if isinstance(text, str) else ("", parse_form(text).query)


def _filters(values: dict[str, Any]) -> Filters:
    lists = {
        name: [values[name]]
        for name in ("sources", "kinds", "categories")
        if isinstance(values.get(name), str)
    }
    return Filters.parse(values | lists)


def open_library(path: str | Path | None = None) -> OpenLibrary:
    """Open the library at `path`, or the one that commands use by default.

    >>> library = drivecap.open_library("data")
    >>> events = library.events()
    >>> events.loc[events["log_id"] == "synthetic-0-0000", ["kind", "side", "category"]]
         kind  side category
    0  cut_in  left      BUS
    """
    setup = Setup.load(None, {}, None if path is None else Path(path))
    return OpenLibrary(open_existing(setup.library), setup)


def read(path: str | Path, params: Mapping[str, Any] | None = None) -> Scene:
    """Read the one log or video at `path` into a Scene: its poses, tracks, lanes and cameras.

    `params` choose among the topics of a bag, as in `{"ros.ego_topic": "/odom"}`.

    >>> scene = drivecap.read("data/01_raw/sample/train/synthetic-0-0000")
    >>> scene.duration_s, list(scene.footage)
    (10.0, ['ring_front_center'])
    """
    return find_one_scene(Path(path), Setup.load(None, params or {}, None).parameters.ros)


def detect(
    source: str | Path | Scene, params: Mapping[str, Any] | None = None, env: str | None = None
) -> pd.DataFrame:
    """Return the events of a Scene, or of every log at or under a path, as `drivecap detect` finds them.

    `params` and `env` are that command's --params and --env. A log that cannot be read, and a kind that a log
    cannot show, each give a warning. If no log can be read, it raises an InputError.

    >>> drivecap.detect("data/01_raw/sample/train/synthetic-0-0000")["kind"].tolist()
    ['cut_in']
    >>> len(drivecap.detect("data/01_raw/sample/train/synthetic-0-0000", {"detection.range_m": 5}))
    0
    """
    parameters = Setup.load(env, params or {}, None).parameters
    settings = parameters.detection
    if isinstance(source, Scene):
        scene = Perceiver(parameters.perception).perceived(source)
        detections = [Detection(source.log_id, source.log_id, maneuvers.examine(scene, settings))]
    else:
        detections = list(detect_sources(source, settings, parameters.perception, ros=parameters.ros))
    skipped = _skipped(detections)
    notes = UnknownNotes()
    for detection in detections:
        if detection.value:
            notes.add(detection.log_id, detection.value)
    for message in (*skipped, *notes.sentences()):
        warnings.warn(message, stacklevel=2)
    return joined((each.value.events for each in detections if each.value), maneuvers.EVENT_COLUMNS)


def traffic(
    path: str | Path,
    every_s: float = counts.QUARTER_HOUR_S,
    params: Mapping[str, Any] | None = None,
    env: str | None = None,
) -> pd.DataFrame:
    """Return the counts of `drivecap traffic` for the fixed cameras' videos at or under a path.

    What that command says beside the counts, and each source that it skips, gives a warning. If no source
    can be used, it raises an InputError. For example, `drivecap.traffic("junction/", every_s=300)`.
    """
    counts.check_interval(every_s)
    parameters = Setup.load(env, params or {}, None).parameters
    results = list(study_sources(path, parameters.detection, parameters.perception, parameters.ros))
    studies = list(each_once((str(each.log_id), each.value) for each in results if each.value))
    caveats = [f"{study.series.name}: {caveat}" for study in studies for caveat in counts.caveats(study)]
    for message in (*_skipped(results), *caveats):
        warnings.warn(message, stacklevel=2)
    return joined((counts.count_table(study, every_s) for study in studies), counts.TRAFFIC_COLUMNS)


def _skipped(results: Sequence[SourceResult[Any]]) -> list[str]:
    """Return a sentence for each source that failed, or raise an InputError if all did."""
    failures = [f"{each.location}: {each.error.rstrip('.')}." for each in results if each.error]
    if len(failures) == len(results):
        raise InputError(f"No log or video could be used. {failures[0]}")
    return [f"Skipped {failure}" for failure in failures]


def search(
    text: str | Query | Mapping[str, Any] = "",
    k: int | None = 10,
    *,
    library: str | Path | None = None,
    **options: Any,
) -> Results:
    """Search a library once, with the options of `OpenLibrary.search`. For several searches, open it instead.

    >>> (best,) = drivecap.search("a bus cuts in from the left", 1, library="data")
    >>> best.source, best.events[0].kind
    ('synthetic-0-0000', 'cut_in')
    """
    return open_library(library).search(text, k, **options)
