"""The parts of a scene that several formats build alike: poses from GPS, tracks, categories and maps."""
