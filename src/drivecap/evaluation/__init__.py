"""Scores: how well events were found, and how well clips are retrieved."""
