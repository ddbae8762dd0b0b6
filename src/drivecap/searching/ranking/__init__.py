"""The signals that score candidates: facts, captions, and the vectors of pictures."""
