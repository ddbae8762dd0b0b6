"""Captions for clips: from the facts alone, from a VLM, and from a VLM whose words are checked."""
