"""Exports of moments and tracks: tables, clips, labels and scenarios."""
