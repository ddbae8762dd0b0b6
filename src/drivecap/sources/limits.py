"""Sizes past which a source is refused at once rather than exhausting memory."""

from drivecap.errors import InputError

MAX_LOG_DURATION_S = 3600.0


def check_duration(duration_s: float) -> float:
    if duration_s > MAX_LOG_DURATION_S:
        raise InputError(
            f"its times span {duration_s:,.0f} s, and a log may last {MAX_LOG_DURATION_S:,.0f} s at most; "
            "check their unit, or split it"
        )
    return duration_s
