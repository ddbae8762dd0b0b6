"""Time zones, as people name them."""

import re
from datetime import timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones


@cache
def time_zone(name: str) -> tzinfo:
    """Return the zone for a name such as Europe/London, UTC or +02:00, or raise a ValueError."""
    name = name.strip().lower()
    if match := re.fullmatch(r"(?:utc|gmt)?(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?|z", name or "?"):
        size = timedelta(hours=int(match[2] or 0), minutes=int(match[3] or 0))
        return timezone(-size if match[1] == "-" else size)
    for known in available_timezones():
        if known.lower() == name.replace(" ", "_"):
            return ZoneInfo(known)
    raise ValueError("name a time zone such as Europe/London, UTC or +02:00")
