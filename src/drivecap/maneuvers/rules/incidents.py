"""The rule for crashes and near misses."""

from collections.abc import Iterator

from drivecap.maneuvers.drive import Drive
from drivecap.maneuvers.events import Event
from drivecap.maneuvers.incidents.filmed import filmed_incidents
from drivecap.maneuvers.incidents.measured import measured_incidents
from drivecap.maneuvers.kinds import Kind, finds
from drivecap.maneuvers.rules.swerves import swerves

INCIDENT = Kind(
    "incident",
    needs=["tracks"],
    wording="the ego car has a crash or near miss with {actor}[ from the {side}]",
    label="crash or near miss",
    synonyms=(
        "[car|traffic|road] CRASH, CRASH or near miss+, near miss+|CRASH|hit+, nearmiss+, close "
        "call+|shave+, incident+, NEARLY miss*, [NEARLY] run* into|over, [NEARLY] rear end*, [NEARLY] "
        "sideswipe*, conflict+, dangerous|risky|critical|unsafe|scary "
        "moment+|situation+|event+|scene+|driving, danger+, fender bender+, wreck+, shunt+, clipped, clips "
        ">ego, [NEARLY] hit*|crash*|collide*|strike*|bump*|smash*|knock* [into|with|over|down], scrape+, "
        "rtc, rtcs, NEARLY get* hit, touch* >ego|anything, make* contact [with]"
    ),
)


@finds(INCIDENT)
def incidents(drive: Drive) -> Iterator[Event]:
    """Find the ego's crashes and near misses, in its footage or else in measured tracks."""
    dodges = list(swerves(drive))
    if perception := drive.scene.perception:
        return filmed_incidents(drive, perception, dodges)
    return measured_incidents(drive, dodges)
