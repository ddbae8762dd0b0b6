"""Counts, rates and distributions of a library, or of what a search finds in it."""
