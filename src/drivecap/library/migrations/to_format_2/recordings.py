"""Turning the sources of a format 1 library into recordings."""

from dataclasses import dataclass, replace

from drivecap.files import digest
from drivecap.library.jobs import Failures, Partitions
from drivecap.library.migrations.to_format_2.events import OldEvents, old_events
from drivecap.library.migrations.to_format_2.format_1 import Format1, OldSource, present_fingerprint
from drivecap.library.migrations.to_format_2.rereading import reread
from drivecap.library.recordings import Location, Recording
from drivecap.library.registration import identify, unused_name
from drivecap.library.stages import TRACKS
from drivecap.library.tracks import as_read, store_tracks
from drivecap.parallel import map_logs


@dataclass(frozen=True)
class Converted:
    """A recording, and what format 1 knew of it."""

    recording: Recording
    copies: list[OldSource]  # the one whose rows it takes is first
    events: OldEvents | None
    shift_s: float  # how much later every time in it now is
    is_outdated: bool  # whether its clips and vectors have to be made again


def convert_recordings(old: Format1) -> list[Converted]:
    """Return the library's recordings. One that is read otherwise today gets a new id, and so new keys."""
    recordings = _recordings(old)
    at_hand = [each.source for each in recordings if each.checksum]
    rereadings = {source: outcome.value for source, outcome in map_logs(reread, at_hand, "Comparing")}
    converted = []
    for recording, copies in recordings.items():
        today = rereadings.get(recording.source)
        events = old_events(old, copies, today)
        # Other events in a plain log mean that a unit or a category in its tables was misread.
        is_misread = bool(events and events.is_contradicted and recording.source.format == "plain")
        if is_outdated := is_misread or bool(today and today.is_different):
            recording = replace(recording, id=recording.checksum[:16])
        converted.append(Converted(recording, copies, events, today.shift_s if today else 0.0, is_outdated))
    store_tracks([each.recording for each in converted if each.is_outdated], Partitions(old.library, TRACKS))
    return converted


def _recordings(old: Format1) -> dict[Recording, list[OldSource]]:
    """Return each recording with the old sources that are copies of it, the one whose rows it takes first.

    A recording's id is its old fingerprint, and its first name the log id that runs knew it by. Format 1 made
    its keys and folders from those two, so all stored work stays valid where it lies. A source that is out of
    reach, or has changed, gets no checksum until it is next seen.
    """
    sources = old.sources()
    readers = {source: source.location.source(source.name) for source in sources}
    unchanged = [
        reader for source, reader in readers.items() if present_fingerprint(source) == source.fingerprint
    ]
    checksums = identify(unchanged, Failures(TRACKS))
    reached = {source: checksums[reader] for source, reader in readers.items() if reader in checksums}
    # A source that was moved, and indexed again, is there twice with one fingerprint.
    by_fingerprint = {source.fingerprint: content for source, content in reached.items()}
    groups: dict[str | OldSource, list[OldSource]] = {}
    for source in sources:
        groups.setdefault(reached.get(source) or by_fingerprint.get(source.fingerprint) or source, []).append(
            source
        )

    recordings: dict[Recording, list[OldSource]] = {}
    ids: set[str] = set()
    names: set[str] = set()
    first_names: set[str] = set()
    for content, copies in groups.items():
        source = copies[0]
        present = [copy for copy in copies if copy in reached] or copies
        is_taken = source.fingerprint in ids
        recording_id = digest(source.fingerprint, str(source.path)) if is_taken else source.fingerprint
        recording = Recording(
            id=recording_id,
            log_id=unused_name(source.name, present[0].location, names),
            locations=tuple(
                Location.of(readers[copy]) if copy in reached else copy.location for copy in present
            ),
            checksum=content if isinstance(content, str) else "",
            first_id=recording_id,
            first_name=unused_name(source.run_name or source.name, source.location, first_names),
            duration_s=source.duration_s,
            origin=source.origin,
            run_source=old.run_source if source.is_in_run else "",
        )
        ids.add(recording.id)
        names.add(recording.log_id)
        first_names.add(recording.first_name)
        recordings[recording] = copies

    at_hand, tracks = [each for each in recordings if each.checksum], Partitions(old.library, TRACKS)
    store_tracks(at_hand, tracks)
    by_id = {recording.id: recording for recording in as_read(at_hand, tracks)}
    return {by_id.get(each.id) or replace(each, checksum=""): copies for each, copies in recordings.items()}
