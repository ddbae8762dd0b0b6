"""Labelled clips for the motion study, prepared by the same steps as a user's logs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from benchmarks.clips import clips_and_facts
from drivecap.captions.clips.settings import ClipSettings
from drivecap.captions.facts import facts_by_clip
from drivecap.captions.settings import CaptionSettings
from drivecap.library.folder import Library
from drivecap.maneuvers.language.sentences import rules_caption
from drivecap.sources import Source, find_sources
from drivecap.sources.sample.drives import SyntheticDrive, draw_drive, draw_varied_drive
from drivecap.sources.sample.writing import write_drives

CUTS = ("cut_in", "cut_out")


@dataclass(frozen=True)
class LabelledClips:
    """Clips with the facts that each shows."""

    clips: pd.DataFrame  # with `text` and `kinds` to train on, and `world`, which related clips share
    facts: pd.DataFrame


def training_drives(library: Library, count: int, seed: int) -> LabelledClips:
    """Return unrelated drives of the varied generator, captioned by rules."""
    folder = library.root / "01_raw" / f"motion-training-{seed}"
    write_drives(
        folder, {"train": [draw_varied_drive(seed, index) for index in range(count)]}, frame_rate_hz=2
    )
    return labelled_clips(folder, library)


def matched_test_drives(library: Library, worlds: int, seed: int) -> LabelledClips:
    """Return four drives in each world, which differ only in the actor's sideways motion."""
    folder = library.root / "01_raw" / f"motion-test-{seed}"
    drives = {drive: world for world in range(worlds) for drive in matched_drives(draw_drive(seed, world))}
    write_drives(folder, {"val": list(drives)}, frame_rate_hz=2)
    test, world_of = single_cuts(labelled_clips(folder, library)), {d.name: w for d, w in drives.items()}
    return replace(test, clips=test.clips.assign(world=test.clips["log_id"].map(world_of)))


def matched_drives(drive: SyntheticDrive) -> list[SyntheticDrive]:
    """Return four drives that differ only in the actor's sideways motion: in or out, left or right."""
    return [
        replace(drive, name=f"{drive.name}-{maneuver}-{side}", maneuver=maneuver, side=side)
        for maneuver in ("cut_in", "cut_out")
        for side in ("left", "right")
    ]


def labelled_clips(source: Path | Sequence[Source], library: Library) -> LabelledClips:
    """Return the clips of some sources, or of those under a folder, captioned by rules."""
    sources = find_sources(source) if isinstance(source, Path) else source
    scenes, clips, facts = clips_and_facts(sources, library, CaptionSettings(variants=("rules",)))
    known = facts_by_clip(clips, facts, scenes.logs).values()
    texts, kinds = [rules_caption(f) for f in known], [sorted({e.kind for e in f.events}) for f in known]
    return LabelledClips(clips.assign(text=texts, kinds=kinds, world=clips["log_id"]), facts)


def single_cuts(labelled: LabelledClips) -> LabelledClips:
    """Keep, of each log's clips with exactly one cut-in or cut-out, the one with it nearest the middle."""
    cuts = labelled.facts[labelled.facts["kind"].isin(CUTS)].drop_duplicates("clip_id", keep=False)
    off_center = (cuts["time_s"] - ClipSettings().window_s / 2).abs()
    cuts = cuts.loc[off_center.sort_values(kind="stable").index].drop_duplicates("log_id").sort_index()
    clips = cuts[["clip_id"]].merge(labelled.clips, on="clip_id")
    return replace(labelled, clips=clips, facts=cuts.reset_index(drop=True))
