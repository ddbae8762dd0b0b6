"""The step to format 3, whose ledger says what facts, captions, examples and checkpoints were made from.

Format 2 marked the first two as stale when their inputs changed, and gave the others a column for it.
"""

from contextlib import suppress
from dataclasses import replace

from drivecap.errors import DamagedError
from drivecap.library.folder import Library
from drivecap.library.ledger import STALE, Progress
from drivecap.library.scenes import Scenes
from drivecap.library.schemas import CAPTIONS, CHECKPOINTS, CLIPS, EXAMPLES, FACTS, Table
from drivecap.library.store import Store
from drivecap.slots import reading
from drivecap.tables import checked_parquet, content_key


def run(library: Library) -> None:
    """Note the present inputs for all rows, since format 2 deleted those that its inputs did not bear out."""
    store = Store(library)
    with suppress(DamagedError):
        _note_captioning(store)
        _note_training(store)
    library.write_mark(3)


def _note_captioning(store: Store) -> None:
    for later in (FACTS, CAPTIONS):
        # Rows that were made from a lost table count as stale.
        readable = replace(
            later, inputs=tuple(each for each in later.inputs if _digests(store, each) is not None)
        )
        entries = dict.fromkeys(_digests(store, later) or (), Progress(STALE)) | store.entries(later.name)
        if entries:
            store.save_progress(
                later.name, {each: store.with_inputs(readable, each, its) for each, its in entries.items()}
            )


def _digests(store: Store, source: Table) -> dict[str, str] | None:
    with suppress(DamagedError):
        return store.digests(source)
    return None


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
