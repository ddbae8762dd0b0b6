"""One drive's route, its speed, and its riskiest moments."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
from PIL import Image

from drivecap.errors import InputError
from drivecap.library.recordings import RENDERED, Recording
from drivecap.reports.stats.summary import chosen_events, coverage_of, is_fixed_camera
from drivecap.scene import EGO
from drivecap.searching.event_sentence import sentence
from drivecap.searching.facts.matches import Facts
from drivecap.searching.filters import Filters
from drivecap.searching.index.previews import Playback
from drivecap.searching.moments import clock_words
from drivecap.searching.results import Results

_MOST_MOMENTS = 6
_PICTURE_PX = 640


@dataclass(frozen=True)
class RiskyMoment:
    """An event, in words and in a picture. `picture` is None if the source is out of reach."""

    time_s: float
    clock: str
    words: str
    figures: str
    picture: Image.Image | None


@dataclass(frozen=True)
class Trip:
    """A drive. `path` has `time_s`, `x_m`, `y_m` and `speed_mps`, and no rows unless those were measured."""

    name: str
    is_drawn: bool
    path: pd.DataFrame
    riskiest: list[RiskyMoment]


def trip_of(facts: Facts, filters: Filters, results: Results | None = None) -> Trip | None:
    """Return the trip, if the library or the filters hold one source and that is no fixed camera."""
    contents = facts.contents
    chosen = filters.chosen(contents) or contents.recordings.keys()
    if len(chosen) != 1:
        return None
    recording = contents.recordings[min(chosen)]
    source = facts.events.sources[recording.id]
    if is_fixed_camera(facts, source):
        return None
    states, spans = facts.states_of(source), coverage_of(facts, filters, results).spans.get(recording.id, [])
    is_covered = pl.any_horizontal(False, *(pl.col("time_s").is_between(*each) for each in spans))
    ego = states.filter(pl.col("track_id") == EGO, "is_scaled", is_covered)
    events = chosen_events(facts, {source: spans}, results)
    riskiest = events.sort_values(["risk", "time_s"], ascending=[False, True]).head(_MOST_MOMENTS)
    moments = [
        RiskyMoment(
            each["time_s"],
            clock_words(each["clock_time"], each["clock_guess"]),
            sentence(each, contents.wordings),
            _figures(each),
            _picture(facts, recording, each["time_s"]),
        )
        for each in riskiest.to_dict("records")
    ]
    path = ego.select("time_s", "x_m", "y_m", "speed_mps").to_pandas().dropna()
    return Trip(recording.log_id, recording.origin == RENDERED, path, moments)


def _figures(event: dict) -> str:
    names = {"risk": "Risk {:.2f}", "min_ttc_s": "{:.1f} s to collision", "headway_s": "{:.1f} s of headway"}
    parts = [words.format(event[name]) for name, words in names.items() if np.isfinite(event[name])]
    if np.isfinite(event["ego_speed_mps"]):
        parts.append(f"at {3.6 * event['ego_speed_mps']:.0f} km/h")
    return ", ".join(parts)


def _picture(facts: Facts, recording: Recording, time_s: float) -> Image.Image | None:
    try:
        return Playback(facts.contents.store, recording).frame_at(time_s, _PICTURE_PX)
    except InputError:
        return None
