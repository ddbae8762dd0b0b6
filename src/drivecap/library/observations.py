"""Tracking footage, and giving scenes with what was observed in it."""

import logging
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock

from drivecap.counting import counted
from drivecap.files import digest, file_digest
from drivecap.library.activity import TRACKING_PACE, busy_seconds
from drivecap.library.cache import Cache
from drivecap.library.folder import Library
from drivecap.library.jobs import Failures, Job, Partitions
from drivecap.library.recordings import Recording
from drivecap.library.scans import stored_scan
from drivecap.library.stages import OBSERVATIONS, PERCEIVED_TRACKS
from drivecap.library.tracks import needs_perception
from drivecap.models.image_text import ImageTextEncoder
from drivecap.parallel import Lazy, map_logs
from drivecap.perception.pieces import lazy_models, observe_pieces, pieces_of
from drivecap.perception.settings import PerceptionSettings
from drivecap.perception.zones import read_zones, zones_file
from drivecap.progress import paced
from drivecap.scene import STEP_S, Footage, Scene
from drivecap.scene.scene import FRONT
from drivecap.scene.views import Scan, scan
from drivecap.slots import Rows, Slot, empty_folder
from drivecap.sources import Source

if TYPE_CHECKING:
    from drivecap.perception.observation import Observation

_log = logging.getLogger(__name__)

_WORTH_SAYING_S = 60

Span = tuple[float, float]


@dataclass(frozen=True)
class Observed:
    """A recording's stored observations, from which its scene can be filled with no model."""

    slot: Slot
    settings: PerceptionSettings
    zones: Path | None

    @classmethod
    def of(cls, recording: Recording, observations: Partitions) -> "Observed | None":
        """Return a recording's observations, whichever settings they were made with, if it has any."""
        slot = observations.latest(recording)
        settings = _settings_in(slot.details(), recording) if slot else None
        return cls(slot, settings, zones_file(recording.source)) if slot and settings else None

    def key(self) -> tuple[str, ...]:
        """Return all that the filled scene depends on."""
        return self.slot.key, PERCEIVED_TRACKS.version, file_digest(self.zones) if self.zones else ""

    def crops(self, duration_s: float, encoder_key: str) -> pd.DataFrame | None:
        """Return the crops that tracking has embedded, if it did so with that encoder."""
        from drivecap.perception.observation import read_crops

        pieces = pieces_of(duration_s, self.slot) if self.settings.encoder.key() == encoder_key else []
        parts = [part for piece in pieces if (part := read_crops(piece.slot)) is not None]
        return pd.concat(parts, ignore_index=True) if parts else None

    def fill(self, scene: Scene, during_s: Span | None = None) -> Scene:
        """Return the recording's scene with what was observed, throughout or around a stretch."""
        return self.fill_from(scene, self._load(scene.duration_s, during_s))

    def fill_from(self, scene: Scene, pieces: Sequence["Observation"]) -> Scene:
        """Return a scene with what these pieces show, by this recording's settings, lines and zones."""
        from drivecap.perception.filling import filled_scene

        return filled_scene(scene, pieces, self.settings, self.zones)

    def pieces(self, duration_s: float, during_s: Span, shift_s: float) -> list["Observation"]:
        """Return the observations of a stretch, with `shift_s` added to their times."""
        return [each.during(*during_s, shift_s) for each in self._load(duration_s, during_s)]

    def _load(self, duration_s: float, during_s: Span | None) -> list["Observation"]:
        from drivecap.perception.observation import Observation

        return [Observation.load(piece.slot) for piece in pieces_of(duration_s, self.slot, during_s)]


