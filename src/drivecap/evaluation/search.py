"""Scores of a library's search on queries whose right videos, or right moments, are known."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from drivecap.errors import InputError
from drivecap.library.recordings import Recording
from drivecap.models.image_text import ImageTextEncoder
from drivecap.retrieval import metrics
from drivecap.scene import Footage
from drivecap.searching.engine import Searcher
from drivecap.searching.filters import Filters
from drivecap.searching.index.previews import Playback
from drivecap.searching.results import Search

_DEPTHS, _LEAST_IOUS = (1, 5), (0.3, 0.5, 0.7)


def frame_a_second(footage: Footage, duration_s: float, encoder: ImageTextEncoder) -> np.ndarray:
    """Embed one whole frame a second, which is the plain way to index."""
    frames = (
        f[1] for f in footage.frames(np.arange(min(0.5, duration_s / 2), duration_s).tolist(), 1280) if f
    )
    return np.concatenate([encoder.pictures(batch) for batch in iter(lambda: list(islice(frames, 8)), [])])


def _by_name(searcher: Searcher, names: pd.Series) -> dict[str, Recording]:
    recordings = {each.log_id: each for each in searcher.store.recordings().values()}
    if strangers := set(names) - recordings.keys():
        raise InputError(f"The queries name {min(strangers)}, which is not in the library's index.")
    return recordings


def benchmark_videos(queries: pd.DataFrame, searcher: Searcher, plain: ImageTextEncoder) -> Iterator[dict]:
    """Rank the library's videos for each query, and do the same with `plain` on a frame a second.

    A query with no source is for something that is absent. One that is refused finds nothing.
    """
    named = queries.loc[queries["source"] != "", "source"]
    videos = [each for each in _by_name(searcher, named).values() if each.source.is_video]
    right = queries.groupby("query")["source"].agg(lambda names: set(names) - {""})
    texts = plain.texts(list(right.index))
    scores = np.array(
        [
            (frame_a_second(Playback(searcher.store, v).footage(), v.duration_s, plain) @ texts.T).max(axis=0)
            for v in videos
        ]
    )
    rankings: dict[str, Sequence[Sequence[str]]] = {
        "plain": [[videos[row].log_id for row in np.argsort(-column)] for column in scores.T],
        "drivecap": [_sources_found(searcher, text, videos, False) for text in right.index],
        "with similar": [_sources_found(searcher, text, videos, True) for text in right.index],
    }
    for method, orders in rankings.items():
        present = [(order, own) for order, own in zip(orders, right, strict=True) if own]
        absent = [not order for order, own in zip(orders, right, strict=True) if not own]
        shares: dict[str, float | np.floating] = {
            f"right_in_{n}": np.mean([bool(own & set(order[:n])) for order, own in present])
            for n in (1, 3)
            if present
        }
        shares |= {"absent": len(absent), "nothing_for_absent": np.mean(absent)} if absent else {}
        yield {"method": method, "queries": len(present)} | shares


def _sources_found(searcher: Searcher, text: str, videos: Sequence[Recording], similar: bool) -> list[str]:
    """Return the names of the videos in which a search finds something, best first."""
    filters = Filters(sources=tuple(each.id for each in videos))
    try:
        moments = searcher.search(Search(text, filters=filters, similar=similar), 100)
    except InputError:
        return []
    return list(dict.fromkeys(moment.source for moment in moments))


def benchmark_moments(queries: pd.DataFrame, searcher: Searcher) -> dict[str, float]:
    """Search the whole library for each row, and return the mean scores. Another source has an IoU of 0."""
    recordings = _by_name(searcher, queries["source"])
    rows = []
    for query in queries.itertuples():
        true, duration_s = (query.start_s, query.end_s), recordings[query.source].duration_s
        spans = [((m.start_s, m.end_s), m.source) for m in searcher.search(Search(query.query), max(_DEPTHS))]
        ious = [metrics.temporal_iou(span, true) * (source == query.source) for span, source in spans]
        discounts = [metrics.boundary_discount(span, true, duration_s) for span, _ in spans]
        nearest = searcher.search(Search(query.query, similar=True), 1)
        row = {
            "miou": ious[0] if ious else 0.0,
            "overlap_in_1_with_similar": any(
                each.source == query.source and metrics.temporal_iou((each.start_s, each.end_s), true)
                for each in nearest
            ),
        }
        for depth in _DEPTHS:
            row[f"overlap_in_{depth}"] = any(ious[:depth])
            for least in _LEAST_IOUS:
                hit = next((place for place, iou in enumerate(ious[:depth]) if iou >= least), None)
                row[f"r{depth}_iou{least}"] = hit is not None
                row[f"dr{depth}_iou{least}"] = 0.0 if hit is None else discounts[hit]
        rows.append(row)
    return {"queries": len(rows)} | pd.DataFrame(rows).mean().to_dict()
