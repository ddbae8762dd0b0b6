"""The rules for a fixed camera. Each takes a Street and yields Events.

They are apart from a drive's rules because there is no ego, and often no scale.
"""

from drivecap.maneuvers.kinds import declared_kinds
from drivecap.maneuvers.roadside import near_misses, queues, turns, wrong_way, zones

ROADSIDE_RULES = (turns.vehicle_turns, queues.queues, wrong_way.wrong_ways, zones.crossings, zones.visits)
ROADSIDE = {kind.name: kind for rule in ROADSIDE_RULES for kind in declared_kinds(rule)}
# An incident is a kind of drives too, so ROADSIDE lacks it.
STREET_RULES = (*ROADSIDE_RULES, near_misses.near_misses)
