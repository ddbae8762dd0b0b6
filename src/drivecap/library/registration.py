"""Matching the sources found on the disk to the recordings that the library holds."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

import pandas as pd

from drivecap.counting import counted
from drivecap.errors import InputError
from drivecap.library.checksums import checksum
from drivecap.library.folder import S3_COPIES, SAMPLE, UPLOADS, Library
from drivecap.library.jobs import FAILURE_COLUMNS, Failures, Partitions
from drivecap.library.recordings import Location, Recording, without_locations
from drivecap.library.stages import TRACKS
from drivecap.library.tracks import as_read, store_tracks
from drivecap.parallel import map_logs
from drivecap.sources import Source
from drivecap.sources.reader import PARTS
from drivecap.tables import joined

_log = logging.getLogger(__name__)

_NAMED_AT_MOST = 3


@dataclass(frozen=True)
class Candidates:
    """The recordings that some sources would be, if they can be read."""

    recordings: list[Recording]
    held: Sequence[Recording]  # what the library held when they were looked at
    run_source: (
        str | None
    )  # the PATH of the run whose sources they are, which have first claim on their names
    failures: pd.DataFrame


@dataclass(frozen=True)
class Registration:
    """What the library is to hold after some sources were looked at."""

    recordings: list[Recording]  # all of them, in the order in which they entered
    found: list[Recording]  # those that the sources turned out to be


def recognize(
    sources: Sequence[Source], held: Sequence[Recording], run_source: str | None = None
) -> Candidates:
    """Take each source for a recording that is held, perhaps moved or copied, or for a new one."""
    failures = Failures(TRACKS)
    recordings = _recordings_of(_by_checksum(sources, held, failures), held, is_run=run_source is not None)
    return Candidates(recordings, held, run_source, failures.table())


def read_candidates(candidates: Candidates, tracks: Partitions) -> pd.DataFrame:
    """Store the tracks of the candidates that are new, and return the failures, of their copies too."""
    failures = store_tracks(candidates.recordings, tracks)
    for recording in candidates.recordings:
        if cause := failures.causes.get(recording.source):
            for copy in (at for at in recording.locations if at.path != recording.source.path):
                failures.add(copy.source(copy.name), cause)
    return joined([candidates.failures, failures.table()], FAILURE_COLUMNS)


def register(
    candidates: Candidates, tracks: Partitions, searched: Sequence[Path] | None = ()
) -> Registration:
    """Add the candidates that were read to the recordings held. Of the others, the library keeps what it had.

    Recordings that were deleted from under the folders in `searched` leave; None stands for everywhere.
    """
    held, run_source = candidates.held, candidates.run_source
    found = as_read(candidates.recordings, tracks)
    if run_source is not None and not found:
        raise InputError("None of the logs or videos could be read; the library is unchanged.")
    recordings = _merged(found, held, searched, tracks.library)
    if run_source is not None:
        ids = {recording.id for recording in found}
        recordings = [replace(each, run_source=run_source if each.id in ids else "") for each in recordings]
    recordings = with_unique_names(recordings, held, found if run_source is not None else [])
    by_id = {recording.id: recording for recording in recordings}
    found = [by_id[recording.id] for recording in found]
    _report_copies(found)
    return Registration(recordings, found)


def identify(sources: Sequence[Source], failures: Failures) -> dict[Source, str]:
    """Return the checksum of each source whose files can be read."""
    outcomes = map_logs(_checksum, sources, "Identifying", attrgetter("path"), unit="source")
    checksums = {source: failures.value(source, outcome) for source, outcome in outcomes}
    return {source: value for source, value in checksums.items() if value}


def unused_name(wanted: str, location: Location, taken: Collection[str]) -> str:
    """Return `wanted` or, if another recording has it, the source's name with enough of its folders."""
    parts = (*location.path.parts[1:], *filter(None, [location.member]))
    longer = ["/".join(parts[-count:]) for count in range(2, len(parts) + 1)]
    numbered = (f"{number}/{wanted}" for number in range(2, len(taken) + 3))
    return next(name for names in ([wanted], longer, numbered) for name in names if name not in taken)


def _checksum(source: Source) -> str:
    if re.search("[\udc80-\udcff]", str(source.path)):
        raise InputError("its name holds bytes that are not text; rename it")
    return checksum(source)


def _by_checksum(
    sources: Sequence[Source], held: Sequence[Recording], failures: Failures
) -> dict[str, list[tuple[Source, Location]]]:
    """Group the sources by content. Files with known places, sizes and times are not read again."""
    known = {location: recording.checksum for recording in held for location in recording.locations}
    locations = {source: Location.of(source) for source in sources}
    fresh = identify([source for source in sources if not known.get(locations[source])], failures)
    copies = defaultdict(list)
    for source, location in locations.items():
        if content := known.get(location) or fresh.get(source):
            copies[content].append((source, location))
    return copies


