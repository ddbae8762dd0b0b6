"""The step to format 3, whose ledger says what facts, captions, examples and checkpoints were made from.

Format 2 marked the first two as stale when their inputs changed, and gave the others a column for it.
"""

from contextlib import suppress

from drivecap.errors import DamagedError
from drivecap.library.folder import Library
from drivecap.library.ledger import STALE, Progress
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTIONS, CHECKPOINTS, CLIPS, EXAMPLES, FACTS
from drivecap.library.store import Store
from drivecap.slots import reading
from drivecap.tables import checked_parquet, content_key


def run(library: Library) -> None:
    """Note the present inputs for all rows, since format 2 deleted those that its inputs did not bear out."""
    store = Store(library)
    for later in (FACTS, CAPTIONS):
        # What a damaged table would have vouched for counts as stale.
        with suppress(DamagedError):
            with_rows = store.rows(later, ["log_id"])["recording_id"].unique()
            entries = dict.fromkeys(with_rows, Progress(STALE)) | store.entries(later.name)
            if entries:
                noted = {each: store.with_inputs(later, each, its) for each, its in entries.items()}
                store.save_progress(later.name, noted)
    with suppress(DamagedError):
        _note_training(store)
    library.write_mark(3)


def _note_training(store: Store) -> None:
    scenes = Scenes.of_latest_run(store)
    made_from = content_key(*(scenes.for_keys(scenes.select(store.rows(each))) for each in (CLIPS, CAPTIONS)))
    for each in (EXAMPLES, CHECKPOINTS):
        with reading(path := store.library.root / each.path):
            rows = checked_parquet(path, columns=[*each.columns, "made_from"])
        if set(rows["made_from"]) != {made_from}:
            return
        scenes.note_as_current(each)
        made_from = content_key(rows)
