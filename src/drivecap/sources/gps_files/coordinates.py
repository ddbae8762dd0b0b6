"""What the GPS tracks in subtitles and in tables share: degrees as text, and rows that repeat a fix."""

import re

import numpy as np

from drivecap.sources.parts.gps import Fixes

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")


def degrees(text: str) -> float:
    """Return the degrees of `-48.1`, `S48.1`, `48°06'00"S` or NMEA's `4806.00,S`, or NaN for no number."""
    numbers = _NUMBER.findall(text)
    if not 0 < len(numbers) <= 3:
        return np.nan
    parts = [float(number.replace(",", ".")) for number in numbers]
    if len(parts) == 1 and re.match(r"\d{4,5}[.,]", numbers[0]):
        parts = list(divmod(parts[0], 100))
    size = sum(part / 60**place for place, part in enumerate(parts))
    return -size if re.search(r"[-\N{MINUS SIGN}]|(?<![A-Z])[SW](?![A-Z])", text.upper()) else size


def at_receivers_rate(fixes: Fixes) -> Fixes:
    """Return fixes in rising time. Of rows that repeat one, as for each frame, a few are enough."""
    rows = np.argsort(fixes.time_s, kind="stable")[: np.isfinite(fixes.time_s).sum()]
    time_s = fixes.time_s[rows]
    place = np.nan_to_num(fixes.latitude_deg[rows]) + 1j * np.nan_to_num(fixes.longitude_deg[rows])
    is_new = np.diff(place, prepend=np.inf) != 0
    steps_s = np.diff(np.unique(time_s[is_new]))
    period_s = min(float(np.median(steps_s)), 1.0) if len(steps_s) else 1.0
    periods = np.floor((time_s - time_s[is_new][np.cumsum(is_new) - 1]) / period_s + 1e-3)
    rows = rows[is_new | (np.diff(periods, prepend=0) > 0)]
    return Fixes(**{name: values[rows] for name, values in vars(fixes).items() if values is not None})