def _recordings_of(
    copies: Mapping[str, list[tuple[Source, Location]]], held: Sequence[Recording], is_run: bool
) -> list[Recording]:
    """Return the recording that each group of copies is, as it was just seen."""
    by_checksum = {recording.checksum: recording for recording in held}
    never_reached = {at.fingerprint: each for each in held if not each.checksum for at in each.locations}
    same = {}
    for content, group in copies.items():
        fingerprint = next((at.fingerprint for _, at in group if at.fingerprint in never_reached), "")
        same[content] = by_checksum.get(content) or never_reached.pop(fingerprint, None)

    by_place = {location.place: recording for recording in held for location in recording.locations}
    seen = {location.place for group in copies.values() for _, location in group}
    still_there = {recording.id for recording in same.values() if recording}
    # All of these recordings' files have been changed, so each passes its first name on.
    replaced = {each.id for each in held if all(at.place in seen for at in each.locations)} - still_there
    first_names = {recording.first_name for recording in held}
    recordings = []
    for content, group in copies.items():
        known = same[content]
        in_use = known.locations[0] if known else None
        # A run works on the copy under its PATH. Otherwise a further copy changes neither path nor name.
        if known and in_use and not is_run and in_use.place not in seen and in_use.is_unchanged:
            group = [(known.source, in_use), *group]
        (source, location), *others = sorted(
            group, key=lambda copy: not in_use or copy[1].place != in_use.place
        )
        locations = (location, *(at for _, at in others))
        earlier = by_place.get(location.place)
        has_stayed = earlier is not None and earlier.locations[0].place == location.place
        name = earlier.log_id if earlier and has_stayed and not is_run else source.log_id
        if known:
            recordings.append(replace(known, log_id=name, locations=locations, checksum=content))
        elif earlier and earlier.id in replaced:
            replaced.remove(earlier.id)
            recordings.append(
                replace(earlier, id=content[:16], log_id=name, locations=locations, checksum=content)
            )
        else:
            first_names.add(first_name := unused_name(source.log_id, location, first_names))
            recordings.append(Recording(content[:16], name, locations, content, content[:16], first_name))
    return recordings


def _merged(
    found: Sequence[Recording], held: Sequence[Recording], searched: Sequence[Path] | None, library: Library
) -> list[Recording]:
    """Put the found recordings in the places of those that they were, and let deleted ones go."""
    by_first_name = {recording.first_name: recording for recording in found}
    seen = {location.place for recording in found for location in recording.locations}
    # A file that was held by itself leaves once it is a part of a longer recording. Its notes follow.
    seen |= {(file, "") for each in found if PARTS in each.source.options for file in each.source.files()}
    recordings, deleted, unplugged = [], [], []
    for recording in held:
        unseen = [location for location in recording.locations if location.place not in seen]
        if update := by_first_name.pop(recording.first_name, None):
            # A place that is empty just when the recording shows up in a new one is where it was moved from.
            has_moved = not {at.place for at in update.locations} <= {at.place for at in recording.locations}
            copies = (at for at in unseen if at.is_reachable or not (has_moved or _is_deleted(at, library)))
            recordings.append(replace(update, locations=(*update.locations, *copies)))
            continue
        missing = [at for at in unseen if _is_under(at.path, searched) and not at.is_reachable]
        lost = [
            at
            for at in recording.locations
            if at.place in seen or (at in missing and _is_deleted(at, library))
        ]
        if kept := without_locations(recording, lost):
            recordings.append(kept)
            if missing and not kept.is_reachable:
                unplugged.append(kept)
        elif missing:
            deleted.append(recording)
    if deleted:
        _log.info("Deleted from the disk, and so from the library: %s.", _some_names(deleted))
    if unplugged:
        _log.warning(
            "Out of reach, perhaps on an unplugged disk, and kept: %s. `drivecap index --remove PATH` takes "
            "sources out.",
            _some_names(unplugged),
        )
    return [*recordings, *by_first_name.values()]


def _is_under(path: Path, folders: Sequence[Path] | None) -> bool:
    return folders is None or any(path.is_relative_to(folder) for folder in folders)


def _is_deleted(location: Location, library: Library) -> bool:
    """A deletion leaves neighbors. An unplugged disk leaves a broken link, or no folder or an empty one."""
    if os.path.lexists(location.path):
        return False
    if _is_under(location.path, [library.root / folder for folder in (SAMPLE, S3_COPIES, UPLOADS)]):
        return True
    return any(location.path.parent.glob("[!.]*"))


def with_unique_names(
    recordings: Sequence[Recording], held: Sequence[Recording], first_claim: Sequence[Recording] = ()
) -> list[Recording]:
    """Give each recording its own name. After those with first claim, a source keeps the name it had."""
    claiming = {recording.id for recording in first_claim}
    names_before = {recording.locations[0].place: recording.log_id for recording in held}

    def turn(recording: Recording) -> tuple[bool, bool]:
        return recording.id not in claiming, names_before.get(
            recording.locations[0].place
        ) != recording.log_id

    owners = {recording.log_id: recording.id for recording in sorted(recordings, key=turn)[::-1]}
    named = []
    for recording in recordings:
        if owners[recording.log_id] != recording.id:
            name = unused_name(recording.log_id, recording.locations[0], owners)
            _log.info("%s is called %s, since another source has its name.", recording.source.path, name)
            owners[name] = recording.id
            recording = replace(recording, log_id=name)
        named.append(recording)
    return named


def _report_copies(found: Iterable[Recording]) -> None:
    if copied := [recording for recording in found if any(at.is_reachable for at in recording.locations[1:])]:
        _log.info(
            "Copies are counted once: %s is the same as %s%s.",
            copied[0].locations[1].path,
            copied[0].source.path,
            f", and there are copies of {counted(len(copied) - 1, 'more recording')}" if copied[1:] else "",
        )


def _some_names(recordings: Sequence[Recording]) -> str:
    names = ", ".join(recording.log_id for recording in recordings[:_NAMED_AT_MOST])
    more = len(recordings) - _NAMED_AT_MOST
    return f"{names} and {more:,} more" if more > 0 else names
