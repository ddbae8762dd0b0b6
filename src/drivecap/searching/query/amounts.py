"""Ranges in words, each in the unit in which it is the shortest, which is the one that it was typed in."""

from drivecap.searching.query.form import Range

QUANTITIES = {
    "speed_mps": "a speed",
    "acceleration_mps2": "an acceleration",
    "lateral_acceleration_mps2": "a lateral acceleration",
    "distance_m": "a distance",
    "gap_m": "a gap",
    "headway_s": "a headway",
    "min_ttc_s": "a time to collision",
    "ego_speed_mps": "an ego speed",
    "actor_speed_mps": "an actor speed",
    "duration_s": "a duration",
    "risk": "a risk",
    "relative_speed_mps": "a relative speed",
    "actor_lateral_speed_mps": "a lateral speed",
    "peak_deceleration_mps2": "a peak deceleration",
    "required_deceleration_mps2": "a required deceleration",
    "pet_s": "a post-encroachment time",
}
UNITS: dict[str, dict[str, float]] = {
    "mps": {"km/h": 1 / 3.6, "m/s": 1, "mph": 0.44704},
    "mps2": {"m/s\u00b2": 1, "g": 9.81},
    "m": {"m": 1, "ft": 0.3048},
    "s": {"s": 1},
}


def quantity(name: str, bounds: Range) -> str:
    """Return words such as "a gap of at most 2 m"."""
    return f"{QUANTITIES[name]} of {amount(bounds, name.rpartition('_')[2])}"


def amount(bounds: Range, unit: str, at_most: str = "at most") -> str:
    """Return words such as "at least 30 mph", for a range in the unit that ends a field's name."""
    ends = [end for end in (bounds.min, bounds.max) if end is not None]
    name, size = shortest_unit(bounds, unit)
    numbers = [shown_number(end, size) for end in ends]
    how = "any" if not ends else at_most if bounds.min is None else "at least" if bounds.max is None else ""
    words = f"exactly {numbers[0]}" if len(ends) > len(set(ends)) else " to ".join(numbers)
    return " ".join(filter(None, [how, words, name]))


def shortest_unit(bounds: Range, unit: str) -> tuple[str, float]:
    """Return the name and the size of the unit in which a range is the shortest to write."""

    def length(option: tuple[str, float]) -> int:
        numbers = (shown_number(end, option[1]) for end in (bounds.min, bounds.max) if end is not None)
        return sum(len(it.rstrip("05")) + 2 * ("." in it) for it in numbers)

    return min(UNITS.get(unit, {"": 1.0}).items(), key=length)


def shown_number(value: float, size: float) -> str:
    """Return the fewest digits, in a unit of this size, that read back as a value."""
    shown = (f"{value / size:.{digits}f}" for digits in range(10))
    return next(
        (it for it in shown if value in (float(it) * size, round(float(it) * size, 3))), f"{value / size:f}"
    )
