"""Counts in messages."""


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 log" and "1,200 logs"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
