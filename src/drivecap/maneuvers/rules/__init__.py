"""The built-in rules. Each takes a Drive and yields Events, as a user's rule does.

To add a kind, write its module in this package and add its rule to RULES.
"""

from drivecap.maneuvers.kinds import declared_kinds
from drivecap.maneuvers.rules import across, cuts, following, incidents, passing, speed, steering, swerves

RULES = (
    steering.lane_changes,
    cuts.cuts,
    steering.turns,
    speed.abrupt_stops,
    speed.hard_braking,
    speed.stops_and_starts,
    speed.lead_braking,
    cuts.turns_in_and_out,
    across.oncoming_turns,
    passing.overtakes,
    across.pedestrian_crossings,
    passing.cyclist_passes,
    following.tailgating,
    swerves.swerves,
    incidents.incidents,
)
BUILT_IN = {kind.name: kind for rule in RULES for kind in declared_kinds(rule)}
KINDS = tuple(BUILT_IN)
EGO_KINDS = frozenset(name for name, kind in BUILT_IN.items() if "tracks" not in kind.needs)
