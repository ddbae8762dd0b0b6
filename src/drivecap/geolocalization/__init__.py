"""Placing a street-level picture on aerial imagery, and saying why."""
