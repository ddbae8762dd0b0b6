"""The observation of footage in pieces, each stored as it is finished, so that work can be resumed."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from drivecap.models.image_text import ImageTextEncoder
from drivecap.parallel import Lazy
from drivecap.perception.settings import PerceptionSettings
from drivecap.progress import progress_bar
from drivecap.scene import STEP_S, Footage, Scene
from drivecap.scene.activity import sampled
from drivecap.scene.scene import FRONT
from drivecap.scene.tracks import clock
from drivecap.scene.views import SHORTEST_STILL_S, Scan
from drivecap.slots import Slot

if TYPE_CHECKING:
    from drivecap.perception.observing import Models

# A piece's small frames are held in memory, which this bounds.
_MOST_PIECE_TICKS = 400


class Piece(NamedTuple):
    """A stretch of footage, and the place of its observation."""

    ticks: range
    slot: Slot


def piece_ticks(duration_s: float) -> list[range]:
    """Cut the ticks of footage into pieces of about the same length."""
    count = len(clock(duration_s))
    edges = np.linspace(0, count, -(-count // _MOST_PIECE_TICKS) + 1).round().astype(int).tolist()
    return [range(start, stop) for start, stop in pairwise(edges)]


def pieces_of(duration_s: float, slot: Slot, during_s: tuple[float, float] | None = None) -> list[Piece]:
    """Return all pieces of some footage, or those that touch a stretch."""
    start_s, end_s = during_s or (0, duration_s)
    return [
        Piece(ticks, slot.part(f"{ticks.start:07d}", "boxes"))
        for ticks in piece_ticks(duration_s)
        if ticks.start * STEP_S <= end_s and start_s < ticks.stop * STEP_S
    ]


def lazy_models(
    settings: PerceptionSettings, encoder: Lazy[ImageTextEncoder] | None = None
) -> "Lazy[Models]":
    """Return the detector and the encoder, which are loaded only if some footage needs them."""
    return Lazy(partial(_load_models, settings, encoder))


def observe_pieces(
    scene: Scene,
    pieces: Sequence[Piece],
    scanned: Callable[[], Scan],
    models: "Lazy[Models]",
    settings: PerceptionSettings,
    on_piece: Callable[[range, Footage], object] | None = None,
) -> None:
    """Observe and store those of the consecutive pieces that are not stored yet.

    Busy footage is decoded once, and `on_piece` is given the ticks and the frames of each piece. Of quiet
    footage, only what changes is watched; `scanned` returns a scan that begins with the first piece.
    """
    from drivecap.perception.observation import Observation, discard_if_damaged

    for piece in pieces:
        discard_if_damaged(piece.slot)
    missing = [number for number, piece in enumerate(pieces) if not piece.slot.is_filled]
    if not missing:
        return
    from drivecap.perception.observing import observe
    from drivecap.perception.schedule import PICTURE_PX, confirmed_stills
    from drivecap.perception.stills import held_on, held_over, ticks_to_watch

    loaded = models.value
    first_s = pieces[missing[0]].ticks.start * STEP_S
    is_quiet = (
        scene.duration_s > 2 * SHORTEST_STILL_S and sampled(scene.footage[FRONT], scene.duration_s).is_quiet
    )
    stills = [each for each in scanned().stills if each[1] >= first_s] if is_quiet else []
    stills = confirmed_stills(stills, scene.footage[FRONT], loaded.detector, settings)
    watched = {
        number: ticks_to_watch(pieces[number].ticks, stills, settings.detections_per_s) for number in missing
    }
    times_s = [tick * STEP_S for ticks in watched.values() for tick in ticks]
    # The footage is passed through once, since some files cannot be sought in.
    frames = scene.footage[FRONT].frames(times_s, PICTURE_PX)
    with progress_bar(frames, "Tracking", len(times_s), False, unit="frame", delay=2) as progress:
        nearest = iter(progress)
        for number, ticks in watched.items():
            piece = pieces[number]
            if ticks:
                meanwhile = partial(on_piece, ticks) if on_piece and not is_quiet else None
                camera = scene.cameras.get(FRONT)
                seen = observe(islice(nearest, len(ticks)), ticks, camera, loaded, settings, meanwhile)
                held_over(seen, ticks, piece.ticks).save(piece.slot)
            else:
                held_on(Observation.load(pieces[number - 1].slot), piece.ticks).save(piece.slot)


def _load_models(settings: PerceptionSettings, encoder: Lazy[ImageTextEncoder] | None) -> "Models":
    from drivecap.perception.observing import Models

    return Models(settings, encoder)
