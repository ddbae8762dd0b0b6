"""Parameters and their one loader."""
