"""Scores of events, captions, searches and answers against what is known to be true."""
