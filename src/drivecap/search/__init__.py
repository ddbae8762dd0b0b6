"""Finding moments in logs and videos, asking about them, and taking them elsewhere."""
