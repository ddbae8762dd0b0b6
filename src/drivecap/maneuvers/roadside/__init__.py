"""The rules for a fixed camera. Each takes a Street and yields Events.

They are apart from a drive's rules because there is no ego, and no scale.
"""

from drivecap.maneuvers.kinds import declared_kinds
from drivecap.maneuvers.roadside import queues, turns, wrong_way, zones

ROADSIDE_RULES = (turns.vehicle_turns, queues.queues, wrong_way.wrong_ways, zones.crossings, zones.visits)
ROADSIDE = {kind.name: kind for rule in ROADSIDE_RULES for kind in declared_kinds(rule)}
