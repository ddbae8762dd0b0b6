"""A vector of each road user's best view."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import groupby
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Failures, Partitions
from drivecap.library.ledger import DONE, Progress
from drivecap.library.observations import Observed
from drivecap.library.perceived_tracks import perceived_tracks
from drivecap.library.recordings import Recording
from drivecap.library.schemas import STATES_TABLE
from drivecap.library.stages import CROPS, OBSERVATIONS
from drivecap.library.states import VIEWS, states_slot
from drivecap.library.store import Store
from drivecap.maneuvers.states.columns import VIEW_COLUMNS
from drivecap.models.image_text import ImageTextEncoder, embed_all
from drivecap.parallel import Lazy, map_logs
from drivecap.rendering.marks import crop
from drivecap.scene.perception import EDGES
from drivecap.scene.scene import FRONT
from drivecap.slots import Slot
from drivecap.tables import checked_parquet, joined, read_parquet, table

_FRAME_SIDE_PX = 1920
_CROP_COLUMNS = {**VIEW_COLUMNS, "vector": "object"}


def crops_slot(library: Library, recording: Recording, progress: Progress, model_key: str) -> Slot:
    """Return the place of one encoder's vectors of the best views that go with those states."""
    return Cache(library).slot(CROPS, f"{recording.folder}/{model_key}", progress.key)


def embed_crops(
    recordings: Sequence[Recording],
    store: Store,
    perceived: Partitions,
    model_key: str,
    encoder: Lazy[ImageTextEncoder],
) -> Failures:
    """Embed the best view of each road user of the recordings, unless its vector is stored already."""
    progress = store.progress(STATES_TABLE)
    due = [
        (each, states_slot(store.library, each, its).files / VIEWS, slot)
        for each in recordings
        if (its := progress.get(each.id)) and its.state == DONE and its.details["views"]
        if states_slot(store.library, each, its).is_filled
        if not (slot := crops_slot(store.library, each, its, model_key)).is_filled
    ]
    failures = Failures(CROPS)
    work = partial(_embed_views, encoder, model_key, perceived)
    with closing(
        map_logs(work, due, CROPS.label, lambda job: job[0].source.path, True, "source")
    ) as outcomes:
        for (recording, _, _), outcome in outcomes if due else ():
            failures.value(recording.source, outcome)
    return failures


def _embed_views(
    encoder: Lazy[ImageTextEncoder], model_key: str, perceived: Partitions, job: tuple[Recording, Path, Slot]
) -> None:
    recording, path, slot = job
    views = read_parquet(path, VIEW_COLUMNS)
    known = _embedded_while_tracking(recording, perceived, model_key)
    # One that was changed in place may have other pictures under the same boxes.
    if recording.id == recording.first_id:
        known = joined([known, _embedded_before(slot, views)], _CROP_COLUMNS).drop_duplicates("track_id")
    known = known[known["track_id"].isin(views["track_id"])]
    views = views[~views["track_id"].isin(known["track_id"])]
    by_time = [list(group) for _, group in groupby(views.itertuples(), attrgetter("time_s"))]
    times_s = [group[0].time_s for group in by_time]
    frames = recording.scene().footage[FRONT].frames(times_s, _FRAME_SIDE_PX) if times_s else iter(())
    rows = []

    def crops() -> Iterator[Image.Image]:
        for group, frame in zip(by_time, frames, strict=True):
            if frame:
                for view in group:
                    rows.append(view.Index)
                    yield crop(
                        frame[1], views.loc[view.Index, EDGES].to_numpy(float) * np.tile(frame[1].size, 2)
                    )

    vectors = [each.astype(np.float32) for each in embed_all(encoder.value, crops())] if times_s else []
    fresh = views.loc[rows].assign(vector=vectors)
    slot.fill(lambda _: pd.concat([fresh, known], ignore_index=True) if len(known) else fresh)


def _embedded_before(slot: Slot, views: pd.DataFrame) -> pd.DataFrame:
    """Return the vectors that earlier states of the recording had for the very same views."""
    earlier = (checked_parquet(path) for path in slot.path.parent.glob("[!.]*.parquet"))
    return joined(earlier, _CROP_COLUMNS).merge(views[["track_id", "time_s", *EDGES]])


def _embedded_while_tracking(recording: Recording, perceived: Partitions, model_key: str) -> pd.DataFrame:
    """Return the VIEW_COLUMNS and `vector` of the largest crop of each track that has one already."""
    observed = Observed.of(recording, Partitions(perceived.library, OBSERVATIONS))
    crops = observed.crops(recording.duration_s, model_key) if observed else None
    if crops is None:
        return table([], VIEW_COLUMNS)
    # Tracks are numbered anew when pieces are joined, so a crop's track is the one whose box it has.
    boxes = perceived_tracks(recording, Cache(perceived.library)).dropna(subset=EDGES)[
        ["track_id", "time_s", *EDGES]
    ]
    pairs = crops.round({"time_s": 1}).reset_index().merge(boxes, on="time_s", suffixes=("", "_of_track"))
    apart = np.abs(pairs[EDGES].to_numpy() - pairs[[f"{edge}_of_track" for edge in EDGES]].to_numpy()).max(
        axis=1
    )
    pairs = pairs.assign(apart=apart, height=pairs["bottom"] - pairs["top"]).sort_values("apart")
    pairs = pairs[pairs["apart"] < pairs["height"] / 4].drop_duplicates("index")
    return pairs.sort_values("height").drop_duplicates("track_id", keep="last")[[*VIEW_COLUMNS, "vector"]]
