"""Filling a scene from its footage: who is in the picture, how the camera moves, and where the lanes are."""
