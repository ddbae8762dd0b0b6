"""The words for a study's movements and times."""

from drivecap.reports.traffic.study import Study


def movement_name(first: str, last: str) -> str:
    """Return a movement's name, from its first line and its last, which may be empty."""
    return f"{first} → {last}" if last else f"{first} only"


def duration(seconds: float) -> str:
    """Return a length of time, such as "1 h 5 min"."""
    minutes, rest = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), rest), ("h", "min", "s"), strict=True)
    return " ".join(f"{amount} {unit}" for amount, unit in parts if amount) or "0 s"


def when(study: Study, clock_s: float) -> str:
    """Return the date and time of day, or else the time since the start."""
    if clock := study.series.wall_clock:
        return f"{clock.shifted(clock_s).start:%Y-%m-%d %H:%M:%S}{'' if clock.is_local else ' UTC'}"
    return duration(clock_s)