class Perceiver:
    """The one way from footage to stored observations. It loads the models when footage first needs them.

    Commands that have no library keep their work in the user's cache, from which a library takes it over.
    """

    def __init__(
        self,
        settings: PerceptionSettings,
        encoder: Lazy[ImageTextEncoder] | None = None,
        on_piece: Callable[[Recording, range, Footage], object] | None = None,
    ) -> None:
        """Take the settings, their encoder if the caller needs it too, and other work for the frames."""
        self.settings = settings
        self._on_piece = on_piece
        self._models = lazy_models(settings, encoder)

    def slot(self, recording_id: str, folder: str, library: Library) -> Slot:
        """Return the place of a recording's observations under these settings."""
        return Cache(library).slot(OBSERVATIONS, folder, recording_id, self.settings.key())

    def observe(self, observations: Partitions, recording: Recording) -> None:
        """Store the observations of all of a recording's footage."""

        def pieces_table(slot: Slot) -> pd.DataFrame:
            source = recording.readable_source()
            if (cached := self.cached_slot(source).files).is_dir() and not slot.files.exists():
                shutil.copytree(cached, slot.files)
            scene = source.read()
            pieces = pieces_of(scene.duration_s, slot)
            scanned = partial(
                stored_scan, recording, FRONT, scene.footage[FRONT], Cache(observations.library)
            )
            on_piece = self._on_piece and partial(self._on_piece, recording)
            observe_pieces(scene, pieces, scanned, self._models, self.settings, on_piece)
            made_from = [recording.id, OBSERVATIONS.version]
            slot.write_details({"made_from": made_from, "settings": self.settings.model_dump(mode="json")})
            return pd.DataFrame({"first_tick": [piece.ticks.start for piece in pieces]})

        self.slot(recording.id, recording.folder, observations.library).fill(pieces_table)

    def perceived(self, scene: Scene, source: Source | None = None, during_s: Span | None = None) -> Scene:
        """Return a scene of no library with what its footage shows, or as it is if it needs no tracking.

        Given its `source`, the work is kept for the next call. With `during_s`, the rest may stay unknown.
        """
        if not (self.settings.enabled and scene.needs_perception):
            return scene
        if source is None:
            with TemporaryDirectory() as scratch:
                slot = self.slot("", "scene", Library(Path(scratch)))
                return self._tracked(scene, slot, None, during_s).fill(scene, during_s)
        with self._in_cache(scene, source, during_s) as observed:
            return observed.fill(scene, during_s)

    def observed(self, scene: Scene, source: Source) -> Observed | None:
        """Return the observations of a scene of no library, or None if it needs no tracking."""
        if not (self.settings.enabled and scene.needs_perception):
            return None
        with self._in_cache(scene, source, None) as observed:
            return observed

    def cached_slot(self, source: Source) -> Slot:
        """Return the place of a source's observations in the user's cache."""
        from huggingface_hub import cached_assets_path

        root = cached_assets_path("drivecap", "observations")
        return self.slot(
            source.fingerprint(), digest(source.path.resolve(), source.member, source.format), Library(root)
        )

    @contextmanager
    def _in_cache(self, scene: Scene, source: Source, during_s: Span | None) -> Iterator[Observed]:
        zones = zones_file(source)
        read_zones(zones)  # A mistake in it should not surface after an hour of tracking.
        slot = self.cached_slot(source)
        slot.files.mkdir(parents=True, exist_ok=True)
        with FileLock(slot.files.parent / ".lock"):
            empty_folder(slot.files.parent, spared=slot.key)
            yield self._tracked(scene, slot, zones, during_s)

    def _tracked(self, scene: Scene, slot: Slot, zones: Path | None, during_s: Span | None) -> Observed:
        pieces = pieces_of(scene.duration_s, slot, during_s)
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
        return Observed(slot, self.settings, zones)


def track_footage(
    recordings: Iterable[Recording],
    tracks: Partitions,
    perceiver: Perceiver,
    keep: bool,
    observations: Partitions,
) -> pd.DataFrame:
    """Observe the footage of those recordings that lack tracks, and return the failures.

    With `keep`, what was tracked with other settings is not tracked again.
    """
    library, failures = observations.library, Failures(OBSERVATIONS)
    due: dict[Perceiver, list[Recording]] = defaultdict(list)
    with_settings = cache(Perceiver)
    for each in recordings if perceiver.settings.enabled else ():
        if not needs_perception(each, tracks) or perceiver.slot(each.id, each.folder, library).is_filled:
            continue
        if not (keep and Observed.of(each, observations)):
            earlier = _settings_of_the_damaged(each, library) if keep else None
            due[perceiver if earlier in (None, perceiver.settings) else with_settings(earlier)].append(each)
    for its, group in due.items():
        seconds = round(sum(each.duration_s for each in group))
        task = f"Tracking road users in {seconds:,} s of footage from {counted(len(group), 'source')}"
        work = partial(its.observe, observations)
        outcomes = map_logs(work, group, OBSERVATIONS.label, attrgetter("source.path"), True, "source")
        kind = (its.settings.key(), OBSERVATIONS.label, "busy")
        with (
            paced(library.paces, task, busy_seconds(group, with_scan=True), kind, TRACKING_PACE),
            closing(outcomes),
        ):
            for recording, outcome in outcomes:
                failures.value(recording.source, outcome)
    return failures.table()


def _settings_of_the_damaged(recording: Recording, library: Library) -> PerceptionSettings | None:
    """Return the settings of observations that were finished once, so that their sound pieces still serve."""
    name = f"{OBSERVATIONS.area}/{recording.folder}"
    details = (Slot(library.root, name, each.name).details() for each in (library.root / name).glob("*/"))
    return next(filter(None, (_settings_in(each, recording) for each in details)), None)


def _settings_in(details: dict[str, Any], recording: Recording) -> PerceptionSettings | None:
    is_its = details.get("made_from") == [recording.id, OBSERVATIONS.version]
    return PerceptionSettings.parse(details["settings"], "perception") if is_its else None


def perceived_job(
    recording: Recording,
    observations: Partitions,
    inputs: tuple[Any, ...],
    compute: Callable[[Scene, Slot], Rows],
) -> Job:
    """Return a job that is given the recording's scene with what was observed in its footage, if anything."""
    if observed := Observed.of(recording, observations):
        return Job(recording, (*inputs, observed.key()), partial(_computed_on, observed, compute))
    return Job(recording, inputs, compute)


def _computed_on(
    observed: Observed, compute: Callable[[Scene, Slot], Rows], scene: Scene, slot: Slot
) -> Rows:
    return compute(observed.fill(scene), slot)
