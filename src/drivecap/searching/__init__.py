"""Searching a library: reading a query, and ranking moments for it."""
