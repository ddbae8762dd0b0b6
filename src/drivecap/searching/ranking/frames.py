"""Hits from embeddings: neighboring frames that match alike become one stretch."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from drivecap.scene.views import REGIONS, WHOLE
from drivecap.searching.candidates import PICTURE, Hit

# A stretch holds the frames that reach this share of its peak's strength.
_NEAR_PEAK = 0.6
_GAP_S = 1.01
# Weaker frames this close to a stretch are the same moment.
_SHADOW_S = 3.0


def picture_hits(places: pd.DataFrame, words: str = "Looks like it") -> list[Hit]:
    """Merge places of `VectorTable.nearest`, with a `strength`, into hits of one camera each, best first."""
    places = places.sort_values("strength", ascending=False, kind="stable")
    names = ("recording_id", "camera", "strength", "start_s", "end_s", "time_s", "region", "box")
    places = places if "box" in places else places.assign(box=None)
    by_camera = defaultdict(list)
    for recording_id, camera, *place in zip(*(places[name].tolist() for name in names), strict=True):
        by_camera[recording_id, camera].append(place)
    hits = [
        hit for seen_by, its_places in by_camera.items() for hit in _stretches(*seen_by, its_places, words)
    ]
    return sorted(hits, key=lambda hit: -hit.strength)


def nearest_hits(places: pd.DataFrame) -> list[Hit]:
    """Merge places that clear no bar. Their strengths only rank, from 0 for the last to 1 for the first."""
    similarity = places["similarity"].to_numpy(float)
    spread = np.ptp(similarity) if len(places) else 0
    strengths = (similarity - similarity.min()) / spread if spread > 1e-6 else np.ones_like(similarity)
    return picture_hits(places.assign(strength=strengths), "Among the nearest pictures")


def _stretches(recording_id: str, camera: str, places: list[list], words: str) -> Iterator[Hit]:
    while places:
        peak, start_s, end_s, time_s, region, box = places[0]
        time_s = time_s if start_s - 0.5 <= time_s <= end_s else (start_s + end_s) / 2
        near = [
            (first_s, last_s) for strength, first_s, last_s, *_ in places if strength >= _NEAR_PEAK * peak
        ]
        for first_s, last_s in sorted(near):
            end_s = max(end_s, last_s) if first_s <= end_s + _GAP_S else end_s
        for first_s, last_s in sorted(near, key=lambda span: -span[1]):
            start_s = min(start_s, first_s) if last_s >= start_s - _GAP_S else start_s
        box, reason = box if isinstance(box, tuple) else None, words and words + _part(region)
        yield Hit(PICTURE, recording_id, start_s, end_s, time_s, peak, reason, region, camera, box)
        places = [p for p in places if p[1] >= end_s + _SHADOW_S or p[2] <= start_s - _SHADOW_S]


@cache
def _part(region: int) -> str:
    if region == WHOLE:
        return ""
    left, top, right, bottom = REGIONS[region]
    row, column = (int(np.sign(round(total - 1, 2))) + 1 for total in (top + bottom, left + right))
    name = f"{('upper', '', 'lower')[row]} {('left', 'middle', 'right')[column]}".strip()
    return f", in the {name}{'' if name == 'middle' else ' part'} of the picture"
