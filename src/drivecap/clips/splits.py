"""Which logs train and which validate. A log's clips always stay together."""

from collections import defaultdict

import pandas as pd

from drivecap.clips.logs import Scenes
from drivecap.clips.settings import SplitSettings
from drivecap.clips.windows import WINDOW_COLUMNS
from drivecap.files import digest

TRAIN, VAL = "train", "val"
CLIP_COLUMNS = {**WINDOW_COLUMNS, "origin": "str", "split": "str"}


def split_logs(scenes: Scenes, settings: SplitSettings) -> dict[str, str]:
    """Follow a dataset's own folders where it has both `train` and `val`; deal the other logs by lot."""
    stated = defaultdict(set)
    for source in scenes.sources.values():
        stated[source.path.parent.parent].add(source.stated_split)
    # Copies of one log share a name, and must not end up on both sides. Unrelated videos often share one too.
    names = {
        log_id: source.path.name if source.path.is_dir() else log_id
        for log_id, source in scenes.sources.items()
    }
    own = {
        log_id: source.stated_split
        for log_id, source in scenes.sources.items()
        if source.stated_split and {TRAIN, VAL} <= stated[source.path.parent.parent]
    }
    splits = {names[log_id]: split for log_id, split in own.items()}
    # Each origin is dealt apart, since rendered logs are usually left out later.
    for _, log_ids in scenes.logs.groupby("origin")["log_id"]:
        undealt = {names[log_id] for log_id in log_ids} - splits.keys()
        order = sorted(undealt, key=lambda name: digest(settings.seed, name))
        val_count = min(max(1, round(settings.val_share * len(order))), len(order) - 1)
        splits |= {name: VAL if rank < val_count else TRAIN for rank, name in enumerate(order)}
    return {log_id: own.get(log_id, splits[name]) for log_id, name in names.items()}


def with_splits(windows: pd.DataFrame, scenes: Scenes, settings: SplitSettings) -> pd.DataFrame:
    origins = scenes.logs.set_index("log_id")["origin"]
    log_ids = windows["log_id"]
    clips = windows.assign(origin=log_ids.map(origins), split=log_ids.map(split_logs(scenes, settings)))
    return clips.astype(CLIP_COLUMNS)
