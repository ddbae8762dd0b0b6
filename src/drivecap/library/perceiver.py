"""This module tracks footage for commands that have no library. Their work is kept in the user's cache."""

import logging
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from filelock import FileLock

from drivecap.files import digest
from drivecap.library.stages import OBSERVATIONS
from drivecap.perception.pieces import lazy_models, observe_pieces, pieces_of
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.zones import read_zones, zones_file
from drivecap.scene import STEP_S, Scene
from drivecap.scene.scene import FRONT
from drivecap.scene.views import Scan, scan
from drivecap.slots import Slot
from drivecap.sources import Source

_log = logging.getLogger(__name__)

_WORTH_SAYING_S = 60


def cache_folder(source: Source) -> Path:
    """Return where a source's observations are kept, which is beside the converted models."""
    from huggingface_hub import cached_assets_path

    return cached_assets_path("drivecap", "observations") / digest(source.path.resolve(), source.member)


class Perceiver:
    """This fills scenes from their footage. It loads the models when a scene first needs them."""

    def __init__(self, settings: PerceptionSettings) -> None:
        self.settings = settings
        self._models = lazy_models(settings)

    def perceived(
        self, scene: Scene, source: Source | None = None, during_s: tuple[float, float] | None = None
    ) -> Scene:
        """Return the scene with what its footage shows, or as it is if it has tracks or no footage.

        Given its `source`, the work is kept for the next call. With `during_s`, the rest may stay unknown.
        """
        if not (self.settings.enabled and scene.needs_perception):
            return scene
        if source is None:
            with TemporaryDirectory() as scratch:
                return self._filled(scene, Path(scratch), None, during_s)
        zones = zones_file(source)
        read_zones(zones)  # A mistake in it should not surface after an hour of tracking.
        folder = cache_folder(source)
        slot = Slot(folder, OBSERVATIONS.key(source.fingerprint(), scene.duration_s, self.settings.key()))
        folder.mkdir(exist_ok=True)
        with FileLock(folder / ".lock"):
            # This clears away what was observed of the file before it changed.
            slot.fill(lambda _: pd.DataFrame({"duration_s": [scene.duration_s]}))
            return self._filled(scene, slot.files, zones, during_s)

    def _filled(
        self, scene: Scene, folder: Path, zones: Path | None, during_s: tuple[float, float] | None
    ) -> Scene:
        from drivecap.perception.filling import filled_scene
        from drivecap.perception.observation import Observation

        start_s, end_s = during_s or (0, scene.duration_s)
        pieces = [
            piece
            for piece in pieces_of(scene.duration_s, folder)
            if piece.ticks.start * STEP_S <= end_s and start_s < piece.ticks.stop * STEP_S
        ]
        due_s = sum(len(piece.ticks) for piece in pieces if not piece.slot.is_filled) * STEP_S
        if due_s >= _WORTH_SAYING_S:
            _log.info(
                "Tracking road users in %s s of %s. It can be stopped and resumed.",
                f"{due_s:,.0f}",
                scene.log_id,
            )

        def scanned() -> Scan:
            end_s = min(pieces[-1].ticks.stop * STEP_S, scene.duration_s)
            return scan(scene.footage[FRONT], pieces[0].ticks.start * STEP_S, end_s)

        observe_pieces(scene, pieces, scanned, self._models, self.settings)
        return filled_scene(scene, [Observation.load(piece.slot) for piece in pieces], self.settings, zones)
