"""The stored work on each recording that needs no model: its events, and its clips with their split."""
