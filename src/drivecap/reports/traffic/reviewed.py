"""The study of a camera in a library, from its stored tracks and with people's verdicts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from drivecap.errors import InputError
from drivecap.library.cache import Cache
from drivecap.library.cameras import stored_series
from drivecap.library.contents import Contents
from drivecap.library.joining import with_own_ids
from drivecap.library.notes import LABEL_COLUMNS
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.reviews import ADDED, REJECTED, standing
from drivecap.maneuvers import DetectionSettings
from drivecap.reports.traffic.study import Study, study_series
from drivecap.scene.perception import EDGES
from drivecap.tables import content_key, joined

_BOX_COLUMNS = {"track_id": "str"} | dict.fromkeys(("time_s", *EDGES), "float64")


def reviewed_study(contents: Contents, recording: Recording, settings: DetectionSettings) -> Study:
    """Return the study of a recording's camera. No model runs, and the latest study is kept in memory."""
    recording.readable_source()
    if not (found := stored_series(recording, contents.store)):
        raise InputError(f"{recording.log_id} has no tracked footage, which a traffic study needs.")
    series, recordings = found
    parts = [
        part
        for each, (_, start_s) in zip(recordings, series.parts(), strict=True)
        for part in _corrections(contents, each, start_s)
    ]
    labels = joined((labels for labels, _ in parts), LABEL_COLUMNS)
    boxes = joined((boxes for _, boxes in parts), _BOX_COLUMNS)

    def studied() -> Study:
        try:
            study = study_series(
                series, settings, review=partial(_standing, labels, boxes) if parts else None
            )
        except InputError as error:
            raise InputError(f"{series.name} cannot be studied: {error.message.rstrip('.')}.") from error
        return replace(study, corrections=len(labels))

    inputs = [(file.source, file.observed.key()) for file in series.files], content_key(labels), settings
    return contents.store.remembered("traffic study", [], studied, also=inputs)


def _corrections(
    contents: Contents, recording: Recording, start_s: float
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield labels for a file's rejected and added events, if it has any, and the boxes of their actors."""
    if contents.notes.of(recording.id).labels.empty:
        return
    events = contents.of(recording.id).events
    is_at_line = (events["kind"] == "line_crossing") & (events["marking"] != "")
    is_corrected = (events["verdict"] == REJECTED) | ~events["detected"]
    events = events[(is_at_line | events["kind"].isin(["queue", "incident"])) & is_corrected]
    if events.empty:
        return
    boxes = perceived_tracks(recording, Cache(contents.store.library))
    boxes = boxes.loc[boxes["track_id"].isin(events["track_id"]), list(_BOX_COLUMNS)]
    # An added event that names no actor has one of its own.
    actors = events["track_id"].where(events["track_id"] != "", "label " + events["label_id"].astype("str"))
    labels = events.assign(
        verdict=events["verdict"].where(events["detected"], ADDED),
        track_id=f"{recording.id} " + actors,
        time_s=events["time_s"] + start_s,
        recording_id="",
        placed=True,
    )
    yield (
        labels[list(LABEL_COLUMNS)],
        boxes.assign(track_id=f"{recording.id} " + boxes["track_id"], time_s=boxes["time_s"] + start_s),
    )


def _standing(
    labels: pd.DataFrame, boxes: pd.DataFrame, events: pd.DataFrame, window: pd.DataFrame
) -> pd.DataFrame:
    """Apply the labels to a window's events. It numbers its tracks anew, so boxes tell who is who."""
    labels = with_own_ids(labels, boxes, window)
    return standing(events.assign(recording_id=""), labels)[events.columns]
