"""The stretches in which a log's tracking has failed, which are not an empty road."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from drivecap.maneuvers.findings import Findings, UnknownStretch
from drivecap.maneuvers.kinds import Kind
from drivecap.maneuvers.series import runs
from drivecap.scene import STEP_S, Tracks

_REASON = "all tracks stop at once"
# Road users leave the sensors' range one by one, so this many do not vanish together by chance.
_FEWEST_TRACKS = 3
_SHORTEST_S = 1.5


def with_dropouts(findings: Findings, tracks: Tracks | None, kinds: Iterable[Kind]) -> Findings:
    """Return the findings with the kinds that need tracks unknown wherever those have dropped out."""
    needing = (kind.name for kind in kinds if "tracks" in kind.needs)
    names = tuple(name for name in dict.fromkeys(needing) if name not in findings.unknown_kinds)
    if not (tracks and names):
        return findings
    counts = np.concatenate([piece.valid.sum(axis=0) for piece in tracks.pieces()])
    times_s = np.append(tracks.time_s, tracks.time_s[-1]).round(2)
    dropouts = (
        UnknownStretch(float(times_s[start]), float(times_s[stop]), names, _REASON)
        for start, stop in runs(counts == 0)
        if start > 0 and counts[start - 1] >= _FEWEST_TRACKS and (stop - start) * STEP_S > _SHORTEST_S
    )
    stretches = sorted([*findings.unknown_stretches, *dropouts], key=lambda stretch: stretch.start_s)
    return replace(findings, unknown_stretches=tuple(stretches))
