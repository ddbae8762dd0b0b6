"""The built-in rules. Each takes a Drive and yields Events, as a user's own rule does."""

from drivecap.maneuvers.rules.across import oncoming_turns, pedestrian_crossings
from drivecap.maneuvers.rules.cuts import entries_and_exits
from drivecap.maneuvers.rules.passing import cyclist_passes, overtakes
from drivecap.maneuvers.rules.speed import hard_braking, lead_braking, stops_and_starts
from drivecap.maneuvers.rules.steering import lane_changes, turns

RULES = (
    lane_changes,
    turns,
    hard_braking,
    stops_and_starts,
    lead_braking,
    entries_and_exits,
    oncoming_turns,
    pedestrian_crossings,
    overtakes,
    cyclist_passes,
)
