"""Where on Earth a bag was recorded, whichever topic gives its poses."""

from array import array
from contextlib import suppress

import numpy as np

from drivecap.errors import InputError
from drivecap.scene.world import Route
from drivecap.sources.ros.bag import Bag, Clock

_NO_FIX = -1


def read_route(bag: Bag, clock: Clock, ego_topic: str | None) -> Route | None:
    """Return the fixes of the ego's topic, or else of the fullest NavSatFix topic that has any."""
    topics = bag.topics("sensor_msgs/msg/NavSatFix")
    for topic in sorted(topics, key=lambda each: (each != ego_topic, -bag.count(each))):
        rows = array("d")
        # A bag whose receiver cannot be read is still a drive.
        with suppress(InputError):
            for recorded_ns, message in bag.messages(topic):
                if message.status.status != _NO_FIX:
                    rows.extend((clock.time_of_s(message, recorded_ns), message.latitude, message.longitude))
        if route := Route.of(*np.reshape(rows, (-1, 3)).T):
            return route
    return None
