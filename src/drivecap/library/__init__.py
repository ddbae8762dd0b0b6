"""The library: the recordings that it holds, all that was worked out about them, and people's notes."""
