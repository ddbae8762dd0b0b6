"""Results that show their pictures in a notebook."""

import base64
from typing import Any

from drivecap.errors import InputError
from drivecap.library.folder import Library
from drivecap.library.store import Store
from drivecap.reports.pages.templates import template
from drivecap.searching.index.database import IndexDatabase
from drivecap.searching.index.previews import Playback
from drivecap.searching.moments import Moment
from drivecap.searching.results import Results

_MOST_SHOWN = 48


class PicturedResults(Results):
    """Results that a notebook displays as a grid of pictures, each with its index in the list."""

    def __init__(self, results: Results, library: Library) -> None:
        list.__init__(self, results)
        vars(self).update(vars(results))
        self._library = library

    def _repr_html_(self) -> str:
        store, database = Store(self._library), IndexDatabase(self._library)

        def card(moment: Moment) -> dict[str, Any]:
            try:
                playback = Playback(store, store.recording(moment.source_id), moment.camera)
                jpeg = base64.b64encode(playback.thumbnail(database, moment.time_s)).decode()
            except InputError as error:
                return {"moment": moment, "jpeg": "", "fault": error.message}
            return {"moment": moment, "jpeg": jpeg}

        return template("notebook.html").render(results=self, cards=[*map(card, self[:_MOST_SHOWN])])
