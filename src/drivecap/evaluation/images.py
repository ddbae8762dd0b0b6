"""Text-to-image retrieval on a labelled folder, with two levels of relevance."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from drivecap.models.image_text import ImageTextEncoder
from drivecap.progress import progress_bar
from drivecap.retrieval import metrics
from drivecap.sources.decoding.images import read_photo

_BATCH = 16


def benchmark_images(
    pictures: pd.DataFrame, encoder: ImageTextEncoder, ks: tuple[int, ...]
) -> Iterator[dict]:
    """Yield scores with each class as a query. NDCG gives 2 to its pictures, and 1 to its group's others."""
    vectors = [
        encoder.pictures([read_photo(path, str(path)) for path in pictures["path"][start : start + _BATCH]])
        for start in progress_bar(range(0, len(pictures), _BATCH), desc="Embedding", unit="batch")
    ]
    classes = pictures.drop_duplicates("query")
    scores = (
        encoder.texts([f"a photo of a {query}" for query in classes["query"]]) @ np.concatenate(vectors).T
    )
    same = {
        name: classes[name].to_numpy()[:, None] == pictures[name].to_numpy() for name in ("query", "group")
    }
    gains = same["query"].astype(float) + same["group"]
    for level, right in zip(("class", "group"), same.values(), strict=True):
        for k in ks:
            figures = metrics.at_k(scores, right, gains, k)
            yield {"right": level, "k": str(k)} | {name: each.mean() for name, each in figures.items()}
