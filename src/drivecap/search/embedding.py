"""Embedding one source's footage into a space, a batch at a time."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from drivecap.models.image_text import ImageTextEncoder
from drivecap.rendering.thumbnails import jpeg
from drivecap.scene import Footage
from drivecap.search.database import Database
from drivecap.search.vectors import Space
from drivecap.search.views import WHOLE, View, cropped

_FRAME_SIDE_PX = 1280
_BATCH, _BATCHES_PER_WRITE = 8, 32


def embed_views(
    footage: Footage,
    views: Sequence[View],
    encoder: ImageTextEncoder,
    space: Space,
    entry: int,
    database: Database,
) -> None:
    """`views` are sorted. Those that share a picture share its vector."""
    shared = {key: list(group) for key, group in groupby(views, key=lambda view: view[:2])}
    thumbnails: list[tuple[int, float, bytes]] = []

    def crops() -> Iterator[tuple[list[View], Image.Image]]:
        regions = {
            time_s: [key[1] for key in keys] for time_s, keys in groupby(shared, key=lambda key: key[0])
        }
        for time_s, frame in zip(regions, footage.frames(list(regions), _FRAME_SIDE_PX), strict=True):
            if frame:
                thumbnails.append((entry, time_s, jpeg(frame[1])))
                for region in regions[time_s]:
                    yield shared[time_s, region], frame[1] if region == WHOLE else cropped(frame[1], region)

    waiting = crops()
    batches = iter(lambda: list(islice(waiting, _BATCH)), [])
    with tqdm(total=len(shared), desc="Embedding", unit="picture", delay=2, leave=False) as progress:
        while True:
            places, vectors = [], []
            for batch in islice(batches, _BATCHES_PER_WRITE):
                groups, pictures = zip(*batch, strict=True)
                places += [view for group in groups for view in group]
                vectors.append(encoder.pictures(pictures).repeat([len(group) for group in groups], axis=0))
                progress.update(len(batch))
            if not places:
                return
            space.add(entry, pd.DataFrame(places), np.concatenate(vectors))
            with database() as sql:
                sql.executemany("INSERT INTO thumbnails VALUES (?, ?, ?)", thumbnails)
            thumbnails.clear()
