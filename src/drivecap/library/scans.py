"""The stored scan of each camera's footage, which tracking and indexing share."""

import pandas as pd

from drivecap.files import digest
from drivecap.library.cache import Cache
from drivecap.library.recordings import Recording
from drivecap.library.stages import SCANS
from drivecap.scene import Footage
from drivecap.scene.views import Scan, View, scan
from drivecap.slots import Slot


def stored_scan(recording: Recording, camera: str, footage: Footage, cache: Cache) -> Scan:
    """Return the scan of a camera's `footage`, which is made on first use."""

    def views_table(slot: Slot) -> pd.DataFrame:
        views, stills = scan(footage, 0, recording.duration_s)
        slot.write_details({"stills": stills})
        return pd.DataFrame(views, columns=list(View._fields))

    slot = cache.slot(SCANS, f"{recording.folder}/{digest(camera)}", recording.id, recording.duration_s)
    views = [View(*row) for row in slot.table(views_table).itertuples(index=False)]
    return Scan(views, [(start_s, end_s) for start_s, end_s in slot.details()["stills"]])
