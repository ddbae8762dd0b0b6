"""The split of recordings into training and validation. A recording's clips stay together."""

from collections import defaultdict
from collections.abc import Collection

from drivecap.captions.clips.settings import SplitSettings
from drivecap.files import digest
from drivecap.library.recordings import Recording

TRAIN, VAL = "train", "val"


def split_recordings(recordings: Collection[Recording], settings: SplitSettings) -> dict[str, str]:
    """Return each log id's split: a dataset's own where it has both `train` and `val`, and else by lot."""
    stated = defaultdict(set)
    for recording in recordings:
        stated[recording.source.path.parent.parent].add(recording.source.stated_split)
    by_dataset = {
        recording.log_id: split
        for recording in recordings
        if (split := recording.source.stated_split)
        and {TRAIN, VAL} <= stated[recording.source.path.parent.parent]
    }
    groups = {recording.log_id: _group(recording) for recording in recordings}
    splits = {groups[log_id]: split for log_id, split in by_dataset.items()}
    # Each origin is dealt apart, since rendered logs are usually left out later.
    for origin in sorted({recording.origin for recording in recordings}):
        undealt = {groups[each.log_id] for each in recordings if each.origin == origin} - splits.keys()
        order = sorted(undealt, key=lambda group: digest(settings.seed, group))
        val_count = min(max(1, round(settings.val_share * len(order))), len(order) - 1)
        splits |= {group: VAL if rank < val_count else TRAIN for rank, group in enumerate(order)}
    return {log_id: by_dataset.get(log_id, splits[group]) for log_id, group in groups.items()}


def _group(recording: Recording) -> str:
    """Return what is dealt as one. Logs of one name are usually one drive, but videos are not."""
    return recording.first_name if recording.source.is_video else recording.first_name.rpartition("/")[2]
